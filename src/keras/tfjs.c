/*
 * How TF.js 4.22 reads a layers model. It ignores many settings that Keras has, and throws on
 * others. Differences that depend on shapes or masks are in layers/, under TFJS_LAYERS.
 */
#include "keras/model.h"

bool tfjs_has_activation(const char *name)
{
    return is_one_of(name, "linear relu relu6 elu selu sigmoid hard_sigmoid softplus softsign tanh "
                           "softmax log_softmax gelu mish swish");
}

/* The text belongs to cJSON, whose allocator a host may have replaced. */
static void to_snake_case(char **text)
{
    char *snake = snake_case(*text);
    cJSON *holder = cJSON_CreateString(snake);

    cJSON_free(*text);
    *text = holder->valuestring;
    cJSON_free(holder);
    free(snake);
}

/* TF.js takes camelCase as well as Python's snake_case. */
static void canonicalize_names(cJSON *config)
{
    for (cJSON *item = cJSON_IsObject(config) ? config->child : NULL; item; item = item->next) {
        to_snake_case(&item->string);
        if (cJSON_IsString(item) &&
            is_one_of(item->string, "activation recurrent_activation data_format"))
            to_snake_case(&item->valuestring);
    }
}

/* Returns the classes that TF.js has for such a setting, or NULL if it takes no class. */
static const char *classes_for(const char *key)
{
    if (ends_with(key, "_regularizer"))
        return "L1L2";
    if (ends_with(key, "_constraint"))
        return TFJS_CONSTRAINTS;
    if (ends_with(key, "_initializer"))
        return "Zeros Ones Constant RandomUniform RandomNormal TruncatedNormal Identity "
               "VarianceScaling GlorotUniform GlorotNormal HeNormal HeUniform LeCunNormal "
               "LeCunUniform Orthogonal";
    return NULL;
}

static bool check_setting(const cJSON *item, struct diagnostic *err)
{
    const char *key = item->string, *text = cJSON_GetStringValue(item);
    const char *class_name = json_string(item, "class_name"), *known = classes_for(key);

    if (cJSON_IsNull(item))
        return true;
    if (known && class_name && !is_one_of(class_name, known))
        return bad_input(err, "TF.js has no %s, which is its %s", class_name, key);
    if (is_one_of(key, "activation recurrent_activation") && !(text && tfjs_has_activation(text)))
        return bad_input(err, "TF.js does not have its %s, %s", key, text ? text : "a layer");
    if (streq(key, "padding") && text && streq(text, "causal"))
        return bad_input(err, "TF.js has no causal padding");
    if (streq(key, "interpolation") && text && !is_one_of(text, "nearest bilinear"))
        return bad_input(err, "TF.js has no %s interpolation", text);
    if (streq(key, "reset_after") && config_is_true(item))
        return bad_input(err, "TF.js has no GRU with reset_after");
    return true;
}

static bool check_layer(const cJSON *entry, const struct layer_type *type, struct diagnostic *err)
{
    const cJSON *config = json_member(entry, "config"), *alpha = json_member(config, "alpha");
    const char *layout = json_string(config, "data_format");
    bool is_plain_rnn = type->kind == KIND_RECURRENT && type->gates && type->rank == 0;

    if (json_member(config, "batch_shape") ||
        cJSON_IsObject(json_first(json_member(entry, "inbound_nodes"), cJSON_Array)))
        return bad_input(err, "it is described as Keras 3 does, which TF.js cannot load");
    if (json_member(config, "activity_regularizer") && !is_plain_rnn)
        return bad_input(err, "TF.js cannot load a layer with an activity_regularizer");
    if (type->id == LAYER_ELU && alpha && alpha->valuedouble != 1)
        return bad_input(err, "TF.js has ELU only with an alpha of 1");
    if ((type->id == LAYER_Conv1D || type->id == LAYER_SeparableConv2D ||
         type->id == LAYER_ConvLSTM2D) &&
        layout && streq(layout, "channels_first"))
        return bad_input(err, "TF.js mixes up the axes of a channels_first %s", type->class_name);
    json_for_each_member (item, config)
        if (!check_setting(item, err))
            return false;
    return true;
}

static void remove_ignored(cJSON *config, const struct layer_type *type)
{
    for (cJSON *item = cJSON_IsObject(config) ? config->child : NULL, *next; item; item = next) {
        next = item->next;
        if (tfjs_ignores(type, item->string))
            cJSON_Delete(cJSON_DetachItemViaPointer(config, item));
    }
}

bool apply_tfjs_dialect(cJSON *entry, struct diagnostic *err)
{
    const char *class_name = json_string(entry, "class_name");
    const struct layer_type *type = tfjs_layer_type(class_name);
    cJSON *config = (cJSON *)json_member(entry, "config");

    if (!type)
        return unsupported(err, "TF.js has no %s layer", class_name);
    if (type->tfjs == TFJS_HAS_ANOTHER)
        return unsupported(err, "tf2js does not read TF.js's own %s layer", class_name);
    canonicalize_names(config);
    remove_ignored(config, type);
    return check_layer(entry, type, err);
}

/* TF.js names a weight after the scopes that are open when it builds the layer. */
static const char *tfjs_scope(struct arena *arena, const struct layer *layer, int child,
                              const char *scope)
{
    const char *name = layer->children[child].name;

    if (layer_is_model(layer))
        return name;
    if (layer_is(layer, LAYER_Bidirectional))
        return arena_format(arena, "%s/%s_%s", scope, child == 0 ? "forward" : "backward", name);
    if (layer_is(layer, LAYER_StackedRNNCells))
        return arena_format(arena, "%s/RNNCell_%d", scope, child);
    return scope;
}

static bool bind_scope(struct keras_model *model, const struct strmap *weights, struct layer *layer,
                       const char *scope, struct diagnostic *err)
{
    for (int i = 0; i < layer->weight_count; i++) {
        const char *name =
            arena_format(&model->arena, "%s/%s", scope, weight_base_name(layer->weights[i].name));
        struct constant *constant = strmap_get(weights, name);

        if (!constant)
            return bad_input(err, "%s: TF.js needs the weight %s, which the manifest lacks",
                             layer->name, name);
        bind_weight(model, &layer->weights[i], constant);
    }
    for (int i = 0; i < layer->child_count; i++)
        if (!bind_scope(model, weights, &layer->children[i],
                        tfjs_scope(&model->arena, layer, i, scope), err))
            return false;
    return true;
}

struct keras_model *keras_from_topology(const cJSON *topology, const struct strmap *weights,
                                        struct diagnostic *err)
{
    struct keras_model *model = keras_new(TFJS_LAYERS, json_string(topology, "keras_version"));
    const cJSON *config = json_member(topology, "model_config");

    model->json = cJSON_Duplicate(config ? config : topology, true);
    if (config_simplify(model->json, err) && read_layer_tree(model, err) &&
        bind_scope(model, weights, &model->root, "", err))
        return model;
    keras_close(model);
    return NULL;
}

void index_short_name(struct strmap *by_name, const char *name, void *weight, struct arena *arena)
{
    const char *last = strrchr(name, '/'), *cut = last;

    while (cut && cut > name && *--cut != '/')
        continue;
    if (!cut || cut == name)
        return;
    name = arena_format(arena, "%.*s%s", (int)(cut - name), name, last);
    if (!strmap_get(by_name, name))
        strmap_put(by_name, name, weight);
}
