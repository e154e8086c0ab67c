/* Dense, activation, dropout, normalization and merging layers. */
#include "keras/stored_forms.h"
#include <math.h>

#include "writers/layers/translation.h"

/* Appends a layer with these of the source layer's settings, and all its weights. */
static cJSON *append_copy(struct translation *t, enum layer_class class, const char *keys)
{
    const struct layer *layer = t->call->layer;
    cJSON *config = append_layer(t, class);

    copy_settings(config, layer->config, keys);
    if (layer->weight_count > 0)
        copy_training(t, config, layer);
    attach_weights(t, layer, "");
    return config;
}

#define append_same(t, keys) append_copy(t, (t)->call->layer->type->id, keys)

void translate_dense(struct translation *t)
{
    struct activation activation = setting_activation(t->call, "activation", "linear");
    cJSON *config = append_same(t, "units use_bias");

    if (quantizes_input(t->call->layer))
        refuse_layer(t, "Dense layer that quantizes its input");
    if (is_tfjs_activation(&activation))
        cJSON_AddStringToObject(config, "activation", activation.name);
    else
        append_activation(t, &activation);
}

void translate_embedding(struct translation *t)
{
    append_same(t, "input_dim output_dim mask_zero");
}

void translate_unchanged(struct translation *t)
{
    if (cJSON_IsString(setting(t->call, "mask_value")))
        refuse_layer(t, "NaN for a mask_value");
    append_same(t, "mask_value rate stddev dims n");
}

void translate_identity(struct translation *t)
{
    cJSON_AddStringToObject(append_layer(t, LAYER_Activation), "activation", "linear");
}

/* Noise that TF.js lacks is left out. It makes no difference to predictions. */
void translate_noise(struct translation *t)
{
    (t->call->layer->type->tfjs == TFJS_HAS ? translate_unchanged : translate_identity)(t);
}

/* SpatialDropout2D and 3D become a Dropout whose noise_shape drops whole channels. */
void translate_dropout(struct translation *t)
{
    int rank = t->call->layer->type->rank,
        channels = setting_channels_first(t->call) ? 1 : rank + 1;

    if (rank <= 1) {
        append_same(t, rank == 0 ? "rate noise_shape" : "rate");
        return;
    }

    cJSON *noise_shape =
        cJSON_AddArrayToObject(append_copy(t, LAYER_Dropout, "rate"), "noise_shape");

    for (int axis = 0; axis < rank + 2; axis++)
        cJSON_AddItemToArray(noise_shape, axis == 0 || axis == channels ? cJSON_CreateNull()
                                                                        : cJSON_CreateNumber(1));
}

void translate_activation(struct translation *t)
{
    append_activation(t, &t->call->activation);
}

void translate_prelu(struct translation *t)
{
    append_same(t, "shared_axes");
}

/* TF.js's own Softmax layer takes only the last axis, and applies any mask that has leaked. */
void translate_softmax(struct translation *t)
{
    int rank = shape_in(t)->rank;
    struct axes axes = setting_axes(t->call, "axis", rank);
    struct activation softmax = activation_named(t->call, "softmax");

    if (axes.count != 1)
        refuse_layer(t, "softmax over several axes");
    append_move(t, (int)axes.at[0], rank - 1, rank);
    append_activation(t, &softmax);
    append_move(t, rank - 1, (int)axes.at[0], rank);
}

/* TF.js normalizes only the last axis, of at most four. Returns the shape to go back to, if any. */
static struct shape append_channels_last(struct translation *t, int axis)
{
    struct shape shape = *shape_in(t);
    int64_t channels = shape.dims[axis];

    append_move(t, axis, shape.rank - 1, shape.rank);
    if (shape.rank <= 4)
        return UNKNOWN_SHAPE;
    shape_remove(&shape, axis);
    shape_append(&shape, channels);
    append_reshape(t, &SHAPE(UNKNOWN, shape_product(&shape, 1, shape.rank - 1), channels));
    return shape;
}

static void append_channels_back(struct translation *t, int axis, const struct shape *shape)
{
    if (shape->rank != UNKNOWN)
        append_reshape(t, shape);
    append_move(t, shape_in(t)->rank - 1, axis, shape_in(t)->rank);
}

void translate_batch_norm(struct translation *t)
{
    static const char *const affine[] = {"beta", "gamma"};
    const struct layer *layer = t->call->layer;
    struct axes axes = setting_axes(t->call, "axis", shape_in(t)->rank);

    if (axes.count != 1 || (t->call->training && layer->trainable)) {
        refuse_layer(
            t, "BatchNormalization over several axes, or that always uses the batch's statistics");
        return;
    }
    if (layer->frozen)
        warn_once(
            t, "unlike Keras, TF.js's fit() updates the statistics of a frozen BatchNormalization");

    struct shape shape = append_channels_last(t, (int)axes.at[0]);

    append_copy(t, LAYER_BatchNormalization, "epsilon momentum");
    /* Without both of these, TF.js cannot train the layer. */
    for (int i = 0; i < 2; i++)
        if (!layer_weight(layer, affine[i]))
            attach_weight(t, affine[i],
                          constant_repeat(tensor_scalar(DT_FLOAT, i),
                                          &layer_weight(layer, "moving_mean")->shape));
    append_channels_back(t, (int)axes.at[0], &shape);
}

void translate_layer_norm(struct translation *t)
{
    struct axes axes = setting_axes(t->call, "axis", shape_in(t)->rank);
    struct shape shape = UNKNOWN_SHAPE;
    bool is_folded = shape_in(t)->rank > 4 && axes.count == 1;

    if (setting_bool(t->call, "rms_scaling", false))
        refuse_layer(t, "rms_scaling");
    if (is_folded)
        shape = append_channels_last(t, (int)axes.at[0]);
    cJSON_AddItemToObject(append_same(t, "epsilon center scale"), "axis",
                          is_folded ? cJSON_CreateNumber(-1) : ints_json(axes.at, axes.count));
    if (is_folded)
        append_channels_back(t, (int)axes.at[0], &shape);
}

/* TimeDistributed cannot wrap a merging layer, nor need it if the inputs have one rank. */
static cJSON *append_merging(struct translation *t)
{
    enum dtype dtype = merged_dtype(t->call);

    if (dtype_is_small_integer(dtype) && !call_is(t->call, LAYER_Concatenate))
        refuse_layer(t, "arithmetic that wraps around as %s does", dtype_name(dtype));
    for (int i = 0; t->call->time_distributions > 0 && i < t->call->inputs.count; i++)
        if (rank_of(call_input(t->call, i)) != shape_in(t)->rank)
            refuse_layer(t, "TimeDistributed merging of tensors of different ranks");
    return append_on_inputs(t, t->call->layer->type->id);
}

void translate_merge(struct translation *t)
{
    if (t->call->inputs.count == 1)
        translate_identity(t);
    else if (call_is(t->call, LAYER_Subtract))
        translate_from_graph(t);
    else
        append_merging(t);
}

void translate_concatenate(struct translation *t)
{
    int axis = read_axis(t->call, setting(t->call, "axis"), shape_in(t)->rank);

    if (axis == 0)
        refuse_layer(t, "Concatenate along the batch axis");
    if (t->call->inputs.count == 1)
        translate_identity(t);
    else
        cJSON_AddNumberToObject(append_merging(t), "axis", axis + t->call->time_distributions);
}

/* Scales the inputs up, so that TF.js normalizes vectors as short as the source does. */
static cJSON *append_normalizing_dot(struct translation *t)
{
    double scale = sqrt(dot_epsilon(TFJS_LAYERS) / dot_epsilon(call_dialect(t->call)));
    struct draft_port scaled[2];

    for (int i = 0; i < 2; i++) {
        t->x = port_of(t, t->call->inputs.items[i]);
        append_rescaling(t, scale, 0);
        scaled[i] = t->x;
    }
    return append_joining(t, LAYER_Dot, scaled, 2);
}

void translate_dot(struct translation *t)
{
    const cJSON *given = setting(t->call, "axes");
    bool needs_scaling =
        setting_bool(t->call, "normalize", false) && call_dialect(t->call) != TFJS_LAYERS;
    cJSON *config = needs_scaling ? append_normalizing_dot(t) : append_merging(t);
    int64_t axes[2];

    if (t->call->time_distributions > 0)
        refuse_layer(t, "TimeDistributed Dot");
    for (int i = 0; i < 2; i++)
        axes[i] = read_axis(t->call, cJSON_IsArray(given) ? cJSON_GetArrayItem(given, i) : given,
                            rank_of(call_input(t->call, i)));
    cJSON_AddItemToObject(config, "axes", ints_json(axes, 2));
    copy_settings(config, t->call->layer->config, "normalize");
}

/* Writes out every known size, since TF.js does not infer a -1 when it builds the model. */
void translate_reshape(struct translation *t)
{
    const struct shape *in = shape_in(t);

    if (call_is(t->call, LAYER_Flatten) && setting_channels_first(t->call) && in->rank > 2)
        append_move(t, 1, in->rank - 1, in->rank);
    if (call_is(t->call, LAYER_Flatten) && in->rank > 2 && shape_out(t)->dims[1] != UNKNOWN)
        append_layer(t, LAYER_Flatten);
    else
        append_reshape(t, shape_out(t));
}
