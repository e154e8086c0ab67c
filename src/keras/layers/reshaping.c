/* Layers that only move, repeat, add or drop elements. */
#include "keras/layers/builders.h"

bool keras_reshape(struct layer_call *call)
{
    struct builder *b = &call->b;
    struct value *x = call_input(call, 0);
    struct sizes sizes = {0};
    int64_t known = 1;

    if (!call_require_rank(call, x, 1, MAX_RANK))
        return false;
    json_for_each_item (size, setting(call, "target_shape"))
        known = dim_mul(known,
                        cJSON_IsNull(size) ? 1 : MAX(read_int(call, size, "target_shape", -1), 1));

    int64_t elements = shape_product(shape_of(x), 1, rank_of(x));
    int64_t rest = elements == UNKNOWN || elements / known > INT32_MAX ? UNKNOWN : elements / known;

    sizes_add(&sizes, emit_dim(b, x, 0));
    json_for_each_item (size, setting(call, "target_shape")) {
        bool is_open = cJSON_IsNull(size) || size->valuedouble == -1;

        sizes_add(&sizes, emit_int(b, is_open ? rest : read_int(call, size, "target_shape", 0)));
        known = is_open ? dim_mul(known, rest) : known;
    }
    if (elements != UNKNOWN && known != elements)
        return call_fail(call, "its target_shape does not fit %s", shape_label(shape_of(x)).text);
    /* Reshape infers only one size, so beside an unknown one the batch is spelled out. */
    return call_return(call, known == UNKNOWN
                                 ? emit2(b, OP_Reshape, x, emit_packed_sizes(b, &sizes))
                                 : emit_reshape_sizes(b, x, &sizes));
}

bool keras_flatten(struct layer_call *call)
{
    struct builder *b = &call->b;
    struct value *x = call_input(call, 0);
    bool channels_first = setting_channels_first(call);

    if (!call_require_rank(call, x, call_dialect(call) == TFJS_LAYERS ? 3 : 1, MAX_RANK))
        return false;
    if (rank_of(x) == 1)
        return call_return(call, emit_expand(b, x, 1));
    return call_return(
        call, emit_merge_axes(b, channels_first ? emit_move_axis(b, x, 1, -1) : x, 1, rank_of(x)));
}

bool keras_permute(struct layer_call *call)
{
    struct value *x = call_input(call, 0);
    int64_t order[MAX_RANK] = {0};

    if (!call_require_rank(call, x, 2, MAX_RANK))
        return false;
    setting_sizes(call, "dims", rank_of(x) - 1, 0, order + 1);
    return call_return(call, emit_transpose(&call->b, x, order, rank_of(x)));
}

bool keras_repeat_vector(struct layer_call *call)
{
    struct builder *b = &call->b;
    struct value *x = call_input(call, 0);

    return call_require_rank(call, x, 2, 2) &&
           call_return(call, emit2(b, OP_Tile, emit_expand(b, x, 1),
                                   emit_ints(b, 1, setting_size(call, "n", 0), 1)));
}

/* Checks the input's rank, and returns its first spatial axis. */
static int first_spatial_axis(struct layer_call *call)
{
    int rank = call->layer->type->rank + 2;

    call_require_rank(call, call_input(call, 0), rank, rank);
    return setting_channels_first(call) ? 2 : 1;
}

bool keras_zero_padding(struct layer_call *call)
{
    int rank = call->layer->type->rank, first = first_spatial_axis(call);
    int64_t paddings[MAX_SPATIAL_RANK + 2][2] = {0};

    for (int i = 0; i < rank * 2; i++)
        paddings[first + i / 2][i % 2] = setting_margin(call, "padding", i / 2, i % 2);

    struct tensor *amounts = tensor_from_ints(DT_INT32, &SHAPE(rank + 2, 2), (int64_t *)paddings);

    return call_return(
        call, emit2(&call->b, OP_Pad, call_input(call, 0), emit_tensor(&call->b, amounts)));
}

bool keras_cropping(struct layer_call *call)
{
    struct value *x = call_input(call, 0);
    int first = first_spatial_axis(call);

    for (int i = 0; i < call->layer->type->rank; i++) {
        int64_t before = setting_margin(call, "cropping", i, 0),
                after = setting_margin(call, "cropping", i, 1);

        if (before + after > 0)
            x = emit_slice(&call->b, x, first + i, before, -after, 1);
    }
    return call_return(call, x);
}

static bool up_sample_images(struct layer_call *call, const int64_t *factors)
{
    struct builder *b = &call->b;
    struct layer_window window = {.rank = 2, .channels_first = setting_channels_first(call)};
    const char *interpolation = setting_text(call, "interpolation", "nearest");
    const char *version = call->network->model->version;
    struct value *x = window_input(call, &window);
    struct sizes sizes = {0};

    for (int i = 0; i < 2; i++)
        sizes_add(&sizes, emit_mul(b, emit_dim(b, x, i + 1), emit_int(b, factors[i])));
    if (streq(interpolation, "bilinear") && call_dialect(call) == TFJS_LAYERS)
        return call_return(
            call, window_output(b, &window,
                                emit2(b, OP_ResizeBilinear, x, emit_packed_sizes(b, &sizes))));
    if (streq(interpolation, "bilinear") && starts_with(version, "2.2.") &&
        !ends_with(version, "-tf"))
        call_warn(call,
                  "it samples at pixel centres, as Keras does with TensorFlow 2; TensorFlow 1, "
                  "which this file is as old as, sampled at their corners",
                  NULL);
    return call_return(call, window_output(b, &window,
                                           resize_images(call, x, emit_packed_sizes(b, &sizes),
                                                         interpolation, false)));
}

bool keras_up_sampling(struct layer_call *call)
{
    struct value *x = call_input(call, 0);
    int rank = call->layer->type->rank, first = first_spatial_axis(call);
    int64_t factors[MAX_SPATIAL_RANK] = {0};

    setting_sizes(call, "size", rank, 2, factors);
    if (!call_is_sound(call))
        return false;

    bool is_float = dtype_is_float(dtype_of(x));

    if (rank == 2 &&
        (is_float || !streq(setting_text(call, "interpolation", "nearest"), "nearest")))
        return is_float || call_dialect(call) != KERAS_3
                   ? up_sample_images(call, factors)
                   : call_refuse(call, "that interpolates between integers");
    for (int i = 0; i < rank; i++)
        x = emit_repeat(&call->b, x, first + i, factors[i]);
    return call_return(call, x);
}
