/* Decomposes pools into plain 2-D ones. */
#include <float.h>
#include <math.h>

#include "ir/build/window.h"
#include "passes/decompose/decompose.h"

/* MaxPoolV2(x, constants) => MaxPool(x) */
struct value *pool_operands_to_attributes(struct builder *b, struct node *node)
{
    struct ints sizes, strides;

    if (!known_ints(input(node, 1), &sizes) || !known_ints(input(node, 2), &strides))
        return NULL;
    return emit_like(b, OP_MaxPool, node, VALUES(input(node, 0)),
                     ATTRS(LIST_ATTR("ksize", ATTR_INT, sizes.count, sizes.at),
                           LIST_ATTR("strides", ATTR_INT, strides.count, strides.at)));
}

/* max_pool(x, EXPLICIT) => max_pool(pad(x, lowest), VALID) */
struct value *write_out_pool_padding(struct builder *b, struct node *node)
{
    struct window window;

    if (!window_of_node(node, &window) || window.padding != PADDING_EXPLICIT)
        return NULL;

    struct value *x = emit_padded_image(b, input(node, 0), &window, -FLT_MAX);

    return emit_window_op(b, OP_MaxPool, node, VALUES(x), &window);
}

/* max_pool(x) across channels => the maximum of each block of them */
struct value *pool_channels_by_reducing(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);
    struct window window;

    if (!window_of_node(node, &window) || window.channel_size == 1)
        return NULL;

    struct value *size = emit_int(b, window.channel_size);
    struct value *blocks = emit2(b, OP_FloorDiv, emit_dim(b, x, 3), size);

    return emit_reduce(b, OP_Max,
                       emit_reshape_to(b, x, VALUES(emit_sizes(b, x, 0, 3), blocks, size)),
                       emit_ints(b, 4), false);
}

static struct value *emit_flat_pool(struct builder *b, const struct node *node, struct value *x,
                                    struct window window)
{
    if (window_taps(&window) == 1 && !has_stride(&window))
        return x;
    return emit_window_op(b, node->op == OP_MaxPool3D ? OP_MaxPool : OP_AvgPool, node, VALUES(x),
                          &window);
}

/* A 3-D pool is a 2-D one over each plane, then one over the depth. */
struct value *pool_3d_by_planes(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);
    struct window window;

    if (!window_of_node(node, &window))
        return NULL;

    struct value *planes = emit_flat_pool(
        b, node, emit_reshape_to(b, x, VALUES(emit_size(b, x, 0, 2), emit_sizes(b, x, 2, 5))),
        flat_window(&window, 1, 2));
    struct value *stacks = emit_reshape_to(
        b, planes, VALUES(emit_sizes(b, x, 0, 2), emit_size(b, planes, 1, 3), emit_dim(b, x, 4)));
    struct value *y = emit_flat_pool(b, node, stacks, flat_window(&window, 0, UNKNOWN));

    return emit_reshape_to(b, y, VALUES(emit_sizes(b, y, 0, 2), emit_sizes(b, planes, 1, 4)));
}

/* Emits the index in x of each window's first tap, even if that lies in the padding. */
static struct value *window_origins(struct builder *b, const struct node *node, struct value *x,
                                    struct value *maxima, const struct window *window)
{
    struct value *origins = emit_scaled(b, emit_count_to(b, emit_dim(b, x, 0)),
                                        attr_bool(node, "include_batch_in_index"));

    for (int axis = 1; axis < 4; axis++) {
        struct value *size = emit_dim(b, x, axis);
        struct value *starts = emit_count_to(b, emit_dim(b, maxima, axis));

        if (axis < 3)
            starts = emit_sub(b, emit_mul(b, starts, emit_int(b, window->axes[axis - 1].stride)),
                              emit_padding_before(b, window, axis - 1, size));
        origins = emit_add(b, emit_expand(b, emit_mul(b, origins, size), axis), starts);
    }
    return origins;
}

/* Emits the offset, from each window's origin, of the first tap that equals the maximum. */
static struct value *find_maxima(struct builder *b, struct value *x, struct value *maxima,
                                 struct window window)
{
    struct value *padded = emit_padded_image(b, x, &window, -INFINITY), *found = NULL;
    struct value *row_step = emit_size(b, x, 2, 4), *column_step = emit_dim(b, x, 3);

    for (int64_t y = window.axes[0].size - 1; y >= 0; y--) {
        struct value *rows = emit_tap(b, padded, &window, 0, y);

        for (int64_t column = window.axes[1].size - 1; column >= 0; column--) {
            struct value *distance = emit_add(b, emit_mul(b, row_step, emit_int(b, y)),
                                              emit_mul(b, column_step, emit_int(b, column)));
            struct value *is_largest =
                emit2(b, OP_GreaterEqual, emit_tap(b, rows, &window, 1, column), maxima);

            found = found ? emit_select(b, is_largest, distance, found) : distance;
        }
    }
    return found;
}

/* max_pool_with_argmax(x) => max_pool(x), and a search of the taps for it */
struct value *expand_argmax_pool(struct builder *b, struct node *node)
{
    struct value *x = emit_cast(b, input(node, 0), DT_FLOAT);
    struct window window;

    if (!window_of_node(node, &window) || window_taps(&window) > MOST_PIECES)
        return NULL;

    struct value *maxima = emit_window_op(b, OP_MaxPool, node, VALUES(x), &window);

    value_replace(output(node, 1), emit_add(b, window_origins(b, node, x, maxima, &window),
                                            find_maxima(b, x, maxima, window)));
    return emit_cast(b, maxima, dtype_of(input(node, 0)));
}
