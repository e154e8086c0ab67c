#include "ir/build/window.h"

struct value *emit_window_op(struct builder *b, enum op op, const struct node *model,
                             struct values inputs, const struct window *window)
{
    static const char *const paddings[] = {"VALID", "SAME", "EXPLICIT"};
    int64_t sizes[] = {1, 1, 1, 1, 1}, strides[] = {1, 1, 1, 1, 1}, dilations[] = {1, 1, 1, 1, 1};
    int64_t margins[2 * (MAX_SPATIAL + 2)] = {0};
    int rank = window->rank + 2;
    const char *layout = rank == 5 ? "NDHWC" : "NHWC";

    for (int i = 1; i <= window->rank; i++) {
        const struct window_axis *axis = &window->axes[i - 1];

        sizes[i] = axis->size;
        strides[i] = axis->stride;
        dilations[i] = axis->dilation;
        margins[2 * i] = axis->before;
        margins[2 * i + 1] = axis->after;
    }
    sizes[rank - 1] = strides[rank - 1] = window->channel_size;
    return emit_like(b, op, model, inputs,
                     ATTRS(LIST_ATTR("ksize", ATTR_INT, rank, sizes),
                           LIST_ATTR("strides", ATTR_INT, rank, strides),
                           LIST_ATTR("dilations", ATTR_INT, rank, dilations),
                           STRING_ATTR("padding", paddings[window->padding]),
                           STRING_ATTR("data_format", layout),
                           LIST_ATTR("explicit_paddings", ATTR_INT,
                                     window->padding == PADDING_EXPLICIT ? 2 * rank : 0, margins)));
}

struct window flat_window(const struct window *window, int down, int across)
{
    const struct window_axis single = {.in = 1, .out = 1, .size = 1, .stride = 1, .dilation = 1};
    struct window flat = *window;

    flat.rank = 2;
    flat.axes[0] = down == UNKNOWN ? single : window->axes[down];
    flat.axes[1] = across == UNKNOWN ? single : window->axes[across];
    flat.axes[2] = single;
    return flat;
}

bool has_stride(const struct window *window)
{
    return window->axes[0].stride != 1 || window->axes[1].stride != 1 ||
           window->axes[2].stride != 1;
}

bool has_dilation(const struct window *window)
{
    return window->axes[0].dilation != 1 || window->axes[1].dilation != 1 ||
           window->axes[2].dilation != 1;
}

/* SAME pads by max(extent - 1 - (size - 1) % stride, 0). */
static struct value *emit_padding_total(struct builder *b, const struct window *window, int axis,
                                        struct value *size)
{
    const struct window_axis *along = &window->axes[axis];

    if (along->before != UNKNOWN)
        return emit_int(b, along->before + along->after);

    struct value *left_over =
        emit2(b, OP_FloorMod, emit_add_int(b, size, -1), emit_int(b, along->stride));

    return emit_at_least(b, emit_sub(b, emit_int(b, window_extent(along) - 1), left_over), 0);
}

struct value *emit_padding_before(struct builder *b, const struct window *window, int axis,
                                  struct value *size)
{
    if (window->axes[axis].before != UNKNOWN)
        return emit_int(b, window->axes[axis].before);
    return emit_with_scalar(b, OP_FloorDiv, emit_padding_total(b, window, axis, size), 2);
}

struct value *emit_padded_image(struct builder *b, struct value *x, struct window *window,
                                double filler)
{
    struct value *amounts[MAX_SPATIAL * 2 + 2] = {emit_ints(b, 0, 0)};
    bool pads = false;
    int count = 1;

    for (int i = 0; i < window->rank; i++) {
        struct value *size = emit_dim(b, x, i + 1),
                     *before = emit_padding_before(b, window, i, size);

        amounts[count++] = before;
        amounts[count++] = emit_sub(b, emit_padding_total(b, window, i, size), before);
        pads = pads || window->axes[i].before != 0 || window->axes[i].after != 0;
        window->axes[i].before = window->axes[i].after = 0;
    }
    amounts[count++] = amounts[0];
    window->padding = PADDING_VALID;
    if (!pads)
        return x;

    struct value *paddings = emit_reshape(b, emit_vector(b, (struct values){amounts, count}),
                                          &SHAPE(window->rank + 2, 2));

    return filler == 0 ? emit2(b, OP_Pad, x, paddings)
                       : emit3(b, OP_PadV2, x, paddings, emit_scalar(b, dtype_of(x), filler));
}

struct value *emit_tap(struct builder *b, struct value *x, const struct window *window, int axis,
                       int64_t tap)
{
    const struct window_axis *along = &window->axes[axis];

    return emit_slice(b, x, axis + 1, tap * along->dilation,
                      -((along->size - 1 - tap) * along->dilation), along->stride);
}
