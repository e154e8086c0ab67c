/* Finds the ways of Keras 3's JSON on which TF.js throws, whatever classes the page registers. */
#include "base/mention.h"
#include "check/parts.h"
#include "keras/model.h"

static void report_form(struct diagnostics *found, const char *place, const char *what)
{
    add_error(found, CAUSE_INPUT, place, "%s: TF.js cannot load this form of Keras 3", what);
    diagnose_remedy(
        found, "Convert the .keras or .h5 file with tf2js convert " OPTION_IS("to", "layers") ".");
}

static bool has_input_shape(const cJSON *config)
{
    json_for_each_member (item, config)
        if (!cJSON_IsNull(item) &&
            is_one_of(item->string, "batch_input_shape batchInputShape input_shape inputShape "
                                    "input_dim inputDim"))
            return true;
    return false;
}

/* Also looks into what the layer wraps: a cell, a list of cells or another layer. */
static void check_settings(struct diagnostics *found, const char *place, const cJSON *layer,
                           int depth)
{
    const char *class = json_string(layer, "class_name");
    const struct layer_type *type = class ? tfjs_layer_type(class) : NULL;

    if (!type || depth > MAX_NESTING)
        return;
    json_for_each_member (item, json_member(layer, "config")) {
        const char *kind = json_string(item, "class_name");

        if (tfjs_ignores(type, item->string))
            continue;
        if (kind && streq(kind, "__tuple__") &&
            is_one_of(item->string, "kernel_size strides dilation_rate pool_size target_shape dims "
                                    "size batch_input_shape"))
            report_form(found, place, "a setting is wrapped in __tuple__");
        if (streq(item->string, "reset_after") && cJSON_IsTrue(item) && type->gates == CELL_GRU)
            report_form(found, place, "it has reset_after");
        if (is_one_of(item->string, "cell layer"))
            check_settings(found, place, item, depth + 1);
        json_for_each_item (cell, streq(item->string, "cells") ? item : NULL)
            check_settings(found, place, cell, depth + 1);
    }
}

/* For an InputLayer, or the first layer of a Sequential model. Some make their own input. */
static void check_input(struct diagnostics *found, const cJSON *layer,
                        const struct layer_type *type, bool is_outermost)
{
    const cJSON *config = json_member(layer, "config");

    if (type->id == LAYER_Embedding || type->kind == KIND_SEQUENTIAL ||
        type->kind == KIND_FUNCTIONAL)
        return;
    if (!has_input_shape(config))
        report_form(found, layer_entry_name(layer),
                    json_member(config, "batch_shape")
                        ? "it has batch_shape in place of batch_input_shape"
                        : "this first layer has no batch_input_shape");
    else if (is_outermost && cJSON_IsObject(json_member(config, "dtype")))
        report_form(found, layer_entry_name(layer), "the input's dtype is a DTypePolicy");
}

static bool is_list_of_references(const cJSON *list)
{
    json_for_each_item (item, list)
        if (!cJSON_IsString(json_first(item, cJSON_Array)))
            return false;
    return !list || cJSON_IsArray(list);
}

void check_layer_forms(const cJSON *model, bool is_outermost, struct diagnostics *found)
{
    const cJSON *config = json_member(model, "config"), *layers = config_layers(config);
    const char *model_class = json_string(model, "class_name"), *first_caller = NULL;
    bool is_sequential = model_class && streq(model_class, "Sequential"), has_calls = false;

    json_for_each_item (layer, layers) {
        const char *class = json_string(layer, "class_name");
        const struct layer_type *type = class ? tfjs_layer_type(class) : NULL;

        if (type && (type->id == LAYER_InputLayer || (is_sequential && layer == layers->child)))
            check_input(found, layer, type, is_outermost);
        check_settings(found, layer_entry_name(layer), layer, 0);
        json_for_each_item (call, json_member(layer, "inbound_nodes")) {
            first_caller = has_calls ? first_caller : layer_entry_name(layer);
            has_calls = has_calls || cJSON_IsObject(call);
        }
    }
    if (is_sequential)
        return;
    /* Every layer has them, so one report does for all. */
    if (has_calls)
        report_form(found, first_caller, "its inbound_nodes hold args and kwargs");
    if (!is_list_of_references(json_member(config, "input_layers")) ||
        !is_list_of_references(json_member(config, "output_layers")))
        report_form(found, layer_entry_name(model),
                    "input_layers or output_layers is not a list of [layer, call, output]");
}
