/* Lowers the convolutions, Dilation2D and patch extraction. */
#include <float.h>

#include "passes/lower/window.h"

/* conv1d(x, w) => conv2d of height 1 */
static struct value *conv_1d_as_2d(struct builder *b, struct node *node)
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

    y = emit(b, OP_Squeeze, VALUES(y), ATTRS(INTS_ATTR("squeeze_dims", 1)));
    return window.channels_first ? emit_transpose(b, y, swap, 3) : y;
}

/* With one input channel to a group, the filter is a depthwise one under another shape. */
static struct value *groups_to_depthwise(struct builder *b, struct node *node)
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
static struct value *split_groups(struct builder *b, struct node *node)
{
    bool is_transposed = is_transposed_convolution(node->op);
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

/* What stride and dilation share thins the input. What is left of the stride thins the result. */
static struct value *separate_stride_from_dilation(struct builder *b, struct node *node)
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

/* conv(x, SAME) => conv(pad(x), VALID) */
static struct value *write_out_padding(struct builder *b, struct node *node)
{
    struct window window;

    if (!window_of_node(node, &window) || window.channels_first || !may_pad_negatively(&window) ||
        window_taps(&window) == UNKNOWN)
        return NULL;

    struct value *x = emit_padded_image(b, input(node, 0), &window, 0);

    return emit_window_op(b, node->op, node, VALUES(x, input(node, 1)), &window);
}

/* fused(x, size, paddings, w) => conv(mirror_pad(resize(x, size), paddings), w) */
static struct value *expand_mirrored_conv(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);

    if (node->op == OP_FusedResizeAndPadConv2D)
        x = emit(b, OP_ResizeBilinear, VALUES(x, input(node, 1)),
                 ATTRS(BOOL_ATTR("align_corners", attr_bool(node, "resize_align_corners"))));
    x = emit_like(b, OP_MirrorPad, node, VALUES(x, input(node, node->input_count - 2)), NO_ATTRS);
    return emit_like(b, OP_Conv2D, node, VALUES(x, input(node, node->input_count - 1)), NO_ATTRS);
}

/* dilation(x, w) => the maximum over the taps of x[tap] + w[tap] */
static struct value *dilation_by_taps(struct builder *b, struct node *node)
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

/* Patches that tile an axis are only a new view of it, with the taps moved beside the channels. */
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

/* One axis at a time from the last, the taps are laid side by side along the channels. */
static struct value *patches_by_slicing(struct builder *b, struct node *node)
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

#define CONVOLUTION_RULES(op)                                                                      \
    RULE(op, empty_to_zeros), RULE(op, channels_to_last), RULE(op, window_in_float)

static const struct rule rules[] = {
    RULE(Conv1D, conv_1d_as_2d),
    CONVOLUTION_RULES(Conv2D),
    RULE(Conv2D, groups_to_depthwise),
    RULE(Conv2D, separate_stride_from_dilation),
    RULE(Conv2D, write_out_padding),
    RULE(Conv2D, split_groups),
    CONVOLUTION_RULES(DepthwiseConv2d),
    RULE(DepthwiseConv2d, separate_stride_from_dilation),
    RULE(DepthwiseConv2d, write_out_padding),
    CONVOLUTION_RULES(DepthwiseConv2dNative),
    RULE(DepthwiseConv2dNative, separate_stride_from_dilation),
    RULE(DepthwiseConv2dNative, write_out_padding),
    CONVOLUTION_RULES(Conv3D),
    RULE(Conv3D, separate_stride_from_dilation),
    RULE(Conv3D, write_out_padding),
    RULE(Conv3D, split_groups),
    CONVOLUTION_RULES(Conv2DBackpropInput),
    RULE(Conv2DBackpropInput, complete_input_sizes),
    RULE(Conv2DBackpropInput, split_groups),
    RULE(Conv2DBackpropInput, transpose_by_spreading),
    CONVOLUTION_RULES(DepthwiseConv2dNativeBackpropInput),
    RULE(DepthwiseConv2dNativeBackpropInput, complete_input_sizes),
    RULE(DepthwiseConv2dNativeBackpropInput, transpose_by_spreading),
    CONVOLUTION_RULES(Conv3DBackpropInputV2),
    RULE(Conv3DBackpropInputV2, complete_input_sizes),
    RULE(Conv3DBackpropInputV2, split_groups),
    RULE(Conv3DBackpropInputV2, transpose_3d_by_planes),
    RULE(_FusedConv2D, unfuse),
    RULE(FusedDepthwiseConv2dNative, unfuse),
    RULE(FusedPadConv2D, expand_mirrored_conv),
    RULE(FusedResizeAndPadConv2D, expand_mirrored_conv),
    RULE(Dilation2D, empty_to_zeros),
    RULE(Dilation2D, window_in_float),
    RULE(Dilation2D, dilation_by_taps),
    RULE(ExtractImagePatches, patches_by_slicing),
    RULE(ExtractVolumePatches, patches_by_slicing),
};

const struct rule_set lower_conv_rules = RULE_SET(rules);
