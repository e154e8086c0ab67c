/* ONNX's convolutions. */
#include "readers/onnx/window.h"

enum { MOST_SPLIT_GROUPS = 2048 };

/* Moves a filter's first two axes, swapped, to the end. A lone spatial axis becomes the second. */
static struct value *emit_filter_last(struct builder *b, struct value *filter)
{
    int64_t order[MAX_RANK] = {0};
    int rank = rank_of(filter);

    for (int i = 0; i < rank; i++)
        order[i] = i < rank - 2 ? i + 2 : rank - 1 - i;
    filter = emit_transpose(b, filter, order, rank);
    return rank == 3 ? emit_expand(b, filter, 0) : filter;
}

struct value *emit_onnx_conv(struct builder *b, struct imported_op *c, struct value *x,
                             struct value *filter, struct value *bias)
{
    struct window window = read_window(c, x, filter);
    int64_t groups = count_setting(c, "group", 1, 1), inputs = fixed_size(c, filter, 1);

    settle_padding(c, &window);
    if (dim_of(x, 1) != UNKNOWN && dim_of(x, 1) != groups * inputs)
        refuse_op(c, "its filter and groups do not fit its %lld channels", (long long)dim_of(x, 1));
    if (c->refusal)
        return NULL;

    struct value *scales = detach_scales(b, &filter, 0), *y = emit_channels_last(b, x);
    bool is_depthwise = window.rank == 2 && groups > 1 && inputs == 1;

    /* The IR's convolutions tell their groups from the number of channels, so it must be known. */
    if (groups > 1 && dim_of(y, -1) == UNKNOWN)
        y = emit_reshape_to(b, y,
                            VALUES(emit_sizes(b, y, 0, window.rank + 1),
                                   emit_int(b, MIN(groups * inputs, INT32_MAX))));
    filter = emit_filter_last(b, filter);
    if (is_depthwise)
        filter = emit_reshape(b, filter,
                              &SHAPE(window.axes[0].size, window.axes[1].size, groups, UNKNOWN));
    if (window.padding == PADDING_EXPLICIT)
        y = emit_padded_image(b, y, &window, 0);
    y = emit_sliding(b,
                     is_depthwise       ? OP_DepthwiseConv2dNative
                     : window.rank == 2 ? OP_Conv2D
                                        : OP_Conv3D,
                     VALUES(y, filter), &window);
    y = scales ? emit_mul(b, y, scales) : y;
    return emit_channels_first(b, bias ? emit2(b, OP_BiasAdd, y, bias) : y, x);
}

struct value *onnx_conv(struct builder *b, struct imported_op *c)
{
    return emit_onnx_conv(b, c, c->in[0], c->in[1], operand_at(c, 2));
}

/* Sets each axis's `before` and `after` to how much of the full result is cut off. */
static void settle_crops(struct imported_op *c, struct window *window)
{
    int given = rank_of(c->in[0]) - 2;
    struct ints extra = sized_ints_setting(c, "output_padding", given, 0, 0),
                wanted = ints_setting(c, "output_shape");
    enum auto_pad automatic = read_auto_pad(c);

    if (wanted.count != 0 && wanted.count != given && wanted.count != given + 2)
        refuse_op(c, "its output_shape has the wrong length");
    for (int i = 0; !c->refusal && i < given; i++) {
        struct window_axis *axis = &window->axes[window->rank - given + i];
        int64_t total = window_extent(axis) + extra.at[i] - axis->stride;

        if (wanted.count > 0)
            total += fixed_size(c, c->in[0], 2 + i) * axis->stride -
                     MAX(MIN(wanted.at[wanted.count - given + i], INT32_MAX), 0);
        if (wanted.count > 0 || automatic >= AUTO_PAD_SAME_UPPER) {
            axis->before = MAX(automatic == AUTO_PAD_SAME_UPPER ? total / 2 : total - total / 2, 0);
            axis->after = total - axis->before;
        } else if (automatic == AUTO_PAD_VALID) {
            axis->before = axis->after = 0;
        }
        if (total < 0 && wanted.count == 0 && automatic >= AUTO_PAD_SAME_UPPER)
            refuse_op(c, "runtimes disagree on SAME padding with a stride above the filter's size");
        axis->after -= extra.at[i];
    }
}

static bool crops_as_same(const struct window *window)
{
    for (int i = 0; i < window->rank; i++) {
        const struct window_axis *axis = &window->axes[i];
        int64_t total = window_extent(axis) - axis->stride;

        if (total < 0 || axis->before != total / 2 || axis->before + axis->after != total)
            return false;
    }
    return true;
}

static struct value *emit_transposed(struct builder *b, struct value *x, struct value *filter,
                                     const struct window *window)
{
    struct sizes sizes = {0};

    sizes_add(&sizes, emit_dim(b, x, 0));
    for (int i = 0; i < window->rank; i++) {
        const struct window_axis *axis = &window->axes[i];
        struct value *size = emit_scaled(b, emit_dim(b, x, i + 1), (double)axis->stride);

        sizes_add(&sizes, window->padding == PADDING_SAME
                              ? size
                              : emit_add_int(b, size, window_extent(axis) - axis->stride));
    }
    sizes_add(&sizes, emit_dim(b, filter, -2));
    return emit_sliding(b, window->rank == 2 ? OP_Conv2DBackpropInput : OP_Conv3DBackpropInputV2,
                        VALUES(emit_packed_sizes(b, &sizes), filter, x), window);
}

static struct value *emit_transposed_groups(struct builder *b, struct value *x,
                                            struct value *filter, int groups,
                                            const struct window *window)
{
    if (groups == 1)
        return emit_transposed(b, x, filter, window);

    struct node *images = emit_split(b, x, window->rank + 1, groups),
                *filters = emit_split(b, filter, window->rank + 1, groups);
    value_vec parts = {0};

    for (int i = 0; i < groups; i++)
        vec_push(&parts, emit_transposed(b, output(images, i), output(filters, i), window));

    struct value *joined = emit_concat(b, VALUES_OF(parts), window->rank + 1);

    vec_free(&parts);
    return joined;
}

struct value *onnx_conv_transpose(struct builder *b, struct imported_op *c)
{
    struct window window = read_window(c, c->in[0], c->in[1]);
    struct ints amounts = {.count = 2 * (window.rank + 2)};
    int groups = count_setting(c, "group", 1, 1);

    if (groups > MOST_SPLIT_GROUPS)
        refuse_op(c, "it has more than %d groups", MOST_SPLIT_GROUPS);
    if (!c->refusal)
        settle_crops(c, &window);
    if (c->refusal)
        return NULL;
    window.padding = crops_as_same(&window) ? PADDING_SAME : PADDING_VALID;
    for (int i = 0; window.padding == PADDING_VALID && i < window.rank; i++) {
        amounts.at[i + 1] = -window.axes[i].before;
        amounts.at[window.rank + 3 + i] = -window.axes[i].after;
    }

    struct value *y = emit_transposed_groups(b, emit_channels_last(b, c->in[0]),
                                             emit_filter_last(b, c->in[1]), groups, &window);

    y = emit_pad_or_crop(b, y, &amounts, NULL);
    return emit_channels_first(b, operand_at(c, 2) ? emit2(b, OP_BiasAdd, y, c->in[2]) : y,
                               c->in[0]);
}
