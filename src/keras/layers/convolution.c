/* Convolutions of every rank. One-dimensional ones run as two-dimensional ones of height 1. */
#include "keras/bias.h"
#include "keras/layers/builders.h"

struct value *window_input(struct layer_call *call, const struct layer_window *window)
{
    struct value *x = call_float_input(call);

    call_require_rank(call, x, window->rank + 2, window->rank + 2);
    return window->channels_first ? emit_move_axis(&call->b, x, 1, -1) : x;
}

struct value *window_output(struct builder *b, const struct layer_window *window, struct value *y)
{
    return window->channels_first ? emit_move_axis(b, y, -1, 1) : y;
}

struct shape kernel_shape(const struct layer_window *window, int64_t from, int64_t to)
{
    struct shape shape = SCALAR_SHAPE;

    for (int i = 0; i < window->rank; i++)
        shape_append(&shape, window->size[i]);
    shape_append(&shape, from);
    shape_append(&shape, to);
    return shape;
}

/* Holds a window's attributes, which TensorFlow's ops take with a 1 for batch and channels. */
struct window_attrs {
    int64_t lists[3][MAX_SPATIAL_RANK + 2];
    struct attr items[4];
};

static struct attrs attrs_for(const struct layer_window *window, struct window_attrs *room)
{
    static const char *const names[] = {"ksize", "strides", "dilations"};
    static const struct string same = {"SAME", 4}, valid = {"VALID", 5};
    const int64_t *lists[] = {window->size, window->strides, window->dilation};
    int length = MAX(window->rank, 2) + 2, first = length - 1 - window->rank;

    for (int k = 0; k < 3; k++) {
        for (int i = 0; i < length; i++)
            room->lists[k][i] = i >= first && i < length - 1 ? lists[k][i - first] : 1;
        room->items[k] = LIST_ATTR(names[k], ATTR_INT, length, room->lists[k]);
    }
    room->items[3] = (struct attr){
        "padding", ATTR_STRING, false, 1, {streq(window->padding, "same") ? &same : &valid}};
    return (struct attrs){room->items, 4};
}

/* Emits the convolution or pooling. A one-dimensional result keeps its extra axis of height 1. */
static struct value *emit_window_op(struct builder *b, enum op op,
                                    const struct layer_window *window, struct value *x,
                                    struct value *kernel)
{
    struct window_attrs room;

    if (streq(window->padding, "causal")) {
        int64_t paddings[] = {0, 0, MIN(dilated_size(window, 0) - 1, INT32_MAX), 0, 0, 0};

        x = emit2(b, OP_Pad, x, emit_tensor(b, tensor_from_ints(DT_INT32, &SHAPE(3, 2), paddings)));
    }
    if (window->rank == 1) {
        x = emit_expand(b, x, 1);
        kernel = kernel ? emit_expand(b, kernel, 0) : NULL;
    } else if (window->rank == 3) {
        op = op == OP_MaxPool ? OP_MaxPool3D : op == OP_AvgPool ? OP_AvgPool3D : OP_Conv3D;
    }
    return emit(b, op, kernel ? VALUES(x, kernel) : VALUES(x), attrs_for(window, &room));
}

struct value *apply_window(struct builder *b, enum op op, const struct layer_window *window,
                           struct value *x, struct value *kernel, struct value *bias)
{
    struct value *y = add_bias(b, emit_window_op(b, op, window, x, kernel), bias);

    return window->rank == 1 ? emit_squeeze(b, y, 1) : y;
}

/* Adds bias and activation. Softmax acts on the output's last axis, even with channels_first. */
static struct value *finish(struct layer_call *call, const struct layer_window *window,
                            struct value *y, int64_t filters)
{
    struct builder *b = &call->b;
    struct value *bias = call_weight(call, "bias", &SHAPE(filters));
    bool misplaces_bias = bias && window->channels_first && rank_of(y) > 2 &&
                          bias_axis(call, &SHAPE(UNKNOWN, filters, dim_of(y, -2)), 1) != 1;

    y = misplaces_bias ? y : add_bias(b, y, bias);
    if (!window->channels_first)
        y = call_activate(call, y);
    y = window_output(b, window, window->rank == 1 ? emit_squeeze(b, y, 1) : y);
    if (misplaces_bias)
        y = add_broadcast_bias(call, y, emit_spread(b, bias, y, axes_between(1, 2)));
    return window->channels_first ? call_activate(call, y) : y;
}

static struct value *convolve(struct layer_call *call, const struct layer_window *window,
                              struct value *x)
{
    int64_t filters = setting_size(call, "filters", 0), groups = setting_size(call, "groups", 1);
    int64_t depth = dim_of(x, -1) == UNKNOWN ? UNKNOWN : dim_of(x, -1) / groups;
    struct shape shape = kernel_shape(window, depth, filters);
    struct value *kernel = call_weight(call, "kernel", &shape);

    return finish(call, window, emit_window_op(&call->b, OP_Conv2D, window, x, kernel), filters);
}

bool keras_conv(struct layer_call *call)
{
    struct builder *b = &call->b;
    struct layer_window window = setting_window(call);
    int batch_rank = rank_of(call_input(call, 0)) - window.rank - 1;

    if (batch_rank <= 1 || call_dialect(call) == TFJS_LAYERS)
        return call_return(call, convolve(call, &window, window_input(call, &window)));

    /* Further leading axes belong to the batch. */
    struct value *whole = call_float_input(call), *x = emit_merge_axes(b, whole, 0, batch_rank);

    x = convolve(call, &window, window.channels_first ? emit_move_axis(b, x, 1, -1) : x);
    return call_return(call, emit_unmerge_axes(b, x, whole, batch_rank));
}

bool keras_depthwise_conv(struct layer_call *call)
{
    struct builder *b = &call->b;
    struct layer_window window = setting_window(call);
    struct value *x = window_input(call, &window);
    struct shape shape =
        kernel_shape(&window, dim_of(x, -1), setting_size(call, "depth_multiplier", 1));
    struct value *y = emit_window_op(b, OP_DepthwiseConv2dNative, &window, x,
                                     call_weight(call, "depthwise_kernel", &shape));

    if (layer_weight(call->layer, "pointwise_kernel")) {
        struct layer_window point = {window.rank, {1, 1}, {1, 1}, {1, 1}, "valid", false};
        struct window_attrs room;

        shape = kernel_shape(&point, dim_of(y, -1), setting_size(call, "filters", 0));

        struct value *kernel = call_weight(call, "pointwise_kernel", &shape);

        y = emit(b, OP_Conv2D, VALUES(y, window.rank == 1 ? emit_expand(b, kernel, 0) : kernel),
                 attrs_for(&point, &room));
    }
    return call_return(call, finish(call, &window, y, dim_of(y, -1)));
}

bool keras_conv_transpose(struct layer_call *call)
{
    struct builder *b = &call->b;
    struct layer_window window = setting_window(call);
    struct value *x = window_input(call, &window);
    int64_t filters = setting_size(call, "filters", 0);
    struct shape shape = kernel_shape(&window, filters, dim_of(x, -1));
    struct value *kernel = call_weight(call, "kernel", &shape);
    struct sizes sizes = {0};
    struct window_attrs room;

    if (streq(window.padding, "causal"))
        call_reject_setting(call, "padding");
    if (!call_is_sound(call))
        return false;
    sizes_add(&sizes, emit_dim(b, x, 0));
    if (window.rank == 1)
        sizes_add(&sizes, emit_int(b, 1));
    for (int i = 0; i < window.rank; i++) {
        struct value *size = emit_mul(b, emit_dim(b, x, i + 1), emit_int(b, window.strides[i]));

        sizes_add(&sizes, emit_add(b, size, emit_int(b, transposed_excess(call, &window, i))));
    }
    sizes_add(&sizes, emit_int(b, filters));
    if (window.rank == 1) {
        x = emit_expand(b, x, 1);
        kernel = emit_expand(b, kernel, 0);
    }

    enum op op = window.rank == 3 ? OP_Conv3DBackpropInputV2 : OP_Conv2DBackpropInput;
    struct value *y =
        emit(b, op, VALUES(emit_packed_sizes(b, &sizes), kernel, x), attrs_for(&window, &room));

    return call_return(call, finish(call, &window, y, filters));
}

/* Each position has a matrix of its own, which multiplies the patch there. */
bool keras_locally_connected(struct layer_call *call)
{
    struct builder *b = &call->b;
    struct layer_window window = setting_window(call);
    struct value *x = window_input(call, &window);
    int64_t filters = setting_size(call, "filters", 0);
    struct window_attrs room;
    struct attrs attrs = attrs_for(&window, &room);

    if (setting_size(call, "implementation", 1) != 1 || window.channels_first)
        return call_refuse(call, "with channels_first, or an implementation other than 1,");
    room.items[0].name = "ksizes";
    room.items[2].name = "rates";

    struct value *patches =
        emit(b, OP_ExtractImagePatches, VALUES(window.rank == 1 ? emit_expand(b, x, 1) : x), attrs);
    struct value *rows = emit_move_axis(b, emit_merge_axes(b, patches, 1, 3), 1, 0);
    struct value *kernel =
        call_weight(call, "kernel", &SHAPE(dim_of(rows, 0), dim_of(rows, 2), filters));
    struct value *y = emit_move_axis(b, emit2(b, OP_BatchMatMulV2, rows, kernel), 0, 1);
    struct value *bias = call_weight(call, "bias", &UNKNOWN_SHAPE);

    if (window.rank == 2)
        y = emit_unmerge_axes(b, emit_merge_axes(b, y, 0, 2), patches, 3);
    return call_return(call, call_activate(call, bias ? emit_add(b, y, bias) : y));
}
