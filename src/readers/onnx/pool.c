/* ONNX's pools. */
#include <math.h>

#include "readers/onnx/window.h"

enum { MOST_SLICED_TAPS = 256 };

struct onnx_pool {
    struct window window;
    int64_t overhang[MAX_SPATIAL]; /* the part of `after` that ceil_mode has added */
};

/* ceil_mode adds a last window that hangs over, unless it would begin in the padding. */
static int64_t overhang_of(struct imported_op *c, const struct window_axis *axis)
{
    int64_t extent = window_extent(axis), padded = axis->in + axis->before + axis->after;

    if (axis->in == UNKNOWN && axis->after + axis->stride - 1 >= extent)
        refuse_op(c, "its ceil_mode needs a fixed size");
    if (axis->in == UNKNOWN)
        return axis->stride - 1;

    int64_t last_start = (MAX(padded - extent, 0) + axis->stride - 1) / axis->stride * axis->stride;

    return last_start >= axis->in + axis->before || extent - padded >= axis->stride
               ? 0
               : last_start + extent - padded;
}

static struct onnx_pool read_pool(struct imported_op *c)
{
    struct onnx_pool pool = {.window = read_window(c, c->in[0], NULL)};
    bool rounds_up = int_setting(c, "ceil_mode", 0) && read_auto_pad(c) < AUTO_PAD_SAME_UPPER;

    settle_padding(c, &pool.window);
    for (int i = 0; read_auto_pad(c) >= AUTO_PAD_SAME_UPPER && i < pool.window.rank; i++)
        if (pool.window.axes[i].stride > window_extent(&pool.window.axes[i]) + 1)
            refuse_op(
                c, "runtimes disagree on SAME padding with a stride far above the window's size");
    for (int i = 0; rounds_up && i < pool.window.rank; i++) {
        pool.overhang[i] = overhang_of(c, &pool.window.axes[i]);
        pool.window.axes[i].after += pool.overhang[i];
        if (pool.overhang[i] > 0)
            pool.window.padding = PADDING_EXPLICIT;
    }
    if (has_dilation(&pool.window) && window_taps(&pool.window) > MOST_SLICED_TAPS)
        refuse_op(c, "its dilated window has more than %d taps", MOST_SLICED_TAPS);
    return pool;
}

/* No pool of the IR is dilated, so each axis combines a slice for each tap. */
static struct value *emit_by_taps(struct builder *b, struct value *x, bool is_max,
                                  const struct window *window)
{
    for (int axis = 0; axis < window->rank; axis++) {
        struct value *combined = emit_tap(b, x, window, axis, 0);

        for (int64_t tap = 1; tap < window->axes[axis].size; tap++)
            combined = emit2(b, is_max ? OP_Maximum : OP_AddV2, combined,
                             emit_tap(b, x, window, axis, tap));
        x = combined;
    }
    return is_max ? x : emit_with_scalar(b, OP_RealDiv, x, (double)window_taps(window));
}

/* The padding counts in an average, unless it is SAME and `keeps_same` is set. */
static struct value *emit_pooled(struct builder *b, struct value *x, bool is_max,
                                 struct window window, bool keeps_same)
{
    static const enum op ops[2][2] = {{OP_AvgPool, OP_AvgPool3D}, {OP_MaxPool, OP_MaxPool3D}};

    if (window.padding != PADDING_SAME || !keeps_same || has_dilation(&window))
        x = emit_padded_image(b, x, &window, is_max ? -INFINITY : 0);
    return has_dilation(&window)
               ? emit_by_taps(b, x, is_max, &window)
               : emit_sliding(b, ops[is_max][window.rank == 3], VALUES(x), &window);
}

/* Emits the place of each window's first maximum, in the flattened operand. */
static struct value *emit_max_places(struct builder *b, struct value *operand, struct window window)
{
    struct window same = window;
    struct value *all = emit2(b, OP_Reshape, emit_count_to(b, emit1(b, OP_Size, operand)),
                              emit_target_shape(b, operand));
    struct value *places = emit_padded_image(b, emit_channels_last(b, all), &same, 0);
    struct value *x = emit_padded_image(b, emit_channels_last(b, operand), &window, -INFINITY);

    for (int axis = window.rank - 1; axis >= 0; axis--) {
        struct value *largest = emit_tap(b, x, &window, axis, 0),
                     *found = emit_tap(b, places, &window, axis, 0);

        for (int64_t tap = 1; tap < window.axes[axis].size; tap++) {
            struct value *next = emit_tap(b, x, &window, axis, tap);

            found = emit_select(b, emit2(b, OP_Greater, next, largest),
                                emit_tap(b, places, &window, axis, tap), found);
            largest = emit2(b, OP_Maximum, largest, next);
        }
        x = largest;
        places = found;
    }
    return emit_cast(b, emit_channels_first(b, places, operand), DT_INT64);
}

struct value *onnx_max_pool(struct builder *b, struct imported_op *c)
{
    struct onnx_pool pool = read_pool(c);
    enum dtype dtype = dtype_of(c->in[0]);
    struct value *x = emit_cast(b, c->in[0], dtype_is_small_integer(dtype) ? DT_FLOAT : dtype);

    if (!dtype_is_float(dtype_of(x)))
        refuse_op(c, "it cannot pool %s", dtype_name(dtype));
    if (c->out_count > 1 &&
        (int_setting(c, "storage_order", 0) || window_taps(&pool.window) > MOST_SLICED_TAPS))
        refuse_op(c, "its indices need storage_order 0, and at most %d taps", MOST_SLICED_TAPS);
    if (c->refusal)
        return NULL;
    if (c->out_count > 1)
        c->out[1] = emit_max_places(b, x, pool.window);

    struct value *y = emit_pooled(b, emit_channels_last(b, x), true, pool.window, true);

    return emit_cast(b, emit_channels_first(b, y, x), dtype);
}

struct value *onnx_max_unpool(struct builder *b, struct imported_op *c)
{
    struct value *x = c->in[0];
    struct window window = read_window(c, x, NULL);
    struct sizes sizes = {0};

    sizes_add_axes(b, &sizes, x, 0, 2);
    for (int i = 2; !c->refusal && i < rank_of(x); i++) {
        const struct window_axis *axis = &window.axes[window.rank - rank_of(x) + i];

        sizes_add(&sizes, emit_add_int(b, emit_scaled(b, emit_dim(b, x, i), (double)axis->stride),
                                       axis->size - axis->stride - axis->before - axis->after));
        if (operand_at(c, 2) &&
            (axis->in == UNKNOWN || element_of(c->in[2], i) != element_of(sizes.at[i], 0)))
            refuse_op(
                c, "runtimes disagree on an output_shape other than the one that its window gives");
    }

    struct value *shape = emit_packed_sizes(b, &sizes),
                 *count = emit_reduce(b, OP_Prod, shape, emit_ints(b, 0), false);
    struct value *flat = emit3(b, OP_TensorScatterUpdate, emit_zeros(b, dtype_of(x), VALUES(count)),
                               emit_with_unit_axes(b, c->in[1], 1), emit_flatten(b, x));

    return emit2(b, OP_Reshape, flat, shape);
}

/* Emits the share of each window's taps that count in its average. */
static struct value *emit_counted_share(struct builder *b, struct value *x, struct onnx_pool pool,
                                        bool counts_padding)
{
    struct sizes sizes = {0};

    sizes_add(&sizes, emit_int(b, 1));
    for (int i = 0; i < pool.window.rank; i++) {
        struct window_axis *axis = &pool.window.axes[i];

        sizes_add(&sizes,
                  emit_add_int(b, emit_dim(b, x, i + 1),
                               counts_padding ? axis->before + axis->after - pool.overhang[i] : 0));
        if (counts_padding) {
            axis->before = 0;
            axis->after = pool.overhang[i];
        }
    }
    sizes_add(&sizes, emit_int(b, 1));
    return emit_pooled(
        b, emit2(b, OP_Fill, emit_packed_sizes(b, &sizes), emit_scalar(b, dtype_of(x), 1)), false,
        pool.window, false);
}

struct value *onnx_average_pool(struct builder *b, struct imported_op *c)
{
    struct onnx_pool pool = read_pool(c);
    bool counts_padding = int_setting(c, "count_include_pad", 0);
    bool is_native =
        pool.window.padding == PADDING_VALID ||
        (pool.window.padding == PADDING_SAME && !counts_padding && !has_dilation(&pool.window));

    if (c->refusal)
        return NULL;

    struct value *x = emit_channels_last(b, c->in[0]),
                 *y = emit_pooled(b, x, false, pool.window, is_native);

    if (!is_native && (!counts_padding || pool.overhang[0] || pool.overhang[1] || pool.overhang[2]))
        y = emit_div(b, y, emit_counted_share(b, x, pool, counts_padding));
    return emit_channels_first(b, y, c->in[0]);
}

struct value *onnx_lp_pool(struct builder *b, struct imported_op *c)
{
    struct onnx_pool pool = read_pool(c);
    int p = count_setting(c, "p", 2, 1);

    if (c->refusal)
        return NULL;

    struct value *powers =
        emit_with_scalar(b, OP_Pow, emit1(b, OP_Abs, emit_channels_last(b, c->in[0])), p);
    struct value *sums = emit_scaled(b, emit_pooled(b, powers, false, pool.window, false),
                                     (double)window_taps(&pool.window));

    return emit_channels_first(b, emit_with_scalar(b, OP_Pow, sums, 1.0 / p), c->in[0]);
}

struct value *onnx_global_pool(struct builder *b, struct imported_op *c)
{
    return emit_reduce(b, c->twin, c->in[0], emit_axes(b, axes_between(2, rank_of(c->in[0]))),
                       true);
}
