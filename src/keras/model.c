/* Reads a model's JSON into a tree of layers, whose weights are listed but not yet bound. */
#include "keras/model.h"

#include "base/mention.h"
#include "keras/functions/functions.h"
#include "keras/stored_forms.h"

struct tree_reader {
    struct keras_model *model;
    bool is_keras_1;
    struct text refusals;
    struct strmap refused_names;
    int refusal_count;
    struct diagnostic *err;
};

struct keras_model *keras_new(enum dialect dialect, const char *version)
{
    struct keras_model *model = xcalloc(1, sizeof *model);

    *model = (struct keras_model){.dialect = dialect, .backend = ""};
    model->version = arena_strdup(&model->arena, version ? version : "");
    return model;
}

void keras_close(struct keras_model *model)
{
    if (!model)
        return;
    for (int i = 0; i < model->constants.count; i++)
        constant_release(model->constants.items[i]);
    vec_free(&model->constants);
    vec_free(&model->allowed_settings);
    vec_free(&model->cut_inputs);
    cJSON_Delete(model->json);
    arena_free(&model->arena);
    free(model);
}

void bind_weight(struct keras_model *model, struct layer_weight *weight, struct constant *constant)
{
    weight->constant = constant_retain(constant);
    vec_push(&model->constants, constant);
}

bool layer_is_model(const struct layer *layer)
{
    return layer->type->kind == KIND_FUNCTIONAL || layer->type->kind == KIND_SEQUENTIAL;
}

bool layer_is_subclass(const struct layer *layer)
{
    return layer_is(layer, LAYER_Functional) &&
           !is_one_of(layer->class_name, "Functional Model Network");
}

const struct layer *layer_cells(const struct layer *layer, int *count)
{
    *count = 1;
    if (!layer_is(layer, LAYER_RNN))
        return layer;
    if (!layer_is(layer->children, LAYER_StackedRNNCells))
        return layer->children;
    *count = layer->children->child_count;
    return layer->children->children;
}

bool layer_has_vocabulary(const struct layer *layer)
{
    return layer->type->kind == KIND_LOOKUP || layer->type->kind == KIND_TEXT_VECTORIZATION;
}

struct layer_weight *layer_weight_slot(const struct layer *layer, const char *name)
{
    for (int i = 0; i < layer->weight_count; i++) {
        const char *own = layer->weights[i].name;

        if (streq(starts_with(own, "cell/") ? own + strlen("cell/") : own, name))
            return &layer->weights[i];
    }
    return NULL;
}

struct constant *layer_weight(const struct layer *layer, const char *name)
{
    const struct layer_weight *weight = layer_weight_slot(layer, name);

    return weight ? weight->constant : NULL;
}

/* Keras 3 gives a Lambda's code no globals of its own, so `tf` has to be a builtin. */
bool suggest_saved_model(enum dialect dialect, struct diagnostic *err)
{
    if (dialect == TFJS_LAYERS)
        return with_remedy(err, "Convert the Keras file that this model was made from.");
    set_remedy(err, "With tf2js's Python package, convert the live model: "
                    "tf2js.convert(model, \"web_model\").\n"
                    "Or export a SavedModel, and convert that. Where your classes are defined, and "
                    "x is any input:");
    add_remedy(err, "    import %s",
               dialect == KERAS_3 ? "builtins, keras, tensorflow as tf; builtins.tf = tf"
                                  : "tensorflow as tf, tf_keras as keras");
    add_remedy(err, "    model = keras.models.load_model(" MODEL_PATH_IN_PYTHON
                    ", globals(), compile=False, safe_mode=False)\n"
                    "    model(x)");
    if (dialect == KERAS_3)
        add_remedy(err, "    model.__call__ = lambda x: model(x, training=False)\n"
                        "    model.export(\"saved_model\")");
    else
        add_remedy(err, "    tf.saved_model.save(model, \"saved_model\")");
    return false;
}

void mark_refused(struct layer *layer, const char *refusal)
{
    layer->refusal = refusal;
    layer->type = &layer_types[LAYER_Identity];
    layer->weight_count = layer->child_count = 0;
}

void refuse_quantized_parts(struct layer *layer)
{
    mark_refused(layer, "holds quantized layers, which Keras itself cannot load or run there");
    layer->is_refused_as_quantized = true;
}

static const char *describe_refusal(struct arena *arena, const struct layer *layer)
{
    const char *function = json_string(layer->config, "function");

    if (streq(layer->class_name, "Lambda"))
        return "is a Lambda layer, whose Python code tf2js never runs";
    if (layer->type && !has_known_quantization(layer))
        return arena_format(arena, "is quantized to %.20s, which is not supported",
                            layer_policy(layer).quantization);
    if (layer->type && function)
        return arena_format(arena, "calls tf.%.60s, which is not supported", function);
    return arena_format(arena, "is a custom or unsupported layer, of class %.60s",
                        layer->class_name);
}

static void refuse(struct tree_reader *reader, struct layer *layer)
{
    layer->is_refused_as_quantized = layer->type && !has_known_quantization(layer);
    mark_refused(layer, describe_refusal(&reader->model->arena, layer));
    /* Keras 1 has other names for its ordinary layers. */
    if (reader->is_keras_1 && !streq(layer->class_name, "Lambda"))
        return;
    if (layer == &reader->model->root) {
        text_addf(&reader->refusals,
                  "the model is of the custom class %.60s, whose Python code tf2js never runs",
                  layer->class_name);
        return;
    }
    /* A layer that nested models share is described in each of them. */
    if (strmap_put(&reader->refused_names, layer->name, reader) ||
        reader->refusal_count++ >= MOST_REFUSALS_SHOWN)
        return;
    text_addf(&reader->refusals, "%s%.100s %s", reader->refusal_count > 1 ? "; " : "", layer->name,
              layer->refusal);
}

static const struct layer *first_refused(const struct layer *layer)
{
    const struct layer *found = layer->refusal ? layer : NULL;

    for (int i = 0; !found && i < layer->child_count; i++)
        found = first_refused(&layer->children[i]);
    return found;
}

bool refuse_with_its_parts(struct arena *arena, struct layer *layer)
{
    const struct layer *refused = first_refused(layer);

    if (refused)
        mark_refused(
            layer, arena_format(arena, "holds %.100s, which %s", refused->name, refused->refusal));
    return refused != NULL;
}

/* No cut goes through a wrapper or a recurrent layer, so it is refused along with what it holds. */
static void check_wrapper(struct arena *arena, struct layer *layer)
{
    if (!refuse_with_its_parts(arena, layer) && layer_is(layer, LAYER_TimeDistributed) &&
        has_kernel_scale(layer->children))
        refuse_quantized_parts(layer);
}

static void list_weights(struct keras_model *model, struct layer *layer)
{
    const struct weight_spec *specs = layer->type->weights;
    /* With rms_scaling, LayerNormalization has a gamma and no beta, whatever its settings say. */
    bool only_scales = layer_is(layer, LAYER_LayerNormalization) &&
                       config_is_true(json_member(layer->config, "rms_scaling"));
    size_t count = 0;

    while (specs && specs[count].name)
        count++;
    layer->weights = arena_alloc(&model->arena, count + MOST_ADDED_WEIGHTS, sizeof *layer->weights);
    for (size_t i = 0; i < count; i++)
        if (only_scales ? streq(specs[i].name, "gamma")
                        : weight_is_present(&specs[i], layer->config))
            layer->weights[layer->weight_count++] =
                (struct layer_weight){specs[i].name, !specs[i].is_untrained, NULL};
    list_stored_forms(model, layer);
}

static void list_children(const struct layer *layer, json_vec *entries)
{
    const cJSON *config = layer->config, *list = NULL;

    if (layer_is_model(layer))
        list = config_layers(config);
    else if (layer_is(layer, LAYER_StackedRNNCells))
        list = json_member(config, "cells");
    else if (layer_is(layer, LAYER_RNN))
        vec_push(entries, json_member(config, "cell"));
    else if (is_one_of("layer", layer->type->required_settings))
        vec_push(entries, json_member(config, "layer"));
    if (layer_is(layer, LAYER_Bidirectional)) {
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
    if (child->refusal)
        return true;
    if (layer_is(layer, LAYER_Bidirectional))
        return child->type->kind == KIND_RECURRENT;
    if (layer_is(layer, LAYER_StackedRNNCells))
        return child->type->kind == KIND_CELL && !layer_is(child, LAYER_StackedRNNCells);
    return !layer_is(layer, LAYER_RNN) || child->type->kind == KIND_CELL;
}

/* Fills `unused` with the entries, by name, that a Functional model's outputs do not need. */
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
        *child = (struct layer){&layer_types[LAYER_Identity], name, class_name, entry,
                                .is_unused = true};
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
    if (layer_is(layer, LAYER_Functional) && reader->model->dialect != TFJS_LAYERS)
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
    if (model->dialect == TFJS_LAYERS && !apply_tfjs_dialect((cJSON *)entry, reader->err))
        return with_context(reader->err, "%s", layer->name) ||
               suggest_saved_model(TFJS_LAYERS, reader->err);
    layer->trainable = !cJSON_IsFalse(json_member(layer->config, "trainable"));
    layer->frozen = frozen || !layer->trainable;
    layer->type = find_layer_type(entry, model->dialect);
    if (!layer->type || !has_known_quantization(layer) ||
        (layer->type->kind == KIND_FUNCTION && !find_function(layer))) {
        refuse(reader, layer);
        return true;
    }
    if (config_is_true(json_member(layer->config, "stateful")) ||
        (model->dialect == KERAS_2 &&
         (layer_is(layer, LAYER_TFOpLambda) || layer_is(layer, LAYER_TensorFlowOpLayer))) ||
        (layer_is(layer, LAYER_Operation) && is_one_of(layer->class_name, "Reshape BroadcastTo")))
        model->relies_on_batch_size = true;
    list_weights(model, layer);
    if (!read_children(reader, layer))
        return false;
    if (!layer_is_model(layer))
        check_wrapper(&model->arena, layer);
    return true;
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
    if (ok && reader.refusals.size > 0 &&
        (reader.is_keras_1 || model->root.refusal || model->dialect == TFJS_LAYERS))
        ok = unsupported(err, "%s", reader.refusals.data) ||
             suggest_saved_model(model->dialect, err);
    text_free(&reader.refusals);
    strmap_free(&reader.refused_names);
    if (ok && !layer_is_model(&model->root))
        return bad_input(err, "it holds a lone %s layer, not a model", model->root.class_name);
    return ok;
}
