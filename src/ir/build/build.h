/*
 * The one vocabulary for adding nodes to a graph, shared by readers, passes and targets.
 *
 * Each new node has its types inferred at once, small constant values included. Sizes may be
 * unknown: what cannot be a constant is computed at run time. Operands that do not fit give a node
 * with a flaw, never a crash, so a caller can build a whole formula and then check once.
 */
#ifndef IR_BUILD_BUILD_H
#define IR_BUILD_BUILD_H

#include "ops/core/infer.h"

/* No TensorFlow name holds this, so a generated name is never mistaken for a source node's. */
#define GENERATED_MARK "~"

struct builder {
    struct graph *graph;
    const char *scope; /* new nodes are named "scope~Op" */
};

/* Nodes and constants (build.c). */

struct node *emit_node(struct builder *b, enum op op, struct values inputs,
                       struct attrs attrs) NEVER_NULL;
/* These return output 0; the others are output(value->def, i). */
struct value *emit(struct builder *b, enum op op, struct values inputs,
                   struct attrs attrs) NEVER_NULL;
struct value *emit1(struct builder *b, enum op op, struct value *x);
struct value *emit2(struct builder *b, enum op op, struct value *x, struct value *y);
struct value *emit3(struct builder *b, enum op op, struct value *x, struct value *y,
                    struct value *z);
/* Emits `op` with the attributes of `model` that its row has. `changes` overrides them. */
struct value *emit_like(struct builder *b, enum op op, const struct node *model,
                        struct values inputs, struct attrs changes);
/* Emits a copy of `node` with one input changed. */
struct value *emit_with_input(struct builder *b, const struct node *node, int index,
                              struct value *value);

/* These two take over the reference that they are given. */
struct value *emit_constant(struct builder *b, struct constant *constant);
struct value *emit_tensor(struct builder *b, struct tensor *tensor);
struct value *emit_scalar(struct builder *b, enum dtype dtype, double value);
struct value *emit_float(struct builder *b, double number);
struct value *emit_string(struct builder *b, const char *text);
/* Emits a scalar that is zero, false or the empty string. */
struct value *emit_zero(struct builder *b, enum dtype dtype);
/* These emit an int32 scalar and an int32 vector. */
struct value *emit_int(struct builder *b, int64_t value);
struct value *emit_int_vector(struct builder *b, const int64_t *values, int count);
#define emit_ints(b, ...)                                                                          \
    emit_int_vector(b, (int64_t[]){__VA_ARGS__}, (int)COUNT_OF(((int64_t[]){__VA_ARGS__})))
/* Emits a lookup table that holds these entries. It takes references of its own. */
struct value *emit_bound_table(struct builder *b, struct constant *keys, struct constant *values);

/* Arithmetic (arithmetic.c). */

/* Returns x unchanged if it already has that dtype. */
struct value *emit_cast(struct builder *b, struct value *x, enum dtype dtype);
/* These emit op(x, k) and op(k, x), with k as a scalar of x's dtype. */
struct value *emit_with_scalar(struct builder *b, enum op op, struct value *x, double k);
struct value *emit_from_scalar(struct builder *b, enum op op, double k, struct value *x);
#define emit_add(b, x, y) emit2(b, OP_AddV2, x, y)
#define emit_sub(b, x, y) emit2(b, OP_Sub, x, y)
#define emit_mul(b, x, y) emit2(b, OP_Mul, x, y)
#define emit_add_int(b, x, k) emit_with_scalar(b, OP_AddV2, x, (int)(k))
#define emit_div(b, x, y) emit2(b, OP_RealDiv, x, y)
#define emit_and(b, x, y) emit2(b, OP_LogicalAnd, x, y)
#define emit_or(b, x, y) emit2(b, OP_LogicalOr, x, y)
#define emit_scaled(b, x, k) emit_with_scalar(b, OP_Mul, x, k)
#define emit_shifted(b, x, k) emit_with_scalar(b, OP_AddV2, x, k)
#define emit_is_zero(b, x) emit_with_scalar(b, OP_Equal, x, 0)
#define emit_at_least(b, x, k) emit_with_scalar(b, OP_Maximum, x, (int)(k))
#define emit_is_negative(b, x) emit_with_scalar(b, OP_Less, x, 0)
/* Emits softmax over the axes without the Softmax op. */
struct value *emit_expanded_softmax(struct builder *b, struct value *x, struct value *axes);
/* Emits condition ? x : y. Returns x or y unchanged if the condition is a known scalar. */
struct value *emit_select(struct builder *b, struct value *condition, struct value *x,
                          struct value *y);
/* Emits condition ? x : 0 as a product, for an int32 x. */
struct value *emit_zero_unless(struct builder *b, struct value *condition, struct value *x);
/* Emits condition ? k : x. */
struct value *emit_scalar_where(struct builder *b, struct value *condition, double k,
                                struct value *x);
/* Emits mask ? x : otherwise, for a mask that covers the leading axes of x. */
struct value *emit_masked(struct builder *b, struct value *mask, struct value *x,
                          struct value *otherwise);
/* Emits max(min(x, high), low), so `low` wins where the bounds cross. */
struct value *emit_clamp(struct builder *b, struct value *x, struct value *low, struct value *high);
/* Emits min(max(x, low), high). */
struct value *emit_bounded(struct builder *b, struct value *x, double low, double high);
/* Emits x / 2 * (1 + erf(x / sqrt(2))), or its approximation by a tanh. */
struct value *emit_gelu(struct builder *b, struct value *x, bool is_approximate);
/* Evaluates by Horner's rule. The coefficients, at least two, run from the constant term up. */
struct value *emit_polynomial(struct builder *b, struct value *x, const double *coefficients,
                              int count);
/* Rounds ties away from 0. The op Round takes them to even. */
struct value *emit_round_away(struct builder *b, struct value *x);
struct value *emit_reduce(struct builder *b, enum op op, struct value *x, struct value *axes,
                          bool keep_dims);
/* Emits the largest element of an int32 tensor, or 0 if none is positive. */
struct value *emit_largest(struct builder *b, struct value *x);

/* Axes, sizes and shapes as int32 values (sizes.c). Negative axes count from the end. */

/* As the end of a range of axes, this reaches the last one even if the rank is unknown. */
enum { ALL_AXES = INT32_MAX };

/* A set of axes, in ascending order and none negative. */
struct axes {
    int count;
    int64_t at[MAX_RANK];
};

/* A shape under construction, of scalars. The spare slot lets too high a rank become a flaw. */
struct sizes {
    int count;
    struct value *at[MAX_RANK + 1];
};

/* Returns the axes [begin, end). */
struct axes axes_between(int begin, int end);
struct axes axes_except(struct axes axes, int rank);
bool axes_have(const struct axes *axes, int axis);
struct value *emit_axes(struct builder *b, struct axes axes);
/* Emits the size of one axis as a scalar. */
struct value *emit_dim(struct builder *b, struct value *x, int axis);
/* Emits one element of an integer tensor as a scalar. */
struct value *emit_element(struct builder *b, struct value *x, int index);
/* These emit the sizes of the axes [begin, end) as a vector, and their product. */
struct value *emit_sizes(struct builder *b, struct value *x, int begin, int end);
struct value *emit_size(struct builder *b, struct value *x, int begin, int end);
/* Concatenates scalars and vectors into one vector. */
struct value *emit_vector(struct builder *b, struct values parts);
/* Emits x's shape for a Reshape: a constant, with -1 if need be, unless that is ambiguous. */
struct value *emit_target_shape(struct builder *b, struct value *x);
void sizes_add(struct sizes *sizes, struct value *size);
/* Appends the sizes of the axes [begin, end) of x. */
void sizes_add_axes(struct builder *b, struct sizes *sizes, struct value *x, int begin, int end);
struct value *emit_packed_sizes(struct builder *b, const struct sizes *sizes);

/* Layout (layout.c). */

/* At most one size may be UNKNOWN. */
struct value *emit_reshape(struct builder *b, struct value *x, const struct shape *shape);
/* These take the shape as scalars and vectors to concatenate, and as scalars to stack. */
struct value *emit_reshape_to(struct builder *b, struct value *x, struct values sizes);
struct value *emit_reshape_sizes(struct builder *b, struct value *x, const struct sizes *sizes);
/* Reshapes x to rank 1. Returns x unchanged if it already is. */
struct value *emit_flatten(struct builder *b, struct value *x);
/* Reshapes x to [-1, 1, ...], with `count` axes of size 1. */
struct value *emit_with_unit_axes(struct builder *b, struct value *x, int count);
/* These insert and remove one axis of size 1. */
struct value *emit_expand(struct builder *b, struct value *x, int axis);
struct value *emit_squeeze(struct builder *b, struct value *x, int axis);
/* Merges the axes [begin, end) into one. */
struct value *emit_merge_axes(struct builder *b, struct value *x, int begin, int end);
/* Splits axis 0 of x into the first `count` axes of `like`. */
struct value *emit_unmerge_axes(struct builder *b, struct value *x, struct value *like, int count);
/* Reshapes x, whose shape begins with that of `ids`, to one row for each id. */
struct value *emit_rows_for(struct builder *b, struct value *x, struct value *ids);
/* Reshapes x to rank 2: the axes before `axis`, and the rest. */
struct value *emit_as_matrix(struct builder *b, struct value *x, int axis);
/* Reshapes x to rank 3: the axes before `axis`, that axis, and those after it. */
struct value *emit_fold(struct builder *b, struct value *x, int axis);
/* Undoes emit_fold(x, axis) for a result y whose middle axis now has `size` elements. */
struct value *emit_unfold(struct builder *b, struct value *y, struct value *x, int axis,
                          struct value *size);
/* Appends axes of size 1 to x, so that its first axis broadcasts against `axis` of `other`. */
struct value *emit_aligned_with(struct builder *b, struct value *x, struct value *other, int axis);
/* Reshapes `weight`, which has the sizes of these axes of x, so that it broadcasts against x. */
struct value *emit_spread(struct builder *b, struct value *weight, const struct value *x,
                          struct axes axes);
/* Returns x unchanged for the identity permutation. */
struct value *emit_transpose(struct builder *b, struct value *x, const int64_t *permutation,
                             int rank);
/* Swaps the last two of `rank` axes. */
struct value *emit_matrix_transpose(struct builder *b, struct value *x, int rank);
/* Fills `order` with the permutation that moves one axis. */
void order_moving(int from, int to, int rank, int64_t *order);
struct value *emit_move_axis(struct builder *b, struct value *x, int from, int to);
/* Returns a lone part unchanged. */
struct value *emit_concat(struct builder *b, struct values parts, int axis);
/* Splits x into `count` equal parts, which are the outputs of the node. */
struct node *emit_split(struct builder *b, struct value *x, int axis, int64_t count);
/* Emits x[..., begin:end:stride] along one axis. An end of 0 means the very end. */
struct value *emit_slice(struct builder *b, struct value *x, int axis, int64_t begin, int64_t end,
                         int64_t stride);
/* Emits x[begin:begin + size], for bounds that are computed at run time. */
struct value *emit_slice_rows(struct builder *b, struct value *x, struct value *begin,
                              struct value *size);
/* Repeats each element along an axis `count` times in a row. */
struct value *emit_repeat(struct builder *b, struct value *x, int axis, int64_t count);

/* Indices (index.c). */

/* Emits 0, 1, ... count - 1, for an int32 scalar. */
struct value *emit_count_to(struct builder *b, struct value *count);
#define emit_float_count_to(b, count) emit_cast(b, emit_count_to(b, count), DT_FLOAT)
struct value *emit_gather(struct builder *b, struct value *x, struct value *indices, int axis);
/* Puts a row of `filler` before the first, so that among 1-based positions 0 picks the filler. */
struct value *emit_prepend_row(struct builder *b, struct value *x, struct value *filler);
/* Emits the positions at which a vector of bools is true. */
struct value *emit_true_positions(struct builder *b, struct value *mask);
/* Emits how many elements each axis steps over, in a tensor of these sizes. */
struct value *emit_strides(struct builder *b, struct value *sizes);
/* Emits a row of coordinates for each of a vector of flat positions in a tensor of these sizes. */
struct value *emit_coordinates(struct builder *b, struct value *positions, struct value *sizes);
/* Emits the indices of a stable ascending sort of an int32 vector. */
struct value *emit_argsort(struct builder *b, struct value *keys);
/* Counts how often each of 0 ... count - 1 occurs among the ids. */
struct value *emit_bincount(struct builder *b, struct value *ids, struct value *count);
/*
 * Emits a table with a row for each id in [0, count): the 1-based positions at which it occurs in
 * the vector `ids`, in ascending order and padded with 0. Negative ids are left out.
 */
struct value *emit_positions_by_id(struct builder *b, struct value *ids, struct value *count);
/* Emits the Max, Min or Prod of the rows that share each id, or `filler` where there are none. */
struct value *emit_reduce_by_id(struct builder *b, enum op op, struct value *rows,
                                struct value *ids, struct value *count, struct value *filler);
/* Emits the row of each of `count` items of a ragged tensor, given its row splits. */
struct value *emit_rows_of_splits(struct builder *b, struct value *splits, struct value *count);

#endif
