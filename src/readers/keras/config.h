/* The JSON in which Keras describes a model. */
#ifndef READERS_KERAS_CONFIG_H
#define READERS_KERAS_CONFIG_H

#include "base/vec.h"
#include "formats/json.h"

/* One tensor of a Functional model: [layer's name, which call of it, which output]. */
struct reference {
    const char *layer;
    int node, output;
};

typedef VEC(const cJSON *) json_vec;

/* Also takes Python's Infinity and NaN. The result has been through config_simplify. */
MUST_CHECK cJSON *config_parse(const char *text, size_t size, struct diagnostic *err);
/*
 * Replaces the wrappers around tuples, arrays and tensors with what they hold. It fails beyond
 * MAX_NESTING, which bounds every later walk over the JSON.
 */
MUST_CHECK bool config_simplify(cJSON *root, struct diagnostic *err);

/* `reference` may be NULL. */
bool config_reference(const cJSON *item, struct reference *reference);
/* The value inside Keras 2's stand-in for a constant argument; any other item itself. */
const cJSON *config_literal(const cJSON *item);
/* Appends the references in nested lists and dictionaries, as Keras flattens them. */
void config_flatten(const cJSON *item, json_vec *references);
/* Appends every reference, also those among a Keras 2 reference's keyword arguments. */
void config_find_references(const cJSON *item, json_vec *references);
/* The first positional argument and the keyword arguments of an inbound node. Each may be NULL. */
const cJSON *node_first_argument(const cJSON *node);
const cJSON *node_keywords(const cJSON *node);

/* Same members in the same order, apart from the marks on shared objects. */
bool config_equal(const cJSON *a, const cJSON *b);
/* Python's idea of truth. */
bool config_is_true(const cJSON *item);
/* "MaxPooling2D" as "max_pooling2d". The caller frees it. */
char *snake_case(const char *name);

#endif
