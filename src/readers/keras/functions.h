/* Functions that a model calls between its layers: TensorFlow's in Keras 2, its own in Keras 3. */
#ifndef READERS_KERAS_FUNCTIONS_H
#define READERS_KERAS_FUNCTIONS_H

#include "readers/keras/call.h"

enum { MOST_PARAMETERS = 8 };

struct function_call {
    struct layer_call *call;
    struct builder *b;
    const struct function *function;
    const cJSON *arguments[MOST_PARAMETERS]; /* in the row's order; NULL if absent or None */
};

typedef bool function_builder(struct function_call *f);

#define FUNCTION(in_tensorflow, in_keras_3, parameters, builder, op) function_builder builder;
#include "readers/keras/functions.def"
#undef FUNCTION

/* A row of functions.def. */
struct function {
    const char *in_tensorflow, *in_keras_3, *parameters;
    function_builder *build;
    enum op op;
};

/* As functions.def spells it. May be NULL. */
const char *function_name(const struct layer *layer);
bool is_op_class(const char *class_name);
/* True too for a layer that is no function call. */
bool function_is_supported(const struct layer *layer);

/* An argument as a tensor, of `dtype` if it is a literal. DT_UNKNOWN leaves a literal its own. */
struct value *function_value(struct function_call *f, int index, enum dtype dtype);
/* Arguments [first, first + count) in one dtype, by the rules of the model's Keras. */
void function_operands(struct function_call *f, int first, int count, struct value **operands);
/* DT_UNKNOWN if the argument is absent. */
enum dtype function_dtype(struct function_call *f, int index);
/* Absent means all axes. */
struct axes function_axes(struct function_call *f, int index, int rank);
int64_t function_int(struct function_call *f, int index, int64_t fallback);
/* Returns each output of the node. */
bool function_return_all(struct function_call *f, const struct node *node);

#endif
