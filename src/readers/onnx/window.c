#include "readers/onnx/window.h"

/* So that extents and paddings stay within int32. */
enum { LARGEST_SETTING = 1 << 14 };

struct window read_window(struct imported_op *c, const struct value *x, const struct value *filter)
{
    int given = rank_of(x) - 2, first = given == 1;
    struct window window = {
        .rank = MAX(MIN(given, MAX_SPATIAL), 2), .padding = PADDING_EXPLICIT, .channel_size = 1};

    for (int i = 0; i < MAX_SPATIAL; i++)
        window.axes[i] =
            (struct window_axis){.in = 1, .out = 1, .size = 1, .stride = 1, .dilation = 1};
    if (given < 1 || given > MAX_SPATIAL || (filter && rank_of(filter) != rank_of(x))) {
        refuse_op(c, "it needs 1 to %d spatial axes, in all its operands", MAX_SPATIAL);
        return window;
    }

    struct ints sizes = sized_ints_setting(c, "kernel_shape", given, filter ? 1 : 0, 1),
                pads = sized_ints_setting(c, "pads", 2 * given, 0, 0);
    struct ints strides = sized_ints_setting(c, "strides", given, 1, 1),
                dilations = sized_ints_setting(c, "dilations", given, 1, 1);

    for (int i = 0; i < given; i++) {
        struct window_axis axis = {
            dim_of(x, 2 + i),  UNKNOWN,         filter ? fixed_size(c, filter, 2 + i) : sizes.at[i],
            strides.at[i],     dilations.at[i], pads.at[i],
            pads.at[given + i]};

        if (find_setting(c, "kernel_shape") && axis.size != sizes.at[i])
            refuse_op(c, "its kernel_shape is not that of its filter");
        if (MAX(MAX(axis.size, axis.stride), MAX(axis.dilation, MAX(axis.before, axis.after))) >
                LARGEST_SETTING ||
            axis.in > INT32_MAX)
            refuse_op(c, "its window is too large");
        else
            window.axes[first + i] = axis;
    }
    return window;
}

enum auto_pad read_auto_pad(struct imported_op *c)
{
    return choice_setting(c, "auto_pad", "NOTSET VALID SAME_UPPER SAME_LOWER");
}

/* Returns UNKNOWN if that depends on a size that is not known. */
static int64_t same_padding(const struct window_axis *axis)
{
    if (axis->stride == 1 || window_extent(axis) == 1)
        return window_extent(axis) - 1;
    return axis->in == UNKNOWN
               ? UNKNOWN
               : MAX(window_extent(axis) - 1 - (axis->in + axis->stride - 1) % axis->stride, 0);
}

void settle_padding(struct imported_op *c, struct window *window)
{
    enum auto_pad automatic = read_auto_pad(c);
    bool is_valid = true, is_same = true;

    for (int i = 0; i < window->rank; i++) {
        struct window_axis *axis = &window->axes[i];
        int64_t total = same_padding(axis);

        if (automatic == AUTO_PAD_SAME_LOWER && total == UNKNOWN)
            refuse_op(c, "SAME_LOWER with a stride needs a fixed size");
        if (automatic == AUTO_PAD_VALID) {
            axis->before = axis->after = 0;
        } else if (automatic != AUTO_PAD_NOTSET) {
            axis->before =
                total == UNKNOWN ? UNKNOWN : (total + (automatic == AUTO_PAD_SAME_LOWER)) / 2;
            axis->after = total == UNKNOWN ? UNKNOWN : total - axis->before;
        }
        is_valid = is_valid && axis->before == 0 && axis->after == 0;
        is_same = is_same && (automatic == AUTO_PAD_SAME_UPPER ||
                              (axis->before == total / 2 && axis->before + axis->after == total));
    }
    window->padding = is_valid ? PADDING_VALID : is_same ? PADDING_SAME : PADDING_EXPLICIT;
}

struct value *emit_channels_last(struct builder *b, struct value *x)
{
    x = emit_move_axis(b, x, 1, -1);
    return rank_of(x) == 3 ? emit_expand(b, x, 1) : x;
}

struct value *emit_channels_first(struct builder *b, struct value *y, const struct value *like)
{
    return emit_move_axis(b, rank_of(like) == 3 ? emit_squeeze(b, y, 1) : y, -1, 1);
}

struct value *emit_sliding(struct builder *b, enum op op, struct values inputs,
                           const struct window *window)
{
    int64_t sizes[] = {1, 1, 1, 1, 1}, strides[] = {1, 1, 1, 1, 1}, dilations[] = {1, 1, 1, 1, 1};
    int rank = window->rank + 2;

    for (int i = 0; i < window->rank; i++) {
        sizes[i + 1] = window->axes[i].size;
        strides[i + 1] = window->axes[i].stride;
        dilations[i + 1] = window->axes[i].dilation;
    }
    return emit(b, op, inputs,
                ATTRS(LIST_ATTR("ksize", ATTR_INT, rank, sizes),
                      LIST_ATTR("strides", ATTR_INT, rank, strides),
                      LIST_ATTR("dilations", ATTR_INT, rank, dilations),
                      STRING_ATTR("padding", window->padding == PADDING_SAME ? "SAME" : "VALID")));
}
