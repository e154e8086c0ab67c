/* A layers model's topology, held against itself and against the manifest. */
#include <inttypes.h>

#include "check/parts.h"

#define CONVOLUTIONS "Conv1D Conv2D Conv3D"
#define TRANSPOSED "Conv2DTranspose Conv3DTranspose"
#define NORMS "BatchNormalization LayerNormalization"

static const struct weight_rule {
    const char *classes, *weight;
    const char *unless_off; /* a setting that can leave the weight out, or NULL */
    const char *width;      /* the setting that gives its last size, or NULL */
    int gates;              /* times this */
} rules[] = {
    {"Dense SimpleRNN", "kernel", NULL, "units", 1},
    {"Dense SimpleRNN", "bias", "use_bias", "units", 1},
    {"SimpleRNN", "recurrent_kernel", NULL, "units", 1},
    {"GRU", "kernel", NULL, "units", 3},
    {"GRU", "recurrent_kernel", NULL, "units", 3},
    {"GRU", "bias", "use_bias", "units", 3},
    {"LSTM", "kernel", NULL, "units", 4},
    {"LSTM", "recurrent_kernel", NULL, "units", 4},
    {"LSTM", "bias", "use_bias", "units", 4},
    {CONVOLUTIONS, "kernel", NULL, "filters", 1},
    {TRANSPOSED, "kernel", NULL, NULL, 0},
    {CONVOLUTIONS " " TRANSPOSED " SeparableConv2D", "bias", "use_bias", "filters", 1},
    {"DepthwiseConv2D SeparableConv2D", "depthwise_kernel", NULL, "depth_multiplier", 1},
    {"DepthwiseConv2D", "bias", "use_bias", NULL, 0},
    {"SeparableConv2D", "pointwise_kernel", NULL, "filters", 1},
    {NORMS, "gamma", "scale", NULL, 0},
    {NORMS, "beta", "center", NULL, 0},
    {"BatchNormalization", "moving_mean", NULL, NULL, 0},
    {"BatchNormalization", "moving_variance", NULL, NULL, 0},
    {"Embedding", "embeddings", NULL, "output_dim", 1},
    {"PReLU", "alpha", NULL, NULL, 0},
};

struct layers_check {
    struct diagnostics *found;
    bool has_named_weights;
    struct strmap weights; /* struct manifest_weight by each name that TF.js tries */
    struct strmap claimed; /* by their own names */
    struct strmap unruled; /* the names of layers whose weights no rule describes */
    struct arena arena;
};

/* TF.js also tries a name without its last folder, which drops the "lstm_cell" of Keras. */
static void index_weight(struct layers_check *check, struct manifest_weight *weight)
{
    char *name = arena_strdup(&check->arena, weight->name), *leaf = strrchr(name, '/');

    strmap_put(&check->weights, weight->name, weight);
    if (!leaf)
        return;
    *leaf++ = '\0';

    char *folder = strrchr(name, '/');

    if (!folder)
        return;
    memmove(folder + 1, leaf, strlen(leaf) + 1);
    if (!strmap_get(&check->weights, name))
        strmap_put(&check->weights, name, weight);
}

static void apply_rule(struct layers_check *check, const char *layer, const cJSON *config,
                       const struct weight_rule *rule)
{
    const char *name = arena_format(&check->arena, "%s/%s", layer, rule->weight);
    struct manifest_weight *weight = strmap_get(&check->weights, name);
    int64_t width;

    if (rule->unless_off && cJSON_IsFalse(json_member(config, rule->unless_off)))
        return;
    if (!weight) {
        add_error(check->found, CAUSE_INPUT, layer, "the manifest has no weight %s", name);
        return;
    }
    strmap_put(&check->claimed, weight->name, weight);
    if (rule->width && json_to_int(json_member(config, rule->width), &width) && width >= 0 &&
        dim_mul(width, rule->gates) != shape_dim(&weight->shape, -1))
        add_error(check->found, CAUSE_INPUT, layer,
                  "the manifest gives %s the shape %s, which does not suit %s = %" PRId64,
                  weight->name, shape_label(&weight->shape).text, rule->width, width);
}

static void check_weights(struct layers_check *check, const char *class, const char *name,
                          const cJSON *config)
{
    bool is_ruled = false;

    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (is_one_of(class, rules[i].classes)) {
            apply_rule(check, name, config, &rules[i]);
            is_ruled = true;
        }
    }
    if (is_ruled)
        return;
    /* A wrapper's weights may go by the name of what it wraps. */
    for (; config; config = json_member(json_member(config, "layer"), "config"))
        if (json_string(config, "name"))
            strmap_put(&check->unruled, json_string(config, "name"), (void *)config);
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

static const char *layer_name(const cJSON *layer)
{
    const char *name = json_string(layer, "name");

    return name ? name : json_string(json_member(layer, "config"), "name");
}

/* Older Sequential models have the list as their whole configuration. */
static const cJSON *layers_of(const cJSON *model)
{
    const cJSON *config = json_member(model, "config");

    return cJSON_IsArray(config) ? config : json_member(config, "layers");
}

static void check_edges(struct layers_check *check, const cJSON *model)
{
    const cJSON *config = json_member(model, "config");
    struct strmap layers = {0};

    json_for_each_item (layer, layers_of(model))
        if (layer_name(layer) && strmap_put(&layers, layer_name(layer), (void *)layer))
            add_error(check->found, CAUSE_INPUT, layer_name(layer),
                      "duplicate name: two layers are called this");
    json_for_each_item (layer, layers_of(model))
        check_references(check, &layers, layer_name(layer), json_member(layer, "inbound_nodes"), 0);
    check_references(check, &layers, "input_layers", json_member(config, "input_layers"), 0);
    check_references(check, &layers, "output_layers", json_member(config, "output_layers"), 0);
    strmap_free(&layers);
}

static void check_form(struct layers_check *check, const cJSON *layer)
{
    const cJSON *config = json_member(layer, "config");

    if (json_member(config, "batch_shape") && !json_member(config, "batch_input_shape")) {
        add_error(check->found, CAUSE_INPUT, layer_name(layer),
                  "its configuration is in the form of Keras 3, which TF.js cannot load");
        diagnose_remedy(check->found, "Convert the Keras file with tf2js.");
    }
}

static void check_model_layers(struct layers_check *check, const cJSON *model, int depth)
{
    if (!json_first(layers_of(model), cJSON_Array) || depth > MAX_NESTING) {
        add_error(check->found, CAUSE_INPUT, layer_name(model), "the model %s",
                  depth > MAX_NESTING ? "is nested too deeply" : "has no list of layers");
        return;
    }
    check_edges(check, model);
    json_for_each_item (layer, layers_of(model)) {
        const cJSON *config = json_member(layer, "config");
        const char *class = json_string(layer, "class_name"), *name = json_string(config, "name");

        check_form(check, layer);
        if (!class || !config)
            add_error(check->found, CAUSE_INPUT, layer_name(layer),
                      "a layer lacks its class_name or its config");
        else if (is_one_of(class, "Sequential Model Functional"))
            check_model_layers(check, layer, depth + 1);
        else if (name && check->has_named_weights)
            check_weights(check, class, name, config);
    }
}

static bool may_belong_to_unruled_layer(const struct layers_check *check, const char *name)
{
    for (const char *slash = name; (slash = strchr(slash, '/')); slash++)
        if (strmap_get_bytes(&check->unruled, name, (size_t)(slash - name)))
            return true;
    return false;
}

static void report_unclaimed(struct layers_check *check, const struct manifest *manifest)
{
    for (int i = 0; i < manifest->weights.count; i++) {
        const struct manifest_weight *weight = &manifest->weights.items[i];

        if (!weight->is_optimizer_state && !strmap_get(&check->claimed, weight->name) &&
            !may_belong_to_unruled_layer(check, weight->name))
            add_error(check->found, CAUSE_INPUT, weight->name,
                      "the manifest has this weight, but no layer takes it");
    }
}

/* Then TF.js matches them to the layers' weights by position. */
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
    for (int i = 0; i < manifest->weights.count; i++)
        index_weight(&check, &manifest->weights.items[i]);
    check_model_layers(&check, model ? model : json->topology, 0);
    if (check.has_named_weights)
        report_unclaimed(&check, manifest);
    strmap_free(&check.weights);
    strmap_free(&check.claimed);
    strmap_free(&check.unruled);
    arena_free(&check.arena);
}
