/* Reads .keras archives, which number each layer's weights in folders named after attributes. */
#include "keras/stored_forms.h"
#include "readers/keras/archive_files.h"
#include "readers/keras/containers.h"

#define OLD_LAYERS_FOLDER "layer_checkpoint_dependencies"

struct archive {
    struct keras_model *model;
    struct strmap datasets;            /* by their paths as canonical_path spells them */
    struct strmap assets;              /* the names of the files, likewise */
    const struct archive_files *files; /* NULL if there are only weights */
    struct strmap seen;
    name_vec paths;       /* of the datasets */
    struct strmap owners; /* the layers by their folders, and by the paths of their weights */
    bool is_feature_space;
    bool skips_numbers; /* Keras 2.12 and 2.13 counted each layer with weights twice */
    struct diagnostic *err;
};

/* Versions differ over leading underscores and one folder's name, and Windows wrote backslashes. */
static const char *canonical_path(struct arena *arena, const char *path)
{
    struct text plain = {0};

    while (*path) {
        path += *path == '_';

        size_t length = strcspn(path, "/\\");

        if (starts_with(path, OLD_LAYERS_FOLDER))
            text_add(&plain, "layers");
        else
            text_add_bytes(&plain, path, length);
        path += length;
        if (*path) {
            text_add(&plain, "/");
            path++;
        }
    }
    path = arena_strdup(arena, text_string(&plain));
    text_free(&plain);
    return path;
}

static const char *variable_path(struct archive *archive, const char *folder,
                                 const struct layer_weight *weight, int index)
{
    return arena_format(&archive->model->arena, "%s%.*svars/%d", folder,
                        (int)(weight_base_name(weight->name) - weight->name), weight->name, index);
}

static bool same_folder(const char *a, const char *b)
{
    return !strchr(a, '/') || strncmp(a, b, strcspn(a, "/") + 1) == 0;
}

static bool bind_variables(struct archive *archive, struct layer *layer, const char *folder)
{
    for (int i = 0, index = 0; i < layer->weight_count; i++) {
        struct layer_weight *weight = &layer->weights[i];
        const char *path = variable_path(archive, folder, weight, index++);
        struct constant *constant = strmap_get(&archive->datasets, path);

        if (!constant)
            return bad_input(archive->err, "%s: its weight %s is missing from %s", layer->name,
                             weight->name, folder);
        if (constant->dtype == DT_INT8 && layer->type->kind == KIND_MULTI_HEAD) {
            refuse_quantized_parts(layer);
            return true;
        }
        bind_weight(archive->model, weight, constant);
        strmap_put(&archive->owners, path, layer);
        if (i + 1 < layer->weight_count && same_folder(weight->name, weight[1].name))
            continue;
        if (strmap_get(&archive->datasets, variable_path(archive, folder, weight, index)))
            return wrong_weight_count(archive->model, layer, index + 1, index, archive->err);
        index = 0;
    }
    return true;
}

/* Returns the name of the file with a layer's vocabulary, or NULL if there is none. */
static const char *find_vocabulary(const struct archive *archive, const char *folder)
{
    const char *path = arena_format(&archive->model->arena, "assets/%svocabulary.txt", folder);

    return archive->files && archive_has(archive->files, path) ? path
                                                               : strmap_get(&archive->assets, path);
}

static void add_weight(struct keras_model *model, struct layer *layer, const char *name,
                       struct constant *constant)
{
    struct layer_weight *weight = &layer->weights[layer->weight_count++];

    *weight = (struct layer_weight){.name = name};
    bind_weight(model, weight, constant);
}

/* The vocabulary becomes a weight that holds the whole file as one string. */
static bool bind_vocabulary(struct archive *archive, struct layer *layer, const char *folder)
{
    const char *idf_path = arena_format(&archive->model->arena, "%svars/idf_weights", folder);
    const char *name = find_vocabulary(archive, folder);
    struct constant *idf = strmap_get(&archive->datasets, idf_path);
    struct zip_entry entry;

    if (idf)
        add_weight(archive->model, layer, "idf_weights", idf);
    if (!name)
        return true;
    if (!archive_read(archive->files, name, &entry, archive->err))
        return false;

    struct tensor *text = tensor_new(DT_STRING, &SCALAR_SHAPE);
    struct constant *constant = constant_from_tensor(text);

    tensor_set_string(text, 0, (char *)entry.buffer->data + entry.offset, entry.size);
    add_weight(archive->model, layer, "vocabulary", constant);
    constant_release(constant);
    buffer_release(entry.buffer);
    return true;
}

static const char *folder_class(const struct layer *layer)
{
    return layer_is_model(layer) || layer->is_unused || layer->refusal ? layer->class_name
                                                                       : layer->type->class_name;
}

/* The members of a list are named after their classes: dense, dense_1, and so on. */
static const char *member_folder(struct arena *arena, struct strmap *counts, const char *list,
                                 const struct layer *layer)
{
    const char *class_name = folder_class(layer);
    char *snake = snake_case(class_name);
    int *count = strmap_get(counts, class_name);
    const char *folder = count ? arena_format(arena, "%s/%s_%d/", list, snake, ++*count)
                               : arena_format(arena, "%s/%s/", list, snake);

    if (!count)
        strmap_put(counts, class_name, arena_alloc(arena, 1, sizeof *count));
    free(snake);
    return folder;
}

static bool bind_folder(struct archive *archive, struct layer *layer, const char *folder);

static bool has_weights_under(const struct archive *archive, const char *folder)
{
    return strmap_get_bytes(&archive->datasets, folder, strlen(folder)) ||
           find_vocabulary(archive, folder);
}

static bool is_marked_shared(const struct layer *layer)
{
    return json_member(layer->entry, "shared_object_id") != NULL;
}

/* Keras 3 does not list its ops among a model's layers. What will be built as a layer needs its
 * weights, whatever module it names. */
static bool is_operation(const struct layer *layer)
{
    const char *module = json_string(layer->entry, "module");
    bool is_built = !layer->refusal && !layer->is_unused;

    return layer_is(layer, LAYER_Operation) ||
           (!is_built && module && starts_with(module, "keras.src.ops"));
}

/* Keras stores a shared layer once, and leaves the folders of its later appearances out. */
static bool bind_or_share(struct archive *archive, struct layer *layer, struct layer *twin,
                          const char *folder)
{
    bool is_stored = folder && has_weights_under(archive, folder);

    if (twin && is_stored)
        twin->has_namesake = true;
    if (!twin || is_stored)
        return bind_folder(archive, layer, folder);
    share_weights(layer, twin);
    if (!twin->has_namesake)
        return true;
    error_set(
        archive->err, CAUSE_UNSUPPORTED,
        "%s: several layers have this name, and the file does not say which is the shared one",
        layer->name);
    return with_remedy(archive->err, "Give each layer its own name, and save the model again.");
}

static bool bind_members(struct archive *archive, struct layer *layer, const char *folder)
{
    struct arena *arena = &archive->model->arena;
    const char *attribute = !layer_is_model(layer)                  ? "cells"
                            : archive->is_feature_space && !*folder ? "preprocessors"
                                                                    : "layers";
    const char *list = arena_format(arena, "%s%s", folder, attribute);
    struct strmap counts = {0};
    bool ok = true;

    for (int i = 0; ok && i < layer->child_count; i++) {
        struct layer *child = &layer->children[i];

        if (is_operation(child))
            continue;

        struct layer *twin = find_twin(&archive->seen, child);
        bool is_first = !strmap_get(&counts, folder_class(child));
        /* Keras 3 counts a layer that it has stored already, and Keras 2 does not. */
        bool counts_too = !twin || archive->model->dialect == KERAS_3 || !is_marked_shared(child);
        const char *member = counts_too ? member_folder(arena, &counts, list, child) : NULL;

        if (archive->skips_numbers && member && !is_first && !has_weights_under(archive, member))
            member = member_folder(arena, &counts, list, child);
        ok = bind_or_share(archive, child, twin, member);
    }
    strmap_free(&counts);
    return ok;
}

static bool bind_folder(struct archive *archive, struct layer *layer, const char *folder)
{
    strmap_put(&archive->owners, folder, layer);
    if (layer_has_vocabulary(layer))
        return bind_vocabulary(archive, layer, folder);
    /* SpectralNormalization's own weights serve only training, and one repeats the inner kernel. */
    if (!layer_is(layer, LAYER_SpectralNormalization) && !bind_variables(archive, layer, folder))
        return false;
    if (layer_is_model(layer) || layer_is(layer, LAYER_StackedRNNCells))
        return bind_members(archive, layer, folder);
    for (int i = 0; i < layer->child_count; i++) {
        const char *attribute = layer_is(layer, LAYER_RNN)              ? "cell"
                                : !layer_is(layer, LAYER_Bidirectional) ? "layer"
                                : i == 0                                ? "forward_layer"
                                                                        : "backward_layer";
        struct layer *child = &layer->children[i];

        if (!bind_or_share(archive, child, find_twin(&archive->seen, child),
                           arena_format(&archive->model->arena, "%s%s/", folder, attribute)))
            return false;
    }
    return true;
}

static void index_datasets(struct archive *archive, const struct hdf5_file *file)
{
    for (int i = 0; i < file->datasets.count; i++) {
        const char *path = canonical_path(&archive->model->arena, file->datasets.items[i].path);
        struct constant *constant = file->datasets.items[i].constant;

        archive->skips_numbers |= starts_with(file->datasets.items[i].path, "_" OLD_LAYERS_FOLDER);
        strmap_put(&archive->datasets, path, constant);
        vec_push(&archive->paths, path);
        /* Each folder is a key too, with its final slash. */
        for (const char *slash = path; (slash = strchr(slash, '/'));)
            strmap_put_bytes(&archive->datasets, path, (size_t)(++slash - path), constant);
    }
}

/* Whether a weight at this path in the layer's folder is known to play no part in predicting. */
static bool is_harmless(const struct layer *layer, const char *path)
{
    /* A model's own attributes, such as its optimizer and metrics, are no part of its graph. */
    if (layer_is_model(layer))
        return !starts_with(path, "layers/");
    return strstr(path, "generator/") || layer_has_vocabulary(layer) ||
           layer_is(layer, LAYER_SpectralNormalization) ||
           config_is_true(json_member(layer->config, "stateful"));
}

/* Tells the innermost layer whose folder holds the dataset that it is not one of its weights. */
static void note_stray_weight(struct archive *archive, const char *path)
{
    struct layer *owner = &archive->model->root;
    const char *rest = path;

    for (const char *slash = path; (slash = strchr(slash, '/'));) {
        struct layer *layer = strmap_get_bytes(&archive->owners, path, (size_t)(++slash - path));

        if (layer) {
            owner = layer;
            rest = slash;
        }
    }
    if (!owner->stray_weight && !is_harmless(owner, rest))
        owner->stray_weight = rest;
}

static bool bind_and_free(struct archive *archive)
{
    bool ok = bind_folder(archive, &archive->model->root, "");

    for (int i = 0; ok && i < archive->paths.count; i++)
        if (!strmap_get(&archive->owners, archive->paths.items[i]))
            note_stray_weight(archive, archive->paths.items[i]);
    vec_free(&archive->paths);
    strmap_free(&archive->owners);
    strmap_free(&archive->datasets);
    strmap_free(&archive->assets);
    strmap_free(&archive->seen);
    return ok;
}

bool bind_archive_weights(struct keras_model *model, const struct hdf5_file *file,
                          struct diagnostic *err)
{
    struct archive archive = {model, .err = err};

    index_datasets(&archive, file);
    return bind_and_free(&archive);
}

static bool read_weights(struct keras_model *model, const struct archive_files *files,
                         bool is_space, struct diagnostic *err)
{
    struct archive archive = {model, .files = files, .is_feature_space = is_space, .err = err};
    hdf5_vec shards = {0};
    bool ok = archive_read_weights(files, &shards, err);

    for (int i = 0; ok && i < shards.count; i++)
        index_datasets(&archive, shards.items[i]);
    for (int64_t i = 0; ok && files->zip && i < zip_archive_count(files->zip); i++) {
        const char *name = zip_archive_name(files->zip, i);

        strmap_put(&archive.assets, canonical_path(&model->arena, name), (void *)name);
    }
    ok = ok && bind_and_free(&archive);
    for (int i = 0; i < shards.count; i++)
        hdf5_free(shards.items[i]);
    vec_free(&shards);
    return ok && merge_stored_forms(model, &model->root, files->limits, err);
}

struct keras_model *open_keras_archive(const char *path, struct buffer *file,
                                       const struct limits *limits, struct diagnostic *err)
{
    struct archive_files files = {file ? zip_archive_open(file, err) : NULL, path, limits};
    cJSON *config = !file || files.zip ? archive_read_json(&files, "config.json", err) : NULL;
    /* save_weights writes no metadata, but only Keras 3 writes shards. */
    bool is_bare = config && archive_is_sharded(&files) && !archive_has(&files, "metadata.json");
    cJSON *metadata = config && !is_bare ? archive_read_json(&files, "metadata.json", err) : NULL;
    bool is_space = is_feature_space(config);
    struct keras_model *model = keras_new(KERAS_2, json_string(metadata, "keras_version"));

    /* Keras 3 was first released as Keras Core 0.1. */
    if (is_bare || strtol(model->version, NULL, 10) >= 3 || starts_with(model->version, "0."))
        model->dialect = KERAS_3;
    model->json = is_space ? feature_space_as_model(config, &model->arena) : config;
    model->is_archive = true;
    if ((!metadata && !is_bare) || !read_layer_tree(model, err) ||
        !read_weights(model, &files, is_space, err)) {
        keras_close(model);
        model = NULL;
    }
    if (is_space)
        cJSON_Delete(config);
    cJSON_Delete(metadata);
    zip_archive_close(files.zip);
    return model;
}
