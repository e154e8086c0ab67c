/* Questions that rules ask of the graph. */
#ifndef PASSES_MATCH_H
#define PASSES_MATCH_H

#include "ir/build/build.h"

/* Returns the node whose output 0 the value is, if it is an `op` without a flaw; else NULL. */
struct node *made_by(const struct value *value, enum op op);
/* Like made_by, but only if nothing else uses the node, so that absorbing it removes it. */
struct node *made_only_by(const struct value *value, enum op op);
/* The lookup table behind a handle, if its node holds its contents; else NULL. */
const struct node *bound_table(const struct value *handle);

/* Whether the value is a Const of any size, or a small value that inference knows. */
bool is_constant(const struct value *value);
/* Returns a new reference to a constant value's elements, or NULL if there are none to read. */
struct tensor *load_constant(const struct value *value);
/* Whether all elements of a small real constant are one number. Mind its shape: it broadcasts. */
bool is_uniform(const struct value *value, double *number);
bool is_uniformly(const struct value *value, double number);
bool known_int(const struct value *value, int64_t *number);
bool known_ints(const struct value *value, struct ints *ints);
/* Whether broadcasting `other` against `value` is sure to leave the shape of `value` as it is. */
bool broadcasts_into(const struct value *other, const struct value *value);
/* Whether the two are sure to have one shape at run time, however little of it is known now. */
bool has_shape_of(const struct value *a, const struct value *b);
/* Whether a constant can tell Reshape this shape: one unknown size at most, and none zero. */
bool is_reshape_target(const struct shape *shape);

#endif
