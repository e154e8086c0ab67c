#include "keras/layer_types.h"

#include <stdio.h>

#include "keras/functions/functions.h"

#define IN_KERAS (KERAS_2 | KERAS_3)
#define IN_ALL (KERAS_2 | KERAS_3 | TFJS_LAYERS)
#define IN_TFJS .tfjs = TFJS_HAS
#define TFJS_IGNORES(settings) IN_TFJS, .tfjs_ignored = settings
#define RNN_IN_TFJS TFJS_IGNORES("time_major zero_output_for_mask")

/* clang-format off */
#define WEIGHTS(...) .weights = (const struct weight_spec[]){__VA_ARGS__, {0}}
#define ALWAYS(weight) {.name = (weight)}
#define SIZED(weight, size) {weight, .width = (size)}
#define BIAS(weight, size) {weight, size, .setting = "use_bias"}
#define ONLY_WITH(weight, key) {weight, .setting = (key), .presence = IF_TRUE}
#define UNLESS_MODE(weight, mode) {weight, .setting = "mode", .absent_for = (mode)}
#define UNTRAINED(weight) {weight, .is_untrained = true}
#define ADAPTED(weight) {weight, .setting = "mean", .presence = IF_ABSENT, .is_untrained = true}
#define GATE ONLY_WITH("gate_dense/kernel", "use_gate"), \
             {"gate_dense/bias", .setting = "use_bias", .also = "use_gate"}
#define AFFINE {"gamma", .setting = "scale"}, {"beta", .setting = "center"}
/* clang-format on */

#define KERNEL(size) WEIGHTS(SIZED("kernel", size), BIAS("bias", size))
#define TRANSPOSED WEIGHTS(ALWAYS("kernel"), BIAS("bias", "filters"))
#define DEPTHWISE_KERNEL SIZED("depthwise_kernel", "depth_multiplier")
#define DEPTHWISE WEIGHTS(DEPTHWISE_KERNEL, BIAS("bias", NULL))
#define SEPARABLE                                                                                  \
    WEIGHTS(DEPTHWISE_KERNEL, SIZED("pointwise_kernel", "filters"), BIAS("bias", "filters"))
#define BATCH_NORM WEIGHTS(AFFINE, UNTRAINED("moving_mean"), UNTRAINED("moving_variance"))
#define DENSE(part) ALWAYS(part "_dense/kernel"), BIAS(part "_dense/bias", NULL)
#define PROJECTIONS WEIGHTS(DENSE("query"), DENSE("key"), GATE, DENSE("value"), DENSE("output"))
#define CELL(kind, folder, size)                                                                   \
    .gates = kind, WEIGHTS(SIZED(folder "kernel", size), SIZED(folder "recurrent_kernel", size),   \
                           BIAS(folder "bias", size))

const struct layer_type layer_types[LAYER_COUNT] = {
#define LAYER(name, kind, rank, mask, ...)                                                         \
    {#name, LAYER_##name, kind, rank, mask, .required_settings = __VA_ARGS__},
#include "keras/layers.def"
};

static bool has_settings(const cJSON *config, const char *keys)
{
    char key[64];
    int length;

    for (; sscanf(keys, "%63s%n", key, &length) == 1; keys += length)
        if (!json_member(config, key))
            return false;
    return true;
}

/* Returns the class name under which the table has the entry. */
static const char *table_name(const cJSON *entry, enum dialect dialect)
{
    const char *name = json_string(entry, "class_name");
    const cJSON *config = json_member(entry, "config");

    if (is_one_of(name, "Model Network") || json_member(config, "output_layers"))
        return "Functional";
    if (is_one_of(name, "BatchNormalizationV1 BatchNormalizationV2"))
        return "BatchNormalization";
    if (streq(name, "GroupQueryAttention"))
        return "GroupedQueryAttention";
    if (is_one_of(name, "Custom>CustomScaleLayer Custom>LayerScale Custom>StochasticDepth"))
        return strchr(name, '>') + 1;
    if (dialect == KERAS_3 && is_operation(entry))
        return "Operation";
    return name;
}

bool is_keras_module(const char *module)
{
    return module && (is_one_of(module, "keras tf_keras") || starts_with(module, "keras.") ||
                      starts_with(module, "tf_keras."));
}

/* A custom class has its own module, or a null one if a script defined it. Old files have none. */
static bool is_from_keras(const cJSON *entry)
{
    return !cJSON_HasObjectItem(entry, "module") || is_keras_module(json_string(entry, "module"));
}

static const struct layer_type *type_named(const char *name)
{
    for (size_t i = 0; i < LAYER_COUNT; i++)
        if (streq(layer_types[i].class_name, name))
            return &layer_types[i];
    return NULL;
}

const struct layer_type *find_layer_type(const cJSON *entry, enum dialect dialect)
{
    const cJSON *config = json_member(entry, "config");

    if (!json_string(entry, "class_name") || !config || !is_from_keras(entry))
        return NULL;
    /* Before Keras 2.2.3, a Sequential model's config was the bare list of its layers. */
    bool is_bare = cJSON_IsArray(config) && streq(json_string(entry, "class_name"), "Sequential");
    const struct layer_type *type = type_named(table_name(entry, dialect));

    return type && (is_bare || has_settings(config, type->required_settings)) ? type : NULL;
}

const struct layer_type *tfjs_layer_type(const char *class_name)
{
    const struct layer_type *type =
        type_named(streq(class_name, "Model") ? "Functional" : class_name);

    return type && type->tfjs != TFJS_LACKS ? type : NULL;
}

bool tfjs_ignores(const struct layer_type *type, const char *setting)
{
    return type->tfjs_ignored && is_one_of(setting, type->tfjs_ignored);
}

bool weight_is_present(const struct weight_spec *weight, const cJSON *config)
{
    const cJSON *item = weight->setting ? json_member(config, weight->setting) : NULL;
    const char *word = cJSON_GetStringValue(item);

    if (weight->absent_for && word)
        return !streq(word, weight->absent_for);
    if (weight->also && !config_is_true(json_member(config, weight->also)))
        return false;
    if (weight->presence == IF_ABSENT)
        return !item;
    if (weight->presence == IF_FALSE)
        return !config_is_true(item);
    if (weight->presence == UNLESS_FALSE)
        return !item || config_is_true(item);
    /* Of Attention's score modes, only "concat" has a weight. */
    return config_is_true(item) && !(word && streq(word, "dot"));
}

const char *weight_base_name(const char *name)
{
    const char *slash = strrchr(name, '/');

    return slash ? slash + 1 : name;
}
