/* How tensors and their masks enter and leave a model that another one calls. */
#include "keras/layers/builders.h"

/* Picks a dictionary's entries by the names of the model's inputs. Returns false if one lacks. */
static bool pick_by_name(const struct layer_call *call, const cJSON *dictionary, json_vec *picked)
{
    const cJSON *declared = json_member(call->layer->config, "input_layers");
    json_vec inputs = {0};

    config_flatten(declared, &inputs);
    for (int i = 0; i < inputs.count; i++) {
        const cJSON *input = inputs.items[i];
        const char *key = cJSON_IsObject(declared) ? input->string : input->child->valuestring;
        const cJSON *entry = key ? cJSON_GetObjectItemCaseSensitive(dictionary, key) : NULL;

        if (entry)
            vec_push(picked, entry);
    }

    bool has_all = picked->count > 0 && picked->count == inputs.count;

    vec_free(&inputs);
    return has_all;
}

/* Lists the leaves of an argument in the order of the model's inputs. */
static void match_to_inputs(const struct layer_call *call, const cJSON *argument, json_vec *leaves)
{
    if (cJSON_IsObject(argument) && pick_by_name(call, argument, leaves))
        return;
    leaves->count = 0;
    config_flatten_all(argument, leaves);
}

static void list_inputs(struct layer_call *call, layer_tensor_vec *inputs)
{
    const cJSON *argument = call_first_argument(call);
    json_vec leaves = {0};

    if (cJSON_IsObject(argument))
        match_to_inputs(call, argument, &leaves);
    else
        for (int i = 0; i < call->inputs.count; i++)
            vec_push(inputs, call->inputs.items[i]);
    for (int i = 0; i < leaves.count; i++)
        call_resolve(call, leaves.items[i], inputs);
    vec_free(&leaves);
}

/*
 * Fills one mask for each input. Keras 3 does not match a dictionary of masks by name, as it does
 * the inputs, but takes them in the order of their keys.
 */
static void list_masks(struct layer_call *call, const layer_tensor_vec *inputs, struct mask *masks)
{
    bool is_given = call_has_mask_argument(call), by_name = call_dialect(call) == KERAS_2;
    const layer_tensor_vec *owners = by_name ? inputs : &call->inputs;
    json_vec leaves = {0};

    if (by_name)
        match_to_inputs(call, call_argument(call, "mask"), &leaves);
    else
        config_flatten_all(call_argument(call, "mask"), &leaves);
    for (int i = 0; i < inputs->count; i++) {
        const cJSON *leaf = i < leaves.count ? leaves.items[i] : NULL;
        struct mask own = i < owners->count ? owners->items[i]->mask : NO_MASK;

        if (leaf && !cJSON_IsNull(leaf) && !config_reference(leaf, NULL))
            call_refuse(call, "with a constant mask");
        /* Keras 2 leaves an input alone if the list of masks ends before it. */
        masks[i] =
            !is_given || (!leaf && leaves.count > 0) ? own : call_given_mask(call, leaf, own);
        /* A Pipeline hands it only to a first layer that has a mask argument. */
        if (call_is(call, LAYER_Pipeline) && masks[i].value && masks[i].value != own.value)
            call_refuse(call, "with another mask than its input's");
    }
    vec_free(&leaves);
}

/* Drops or adds a last axis of size 1, if that gives x the rank that the InputLayer declares. */
static struct value *adjust_rank(struct builder *b, struct value *x,
                                 const struct layer *input_layer)
{
    const cJSON *shape = json_member(input_layer->config, "batch_shape");

    shape = shape ? shape : json_member(input_layer->config, "batch_input_shape");

    int rank = cJSON_GetArraySize(shape);

    if (rank > 0 && rank_of(x) == rank + 1 && dim_of(x, -1) == 1)
        return emit_squeeze(b, x, -1);
    if (rank_of(x) == rank - 1 && cJSON_GetNumberValue(cJSON_GetArrayItem(shape, rank - 1)) == 1)
        return emit_expand(b, x, -1);
    return x;
}

static struct layer_tensor *enter(struct layer_call *call, const struct layer *input_layer,
                                  struct layer_tensor *outer, struct mask mask)
{
    enum dialect dialect = call_dialect(call);
    enum dtype dtype = config_dtype(json_member(input_layer->config, "dtype"));
    bool is_declared = layer_is(input_layer, LAYER_InputLayer);
    bool is_cast = is_declared && dtype_is_plain(dtype) && dtype != outer->dtype;
    /* A mixed policy declares a 16-bit input, and is computed in float32 throughout. */
    enum dtype computed = dtype_is_float(dtype) && dtype_is_float(outer->dtype) ? DT_FLOAT : dtype;
    struct value *cast = is_cast ? emit_cast(&call->b, outer->value, computed) : outer->value;
    struct value *value =
        is_declared && dialect != TFJS_LAYERS ? adjust_rank(&call->b, cast, input_layer) : cast;
    struct layer_tensor *inner = network_add_tensor(call->network, value, NO_MASK, outer);

    inner->dtype = is_cast ? dtype : outer->dtype;
    if (dialect == TFJS_LAYERS)
        return inner;
    if (value != outer->value)
        vec_push(&call->converted, inner);
    /* Keras 2 sets the mask first, and loses it if it converts the tensor. Keras 3 sets it last. */
    if (dialect == KERAS_2)
        set_mask(outer, mask);
    if (!is_cast && value == cast)
        alias_tensor(inner, outer);
    else if (!is_cast && dialect == KERAS_3)
        inner->mask = outer->mask;
    if (dialect == KERAS_3 && mask.value)
        set_mask(inner, mask);
    return inner;
}

void enter_model(struct layer_call *call, const layer_vec *layers, layer_tensor_vec *entered)
{
    layer_tensor_vec inputs = {0};

    list_inputs(call, &inputs);

    struct mask *masks = xcalloc((size_t)inputs.count, sizeof *masks);

    if (inputs.count != layers->count)
        call_fail(call, "it takes %d inputs, and is given %d", layers->count, inputs.count);
    list_masks(call, &inputs, masks);
    for (int i = 0; i < inputs.count && call_is_sound(call); i++)
        vec_push(entered, enter(call, layers->items[i], inputs.items[i], masks[i]));
    free(masks);
    vec_free(&inputs);
}

bool leave_model(struct layer_call *call, const layer_tensor_vec *outputs,
                 struct leaked_kwargs before)
{
    call_forward(call, outputs);
    if (call_dialect(call) == TFJS_LAYERS) {
        for (int i = 0; i < call->outputs.count; i++)
            call->outputs.items[i]->mask = NO_MASK;
        if (!before.exist)
            call->network->leaked_kwargs = before;
    }
    return call_is_sound(call);
}
