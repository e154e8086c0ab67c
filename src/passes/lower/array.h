/*
 * What the lowerings of the array ops share: sizes and indices as int32 values, which are constants
 * where the shapes are known and are computed at run time where they are not.
 */
#ifndef PASSES_LOWER_ARRAY_H
#define PASSES_LOWER_ARRAY_H

#include "passes/formula.h"
#include "targets/tfjs_array.h"

/* As the end of a range of axes: up to the last one, even if the rank is unknown. */
enum { ALL_AXES = INT32_MAX };

static inline struct value *plus(struct builder *b, struct value *x, struct value *y)
{
    return emit2(b, OP_AddV2, x, y);
}

static inline struct value *minus(struct builder *b, struct value *x, struct value *y)
{
    return emit2(b, OP_Sub, x, y);
}

static inline struct value *times(struct builder *b, struct value *x, struct value *y)
{
    return emit2(b, OP_Mul, x, y);
}

static inline struct value *plus_int(struct builder *b, struct value *x, int k)
{
    return emit_with_scalar(b, OP_AddV2, x, k);
}

static inline struct value *at_least(struct builder *b, struct value *x, int least)
{
    return emit_with_scalar(b, OP_Maximum, x, least);
}

static inline struct value *is_negative(struct builder *b, struct value *x)
{
    return emit_with_scalar(b, OP_Less, x, 0);
}

/* SelectV2, or just `x` or `y` for a known scalar condition. */
struct value *either(struct builder *b, struct value *condition, struct value *x, struct value *y);
/* The integers `x` where the condition holds, else 0. */
struct value *only_where(struct builder *b, struct value *condition, struct value *x);
/* The largest of some integers and 0. */
struct value *largest(struct builder *b, struct value *x);
/* One element of an integer tensor, as a scalar. */
struct value *element_at(struct builder *b, struct value *x, int index);

/* The sizes of the axes [begin, end), and their product. Negative bounds count from the end. */
struct value *sizes_of(struct builder *b, struct value *x, int begin, int end);
struct value *product_of_sizes(struct builder *b, struct value *x, int begin, int end);
/* One vector from scalars and vectors. */
struct value *join_flat(struct builder *b, struct values parts);
struct value *reshape_to(struct builder *b, struct value *x, struct values sizes);
struct value *add_axis(struct builder *b, struct value *x, int axis);

/* Views `x`, whose shape begins with that of `ids`, as one row for each id. */
struct value *rows_for(struct builder *b, struct value *x, struct value *ids);
/* Views `x` as [before, axis, after]. */
struct value *fold_around(struct builder *b, struct value *x, int axis);
/* Undoes that for a result `y` of the same sizes but for the middle one, which is `size`. */
struct value *unfold_around(struct builder *b, struct value *y, struct value *x, int axis,
                            struct value *size);
/* [begin, begin + size) of the first axis. */
struct value *slice_rows(struct builder *b, struct value *x, struct value *begin,
                         struct value *size);
struct value *gather_along(struct builder *b, struct value *x, struct value *indices, int axis);
/* Puts a row that is all `filler` before the first, which 1-based positions reach by 0. */
struct value *with_filler_row(struct builder *b, struct value *x, struct value *filler);
/* The indices that sort a vector of integers, with equal ones left in their order. */
struct value *sorting_order(struct builder *b, struct value *keys);
/* How often each of 0 ... count - 1 occurs. */
struct value *occurrences(struct builder *b, struct value *ids, struct value *count);
/*
 * A table with a row for each id in [0, count): the 1-based positions at which it occurs in the
 * vector `ids`, in rising order and padded with 0. Negative ids are left out.
 */
struct value *positions_by_id(struct builder *b, struct value *ids, struct value *count);
/* The Max, Min or Prod of the rows that share an id, or `filler` for an id that has none. */
struct value *reduce_by_id(struct builder *b, enum op op, struct value *rows, struct value *ids,
                           struct value *count, struct value *filler);

/* Whether the first input or output has more axes than wasm and webgl take. */
bool has_too_many_axes(const struct node *node);
/* The input's value as an axis of `rank` axes; UNKNOWN if either is unknown. */
int known_axis(const struct value *axis, int rank);
/* Replaces the other outputs of `node` by those of `replacement`, and returns its first. */
struct value *replace_outputs(struct node *node, struct node *replacement);

/* Rules that the guards against empty tensors use too. */
struct value *expand_strided_slice(struct builder *b, struct node *node);
struct value *work_out_open_size(struct builder *b, struct node *node);
struct value *broadcast_by_tiling(struct builder *b, struct node *node);
struct value *gather_nd_by_rows(struct builder *b, struct node *node);

#endif
