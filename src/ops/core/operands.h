/*
 * Reading the integer operands of array ops: axes, sizes, paddings. UNKNOWN_INT never comes back
 * for a value that is known, so at run time a rule built on these always sizes its outputs.
 */
#ifndef OPS_CORE_OPERANDS_H
#define OPS_CORE_OPERANDS_H

#include "ops/core/kernel.h"

/* One element of an integer tensor, or UNKNOWN_INT, also if it has no such element. */
int64_t type_element(const struct type *type, int64_t index);
/* The type of a tensor, which borrows it as its value. */
struct type type_of_tensor(const struct tensor *tensor);
/* UNKNOWN_INT becomes UNKNOWN. */
int64_t dim_from_int(int64_t value);
/* A bool attribute, which is false where the op lacks it. */
bool has_flag(const struct node *node, const char *name);

/* Fails unless the input has `count` elements. Passes if either count is unknown. */
MUST_CHECK bool require_count(struct shape_call *call, int index, int64_t count);
MUST_CHECK bool require_index_dtype(struct shape_call *call, enum dtype dtype);
/* An input of one element that names an axis. UNKNOWN if its value or the rank is. */
MUST_CHECK bool axis_from_input(struct shape_call *call, int index, int rank, int *axis);
/* An input of one element that holds a size, or UNKNOWN. */
MUST_CHECK bool size_from_input(struct shape_call *call, int index, int64_t *size);
/* Appends the axes [begin, end) of `from`. Fails beyond MAX_RANK. */
MUST_CHECK bool append_dims(struct shape_call *call, struct shape *shape, const struct shape *from,
                            int begin, int end);
MUST_CHECK bool insert_dim(struct shape_call *call, struct shape *shape, int axis, int64_t dim);
/* The shape with a first axis added; unknown if it has no room for one. */
struct shape shape_with_rows(struct shape row, int64_t rows);
/* Checks an input that lists axes of input 0, and marks them in `named` if they are known. */
MUST_CHECK bool require_axes(struct shape_call *call, int index, bool may_repeat,
                             bool named[MAX_RANK]);
/* Fails unless the input can have that shape. */
MUST_CHECK bool require_shape(struct shape_call *call, int index, const struct shape *shape);

/* For kernels: an element of a tensor of axes that the shape rule has checked. */
int checked_axis(const struct tensor *axes, int64_t index, int rank);
/* The same for the attribute `axis`. */
int attribute_axis(const struct node *node, int rank);
/* Fails, naming the element, unless all of them lie in [0, limit). */
MUST_CHECK bool check_indices(const struct tensor *indices, int64_t limit, struct diagnostic *err);

#endif
