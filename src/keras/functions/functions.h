/* Functions that a model calls between its layers: TensorFlow's in Keras 2, its own in Keras 3. */
#ifndef KERAS_FUNCTIONS_FUNCTIONS_H
#define KERAS_FUNCTIONS_FUNCTIONS_H

#include "keras/layers/builders.h"

enum { MOST_PARAMETERS = 8 };

struct function_call {
    struct layer_call *call;
    struct builder *b;
    const struct function_type *function;
    const cJSON *arguments[MOST_PARAMETERS]; /* in the row's order; NULL if absent or None */
};

typedef bool function_builder(struct function_call *f);

#define FUNCTION(in_tensorflow, in_keras_3, parameters, builder, op) function_builder builder;
#include "keras/functions/functions.def"
#undef FUNCTION

/* A row of functions.def. */
struct function_type {
    const char *in_tensorflow, *in_keras_3, *parameters;
    function_builder *build;
    enum op op;
};

/* Returns the name of the called function as functions.def spells it, or NULL. */
const char *function_name(const struct layer *layer);
/* Returns the row of the called function, or NULL if it is not supported. */
const struct function_type *find_function(const struct layer *layer);
/* Whether the name is that of a supported op class of Keras 3. */
bool is_op_class(const char *class_name);

#define function_value(f, index, dtype) call_value((f)->call, (f)->arguments[index], dtype)
/* Emits the arguments [first, first + count), promoted to one dtype. */
void function_operands(struct function_call *f, int first, int count, struct value **operands);
/* For an absent argument these return DT_UNKNOWN, all axes, and the fallback. */
enum dtype function_dtype(struct function_call *f, int index);
struct axes function_axes(struct function_call *f, int index, int rank);
int64_t function_int(struct function_call *f, int index, int64_t fallback);

#endif
