/* Describes a FeatureSpace that was saved on its own as the Functional model that it stands for. */
#include "readers/keras/containers.h"

struct space {
    cJSON *layers, *inputs;
    cJSON *encoded; /* by feature or cross: a reference to its encoding */
    struct arena *arena;
};

static cJSON *reference_to(const char *name)
{
    cJSON *reference = cJSON_CreateArray();

    cJSON_AddItemToArray(reference, cJSON_CreateString(name));
    cJSON_AddItemToArray(reference, cJSON_CreateNumber(0));
    cJSON_AddItemToArray(reference, cJSON_CreateNumber(0));
    return reference;
}

/* Takes over the entry, and the argument, which is NULL for an input. */
static void add_call(struct space *space, cJSON *entry, const char *name, cJSON *argument)
{
    cJSON_AddStringToObject(entry, "name", name);
    cJSON_AddItemToArray(space->layers, entry);
    if (!argument)
        return;

    cJSON *node = cJSON_CreateObject();

    cJSON_AddItemToArray(cJSON_AddArrayToObject(node, "args"), argument);
    cJSON_AddObjectToObject(node, "kwargs");
    cJSON_AddItemToArray(cJSON_AddArrayToObject(entry, "inbound_nodes"), node);
}

/* Returns the new layer's settings, which are still empty. */
static cJSON *add_layer(struct space *space, const char *class_name, const char *name,
                        cJSON *argument)
{
    cJSON *entry = cJSON_CreateObject();

    cJSON_AddStringToObject(entry, "class_name", class_name);
    add_call(space, entry, name, argument);
    return cJSON_AddObjectToObject(entry, "config");
}

static void add_copy(cJSON *object, const char *key, const cJSON *item)
{
    if (item)
        cJSON_AddItemToObject(object, key, json_copy(item, true));
}

/* Encodes the `count` ids that the layer `source` gives, if the feature or cross asks for that. */
static void add_encoding(struct space *space, const char *key, const cJSON *feature,
                         const char *source, const cJSON *count)
{
    const char *mode = json_string(feature, "output_mode");

    if (mode && streq(mode, "one_hot")) {
        const char *name = arena_format(space->arena, "%s_one_hot", key);

        add_copy(add_layer(space, "CategoryEncoding", name, reference_to(source)), "num_tokens",
                 count);
        source = name;
    }
    cJSON_AddItemToObject(space->encoded, key, reference_to(source));
}

static void add_feature(struct space *space, const char *key, const cJSON *feature)
{
    static const int sizes[] = {1, 1}; /* the reader leaves the batch size open */
    const cJSON *preprocessor = json_member(feature, "preprocessor");
    const char *name = arena_format(space->arena, "%s_preprocessor", key);
    cJSON *input = add_layer(space, "InputLayer", key, NULL);

    add_copy(input, "dtype", json_member(feature, "dtype"));
    cJSON_AddItemToObject(input, "batch_shape", json_checked(cJSON_CreateIntArray(sizes, 2)));
    cJSON_AddItemToObject(space->inputs, key, reference_to(key));
    add_call(space,
             cJSON_IsObject(preprocessor) ? json_copy(preprocessor, true) : cJSON_CreateObject(),
             name, reference_to(key));
}

static const cJSON *count_of_ids(const cJSON *feature)
{
    const cJSON *config = json_member(json_member(feature, "preprocessor"), "config");
    const cJSON *count = json_member(config, "vocabulary_size");

    count = count ? count : json_member(config, "num_tokens");
    return count ? count : json_member(config, "num_bins");
}

static void add_cross(struct space *space, const cJSON *cross)
{
    const cJSON *bins = json_member(cross, "crossing_dim");
    cJSON *columns = cJSON_CreateArray();
    struct text joined = {0};

    json_for_each_item (item, json_member(cross, "feature_names")) {
        const char *key = cJSON_IsString(item) ? item->valuestring : "";

        text_addf(&joined, "%s%s", joined.size > 0 ? "_X_" : "", key);
        cJSON_AddItemToArray(columns,
                             reference_to(arena_format(space->arena, "%s_preprocessor", key)));
    }

    const char *name = arena_strdup(space->arena, text_string(&joined));

    add_copy(add_layer(space, "HashedCrossing", name, columns), "num_bins", bins);
    add_encoding(space, name, cross, name, bins);
    text_free(&joined);
}

/* Moves the encodings so far to a list, sorted by their keys. */
static void move_sorted(struct space *space, cJSON *list)
{
    json_vec sorted = {0};

    config_flatten(space->encoded, &sorted);
    for (int i = 0; i < sorted.count; i++)
        cJSON_AddItemToArray(list,
                             cJSON_DetachItemViaPointer(space->encoded, (cJSON *)sorted.items[i]));
    vec_free(&sorted);
}

bool is_feature_space(const cJSON *json)
{
    const char *class_name = json_string(json, "class_name"), *module = json_string(json, "module");

    return class_name && module && streq(class_name, "FeatureSpace") &&
           streq(module, "keras.utils");
}

cJSON *feature_space_as_model(const cJSON *json, struct arena *arena)
{
    const cJSON *saved = json_member(json, "config"), *features = json_member(saved, "features");
    const char *mode = json_string(saved, "output_mode");
    cJSON *model = cJSON_CreateObject(), *config = cJSON_AddObjectToObject(model, "config");
    struct space space = {cJSON_AddArrayToObject(config, "layers"),
                          cJSON_AddObjectToObject(config, "input_layers"), cJSON_CreateObject(),
                          arena};
    cJSON *outputs = cJSON_CreateArray();

    cJSON_AddStringToObject(model, "class_name", "Functional");
    /* The preprocessors come first, since their weights are numbered by class. */
    json_for_each_member (feature, features)
        add_feature(&space, feature->string, json_member(feature, "config"));
    json_for_each_member (feature, features)
        add_encoding(&space, feature->string, json_member(feature, "config"),
                     arena_format(arena, "%s_preprocessor", feature->string),
                     count_of_ids(json_member(feature, "config")));
    move_sorted(&space, outputs);
    json_for_each_item (cross, json_member(saved, "crosses"))
        add_cross(&space, json_member(cross, "config"));
    move_sorted(&space, outputs);
    if (!mode || !streq(mode, "dict")) {
        cJSON_AddNumberToObject(add_layer(&space, "TFDConcat", "concat", outputs), "axis", -1);
        outputs = reference_to("concat");
    }
    cJSON_AddItemToObject(config, "output_layers", outputs);
    cJSON_Delete(space.encoded);
    return model;
}
