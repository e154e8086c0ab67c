/* From a model's JSON to its tree of layers, whose weights are listed but not yet found. */
#include <stdio.h>

#include "readers/keras/config.h"
#include "readers/keras/functions.h"

enum { MOST_REFUSALS_SHOWN = 8 };

static const struct layer_type types[] = {
#define LAYER(class_name, ...) {#class_name, __VA_ARGS__},
#include "readers/keras/layers.def"
#undef LAYER
};

struct tree_reader {
    struct keras_model *model;
    bool is_keras_1;
    struct text refusals;
    int refusal_count;
    struct diagnostic *err;
};

const struct layer_type *layer_types(int *count)
{
    *count = (int)COUNT_OF(types);
    return types;
}

bool layer_is(const struct layer *layer, const char *class_names)
{
    return is_one_of(layer->type->class_name, class_names);
}

bool layer_is_model(const struct layer *layer)
{
    return layer_is(layer, "Functional Sequential Pipeline");
}

struct constant *layer_weight(const struct layer *layer, const char *name)
{
    for (int i = 0; i < layer->weight_count; i++) {
        const char *own = layer->weights[i].name;

        if (streq(starts_with(own, "cell/") ? own + strlen("cell/") : own, name))
            return layer->weights[i].constant;
    }
    return NULL;
}

bool suggest_saved_model(enum dialect dialect, struct diagnostic *err)
{
    if (dialect == TFJS_LAYERS)
        return with_remedy(err, "Convert the Keras file that this model was made from.");
    return with_remedy(err,
                       "Export a SavedModel in Python, with any custom classes defined, and "
                       "convert that:\n"
                       "    model = keras.models.load_model(FILE%s)\n"
                       "    %s",
                       dialect == KERAS_3 ? ", safe_mode=False" : "",
                       dialect == KERAS_3 ? "model.export(\"saved_model\")"
                                          : "tf.saved_model.save(model, \"saved_model\")");
}

static bool has_settings(const cJSON *config, const char *keys)
{
    char key[64];
    int length;

    for (; sscanf(keys, "%63s%n", key, &length) == 1; keys += length)
        if (!json_member(config, key))
            return false;
    return true;
}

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
    /* Keras 3 has op classes and layers of the same names, but only layers can be trainable. */
    if (dialect == KERAS_3 && !json_member(config, "trainable") && is_op_class(name))
        return "Operation";
    return name;
}

static bool is_from_keras(const cJSON *entry)
{
    const char *module = json_string(entry, "module");

    /* A custom class has its own module, or, if it was defined in a script, a null one. */
    if (!module)
        return !cJSON_GetObjectItemCaseSensitive(entry, "module");
    return is_one_of(module, "keras tf_keras") || starts_with(module, "keras.") ||
           starts_with(module, "tf_keras.");
}

static const struct layer_type *type_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (streq(types[i].class_name, name))
            return &types[i];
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

    return type && (is_bare || has_settings(config, type->settings)) ? type : NULL;
}

static void refuse(struct tree_reader *reader, const struct layer *layer)
{
    const char *function = json_string(layer->config, "function");
    bool is_lambda = streq(layer->class_name, "Lambda");

    /* Keras 1 has other names for its ordinary layers. */
    if ((reader->is_keras_1 && !is_lambda) || reader->refusal_count++ >= MOST_REFUSALS_SHOWN)
        return;
    text_addf(&reader->refusals, "%s%.100s ", reader->refusal_count > 1 ? "; " : "", layer->name);
    if (is_lambda)
        text_add(&reader->refusals, "is a Lambda layer, whose Python code tf2js never runs");
    else if (layer->type && function)
        text_addf(&reader->refusals, "calls tf.%.60s, which is not supported", function);
    else
        text_addf(&reader->refusals, "is a custom or unsupported layer, of class %.60s",
                  layer->class_name);
}

static bool weight_is_present(const cJSON *config, char test, const char *key)
{
    const cJSON *setting = json_member(config, key);

    if (test == '?')
        return !setting || config_is_true(setting);
    if (test == '-')
        return !setting;
    /* Of Attention's score modes, only "concat" has a weight. */
    return config_is_true(setting) &&
           !(cJSON_IsString(setting) && streq(setting->valuestring, "dot"));
}

static void list_weights(struct keras_model *model, struct layer *layer)
{
    VEC(struct layer_weight) weights = {0};
    char word[64];
    int length;

    for (const char *at = layer->type->weights; sscanf(at, "%63s%n", word, &length) == 1;
         at += length) {
        const char *name = word + (word[0] == '!'), *test = name + strcspn(name, "?+-");

        if (*test && !weight_is_present(layer->config, *test, test + 1))
            continue;
        /* With rms_scaling, LayerNormalization has no beta, whatever `center` says. */
        if (starts_with(name, "beta") && config_is_true(json_member(layer->config, "rms_scaling")))
            continue;
        vec_push(&weights,
                 (struct layer_weight){arena_strndup(&model->arena, name, (size_t)(test - name)),
                                       word[0] != '!', NULL});
    }
    layer->weights =
        arena_copy(&model->arena, weights.items, (size_t)weights.count, sizeof *weights.items);
    layer->weight_count = weights.count;
    vec_free(&weights);
}

static void list_children(const struct layer *layer, json_vec *entries)
{
    const cJSON *config = layer->config, *list = NULL;

    if (layer_is_model(layer))
        list = cJSON_IsArray(config) ? config : json_member(config, "layers");
    else if (layer_is(layer, "StackedRNNCells"))
        list = json_member(config, "cells");
    else if (layer_is(layer, "RNN"))
        vec_push(entries, json_member(config, "cell"));
    else if (is_one_of("layer", layer->type->settings))
        vec_push(entries, json_member(config, "layer"));
    if (layer_is(layer, "Bidirectional")) {
        const cJSON *backward = json_member(config, "backward_layer");

        vec_push(entries, backward ? backward : json_member(config, "layer"));
    }
    json_for_each_item (entry, list)
        vec_push(entries, entry);
}

static bool read_layer(struct tree_reader *reader, const cJSON *entry, bool frozen,
                       struct layer *layer);

static bool can_hold(const struct layer *layer, const struct layer *child)
{
    if (!child->type)
        return true;
    if (layer_is(layer, "Bidirectional"))
        return child->type->build == keras_recurrent;
    if (layer_is(layer, "StackedRNNCells"))
        return layer_is(child, "SimpleRNNCell GRUCell LSTMCell");
    return !layer_is(layer, "RNN") || child->type->build == keras_lone_cell;
}

/* Leaves in `unused`, by name, the entries that a Functional model's outputs do not need. */
static void find_unused(const struct layer *model, const json_vec *entries, struct strmap *unused)
{
    json_vec references = {0};

    for (int i = 0; i < entries->count; i++)
        if (json_string(entries->items[i], "name"))
            strmap_put(unused, json_string(entries->items[i], "name"), (void *)entries->items[i]);
    config_find_references(json_member(model->config, "input_layers"), &references);
    config_find_references(json_member(model->config, "output_layers"), &references);
    while (references.count > 0) {
        const cJSON *entry = strmap_put(unused, vec_pop(&references)->child->valuestring, NULL);

        config_find_references(json_member(entry, "inbound_nodes"), &references);
    }
    vec_free(&references);
}

static bool read_child(struct tree_reader *reader, struct layer *layer, int index,
                       const cJSON *entry, const struct strmap *unused)
{
    const char *name = json_string(entry, "name"), *class_name = json_string(entry, "class_name");
    struct layer *child = &layer->children[index];

    if (name && class_name && strmap_get(unused, name)) {
        *child = (struct layer){type_named("Identity"), name, class_name, entry, .is_unused = true};
        return true;
    }
    return read_layer(reader, entry, layer->frozen, child) &&
           (can_hold(layer, child) || bad_input(reader->err, "%s: a %s layer cannot hold a %s",
                                                layer->name, layer->class_name, child->class_name));
}

static bool read_children(struct tree_reader *reader, struct layer *layer)
{
    json_vec entries = {0};
    struct strmap unused = {0};
    bool ok = true;

    list_children(layer, &entries);
    layer->child_count = entries.count;
    layer->children = arena_alloc(&reader->model->arena, (size_t)entries.count, sizeof *layer);
    if (layer_is(layer, "Functional") && reader->model->dialect != TFJS_LAYERS)
        find_unused(layer, &entries, &unused);
    for (int i = 0; ok && i < entries.count; i++)
        ok = read_child(reader, layer, i, entries.items[i], &unused);
    strmap_free(&unused);
    vec_free(&entries);
    return ok;
}

static void name_layer(struct layer *layer)
{
    layer->name = json_string(layer->entry, "name");
    if (!layer->name)
        layer->name = json_string(layer->config, "name");
    if (!layer->name || !layer->name[0])
        layer->name = layer->class_name;
}

static bool read_layer(struct tree_reader *reader, const cJSON *entry, bool frozen,
                       struct layer *layer)
{
    struct keras_model *model = reader->model;

    *layer = (struct layer){.entry = entry,
                            .class_name = json_string(entry, "class_name"),
                            .config = json_member(entry, "config")};
    if (!layer->class_name || !layer->class_name[0])
        return bad_input(reader->err, "the model's description has a layer without a class");
    name_layer(layer);
    if (model->dialect == TFJS_LAYERS && !apply_tfjs_meanings((cJSON *)entry, reader->err))
        return with_context(reader->err, "%s", layer->name) ||
               suggest_saved_model(TFJS_LAYERS, reader->err);
    layer->trainable = !cJSON_IsFalse(json_member(layer->config, "trainable"));
    layer->frozen = frozen || !layer->trainable;
    layer->type = find_layer_type(entry, model->dialect);
    if (!layer->type || !function_is_supported(layer)) {
        refuse(reader, layer);
        return true;
    }
    if (config_is_true(json_member(layer->config, "stateful")) ||
        (model->dialect == KERAS_2 && layer_is(layer, "TFOpLambda TensorFlowOpLayer")) ||
        (layer_is(layer, "Operation") && is_one_of(layer->class_name, "Reshape BroadcastTo")))
        model->relies_on_batch_size = true;
    list_weights(model, layer);
    return read_children(reader, layer);
}

bool read_layer_tree(struct keras_model *model, struct diagnostic *err)
{
    struct tree_reader reader = {model, starts_with(model->version, "1."), .err = err};
    bool ok = read_layer(&reader, model->json, false, &model->root);

    if (ok && reader.refusal_count > MOST_REFUSALS_SHOWN)
        text_addf(&reader.refusals, "; and %d more", reader.refusal_count - MOST_REFUSALS_SHOWN);
    if (ok && reader.is_keras_1)
        text_addf(&reader.refusals, "%sthe file is from Keras %.20s, and tf2js reads 2.0 and later",
                  reader.refusal_count > 0 ? "; " : "", model->version);
    if (ok && reader.refusals.size > 0)
        ok = bad_input(err, "%s", reader.refusals.data) || suggest_saved_model(model->dialect, err);
    text_free(&reader.refusals);
    if (ok && !layer_is_model(&model->root))
        return bad_input(err, "it holds a lone %s layer, not a model", model->root.class_name);
    return ok;
}
