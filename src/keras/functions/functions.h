/* Functions that a model calls between its layers: TensorFlow's in Keras 2, its own in Keras 3. */
#ifndef KERAS_FUNCTIONS_FUNCTIONS_H
#define KERAS_FUNCTIONS_FUNCTIONS_H

#include "keras/layers/builders.h"

struct function_call {
    struct layer_call *call;
    struct builder *b;
    const struct function_type *function;
    const char *name; /* without its module: "reduce_sum" or "Sum" */
    bool in_keras_3;
};

typedef bool function_builder(struct function_call *f);

#define FUNCTION(in_tensorflow, in_keras_3, operands, builder, op) function_builder builder;
#include "keras/functions/functions.def"
#undef FUNCTION

/* A row of functions.def. */
struct function_type {
    const char *in_tensorflow, *in_keras_3, *operands;
    function_builder *build;
    enum op op;
};

/* The table (functions.c). */

/* Returns the name of the called function as functions.def spells it, or NULL. */
const char *function_name(const struct layer *layer);
/* Returns the row of the called function, or NULL if it is not supported. */
const struct function_type *find_function(const struct layer *layer);
/* Whether a Keras 3 entry is an operation. Some have the class name of a layer. */
bool is_operation(const cJSON *entry);

/* Arguments (functions.c). Looking one up marks it as read. An absent one and None give NULL. */

/* Finds one of the row's operands, whether it was saved by position or by name. */
const cJSON *function_item(struct function_call *f, int position);
/* Finds a keyword argument or a setting. `names` has | between its spellings. */
const cJSON *function_option(struct function_call *f, const char *names);
/* Whether Keras 3 saved None for this setting, which may mean something else than its default. */
bool function_option_is_none(const struct function_call *f, const char *name);
#define function_flag(f, names) config_is_true(function_option(f, names))
#define function_number(f, name, fallback)                                                         \
    read_number((f)->call, function_option(f, name), name, fallback)
int64_t function_int(struct function_call *f, const char *names, int64_t fallback);
const char *function_text(struct function_call *f, const char *names, const char *fallback);
enum dtype function_dtype(struct function_call *f, const char *names, enum dtype fallback);
/* Finds the axis or axes under any of their names. */
const cJSON *function_axis_item(struct function_call *f);
/* Returns all axes if none is given. */
struct axes function_axes(struct function_call *f, int rank);
/* Reads one axis, or up to MAX_RANK in their own order. Returns how many there are. */
int read_axis_list(struct layer_call *call, const cJSON *item, int rank, int *axes);
/* Returns the one axis. Without one, TensorFlow takes the first, and Keras 3 flattens `*x`. */
int function_axis_or_flat(struct function_call *f, struct value **x);
bool function_channels_first(struct function_call *f);
/* Refuses the argument if Python would take it as true. */
void function_forbid(struct function_call *f, const char *name);
/* Accepts an argument that has no effect on the result. */
#define function_ignore(f, names) ((void)function_option(f, names))
/* Whether the item is a Python list or tuple, rather than a tensor or an array. */
bool is_python_list(const cJSON *item);
/* Returns operand 0 as the very tensor that Python would return, which still has its mask. */
bool function_return_operand(struct function_call *f);

/* Operands and their dtypes (operands.c). */

/* How Keras 3 finds one dtype for several operands. Keras 2 converts literals to the tensors'. */
enum promotion {
    WEAK_SCALARS = 0,   /* a Python scalar takes the others' dtype, unless it is of a wider kind */
    STRONG_SCALARS = 1, /* it counts as an int32 or a float32 */
    TO_FLOAT = 2,       /* integers and booleans end as float32 */
};

/* Returns the dtype that Python gives a literal, or DT_UNKNOWN if the item holds a tensor. */
enum dtype literal_dtype(const cJSON *item);
/* Emits a tensor or a literal, in its own dtype or converted to the given one. */
struct value *function_value(struct function_call *f, const cJSON *item);
struct value *function_value_as(struct function_call *f, const cJSON *item, enum dtype dtype);
#define function_operand(f, position) function_value(f, function_item(f, position))
#define function_ints(f, item) function_value_as(f, item, DT_INT32)
/* Casts x to float32 unless it is a float already. */
struct value *function_as_float(struct function_call *f, struct value *x);
#define function_float(f, position) function_as_float(f, function_operand(f, position))
/* Casts a boolean to int32. */
struct value *as_number(struct builder *b, struct value *x);
/* Emits the items in one dtype. `how` is a set of enum promotion. */
void function_promote(struct function_call *f, const cJSON *const *items, int count, unsigned how,
                      struct value **values);
/* Likewise for the operands `first` and `first` + 1. */
void function_pair(struct function_call *f, int first, unsigned how, struct value **pair);
/* Likewise for the items of a list from `first` on. Fails the call if there are none. */
bool function_list(struct function_call *f, const cJSON *first, unsigned how, value_vec *values);

/* What the builders share. */

/* Emits op(column, row + k) for the last two axes of x (index.c). */
struct value *emit_triangle(struct builder *b, enum op op, struct value *x, int64_t k);
/* Casts to `dtype` after clipping to its range (elementwise.c). */
struct value *saturate_cast(struct builder *b, struct value *x, enum dtype dtype);
/* Returns the least upper bound in the lattice of keras.backend.result_type. */
enum dtype join_dtypes(enum dtype a, enum dtype b);

#endif
