/*
 * ONNX's Resize and Upsample. The usual forms are the IR's own resizes. Any other needs fixed
 * sizes, and becomes a gather or a matrix product for each axis.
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

static void set_scale(struct builder *b, struct imported_op *c, int index, double scale,
                      bool rounds, struct axis_resizing *axis)
{
    double exact = scale * (double)axis->in;

    if (!(scale > 0) || scale > INT32_MAX || exact > INT32_MAX ||
        (axis->in == UNKNOWN && scale != floor(scale))) {
        refuse_op(c, "its scale %g is out of range, or needs a fixed size", scale);
        return;
    }
    axis->scale = scale;
    axis->out =
        axis->in == UNKNOWN ? UNKNOWN : (int64_t)(rounds ? exact + 0.5 : (double)(float)exact);
    if (scale != 1)
        axis->size = axis->in == UNKNOWN ? emit_scaled(b, emit_dim(b, c->in[0], index), scale)
                                         : emit_int(b, axis->out);
}

/* Exporters copy the batch and the channels from the operand's own shape, so an open one stays. */
static void set_size(struct builder *b, struct imported_op *c, struct value *sizes, int position,
                     int index, struct axis_resizing *axis)
{
    int64_t size = element_of(sizes, position);

    if (size != UNKNOWN_INT && (size < 1 || size > INT32_MAX)) {
        refuse_op(c, "its sizes are out of range");
        return;
    }
    if (size == axis->in || (size == UNKNOWN_INT && index < 2 && rank_of(c->in[0]) > 2))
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

/* Returns where in the operand a place of the result lies. */
static double source_place(const struct resizing *resize, const struct axis_resizing *axis,
                           int64_t place)
{
    double at = (double)place, last = (double)axis->in - 1,
           share = axis->out > 1 ? at / ((double)axis->out - 1) : 0;

    switch (resize->grid) {
    case GRID_CORNERS:
        return axis->out > 1 ? at * last / ((double)axis->out - 1) : 0;
    case GRID_ASYMMETRIC:
        return at / axis->scale;
    case GRID_TF_NEAREST:
        return (at + 0.5) / axis->scale;
    case GRID_CROP:
        return last * (axis->start + (axis->end - axis->start) * (axis->out > 1 ? share : 0.5));
    case GRID_SYMMETRIC:
        return ((double)axis->in - (double)axis->out / axis->scale) / 2 + (at + 0.5) / axis->scale -
               0.5;
    default:
        return resize->grid == GRID_PYTORCH && axis->out == 1 ? 0 : (at + 0.5) / axis->scale - 0.5;
    }
}

/* onnxruntime computes the place in float32, which decides the ties. */
static int32_t nearest_source(const struct resizing *resize, const struct axis_resizing *axis,
                              int64_t place)
{
    double at = (float)source_place(resize, axis, place);
    double rounded[] = {[HALF_DOWN] = ceil(at - 0.5),
                        [HALF_UP] = floor(at + 0.5),
                        [ROUND_DOWN] = floor(at),
                        [ROUND_UP] = ceil(at)};

    return (int32_t)fmax(fmin(rounded[resize->rounding], (double)axis->in - 1), 0);
}

static double tap_weight(const struct resizing *resize, double distance)
{
    double a = resize->sharpness;

    if (resize->mode == RESIZE_LINEAR)
        return fmax(1 - distance, 0);
    if (distance <= 1)
        return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
    return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

/* Fills one column of the matrix. A tap beyond the edge repeats the edge, unless it is excluded. */
static void weigh_sources(const struct resizing *resize, const struct axis_resizing *axis,
                          int64_t place, float *matrix)
{
    double at = fmax(fmin(source_place(resize, axis, place), (double)axis->in), -1), sum = 0;
    double narrowing =
        resize->is_antialiased ? fmax(fmin(axis->scale, 1), 1 / (double)axis->in) : 1;

    for (int64_t tap = (int64_t)floor(at - 2 / narrowing); (double)tap <= at + 2 / narrowing;
         tap++) {
        double weight = resize->excludes_outside && (tap < 0 || tap >= axis->in)
                            ? 0
                            : tap_weight(resize, fabs((double)tap - at) * narrowing);

        matrix[MAX(MIN(tap, axis->in - 1), 0) * axis->out + place] += (float)weight;
        sum += weight;
    }
    for (int64_t row = 0; sum != 0 && row < axis->in; row++)
        matrix[row * axis->out + place] /= (float)sum;
}

static struct value *emit_extrapolated(struct builder *b, struct imported_op *c, struct value *y,
                                       const struct resizing *resize, int index)
{
    const struct axis_resizing *axis = &resize->axes[index];
    struct tensor *is_outside = tensor_new(DT_BOOL, &SHAPE(axis->out));

    for (int64_t i = 0; i < axis->out; i++) {
        float at = (float)source_place(resize, axis, i);

        is_outside->u8[i] = at < 0 || at > (float)axis->in - 1;
    }
    return emit_scalar_where(b, emit_aligned_with(b, emit_tensor(b, is_outside), y, index),
                             float_setting(c, "extrapolation_value", 0), y);
}

static struct value *emit_resized_axis(struct builder *b, struct imported_op *c, struct value *x,
                                       const struct resizing *resize, int index)
{
    const struct axis_resizing *axis = &resize->axes[index];
    bool is_nearest = resize->mode == RESIZE_NEAREST;

    if (axis->in < 1 || axis->out < 1 || axis->in > INT32_MAX)
        return refuse_op(c, "in this mode it needs fixed sizes");
    if (resize->grid == GRID_CORNERS &&
        fabs(axis->scale * (double)axis->in - (double)axis->out) > 1e-3)
        return refuse_op(
            c, "runtimes disagree on align_corners with a scale that gives no whole size");

    struct tensor *table =
        checked_tensor(c, is_nearest ? DT_INT32 : DT_FLOAT,
                       is_nearest ? &SHAPE(axis->out) : &SHAPE(axis->in, axis->out));

    if (!table)
        return NULL;
    tensor_clear(table);
    for (int64_t i = 0; i < axis->out; i++)
        if (is_nearest)
            table->i32[i] = nearest_source(resize, axis, i);
        else
            weigh_sources(resize, axis, i, table->f32);
    if (is_nearest)
        return emit_gather(b, x, emit_tensor(b, table), index);
    return emit_move_axis(b,
                          emit_times_matrix(b, emit_move_axis(b, x, index, -1),
                                            emit_cast(b, emit_tensor(b, table), dtype_of(x))),
                          -1, index);
}

/* Whether the IR's resize, with the grid of the same name, gives this axis. */
static bool is_native_axis(const struct resizing *resize, const struct axis_resizing *axis)
{
    bool is_whole = axis->scale == floor(axis->scale), is_open = isnan(axis->scale);
    bool is_centred = resize->grid <= GRID_SYMMETRIC;

    if (!axis->size)
        return true;
    if (resize->mode == RESIZE_NEAREST)
        return (resize->grid == GRID_ASYMMETRIC && resize->rounding == ROUND_DOWN &&
                (is_whole || is_open)) ||
               (is_centred && resize->rounding <= HALF_UP && is_whole);
    return resize->mode == RESIZE_LINEAR && resize->grid <= GRID_ASYMMETRIC && axis->out != 1 &&
           (!resize->is_antialiased || axis->scale >= 1) &&
           (is_whole || is_open || fabs(axis->scale * (double)axis->in - (double)axis->out) < 1e-9);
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
        is_native =
            is_native && (i < 2 ? !resize.axes[i].size : is_native_axis(&resize, &resize.axes[i]));
        if (is_old && resize.mode == RESIZE_NEAREST && resize.axes[i].scale < 1)
            refuse_op(c, "before opset 11, runtimes disagree on shrinking to the nearest");
    }
    if (c->refusal || is_native)
        return c->refusal ? NULL : emit_native(b, x, &resize);
    for (int i = 0; x && i < rank_of(c->in[0]); i++)
        x = resize.axes[i].size ? emit_resized_axis(b, c, x, &resize, i) : x;
    for (int i = 0; x && resize.grid == GRID_CROP && i < rank_of(c->in[0]); i++)
        x = resize.axes[i].size ? emit_extrapolated(b, c, x, &resize, i) : x;
    return x;
}
