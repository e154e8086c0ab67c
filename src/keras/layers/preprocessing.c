/* Layers that prepare a model's input. */
#include "keras/layers/builders.h"

bool keras_rescaling(struct layer_call *call)
{
    struct builder *b = &call->b;
    const cJSON *offset = setting(call, "offset");
    struct value *y =
        emit_mul(b, call_float_input(call), call_value(call, setting(call, "scale"), DT_FLOAT));

    return call_return(
        call, config_is_true(offset) ? emit_add(b, y, call_value(call, offset, DT_FLOAT)) : y);
}

/* Emits the mean or variance: a weight if the layer was adapted, and else a setting. */
static struct value *statistic(struct layer_call *call, const char *name, const struct value *x)
{
    struct value *value = call_weight(call, name, &UNKNOWN_SHAPE);

    if (!value)
        value = call_value(call, setting(call, name), DT_FLOAT);
    if (shape_elements(shape_of(value)) == 1)
        return emit_reshape(&call->b, value, &SCALAR_SHAPE);
    return emit_spread(&call->b, value, x, setting_axes(call, "axis", rank_of(x)));
}

bool keras_normalization(struct layer_call *call)
{
    struct builder *b = &call->b;
    struct value *x = call_float_input(call), *mean = statistic(call, "mean", x);
    struct value *deviation = emit1(b, OP_Sqrt, statistic(call, "variance", x));

    deviation = emit_with_scalar(b, OP_Maximum, deviation, 1e-7);
    if (setting_bool(call, "invert", false))
        return call_return(call, emit_add(b, emit_mul(b, x, deviation), mean));
    return call_return(call, emit2(b, OP_RealDiv, emit_sub(b, x, mean), deviation));
}

struct value *resize_images(struct layer_call *call, struct value *x, struct value *size,
                            const char *interpolation)
{
    enum op op = streq(interpolation, "nearest")   ? OP_ResizeNearestNeighbor
                 : streq(interpolation, "bicubic") ? OP_ResizeBicubic
                 : streq(interpolation, "area")    ? OP_ResizeArea
                                                   : OP_ResizeBilinear;

    if (op == OP_ResizeBilinear && !streq(interpolation, "bilinear"))
        call_refuse(call, "with %.20s interpolation", interpolation);
    return emit(&call->b, op, VALUES(x, size), ATTRS(BOOL_ATTR("half_pixel_centers", true)));
}

/* Crops to the central `height` by `width` pixels. */
static struct value *crop_middle(struct builder *b, struct value *x, struct value *height,
                                 struct value *width)
{
    struct value *wanted[] = {height, width}, *zero = emit_int(b, 0), *all = emit_int(b, -1);
    struct sizes begin = {1, {zero}}, size = {4, {all, height, width, all}};

    for (int i = 0; i < 2; i++)
        sizes_add(&begin, emit_with_scalar(b, OP_FloorDiv,
                                           emit_sub(b, emit_dim(b, x, i + 1), wanted[i]), 2));
    sizes_add(&begin, zero);

    struct value *from = emit_packed_sizes(b, &begin);

    return emit3(b, OP_Slice, x, from, emit_packed_sizes(b, &size));
}

/* Crops to the aspect ratio of `size`, and then resizes to it. */
static struct value *crop_and_resize(struct layer_call *call, struct value *x, const int64_t *size,
                                     const char *interpolation)
{
    struct builder *b = &call->b;
    struct value *kept[2];

    for (int i = 0; i < 2; i++) {
        struct value *scaled = emit_mul(b, emit_dim(b, x, 2 - i), emit_int(b, size[i]));

        scaled = emit2(b, OP_FloorDiv, scaled, emit_int(b, size[1 - i]));
        kept[i] =
            emit_with_scalar(b, OP_Maximum, emit2(b, OP_Minimum, scaled, emit_dim(b, x, i + 1)), 1);
    }
    return resize_images(call, crop_middle(b, x, kept[0], kept[1]), emit_int_vector(b, size, 2),
                         interpolation);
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

bool keras_resizing(struct layer_call *call)
{
    struct builder *b = &call->b;
    struct layer_window window = target_window(call);
    struct value *x = window_input(call, &window), *size = emit_int_vector(b, window.size, 2);
    const char *interpolation = setting_text(call, "interpolation", "bilinear");
    bool crops = setting_bool(call, "crop_to_aspect_ratio", false);
    bool pads = setting_bool(call, "pad_to_aspect_ratio", false);
    bool antialias = setting_bool(call, "antialias", false);

    if (!call_is_sound(call) || fits_exactly(x, &window))
        return call_return(call, call_float_input(call));
    if (pads || antialias)
        return call_refuse(call, "with pad_to_aspect_ratio or antialias");
    if (call_dialect(call) == TFJS_LAYERS)
        x = emit(b, streq(interpolation, "nearest") ? OP_ResizeNearestNeighbor : OP_ResizeBilinear,
                 VALUES(x, size), ATTRS(BOOL_ATTR("align_corners", !crops)));
    else
        x = crops ? crop_and_resize(call, x, window.size, interpolation)
                  : resize_images(call, x, size, interpolation);
    /* Keras 3 rounds back to an integer input's dtype. */
    if (call_dialect(call) == KERAS_3 && dtype_is_integer(dtype_of(call_input(call, 0)))) {
        if (streq(interpolation, "bicubic"))
            return call_refuse(call, "of integers with bicubic interpolation");
        x = emit_cast(b, emit1(b, OP_Round, x), dtype_of(call_input(call, 0)));
    }
    return call_return(call, window_output(b, &window, x));
}

bool keras_center_crop(struct layer_call *call)
{
    struct builder *b = &call->b;
    struct layer_window window = target_window(call);
    struct value *x = window_input(call, &window);

    if (dim_of(x, 1) == UNKNOWN || dim_of(x, 2) == UNKNOWN)
        return call_refuse(call, "of an image of unknown size");
    if (dim_of(x, 1) < window.size[0] || dim_of(x, 2) < window.size[1])
        x = crop_and_resize(call, x, window.size, "bilinear");
    else
        x = crop_middle(b, x, emit_int(b, window.size[0]), emit_int(b, window.size[1]));
    return call_return(call, window_output(b, &window, x));
}

bool keras_random_crop(struct layer_call *call)
{
    struct layer_window window = target_window(call);
    struct value *x = window_input(call, &window);

    if (!call_is_sound(call) || fits_exactly(x, &window))
        return keras_augmentation(call);
    /* Keras 3's releases disagree on whether to resize or to do nothing. */
    if (call_dialect(call) == KERAS_3)
        return call_refuse(call, "of Keras 3, to another size than its input's,");
    return call_return(call, crop_and_resize(call, x, window.size, "bilinear"));
}

bool keras_category_encoding(struct layer_call *call)
{
    struct builder *b = &call->b;
    const char *mode = setting_text(call, "output_mode", "multi_hot");
    struct value *ids = emit_cast(b, call_input(call, 0), DT_INT32);

    if (!is_one_of(mode, "one_hot multi_hot binary count") || call_argument(call, "count_weights"))
        return call_refuse(call, "with count_weights, or in this output_mode,");
    if (streq(mode, "one_hot") && dim_of(ids, -1) == 1 && rank_of(ids) > 1)
        ids = emit_squeeze(b, ids, -1);

    struct value *depth = emit_int(b, setting_size(call, "num_tokens", 0));
    struct value *on = emit_float(b, 1), *off = emit_float(b, 0);
    struct value *y = emit(b, OP_OneHot, VALUES(ids, depth, on, off), NO_ATTRS);

    if (!streq(mode, "one_hot"))
        y = emit_reduce(b, streq(mode, "count") ? OP_Sum : OP_Max, y,
                        emit_ints(b, rank_of(ids) - 1), false);
    return call_return(call, y);
}

bool keras_augmentation(struct layer_call *call)
{
    if (!keras_noise(call))
        return false;
    call->outputs.items[0]->value = call_float_input(call);
    return true;
}
