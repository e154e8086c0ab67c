/* Rearranging tensors whose sizes may be unknown. Behind a flawed node these do no harm. */
#ifndef READERS_KERAS_SHAPING_H
#define READERS_KERAS_SHAPING_H

#include "ops/emit.h"

/* In ascending order, and none negative. */
struct axes {
    int count;
    int64_t at[MAX_RANK];
};

/* A shape under construction, of int32 scalars. There is room for one too many to be a flaw. */
struct sizes {
    int count;
    struct value *at[MAX_RANK + 1];
};

/* The axes [begin, end). */
struct axes axes_between(int begin, int end);
struct axes axes_except(struct axes axes, int rank);
struct value *axes_value(struct builder *b, struct axes axes);

void sizes_add(struct sizes *sizes, struct value *size);
/* The sizes of the axes [begin, end) of `x`. */
void sizes_add_axes(struct builder *b, struct sizes *sizes, struct value *x, int begin, int end);
struct value *sizes_value(struct builder *b, const struct sizes *sizes);
struct value *reshape_by_sizes(struct builder *b, struct value *x, const struct sizes *sizes);

/* Joins the axes [begin, end) into one. */
struct value *join_axes(struct builder *b, struct value *x, int begin, int end);
/* Undoes join_axes(like, 0, count) on axis 0 of `x`. */
struct value *restore_axes(struct builder *b, struct value *x, struct value *like, int count);
/* The permutation that moves one axis. */
void order_moving(int from, int to, int rank, int64_t *order);
/* A negative axis counts from the end. */
struct value *move_axis(struct builder *b, struct value *x, int from, int to);
struct value *insert_axis(struct builder *b, struct value *x, int axis);
struct value *drop_axis(struct builder *b, struct value *x, int axis);
/* x[begin:end] along an axis, where an end of 0 is the very end. */
struct value *slice_axis(struct builder *b, struct value *x, int axis, int64_t begin, int64_t end);
/* Each element `count` times in a row. */
struct value *repeat_along(struct builder *b, struct value *x, int axis, int64_t count);
struct node *split_into(struct builder *b, struct value *x, int axis, int count);
/* Gives `weight`, which has the sizes of those axes of `x`, a shape that broadcasts to it. */
struct value *spread_along(struct builder *b, struct value *weight, const struct value *x,
                           struct axes axes);
/* `x` where the mask holds and `otherwise` elsewhere. The mask covers the leading axes of `x`. */
struct value *keep_unmasked(struct builder *b, struct value *mask, struct value *x,
                            struct value *otherwise);

#endif
