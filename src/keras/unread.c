/*
 * Refuses what a builder has not looked at. Reading a setting or an argument marks it as used.
 * What is left must be null, harmless according to kinds.def, or vouched for by the user. So must
 * a stored weight that the layer has no place for.
 */
#include "base/mention.h"
#include "keras/call.h"

const cJSON *mark_read(const struct layer_call *call, const cJSON *item)
{
    if (item)
        vec_push(&call->network->read_items, item);
    return item;
}

static bool needs_no_reading(const struct layer_call *call, const cJSON *item)
{
    const json_vec *read = &call->network->read_items;

    for (int i = call->first_read_item; i < read->count; i++)
        if (read->items[i] == item)
            return true;
    return cJSON_IsNull(item);
}

/* Whether the key names the layer, describes its input or its dtype, or serves only training. */
static bool is_common_setting(const struct layer *layer, const char *key)
{
    /* An operation's dtype is an argument like any other. */
    if (layer_is(layer, LAYER_Operation))
        return streq(key, "name");
    return is_one_of(key, "name trainable dtype autocast dynamic seed batch_input_shape "
                          "batch_shape input_dtype") ||
           ends_with(key, "_initializer") || ends_with(key, "_regularizer") ||
           ends_with(key, "_constraint");
}

static bool is_in_table(const struct layer_type *type, const char *key)
{
    const char *harmless = layer_kinds[type->kind].harmless;

    for (const struct weight_spec *weight = type->weights; weight && weight->name; weight++)
        if (weight->setting && streq(weight->setting, key))
            return true;
    return is_one_of(key, type->required_settings) || (harmless && is_one_of(key, harmless));
}

static bool is_member_of(const char *path, const char *layer, const char *key)
{
    return starts_with(path, layer) && path[strlen(layer)] == '.' &&
           streq(path + strlen(layer) + 1, key);
}

bool call_is_vouched_for(const struct layer_call *call, const char *key)
{
    const name_vec *allowed = &call->network->model->allowed_settings;

    for (int i = 0; i < allowed->count; i++)
        if (streq(allowed->items[i], key) || is_member_of(allowed->items[i], call->name, key) ||
            is_member_of(allowed->items[i], call->layer->name, key))
            return true;
    return false;
}

bool call_refuse_unknown(struct layer_call *call, const char *what, const char *key)
{
    if (!call_is_sound(call) || call_is_vouched_for(call, key))
        return call_is_sound(call);
    call_refuse(call, "with the %s %.60s", what, key);
    add_remedy(call->network->err,
               "Or, if %.60s has no effect on what the model predicts, pass %s.", key,
               option_is("allow-setting", "%s", key).text);
    return false;
}

/* TF.js ignores what it does not know. */
static bool is_exempt(const struct layer_call *call)
{
    return call_dialect(call) == TFJS_LAYERS || call->layer->is_unused;
}

bool call_check_settings(struct layer_call *call)
{
    const struct layer *layer = call->layer;
    enum layer_kind kind = layer->type->kind;
    bool reads_children = kind == KIND_RECURRENT || kind == KIND_BIDIRECTIONAL || kind == KIND_CELL;

    if (is_exempt(call))
        return call_is_sound(call);
    json_for_each_member (item, layer->config)
        if (!needs_no_reading(call, item) && !is_common_setting(layer, item->string) &&
            !is_in_table(layer->type, item->string))
            call_refuse_unknown(call, "setting", item->string);
    if (layer->stray_weight)
        call_refuse_unknown(call, "stored weight", layer->stray_weight);
    /* The other children are checked when they are called. */
    for (int i = 0; i < layer->child_count; i++) {
        struct layer_call part = call_part(call, &layer->children[i]);

        if (reads_children || layer_is(part.layer, LAYER_InputLayer))
            call_check_settings(&part);
    }
    return call_is_sound(call);
}

bool call_check_arguments(struct layer_call *call)
{
    int position = 0;

    if (is_exempt(call))
        return call_is_sound(call);
    json_for_each_item (item, json_member(call->node, "args"))
        if (position++ > 0 && !needs_no_reading(call, item))
            call_refuse(call, "with an argument in position %d", position);
    json_for_each_member (item, node_keywords(call->node))
        if (!needs_no_reading(call, item))
            call_refuse_unknown(call, "argument", item->string);
    return call_is_sound(call);
}
