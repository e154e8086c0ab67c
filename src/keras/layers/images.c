/* Layers that resize, crop or adjust images. */
#include "keras/layers/builders.h"

/* Returns the filter with which tf.image.resize calls ScaleAndTranslate, or NULL if it does not. */
static const char *resampling_filter(const char *interpolation, bool antialias)
{
    if (antialias && streq(interpolation, "bilinear"))
        return "triangle";
    if (antialias && streq(interpolation, "bicubic"))
        return "keyscubic";
    return is_one_of(interpolation, "lanczos3 lanczos5 gaussian mitchellcubic") ? interpolation
                                                                                : NULL;
}

static struct value *resample(struct builder *b, struct value *x, struct value *size,
                              const char *filter, bool antialias)
{
    struct value *from = emit_cast(b, emit_sizes(b, x, 1, 3), DT_FLOAT);
    struct value *scale = emit_div(b, emit_cast(b, size, DT_FLOAT), from);
    struct value *shift = emit_cast(b, emit_ints(b, 0, 0), DT_FLOAT);

    return emit(b, OP_ScaleAndTranslate, VALUES(x, size, scale, shift),
                ATTRS(STRING_ATTR("kernel_type", filter), BOOL_ATTR("antialias", antialias)));
}

struct value *resize_images(struct layer_call *call, struct value *x, struct value *size,
                            const char *interpolation, bool antialias)
{
    const char *filter = resampling_filter(interpolation, antialias);
    enum op op = streq(interpolation, "nearest")   ? OP_ResizeNearestNeighbor
                 : streq(interpolation, "bicubic") ? OP_ResizeBicubic
                 : streq(interpolation, "area")    ? OP_ResizeArea
                                                   : OP_ResizeBilinear;

    if (filter)
        return resample(&call->b, x, size, filter, antialias);
    if (op == OP_ResizeBilinear && !streq(interpolation, "bilinear"))
        call_refuse(call, "with %.20s interpolation", interpolation);
    return emit(&call->b, op, VALUES(x, size), ATTRS(BOOL_ATTR("half_pixel_centers", true)));
}

static struct value *half_of(struct builder *b, struct value *size)
{
    return emit_with_scalar(b, OP_FloorDiv, size, 2);
}

/* Crops to the central kept[0] by kept[1] pixels. */
static struct value *crop_middle(struct builder *b, struct value *x, struct value *const *kept)
{
    struct value *zero = emit_int(b, 0), *all = emit_int(b, -1);
    struct sizes begin = {1, {zero}}, size = {4, {all, kept[0], kept[1], all}};

    for (int i = 0; i < 2; i++)
        sizes_add(&begin, half_of(b, emit_sub(b, emit_dim(b, x, i + 1), kept[i])));
    sizes_add(&begin, zero);

    struct value *from = emit_packed_sizes(b, &begin);

    return emit3(b, OP_Slice, x, from, emit_packed_sizes(b, &size));
}

/* Emits the height (axis 0) or width at which x, with its other side, has the ratio of `size`. */
static struct value *side_at_ratio(struct builder *b, struct value *x, const int64_t *size,
                                   int axis)
{
    struct value *scaled = emit_scaled(b, emit_dim(b, x, 2 - axis), (double)size[axis]);

    return emit_with_scalar(b, OP_FloorDiv, scaled, (double)size[1 - axis]);
}

static struct value *cropped_side(struct builder *b, struct value *x, const int64_t *size, int axis)
{
    struct value *side = side_at_ratio(b, x, size, axis);

    return emit_at_least(b, emit2(b, OP_Minimum, side, emit_dim(b, x, axis + 1)), 1);
}

static struct value *crop_to_ratio(struct builder *b, struct value *x, const int64_t *size)
{
    struct value *kept[2];

    for (int i = 0; i < 2; i++)
        kept[i] = cropped_side(b, x, size, i);
    return crop_middle(b, x, kept);
}

/* Both sides get the same margin, so an odd difference leaves the image a pixel short. */
static struct value *pad_to_ratio(struct builder *b, struct value *x, const int64_t *size,
                                  double fill)
{
    struct value *none = emit_ints(b, 0, 0), *margins[2];

    for (int i = 0; i < 2; i++) {
        struct value *side = side_at_ratio(b, x, size, i);

        margins[i] = half_of(b, emit_at_least(b, emit_sub(b, side, emit_dim(b, x, i + 1)), 0));
    }

    struct value *flat =
        emit_vector(b, VALUES(none, margins[0], margins[0], margins[1], margins[1], none));
    struct value *pairs = emit_reshape(b, flat, &SHAPE(4, 2));

    return emit3(b, OP_PadV2, x, pairs, emit_float(b, fill));
}

/* Reads the layer's height, width and data_format. */
static struct layer_window target_window(struct layer_call *call)
{
    struct layer_window window = {.rank = 2, .channels_first = setting_channels_first(call)};

    window.size[0] = setting_size(call, "height", 0);
    window.size[1] = setting_size(call, "width", 0);
    return window;
}

static bool fits_exactly(const struct value *x, const struct layer_window *window)
{
    return dim_of(x, 1) == window->size[0] && dim_of(x, 2) == window->size[1];
}

static struct value *resize_to(struct layer_call *call, struct value *x,
                               const struct layer_window *window, const char *interpolation,
                               bool antialias)
{
    /* These two filters blur even at the same size. */
    if (fits_exactly(x, window) && !is_one_of(interpolation, "gaussian mitchellcubic"))
        return x;
    return resize_images(call, x, emit_int_vector(&call->b, window->size, 2), interpolation,
                         antialias);
}

struct value *apply_resizing(struct layer_call *call, struct value *x,
                             const struct layer_window *window)
{
    struct builder *b = &call->b;
    const char *interpolation = setting_text(call, "interpolation", "bilinear");
    bool crops = setting_bool(call, "crop_to_aspect_ratio", false);
    bool pads = setting_bool(call, "pad_to_aspect_ratio", false);
    bool antialias = setting_bool(call, "antialias", false);

    if (pads && (crops || !streq(setting_text(call, "fill_mode", "constant"), "constant")))
        call_refuse(call, "that pads other than with a constant, or also crops,");
    if (!call_is_sound(call))
        return x;
    if (call_dialect(call) == TFJS_LAYERS && !fits_exactly(x, window))
        x = emit(b, streq(interpolation, "nearest") ? OP_ResizeNearestNeighbor : OP_ResizeBilinear,
                 VALUES(x, emit_int_vector(b, window->size, 2)),
                 ATTRS(BOOL_ATTR("align_corners", !crops)));
    if (crops && !fits_exactly(x, window))
        x = crop_to_ratio(b, x, window->size);
    if (pads && !fits_exactly(x, window))
        x = pad_to_ratio(b, x, window->size, setting_number(call, "fill_value", 0));
    return resize_to(call, x, window, interpolation, antialias);
}

/* Integers give floats, as in predict(). Only an eager call in Keras 3 rounds them back. */
bool keras_resizing(struct layer_call *call)
{
    struct layer_window window = target_window(call);
    struct value *y = apply_resizing(call, window_input(call, &window), &window);

    return call_return(call, window_output(&call->b, &window, y));
}

/* An image that is too small is cropped to the aspect ratio instead, and enlarged. */
bool keras_center_crop(struct layer_call *call)
{
    struct builder *b = &call->b;
    struct layer_window window = target_window(call);
    struct value *x = window_input(call, &window), *is_enough[2], *kept[2];

    if (!call_is_sound(call))
        return false;
    for (int i = 0; i < 2; i++)
        is_enough[i] =
            emit_with_scalar(b, OP_GreaterEqual, emit_dim(b, x, i + 1), (double)window.size[i]);

    struct value *fits = emit_and(b, is_enough[0], is_enough[1]);

    for (int i = 0; i < 2; i++)
        kept[i] =
            emit_scalar_where(b, fits, (double)window.size[i], cropped_side(b, x, window.size, i));
    x = resize_to(call, crop_middle(b, x, kept), &window, "bilinear", false);
    return call_return(call, window_output(b, &window, x));
}

bool keras_random_crop(struct layer_call *call)
{
    struct layer_window window = target_window(call);
    struct value *x = window_input(call, &window);

    if (!call_is_sound(call) || fits_exactly(x, &window))
        return keras_augmentation(call);
    if (call_dialect(call) == KERAS_3) {
        call_warn(call, "RandomCrop passes the whole image on, as it does when Keras 3.15 predicts",
                  "To crop it, put CenterCrop in its place before saving the model.");
        return keras_augmentation(call);
    }
    if (call->training)
        call_warn(call,
                  "the model crops at random with training=True, but once converted it resizes",
                  NULL);
    x = crop_to_ratio(&call->b, x, window.size);
    return call_return(call, resize_to(call, x, &window, "bilinear", false));
}

/* Stretches each channel over the value_range. One of a single value stays as it is. */
bool keras_auto_contrast(struct layer_call *call)
{
    struct builder *b = &call->b;
    const cJSON *range = json_first(setting(call, "value_range"), cJSON_Array);
    struct value *x = call_float_input(call), *axes = emit_ints(b, 1, 2);

    if (!range || !range->next)
        return call_reject_setting(call, "value_range");
    if (!call_require_rank(call, x, 4, 4))
        return false;

    double from = read_number(call, range, "value_range", 0);
    double to = read_number(call, range->next, "value_range", 0);
    struct value *low = emit_reduce(b, OP_Min, x, axes, true);
    struct value *spread = emit_sub(b, emit_reduce(b, OP_Max, x, axes, true), low);
    struct value *share = emit_div(b, emit_sub(b, x, low), spread);
    struct value *stretched = emit_shifted(b, emit_scaled(b, share, to - from), from);

    return call_return(call, emit_select(b, emit_is_zero(b, spread), x, stretched));
}

bool keras_augmentation(struct layer_call *call)
{
    if (!keras_noise(call))
        return false;
    /* The others cast integers even when they predict. */
    if (!call_is(call, LAYER_RandomHeight) && !call_is(call, LAYER_RandomWidth))
        call->outputs.items[0]->value = call_float_input(call);
    return true;
}
