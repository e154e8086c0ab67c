/*
 * Decomposes the gradients of pools. Scattering is slow on a GPU, so each element gathers from the
 * few windows that cover it instead. A pool is separable, so this goes one axis at a time, on
 * tensors folded to [before, axis, after].
 */
#include "ir/build/window.h"
#include "ops/nn/gradient.h"
#include "passes/decompose/decompose.h"

/* One spatial axis. Sizes are int32 scalars. */
struct pooled_axis {
    int axis; /* of the image */
    int64_t size, stride;
    struct value *in, *out;
    struct value *origins; /* [out]: the position of each window's first tap */
    struct value *windows; /* [in, ceil(size / stride)]: the windows that may cover each element */
    struct value *covers;  /* likewise: 1.0 for those that do, else 0.0 */
};

static struct value *emit_index_within(struct builder *b, struct value *x, struct value *count)
{
    return emit_clamp(b, x, emit_int(b, 0), emit_add_int(b, count, -1));
}

static struct pooled_axis pooled_axis_of(struct builder *b, const struct node *node,
                                         const struct window *window, int index)
{
    struct pooled_axis p = {index + 1 + window->channels_first, window->axes[index].size,
                            .stride = window->axes[index].stride};

    p.in = node->input_count == 2 ? emit_element(b, input(node, 0), p.axis)
                                  : emit_dim(b, input(node, 0), p.axis);
    p.out = emit_dim(b, input(node, node->input_count - 1), p.axis);

    struct value *stride = emit_int(b, p.stride),
                 *before = emit_padding_before(b, window, index, p.in);
    struct value *places = emit_expand(b, emit_add(b, emit_count_to(b, p.in), before), 1);
    struct value *earlier = emit_count_to(b, emit_int(b, (p.size + p.stride - 1) / p.stride));
    struct value *windows = emit_sub(b, emit2(b, OP_FloorDiv, places, stride), earlier);
    struct value *taps = emit_sub(b, places, emit_mul(b, windows, stride));

    p.origins = emit_sub(b, emit_mul(b, emit_count_to(b, p.out), stride), before);
    p.windows = emit_index_within(b, windows, p.out);
    p.covers = emit_cast(b,
                         emit_and(b, emit2(b, OP_Equal, windows, p.windows),
                                  emit2(b, OP_Less, taps, emit_int(b, p.size))),
                         DT_FLOAT);
    return p;
}

static bool read_axes(struct builder *b, const struct node *node, struct window *window,
                      struct pooled_axis *axes)
{
    if (!window_of_node(node, window))
        return false;
    for (int i = 0; i < window->rank; i++)
        axes[i] = pooled_axis_of(b, node, window, i);
    return true;
}

/* Sums, for each element, the gradients of its windows by weights [before, in, windows, after]. */
static struct value *collect_gradients(struct builder *b, const struct pooled_axis *p,
                                       struct value *gradient, struct value *weights)
{
    struct value *terms = emit_gather(b, emit_fold(b, gradient, p->axis), p->windows, 1);
    struct value *sums =
        emit_reduce(b, OP_Sum, emit_mul(b, terms, weights), emit_ints(b, 2), false);

    return emit_unfold(b, sums, gradient, p->axis, p->in);
}

/* Each window shares its gradient evenly among its taps, apart from those in the padding. */
struct value *spread_average_gradient(struct builder *b, struct node *node)
{
    struct value *gradient = input(node, 1);
    struct pooled_axis axes[MAX_SPATIAL];
    struct window window;

    if (!read_axes(b, node, &window, axes))
        return NULL;
    for (const struct pooled_axis *p = axes; p < axes + window.rank; p++) {
        struct value *ends = emit2(b, OP_Minimum, emit_add_int(b, p->origins, p->size), p->in);
        struct value *counts =
            emit_cast(b, emit_sub(b, ends, emit_at_least(b, p->origins, 0)), DT_FLOAT);
        struct value *weights = emit_div(b, p->covers, emit_gather(b, counts, p->windows, 0));

        gradient = collect_gradients(b, p, gradient, emit_expand(b, weights, 2));
    }
    return gradient;
}

/* Pools *x along the axis, and returns the position of each window's first maximum, folded. */
static struct value *pool_along(struct builder *b, const struct pooled_axis *p, struct value **x)
{
    struct value *origins = emit_expand(b, p->origins, 1);
    /* A tap in the padding repeats the edge, which changes neither the maximum nor its place. */
    struct value *taps =
        emit_index_within(b, emit_add(b, origins, emit_count_to(b, emit_int(b, p->size))), p->in);
    struct value *patches = emit_gather(b, emit_fold(b, *x, p->axis), taps, 1);
    struct value *best = emit(b, OP_ArgMax, VALUES(patches, emit_int(b, 2)),
                              ATTRS(TYPE_ATTR("output_type", DT_INT32)));

    *x = emit_unfold(b, emit_reduce(b, OP_Max, patches, emit_ints(b, 2), false), *x, p->axis,
                     p->out);
    return emit_index_within(b, emit_add(b, origins, best), p->in);
}

/* Each window gives its gradient to its first maximum. Pooling across first keeps that order. */
struct value *route_gradient_to_maxima(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *gradient = input(node, 2), *winners[MAX_SPATIAL];
    struct pooled_axis axes[MAX_SPATIAL];
    struct window window;

    if (!read_axes(b, node, &window, axes))
        return NULL;
    for (int i = window.rank - 1; i >= 0; i--)
        winners[i] = pool_along(b, &axes[i], &x);
    for (int i = 0; i < window.rank; i++) {
        const struct pooled_axis *p = &axes[i];
        struct value *has_won = emit2(b, OP_Equal, emit_gather(b, winners[i], p->windows, 1),
                                      emit_with_unit_axes(b, emit_count_to(b, p->in), 2));

        gradient = collect_gradients(
            b, p, gradient,
            emit_mul(b, emit_cast(b, has_won, DT_FLOAT), emit_expand(b, p->covers, 2)));
    }
    return gradient;
}

/* Emits what each element gets from one of its windows, which `choice` numbers over all axes. */
static struct value *emit_tied_share(struct builder *b, const struct node *node,
                                     const struct pooled_axis *axes, int64_t choice)
{
    struct value *x = input(node, 0), *maxima = input(node, 1), *gradient = input(node, 2);

    for (const struct pooled_axis *p = axes; p < axes + MAX_SPATIAL; p++) {
        struct value *column = emit_int(b, choice % dim_of(p->windows, 1));
        struct value *windows = emit_gather(b, p->windows, column, 1);

        maxima = emit_gather(b, maxima, windows, p->axis);
        gradient = emit_mul(b, emit_gather(b, gradient, windows, p->axis),
                            emit_with_unit_axes(b, emit_gather(b, p->covers, column, 1),
                                                MAX_SPATIAL + 1 - p->axis));
        choice /= dim_of(p->windows, 1);
    }

    struct value *is_tied =
        emit_with_scalar(b, OP_Less, emit1(b, OP_Abs, emit_sub(b, x, maxima)), TIE_TOLERANCE);

    return emit_mul(b, gradient, emit_cast(b, is_tied, DT_FLOAT));
}

/* In three dimensions every tie gets the whole gradient, and that is not separable. */
struct value *route_gradient_to_ties(struct builder *b, struct node *node)
{
    struct pooled_axis axes[MAX_SPATIAL];
    struct window window;
    int64_t choices = 1;

    if (!read_axes(b, node, &window, axes))
        return NULL;
    for (int i = 0; i < MAX_SPATIAL; i++)
        choices = dim_mul(choices, dim_of(axes[i].windows, 1));
    if (choices < 1 || choices > MOST_PIECES)
        return NULL;

    struct value *sum = emit_tied_share(b, node, axes, 0);

    for (int64_t choice = 1; choice < choices; choice++)
        sum = emit_add(b, sum, emit_tied_share(b, node, axes, choice));
    return sum;
}
