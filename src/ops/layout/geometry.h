/* What a slice or a pad does along each axis, for shape rules, kernels, shaders and rewrites. */
#ifndef OPS_LAYOUT_GEOMETRY_H
#define OPS_LAYOUT_GEOMETRY_H

#include "ops/core/kernel.h"

/* Position i of the result is position `begin + i * stride` of the input. */
struct slice_axis {
    int64_t begin, stride; /* each may be UNKNOWN_INT */
    int64_t size;          /* or UNKNOWN */
    int entry;             /* the element of the operands that governs it; UNKNOWN if none does */
    bool shrinks;          /* the result lacks this axis */
    bool is_whole;         /* sure to be kept as it is, even if its size is unknown */
};

struct slice {
    int rank; /* of the input; UNKNOWN if nothing could be worked out */
    struct slice_axis axes[MAX_RANK];
    struct shape shape; /* of the result, with new axes and without shrunk ones */
};

/* For Slice, StridedSlice and TensorStridedSliceUpdate. `in` holds the types of the inputs. */
MUST_CHECK bool slice_resolve(const struct node *node, const struct type *in, struct slice *slice,
                              struct diagnostic *err);
/* The same from the node's inferred types. False if it is invalid or its rank is unknown. */
bool slice_of_node(const struct node *node, struct slice *slice);
/* The same at run time, when all is known. Only the operands need their elements. */
MUST_CHECK bool slice_of_call(const struct kernel_call *call, struct slice *slice);

struct margins {
    int64_t before, after; /* each may be UNKNOWN */
};

/* One row of an [n, 2] operand of paddings or crops that the shape rule has checked. */
struct margins margins_of_type(const struct type *paddings, int row);
struct margins margins_of_tensor(const struct tensor *paddings, int row);
/* Checks such an operand. `rows` may be UNKNOWN. */
MUST_CHECK bool require_margins(struct shape_call *call, int index, int rows);
/* How many elements at the edge the node's `mode` does not mirror. */
int mirror_gap(const struct node *node);

#endif
