/* Decomposes convolutions, Dilation2D and patch extraction. */
#include <float.h>

#include "ir/build/window.h"
#include "passes/decompose/decompose.h"

/* op(x) => transpose(op(transpose(x))). The optimizer cancels the transposes between layers. */
struct value *channels_to_last(struct builder *b, struct node *node)
{
    int image = op_has(node->op, TRANSPOSED_CONV) ? 2 : 0;
    int64_t there[MAX_SPATIAL + 2] = {0}, back[MAX_SPATIAL + 2] = {0};
    struct value *inputs[3] = {input(node, 0)};
    struct window window;

    if (!window_of_node(node, &window) || !window.channels_first)
        return NULL;

    int rank = window.rank + 2;

    order_moving(1, rank - 1, rank, there);
    order_moving(rank - 1, 1, rank, back);
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = i == image ? emit_transpose(b, input(node, i), there, rank) : input(node, i);
    if (image > 0 && dim_of(inputs[0], 0) != window.rank) {
        struct value *sizes[MAX_SPATIAL + 2];

        for (int i = 0; i < rank; i++)
            sizes[i] = emit_element(b, inputs[0], (int)there[i]);
        inputs[0] = emit_vector(b, (struct values){sizes, rank});
    }
    return emit_transpose(
        b, emit_window_op(b, node->op, node, (struct values){inputs, node->input_count}, &window),
        back, rank);
}

/* conv1d(x, w) => conv2d of height 1 */
struct value *conv_1d_as_2d(struct builder *b, struct node *node)
{
    struct window window;

    if (!window_of_node(node, &window))
        return NULL;

    const int64_t swap[] = {0, 2, 1};
    struct window flat = flat_window(&window, UNKNOWN, 0);
    struct value *x =
        window.channels_first ? emit_transpose(b, input(node, 0), swap, 3) : input(node, 0);
    struct value *y = emit_window_op(
        b, OP_Conv2D, node, VALUES(emit_expand(b, x, 1), emit_expand(b, input(node, 1), 0)), &flat);

    y = emit_squeeze(b, y, 1);
    return window.channels_first ? emit_transpose(b, y, swap, 3) : y;
}

/* Conv with any other number of batch axes => Conv with one */
struct value *merge_batch_axes(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);
    int count = (int)attr_int(node, "batch_dims");

    if (count == 1)
        return NULL;

    struct value *merged =
        emit_reshape_to(b, x, VALUES(emit_size(b, x, 0, count), emit_sizes(b, x, count, ALL_AXES)));
    struct value *y = emit_like(b, OP_Conv, node, VALUES(merged, input(node, 1)),
                                ATTRS(INT_ATTR("batch_dims", 1)));

    return emit_reshape_to(b, y, VALUES(emit_sizes(b, x, 0, count), emit_sizes(b, y, 1, ALL_AXES)));
}

/* Conv => Conv2D or Conv3D, with the channels last */
struct value *conv_of_fixed_rank(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);
    struct window window;

    if (attr_int(node, "batch_dims") != 1 || !window_of_node(node, &window))
        return NULL;
    if (window.rank == 1)
        return conv_1d_as_2d(b, node);

    int64_t there[MAX_SPATIAL + 2], back[MAX_SPATIAL + 2];
    int rank = window.rank + 2, channels = window.channels_first ? 1 : rank - 1;

    order_moving(channels, rank - 1, rank, there);
    order_moving(rank - 1, channels, rank, back);
    x = emit_window_op(b, window.rank == 2 ? OP_Conv2D : OP_Conv3D, node,
                       VALUES(emit_transpose(b, x, there, rank), input(node, 1)), &window);
    return emit_transpose(b, x, back, rank);
}

/* A convolution with one input channel for each group => a depthwise one, filter reshaped */
struct value *groups_to_depthwise(struct builder *b, struct node *node)
{
    struct window window;

    if (!window_of_node(node, &window) || window.channels_first || window.groups < 2 ||
        window.groups != window.in_channels || window_taps(&window) == UNKNOWN)
        return NULL;

    struct value *filter =
        emit_reshape(b, input(node, 1),
                     &SHAPE(window.axes[0].size, window.axes[1].size, window.groups, UNKNOWN));

    return emit_window_op(b, OP_DepthwiseConv2dNative, node, VALUES(input(node, 0), filter),
                          &window);
}

/* conv(x, w) => concat(conv(x[group], w[group])) */
struct value *split_groups(struct builder *b, struct node *node)
{
    bool is_transposed = op_has(node->op, TRANSPOSED_CONV);
    struct window window;
    value_vec parts = {0};

    if (!window_of_node(node, &window) || window.channels_first || window.groups < 2 ||
        window.groups > MOST_PIECES)
        return NULL;

    int last = window.rank + 1;
    struct node *images = emit_split(b, input(node, is_transposed ? 2 : 0), last, window.groups);
    struct node *filters = emit_split(b, input(node, 1), last, window.groups);
    struct value *sizes =
        is_transposed ? emit_vector(b, VALUES(emit_slice(b, input(node, 0), 0, 0, -1, 1),
                                              emit_int(b, window.in_channels / window.groups)))
                      : NULL;

    for (int i = 0; i < window.groups; i++)
        vec_push(&parts,
                 emit_like(b, node->op, node,
                           is_transposed ? VALUES(sizes, output(filters, i), output(images, i))
                                         : VALUES(output(images, i), output(filters, i)),
                           NO_ATTRS));

    struct value *joined = emit_concat(b, VALUES_OF(parts), last);

    vec_free(&parts);
    return joined;
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    while (b != 0) {
        int64_t rest = a % b;

        a = b;
        b = rest;
    }
    return a;
}

/* Subsamples the input by gcd(stride, dilation), and the result by the rest of the stride. */
struct value *separate_stride_from_dilation(struct builder *b, struct node *node)
{
    int64_t strides[MAX_SPATIAL];
    struct window window;

    if (!window_of_node(node, &window) || window.channels_first || !has_stride(&window) ||
        !has_dilation(&window) || window_taps(&window) == UNKNOWN)
        return NULL;

    struct value *x = emit_padded_image(b, input(node, 0), &window, 0);

    for (int i = 0; i < window.rank; i++) {
        struct window_axis *axis = &window.axes[i];
        int64_t shared = common_divisor(axis->stride, axis->dilation);

        x = emit_slice(b, x, i + 1, 0, 0, shared);
        strides[i] = axis->stride / shared;
        axis->stride = 1;
        axis->dilation /= shared;
    }
    x = emit_window_op(b, node->op, node, VALUES(x, input(node, 1)), &window);
    for (int i = 0; i < window.rank; i++)
        x = emit_slice(b, x, i + 1, 0, 0, strides[i]);
    return x;
}

/* fused(x, size, paddings, w) => conv(mirror_pad(resize(x, size), paddings), w) */
struct value *expand_mirrored_conv(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);

    if (node->op == OP_FusedResizeAndPadConv2D)
        x = emit(b, OP_ResizeBilinear, VALUES(x, input(node, 1)),
                 ATTRS(BOOL_ATTR("align_corners", attr_bool(node, "resize_align_corners"))));
    x = emit_like(b, OP_MirrorPad, node, VALUES(x, input(node, node->input_count - 2)), NO_ATTRS);
    return emit_like(b, OP_Conv2D, node, VALUES(x, input(node, node->input_count - 1)), NO_ATTRS);
}

/* dilation(x, w) => the maximum over the taps of x[tap] + w[tap] */
struct value *dilation_by_taps(struct builder *b, struct node *node)
{
    struct value *largest_sum = NULL;
    struct window window;

    if (!window_of_node(node, &window) || window_taps(&window) == UNKNOWN ||
        window_taps(&window) > MOST_PIECES)
        return NULL;

    struct value *x = emit_padded_image(b, input(node, 0), &window, -FLT_MAX);
    struct value *weights = emit_reshape(b, input(node, 1), &SHAPE(window_taps(&window), UNKNOWN));

    for (int64_t y = 0, tap = 0; y < window.axes[0].size; y++) {
        struct value *rows = emit_tap(b, x, &window, 0, y);

        for (int64_t column = 0; column < window.axes[1].size; column++, tap++) {
            struct value *sum = emit_add(b, emit_tap(b, rows, &window, 1, column),
                                         emit_gather(b, weights, emit_int(b, tap), 0));

            largest_sum = largest_sum ? emit2(b, OP_Maximum, largest_sum, sum) : sum;
        }
    }
    return largest_sum;
}

/* Extracts patches that tile an axis exactly, with reshapes that move the taps to the channels. */
static struct value *tile_patches(struct builder *b, struct value *x, int axis, int64_t taps)
{
    int last = rank_of(x) - 1;
    struct value *count = emit_int(b, dim_of(x, axis) / taps), *channels = emit_dim(b, x, last);
    struct value *blocks =
        emit_reshape_to(b, x,
                        VALUES(emit_mul(b, emit_size(b, x, 0, axis), count), emit_int(b, taps),
                               emit_size(b, x, axis + 1, last), channels));

    return emit_reshape_to(b, emit_transpose(b, blocks, (int64_t[]){0, 2, 1, 3}, 4),
                           VALUES(emit_sizes(b, x, 0, axis), count,
                                  emit_sizes(b, x, axis + 1, last),
                                  emit_mul(b, channels, emit_int(b, taps))));
}

static struct value *stack_taps(struct builder *b, struct value *x, const struct window *window,
                                int axis)
{
    const struct window_axis *along = &window->axes[axis];
    int64_t size = dim_of(x, axis + 1);
    value_vec taps = {0};

    if (along->size > 1 && along->stride == along->size && along->dilation == 1 && size > 0 &&
        size % along->size == 0)
        return tile_patches(b, x, axis + 1, along->size);
    for (int64_t tap = 0; tap < along->size; tap++)
        vec_push(&taps, emit_tap(b, x, window, axis, tap));

    struct value *joined = emit_concat(b, VALUES_OF(taps), window->rank + 1);

    vec_free(&taps);
    return joined;
}

/* extract_patches => for each axis from the last, the taps concatenated along the channels */
struct value *patches_by_slicing(struct builder *b, struct node *node)
{
    struct window window;

    if (!window_of_node(node, &window) ||
        window.axes[0].size + window.axes[1].size + window.axes[2].size > MOST_PIECES)
        return NULL;

    struct value *x = emit_padded_image(b, input(node, 0), &window, 0);

    for (int axis = window.rank - 1; axis >= 0; axis--)
        x = stack_taps(b, x, &window, axis);
    return x;
}
