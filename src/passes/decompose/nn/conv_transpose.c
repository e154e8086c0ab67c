/* Decomposes transposed convolutions, whose inputs are the result's sizes, a filter and an image.
 */
#include "ir/build/window.h"
#include "passes/decompose/decompose.h"

enum { SIZES, FILTER, IMAGE };

/* Reads the window. Returns false unless the channels are last and the filter's size is known. */
static bool read_window(const struct node *node, struct window *window)
{
    return window_of_node(node, window) && !window->channels_first &&
           window_taps(window) != UNKNOWN;
}

/* [height, width] => [batch, height, width, channels] */
struct value *complete_input_sizes(struct builder *b, struct node *node)
{
    struct window window;

    if (!window_of_node(node, &window) || window.channels_first ||
        shape_elements(shape_of(input(node, SIZES))) != window.rank)
        return NULL;
    return emit_with_input(
        b, node, SIZES,
        emit_vector(b, VALUES(emit_dim(b, input(node, IMAGE), 0), input(node, SIZES),
                              emit_dim(b, input(node, FILTER), window.rank))));
}

/*
 * Spaces the image's rows or columns a stride apart, with zeros between and around them, so that a
 * VALID convolution gives `size` of them. x must end in a spare one that holds zeros.
 */
static struct value *spread_axis(struct builder *b, struct value *x, const struct window *window,
                                 int axis, struct value *size)
{
    struct value *reach = emit_int(b, window_extent(&window->axes[axis]) - 1);
    struct value *stride = emit_int(b, window->axes[axis].stride);
    struct value *zeros = emit_add_int(b, emit_dim(b, x, axis + 1), -1);
    struct value *places = emit_sub(b, emit_count_to(b, emit_add(b, size, reach)),
                                    emit_sub(b, reach, emit_padding_before(b, window, axis, size)));
    struct value *sources = emit2(b, OP_FloorDiv, emit_at_least(b, places, 0), stride);
    struct value *is_hit = emit2(b, OP_Equal, emit_mul(b, sources, stride), places);

    return emit_gather(b, x, emit_select(b, is_hit, emit2(b, OP_Minimum, sources, zeros), zeros),
                       axis + 1);
}

/* Convolves depthwise with the flipped filter, then sums over the channel multiplier. */
static struct value *convolve_depthwise_back(struct builder *b, const struct node *node,
                                             struct value *x, struct value *flipped,
                                             const struct window *window)
{
    struct value *filter =
        emit_reshape(b, flipped, &SHAPE(window->axes[0].size, window->axes[1].size, UNKNOWN, 1));
    struct value *y = emit_window_op(b, OP_DepthwiseConv2dNative, node, VALUES(x, filter), window);

    if (dim_of(flipped, 3) == 1)
        return y;
    y = emit_reshape_to(b, y, VALUES(emit_sizes(b, y, 0, 3), emit_sizes(b, flipped, 2, 4)));
    return emit_reduce(b, OP_Sum, y, emit_ints(b, 4), false);
}

/* conv_transpose(x, w) => conv(spread(x), flip(w)) */
struct value *transpose_by_spreading(struct builder *b, struct node *node)
{
    struct window window;

    if (!read_window(node, &window) ||
        (!op_has(node->op, DEPTHWISE_CONV) && !has_dilation(&window)))
        return NULL;

    struct value *one_after = emit_reshape(b, emit_ints(b, 0, 0, 0, 1, 0, 1, 0, 0), &SHAPE(4, 2));
    struct value *x = emit2(b, OP_Pad, input(node, IMAGE), one_after);
    struct value *flipped = emit2(b, OP_ReverseV2, input(node, FILTER), emit_ints(b, 0, 1));

    for (int i = 0; i < 2; i++) {
        x = spread_axis(b, x, &window, i, emit_element(b, input(node, SIZES), i + 1));
        window.axes[i].stride = 1;
    }
    window.padding = PADDING_VALID;
    if (op_has(node->op, DEPTHWISE_CONV))
        return convolve_depthwise_back(b, node, x, flipped, &window);
    return emit_window_op(b, OP_Conv2D, node,
                          VALUES(x, emit_transpose(b, flipped, (int64_t[]){0, 1, 3, 2}, 4)),
                          &window);
}

/* Emits the identity filter [taps, 1, channels, taps * channels]: each tap has its own channels. */
static struct value *emit_selector(struct builder *b, int64_t taps, struct value *channels)
{
    struct value *count = emit_mul(b, channels, emit_int(b, taps)), *all = emit_count_to(b, count);
    struct value *identity =
        emit_cast(b, emit2(b, OP_Equal, emit_expand(b, all, 1), all), DT_FLOAT);

    return emit_reshape_to(b, identity, VALUES(emit_ints(b, taps, 1), channels, count));
}

/* A 3-D transposed convolution => a 2-D one for all depth taps at once, then one along the depth */
struct value *transpose_3d_by_planes(struct builder *b, struct node *node)
{
    struct value *x = input(node, IMAGE), *sizes[5];
    struct window window;

    if (!read_window(node, &window))
        return NULL;
    for (int i = 0; i < 5; i++)
        sizes[i] = emit_element(b, input(node, SIZES), i);

    struct window plane = flat_window(&window, 1, 2), depth = flat_window(&window, 0, UNKNOWN);
    struct value *channels = emit_dim(b, input(node, FILTER), 3);
    struct value *wide = emit_mul(b, channels, emit_int(b, depth.axes[0].size));
    struct value *planes = emit_size(b, x, 0, 2), *area = emit_mul(b, sizes[2], sizes[3]);
    struct value *filter = emit_transpose(b, input(node, FILTER), (int64_t[]){1, 2, 0, 3, 4}, 5);
    struct value *y = emit_window_op(
        b, OP_Conv2DBackpropInput, node,
        VALUES(emit_vector(b, VALUES(planes, sizes[2], sizes[3], wide)),
               emit_reshape_to(b, filter,
                               VALUES(emit_sizes(b, filter, 0, 2), wide, emit_dim(b, filter, 4))),
               emit_reshape_to(b, x, VALUES(planes, emit_sizes(b, x, 2, 5)))),
        &plane);

    y = emit_window_op(b, OP_Conv2DBackpropInput, node,
                       VALUES(emit_vector(b, VALUES(sizes[0], sizes[1], area, channels)),
                              emit_selector(b, depth.axes[0].size, channels),
                              emit_reshape_to(b, y, VALUES(emit_sizes(b, x, 0, 2), area, wide))),
                       &depth);
    return emit_reshape_to(b, y, VALUES(sizes[0], sizes[1], sizes[2], sizes[3], channels));
}
