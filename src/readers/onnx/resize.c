/*
 * ONNX's Resize and Upsample. The usual forms are the IR's own resizes. Any other becomes a
 * gather or a matrix product for each axis, whose table is a constant if the sizes are fixed.
 */
#include <math.h>

#include "readers/onnx/window.h"

enum resize_mode { RESIZE_NEAREST, RESIZE_LINEAR, RESIZE_CUBIC };
enum resize_grid {
    GRID_HALF_PIXEL,
    GRID_PYTORCH,
    GRID_SYMMETRIC,
    GRID_CORNERS,
    GRID_ASYMMETRIC,
    GRID_CROP,
    GRID_TF_NEAREST
};
enum resize_rounding { HALF_DOWN, HALF_UP, ROUND_DOWN, ROUND_UP };
enum aspect_policy { ASPECT_STRETCH, ASPECT_NOT_LARGER, ASPECT_NOT_SMALLER };

struct axis_resizing {
    int64_t in, out;    /* each may be UNKNOWN */
    double scale;       /* NaN if it is not known */
    double start, end;  /* of the crop */
    struct value *size; /* `out` as an int32 scalar; NULL if the axis stays as it is */
};

struct resizing {
    enum resize_mode mode;
    enum resize_grid grid;
    enum resize_rounding rounding;
    bool is_antialiased, excludes_outside;
    double sharpness; /* of the cubic */
    struct axis_resizing axes[MAX_RANK];
};

static bool is_whole(double number)
{
    return number == floor(number);
}

static void set_scale(struct builder *b, struct imported_op *c, int index, double scale,
                      bool rounds, struct axis_resizing *axis)
{
    double exact = scale * (double)axis->in;

    if (!(scale > 0) || scale > INT32_MAX || exact > INT32_MAX || (axis->in == UNKNOWN && rounds)) {
        refuse_op(c, "its scale %g is out of range, or needs a fixed size", scale);
        return;
    }
    axis->scale = scale;
    axis->out =
        axis->in == UNKNOWN ? UNKNOWN : (int64_t)(rounds ? exact + 0.5 : (double)(float)exact);
    if (scale == 1)
        return;

    struct value *in =
        emit_cast(b, emit_dim(b, c->in[0], index), is_whole(scale) ? DT_INT32 : DT_FLOAT);

    axis->size = axis->in == UNKNOWN ? emit_cast(b, emit_scaled(b, in, scale), DT_INT32)
                                     : emit_int(b, axis->out);
}

/* Exporters copy the size of a batch of pictures from the operand, so a computed one stays. */
static void set_size(struct builder *b, struct imported_op *c, struct value *sizes, int position,
                     int index, struct axis_resizing *axis)
{
    int64_t size = element_of(sizes, position);

    if (size != UNKNOWN_INT && (size < 1 || size > INT32_MAX)) {
        refuse_op(c, "its sizes are out of range");
        return;
    }
    if (size == axis->in || (size == UNKNOWN_INT && index == 0 && rank_of(c->in[0]) >= 4))
        return;
    axis->out = size == UNKNOWN_INT ? UNKNOWN : size;
    axis->scale = axis->in < 1 || axis->out == UNKNOWN ? NAN : (double)size / (double)axis->in;
    axis->size = emit_cast(b, emit_element(b, sizes, position), DT_INT32);
}

static void keep_aspect(struct builder *b, struct imported_op *c, const struct ints *axes,
                        struct resizing *resize)
{
    enum aspect_policy policy =
        choice_setting(c, "keep_aspect_ratio_policy", "stretch not_larger not_smaller");
    double scale = resize->axes[axes->at[0]].scale;

    for (int i = 0; policy != ASPECT_STRETCH && i < axes->count; i++) {
        double own = resize->axes[axes->at[i]].scale;

        scale =
            isnan(own) || (policy == ASPECT_NOT_LARGER ? own < scale : own > scale) ? own : scale;
    }
    for (int i = 0; policy != ASPECT_STRETCH && i < axes->count; i++) {
        resize->axes[axes->at[i]].size = NULL;
        set_scale(b, c, (int)axes->at[i], scale, true, &resize->axes[axes->at[i]]);
    }
}

static void read_crop(struct builder *b, struct imported_op *c, const struct ints *axes,
                      struct resizing *resize)
{
    const struct tensor *crop = operand_at(c, 1) ? c->in[1]->type.value : NULL;

    if (!crop || crop->count != 2 * (int64_t)axes->count) {
        refuse_op(c, "its roi must be a constant with two numbers for each axis");
        return;
    }
    for (int i = 0; i < axes->count; i++) {
        struct axis_resizing *axis = &resize->axes[axes->at[i]];

        axis->start = tensor_get(crop, i);
        axis->end = tensor_get(crop, axes->count + i);
        if (!isfinite(axis->start) || !isfinite(axis->end))
            refuse_op(c, "its roi is not finite");
        if (!axis->size && (axis->start != 0 || axis->end != 1))
            axis->size = emit_dim(b, c->in[0], (int)axes->at[i]);
    }
}

static void read_extents(struct builder *b, struct imported_op *c, bool is_old,
                         struct resizing *resize)
{
    struct value *x = c->in[0], *scales = setting_or_operand(b, c, "scales", is_old ? 1 : 2),
                 *sizes = operand_at(c, 3);
    struct ints axes = valid_axes(c, ints_setting(c, "axes"), rank_of(x));
    bool has_sizes = sizes && !is_empty(sizes);

    for (int i = 0; i < rank_of(x); i++) {
        resize->axes[i] = (struct axis_resizing){dim_of(x, i), dim_of(x, i), 1, 0, 1, NULL};
        if (!find_setting(c, "axes"))
            axes.at[axes.count++] = i;
    }
    if (axes.count == 0 ||
        (has_sizes ? shape_elements(shape_of(sizes)) != axes.count
                   : !scales || !scales->type.value || scales->type.value->count != axes.count)) {
        refuse_op(c, "it needs a size, or a constant scale, for each axis");
        return;
    }
    for (int i = 0; i < axes.count; i++)
        if (has_sizes)
            set_size(b, c, sizes, i, (int)axes.at[i], &resize->axes[axes.at[i]]);
        else
            set_scale(b, c, (int)axes.at[i], tensor_get(scales->type.value, i), false,
                      &resize->axes[axes.at[i]]);
    if (has_sizes)
        keep_aspect(b, c, &axes, resize);
    if (resize->grid == GRID_CROP)
        read_crop(b, c, &axes, resize);
}

/* Whether the ratio of the sizes is the scale, whatever an open size may be. */
static bool gives_whole_size(const struct axis_resizing *axis, double slack)
{
    return isnan(axis->scale) || is_whole(axis->scale) ||
           (axis->in != UNKNOWN &&
            fabs(axis->scale * (double)axis->in - (double)axis->out) < slack);
}

/* Emits whole numbers as indices, the nearest that an axis of that length has. */
static struct value *emit_inside(struct builder *b, struct value *places, struct value *length)
{
    return emit_cast(b, emit_clamp(b, places, emit_float(b, 0), emit_shifted(b, length, -1)),
                     DT_INT32);
}

/* One axis of the operand and the result, as float scalars. */
struct axis_lengths {
    struct value *in, *out, *scale;
};

static struct axis_lengths emit_lengths(struct builder *b, struct value *x,
                                        const struct axis_resizing *axis, int index)
{
    struct value *in = emit_cast(b, emit_dim(b, x, index), DT_FLOAT),
                 *out = emit_cast(b, axis->size, DT_FLOAT);

    return (struct axis_lengths){
        in, out, isnan(axis->scale) ? emit_div(b, out, in) : emit_float(b, axis->scale)};
}

/* Emits where in the operand each place of the result lies. As in onnxruntime, float32 decides the
 * ties. */
static struct value *emit_places(struct builder *b, enum resize_grid grid,
                                 const struct axis_resizing *axis, struct axis_lengths lengths)
{
    struct value *at = emit_float_count_to(b, axis->size), *last = emit_shifted(b, lengths.in, -1),
                 *steps = emit_shifted(b, lengths.out, -1);
    struct value *centres = emit_div(b, emit_shifted(b, at, 0.5), lengths.scale);

    switch (grid) {
    case GRID_CORNERS:
        return emit_div(b, emit_mul(b, at, last), emit_at_least(b, steps, 1));
    case GRID_ASYMMETRIC:
        return emit_div(b, at, lengths.scale);
    case GRID_TF_NEAREST:
        return centres;
    case GRID_CROP:
        at = emit_scalar_where(b, emit_is_zero(b, steps), 0.5, emit2(b, OP_DivNoNan, at, steps));
        return emit_mul(b, last,
                        emit_shifted(b, emit_scaled(b, at, axis->end - axis->start), axis->start));
    case GRID_SYMMETRIC:
        return emit_add(
            b, emit_shifted(b, centres, -0.5),
            emit_scaled(b, emit_sub(b, lengths.in, emit_div(b, lengths.out, lengths.scale)), 0.5));
    case GRID_PYTORCH:
        return emit_mul(b, emit_shifted(b, centres, -0.5),
                        emit_with_scalar(b, OP_Minimum, steps, 1));
    default:
        return emit_shifted(b, centres, -0.5);
    }
}

static struct value *emit_rounded(struct builder *b, struct value *places,
                                  enum resize_rounding rounding)
{
    if (rounding == HALF_DOWN || rounding == HALF_UP)
        places = emit_shifted(b, places, rounding == HALF_UP ? 0.5 : -0.5);
    return emit1(b, rounding == HALF_UP || rounding == ROUND_DOWN ? OP_Floor : OP_Ceil, places);
}

static struct value *emit_tap_weights(struct builder *b, const struct resizing *resize,
                                      struct value *distance)
{
    double a = resize->sharpness;

    if (resize->mode == RESIZE_LINEAR)
        return emit1(b, OP_Relu, emit_from_scalar(b, OP_Sub, 1, distance));
    return emit_scalar_where(b, emit_with_scalar(b, OP_GreaterEqual, distance, 2), 0,
                             emit_select(b, emit_with_scalar(b, OP_LessEqual, distance, 1),
                                         emit_cubic_weight(b, distance, a, false),
                                         emit_cubic_weight(b, distance, a, true)));
}

/* Emits the distance of each place from each tap, as a matrix. Taking the whole part off first
 * keeps the passes from rounding the places otherwise. */
static struct value *emit_distances(struct builder *b, struct value *taps, struct value *places)
{
    struct value *whole = emit1(b, OP_Floor, places);

    return emit1(
        b, OP_Abs,
        emit_sub(b, emit_sub(b, emit_expand(b, taps, 1), whole), emit_sub(b, places, whole)));
}

/* Interpolates along the last axis. A tap beyond the edge repeats the edge, unless it is excluded.
 */
static struct value *emit_interpolated(struct builder *b, struct value *x,
                                       const struct resizing *resize, struct axis_lengths lengths,
                                       struct value *places)
{
    struct value *narrowing = resize->is_antialiased
                                  ? emit_with_scalar(b, OP_Minimum, lengths.scale, 1)
                                  : emit_float(b, 1);
    struct value *reach = resize->excludes_outside
                              ? emit_float(b, 0)
                              : emit1(b, OP_Ceil, emit_from_scalar(b, OP_RealDiv, 2, narrowing));
    struct value *taps = emit3(b, OP_Range, emit1(b, OP_Neg, reach), emit_add(b, lengths.in, reach),
                               emit_float(b, 1));
    struct value *weights =
        emit_tap_weights(b, resize, emit_mul(b, emit_distances(b, taps, places), narrowing));

    weights =
        emit2(b, OP_DivNoNan, weights, emit_reduce(b, OP_Sum, weights, emit_int(b, 0), false));
    return emit_times_matrix(b, emit_gather(b, x, emit_inside(b, taps, lengths.in), rank_of(x) - 1),
                             emit_cast(b, weights, dtype_of(x)));
}

static struct value *emit_resized_axis(struct builder *b, struct imported_op *c, struct value *x,
                                       const struct resizing *resize, int index)
{
    const struct axis_resizing *axis = &resize->axes[index];
    struct axis_lengths lengths = emit_lengths(b, x, axis, index);
    struct value *places = emit_places(b, resize->grid, axis, lengths);

    if (resize->grid == GRID_CORNERS && !gives_whole_size(axis, 1e-3))
        refuse_op(c, "runtimes disagree on align_corners with a scale that gives no whole size");
    if (resize->mode == RESIZE_NEAREST)
        return emit_gather(
            b, x, emit_inside(b, emit_rounded(b, places, resize->rounding), lengths.in), index);
    x = emit_interpolated(b, emit_move_axis(b, x, index, -1), resize, lengths, places);
    return emit_move_axis(b, x, -1, index);
}

static struct value *emit_extrapolated(struct builder *b, struct imported_op *c, struct value *y,
                                       const struct axis_resizing *axis, int index)
{
    struct axis_lengths lengths = emit_lengths(b, c->in[0], axis, index);
    struct value *places = emit_places(b, GRID_CROP, axis, lengths);
    struct value *is_outside =
        emit_or(b, emit_is_negative(b, places),
                emit2(b, OP_Greater, places, emit_shifted(b, lengths.in, -1)));

    return emit_scalar_where(b, emit_aligned_with(b, is_outside, y, index),
                             float_setting(c, "extrapolation_value", 0), y);
}

/* Whether the IR's resize, with the grid of the same name, gives this axis. */
static bool is_native_axis(const struct resizing *resize, const struct axis_resizing *axis)
{
    bool is_centred = resize->grid <= GRID_SYMMETRIC;

    if (!axis->size)
        return true;
    if (resize->mode == RESIZE_NEAREST)
        return (resize->grid == GRID_ASYMMETRIC && resize->rounding == ROUND_DOWN &&
                (is_whole(axis->scale) || isnan(axis->scale))) ||
               (is_centred && resize->rounding <= HALF_UP && is_whole(axis->scale));
    return resize->mode == RESIZE_LINEAR && resize->grid <= GRID_ASYMMETRIC && axis->out != 1 &&
           (!resize->is_antialiased || axis->scale >= 1) && gives_whole_size(axis, 1e-9);
}

static struct value *emit_native(struct builder *b, struct value *x, const struct resizing *resize)
{
    struct value *image = emit_channels_last(b, x), *sizes[2];
    bool is_nearest = resize->mode == RESIZE_NEAREST;

    for (int i = 0; i < 2; i++) {
        struct value *size =
            rank_of(x) == 3 && i == 0 ? NULL : resize->axes[rank_of(x) - 2 + i].size;

        sizes[i] = size ? size : emit_dim(b, image, 1 + i);
    }
    image = emit(b, is_nearest ? OP_ResizeNearestNeighbor : OP_ResizeBilinear,
                 VALUES(image, emit_vector(b, (struct values){sizes, 2})),
                 ATTRS(BOOL_ATTR("align_corners", resize->grid == GRID_CORNERS),
                       BOOL_ATTR("half_pixel_centers", resize->grid <= GRID_SYMMETRIC)));
    return emit_channels_first(b, emit_cast(b, image, dtype_of(x)), x);
}

struct value *onnx_resize(struct builder *b, struct imported_op *c)
{
    struct value *x = c->in[0];
    bool is_old = opset_of(c) < 11 || streq(c->kind, "Upsample");
    struct resizing resize = {
        .mode = choice_setting(c, "mode", "nearest linear cubic"),
        .grid = is_old ? GRID_ASYMMETRIC
                       : choice_setting(
                             c, "coordinate_transformation_mode",
                             "half_pixel pytorch_half_pixel half_pixel_symmetric align_corners "
                             "asymmetric tf_crop_and_resize tf_half_pixel_for_nn"),
        .rounding = is_old ? ROUND_DOWN
                           : choice_setting(c, "nearest_mode",
                                            "round_prefer_floor round_prefer_ceil floor ceil"),
        .is_antialiased = int_setting(c, "antialias", 0),
        .excludes_outside = int_setting(c, "exclude_outside", 0),
        .sharpness = float_setting(c, "cubic_coeff_a", -0.75)};
    bool is_native = rank_of(x) == 3 || rank_of(x) == 4;

    read_extents(b, c, is_old, &resize);
    for (int i = 0; i < rank_of(x); i++) {
        is_native = is_native && (i < 2 || is_native_axis(&resize, &resize.axes[i]));
        if (is_old && resize.mode == RESIZE_NEAREST && resize.axes[i].scale < 1)
            refuse_op(c, "before opset 11, runtimes disagree on shrinking to the nearest");
    }
    if (c->refusal)
        return NULL;
    x = is_native ? emit_native(b, x, &resize) : x;
    for (int i = 0; i < (is_native ? 2 : rank_of(c->in[0])); i++)
        x = resize.axes[i].size ? emit_resized_axis(b, c, x, &resize, i) : x;
    for (int i = 0; resize.grid == GRID_CROP && i < rank_of(c->in[0]); i++)
        x = resize.axes[i].size ? emit_extrapolated(b, c, x, &resize.axes[i], i) : x;
    return x;
}
