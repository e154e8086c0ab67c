/* Checks that a layers model's topology is consistent, and matches its weights manifest. */
#include <inttypes.h>

#include "check/parts.h"
#include "keras/model.h"

struct layers_check {
    struct diagnostics *found;
    bool has_named_weights;
    struct strmap weights;   /* struct manifest_weight by each name that TF.js tries */
    struct strmap claimed;   /* by their own names */
    struct strmap unchecked; /* the names of layers whose weights are not checked */
    struct arena arena;
};

static void check_weight(struct layers_check *check, const char *layer, const cJSON *config,
                         const struct weight_spec *spec, int gates)
{
    const char *name = arena_format(&check->arena, "%s/%s", layer, weight_base_name(spec->name));
    struct manifest_weight *weight = strmap_get(&check->weights, name);
    int64_t width;

    if (!weight) {
        add_error(check->found, CAUSE_INPUT, layer, "the manifest has no weight %s", name);
        return;
    }
    strmap_put(&check->claimed, weight->name, weight);
    if (spec->width && json_to_int(json_member(config, spec->width), &width) && width >= 0 &&
        dim_mul(width, gates) != shape_dim(&weight->shape, -1))
        add_error(check->found, CAUSE_INPUT, layer,
                  "the manifest gives %s the shape %s, which does not suit %s = %" PRId64,
                  weight->name, shape_label(&weight->shape).text, spec->width, width);
}

static void check_model_layers(struct layers_check *check, const cJSON *model, int depth);

/* Checks a layer whose weights TF.js names "SCOPE/kernel" and so on, and what it wraps. */
static void check_layer(struct layers_check *check, const cJSON *layer, const char *scope,
                        int depth)
{
    const char *class = json_string(layer, "class_name");
    const struct layer_type *type = class ? tfjs_layer_type(class) : NULL;
    const cJSON *config = json_member(layer, "config");
    const cJSON *inner = json_member(config, type && type->id == LAYER_RNN ? "cell" : "layer");
    const char *inner_name = json_string(json_member(inner, "config"), "name");
    struct arena *arena = &check->arena;
    int index = 0;

    if (type && (type->kind == KIND_SEQUENTIAL || type->kind == KIND_FUNCTIONAL)) {
        check_model_layers(check, layer, depth + 1);
    } else if (!scope || !check->has_named_weights) {
        return;
    } else if (!type || depth > MAX_NESTING || (type->id == LAYER_Bidirectional && !inner_name)) {
        /* The page may register the class. A wrapper's weights may go by the inner layer's name. */
        strmap_put(&check->unchecked, scope, (void *)scope);
        if (inner_name)
            strmap_put(&check->unchecked, inner_name, (void *)inner_name);
    } else if (type->id == LAYER_Bidirectional) {
        check_layer(check, inner, arena_format(arena, "%s/forward_%s", scope, inner_name),
                    depth + 1);
        check_layer(check, inner, arena_format(arena, "%s/backward_%s", scope, inner_name),
                    depth + 1);
    } else if (type->id == LAYER_StackedRNNCells) {
        json_for_each_item (cell, json_member(config, "cells"))
            check_layer(check, cell, arena_format(arena, "%s/RNNCell_%d", scope, index++),
                        depth + 1);
    } else if (type->id == LAYER_RNN || type->id == LAYER_TimeDistributed) {
        check_layer(check, inner, scope, depth + 1);
    } else {
        for (const struct weight_spec *spec = type->weights; spec && spec->name; spec++)
            if (weight_is_present(spec, config))
                check_weight(check, scope, config, spec, MAX((int)type->gates, 1));
    }
}

/* A reference is ["layer", call, output, ...], and may lie within further lists. */
static void check_references(struct layers_check *check, const struct strmap *layers,
                             const char *user, const cJSON *list, int depth)
{
    const char *name = cJSON_GetStringValue(json_first(list, cJSON_Array));

    if (name && !strmap_get(layers, name))
        add_error(check->found, CAUSE_INPUT, user, "it needs the layer %s, which is missing", name);
    if (name || depth > MAX_NESTING)
        return;
    json_for_each_item (item, list)
        check_references(check, layers, user, item, depth + 1);
}

const char *layer_entry_name(const cJSON *layer)
{
    const char *name = json_string(layer, "name");

    return name ? name : json_string(json_member(layer, "config"), "name");
}

static void check_edges(struct layers_check *check, const cJSON *model)
{
    const cJSON *config = json_member(model, "config");
    struct strmap layers = {0};

    json_for_each_item (layer, config_layers(config))
        if (layer_entry_name(layer) && strmap_put(&layers, layer_entry_name(layer), (void *)layer))
            add_error(check->found, CAUSE_INPUT, layer_entry_name(layer),
                      "duplicate name: two layers are called this");
    json_for_each_item (layer, config_layers(config))
        check_references(check, &layers, layer_entry_name(layer),
                         json_member(layer, "inbound_nodes"), 0);
    check_references(check, &layers, "input_layers", json_member(config, "input_layers"), 0);
    check_references(check, &layers, "output_layers", json_member(config, "output_layers"), 0);
    strmap_free(&layers);
}

static void check_model_layers(struct layers_check *check, const cJSON *model, int depth)
{
    const cJSON *layers = config_layers(json_member(model, "config"));

    if (!json_first(layers, cJSON_Array) || depth > MAX_NESTING) {
        add_error(check->found, CAUSE_INPUT, layer_entry_name(model), "the model %s",
                  depth > MAX_NESTING ? "is nested too deeply" : "has no list of layers");
        return;
    }
    check_edges(check, model);
    check_layer_forms(model, depth == 0, check->found);
    json_for_each_item (layer, layers) {
        const cJSON *config = json_member(layer, "config");

        if (!json_string(layer, "class_name") || !config)
            add_error(check->found, CAUSE_INPUT, layer_entry_name(layer),
                      "a layer lacks its class_name or its config");
        else
            check_layer(check, layer, json_string(config, "name"), depth);
    }
}

static bool may_belong_to_unchecked_layer(const struct layers_check *check, const char *name)
{
    for (const char *slash = name; (slash = strchr(slash, '/')); slash++)
        if (strmap_get_bytes(&check->unchecked, name, (size_t)(slash - name)))
            return true;
    return false;
}

static void report_unclaimed(struct layers_check *check, const struct manifest *manifest)
{
    for (int i = 0; i < manifest->weights.count; i++) {
        const struct manifest_weight *weight = &manifest->weights.items[i];

        if (!weight->is_optimizer_state && !strmap_get(&check->claimed, weight->name) &&
            !may_belong_to_unchecked_layer(check, weight->name))
            add_error(check->found, CAUSE_INPUT, weight->name,
                      "the manifest has this weight, but no layer takes it");
    }
}

/* Whether the weights are named by number, so that TF.js matches them to layers by position. */
static bool has_numbered_weights(const struct manifest *manifest)
{
    const char *leaf =
        manifest->weights.count > 0 ? strrchr(manifest->weights.items[0].name, '/') : NULL;

    return leaf && leaf[1] >= '0' && leaf[1] <= '9';
}

void check_layers(const struct model_json *json, struct diagnostics *found)
{
    const struct manifest *manifest = &json->manifest;
    const cJSON *model = json_member(json->topology, "model_config");
    bool has_manifest = json_member(json->root, "weightsManifest") != NULL;
    struct layers_check check = {.found = found,
                                 .has_named_weights = has_manifest && json->manifest_is_whole &&
                                                      !has_numbered_weights(manifest)};

    if (!has_manifest)
        add_warning(found, NULL,
                    "there is no weightsManifest, so TF.js gives the model random weights");
    for (int i = 0; i < manifest->weights.count; i++) {
        struct manifest_weight *weight = &manifest->weights.items[i];

        strmap_put(&check.weights, weight->name, weight);
        index_short_name(&check.weights, weight->name, weight, &check.arena);
    }
    check_model_layers(&check, model ? model : json->topology, 0);
    if (check.has_named_weights)
        report_unclaimed(&check, manifest);
    strmap_free(&check.weights);
    strmap_free(&check.claimed);
    strmap_free(&check.unchecked);
    arena_free(&check.arena);
}
