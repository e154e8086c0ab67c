/* The JSON in which Keras describes a model. */
#ifndef KERAS_CONFIG_H
#define KERAS_CONFIG_H

#include "base/json.h"
#include "base/vec.h"
#include "tensor/dtype.h"
#include "tensor/shape.h"

/* One tensor of a Functional model: [layer's name, which call of it, which output]. */
struct tensor_reference {
    const char *layer;
    int node, output;
};

typedef VEC(const cJSON *) json_vec;

/* Parses JSON that may hold Python's Infinity and NaN, and applies config_simplify. */
MUST_CHECK cJSON *config_parse(const char *text, size_t size, struct diagnostic *err);
/*
 * Replaces the wrappers around tuples, arrays and tensors with what they hold. It fails beyond
 * MAX_NESTING, which bounds every later walk over the JSON.
 */
MUST_CHECK bool config_simplify(cJSON *root, struct diagnostic *err);

/* Returns a model's list of layers, which before Keras 2.2.3 was a Sequential's whole config. */
const cJSON *config_layers(const cJSON *config);
/* Whether the item is a reference. Fills `reference`, unless that is NULL. */
bool config_reference(const cJSON *item, struct tensor_reference *reference);
/* Unwraps Keras 2's ["_CONSTANT_VALUE", _, value]. Returns any other item unchanged. */
const cJSON *config_literal(const cJSON *item);
/* Appends the references in nested lists and dictionaries, as Keras flattens them. */
void config_flatten(const cJSON *item, json_vec *references);
/* Likewise, and appends each other leaf too, such as a null. */
void config_flatten_all(const cJSON *item, json_vec *leaves);
/* Appends every reference, also those among a Keras 2 reference's keyword arguments. */
void config_find_references(const cJSON *item, json_vec *references);
/* These return an inbound node's first positional argument and its keyword arguments, or NULL. */
const cJSON *node_first_argument(const cJSON *node);
const cJSON *node_keywords(const cJSON *node);

/* Whether both have the same members in the same order, apart from shared_object_id. */
bool config_equal(const cJSON *a, const cJSON *b);
/* Returns DT_UNKNOWN unless the item is the name of a dtype. */
enum dtype config_dtype(const cJSON *item);
/* Whether Python wrote the item as a float: 128.0, but not 128. */
bool config_is_float(const cJSON *item);
/* Returns the dtype that Keras 3 saved with an array or a tensor, or DT_UNKNOWN. */
enum dtype config_saved_dtype(const cJSON *item);
/* Returns the sizes that Keras 3 saved with a reference, or NULL. */
const cJSON *config_saved_shape(const cJSON *reference);
/* Reads a list of sizes, in which null is an unknown one. */
MUST_CHECK bool config_shape(const cJSON *sizes, struct shape *shape, struct diagnostic *err);
/* Whether the item is the string that config_parse turns NaN into. */
bool config_is_nan(const cJSON *item);
/* Whether Python would take the value as true. */
bool config_is_true(const cJSON *item);
/* Turns "MaxPooling2D" into "max_pooling2d". The caller frees the result. */
char *snake_case(const char *name);

#endif
