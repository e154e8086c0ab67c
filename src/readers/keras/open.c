/* Takes a model's description and weights out of their containers. */
#include "base/path.h"
#include "formats/containers/zip_archive.h"
#include "readers/keras/config.h"
#include "readers/keras/keras.h"
#include "readers/keras/network.h"
#include "readers/locate.h"
#include "readers/recognize.h"

#define CONFIG_NAME "config.json"
#define WEIGHTS_NAME "model.weights.h5"

/* A .keras file, or the same files in a folder. */
struct container {
    struct zip_archive *zip;
    const char *folder;
    const struct limits *limits;
};

void keras_close(struct keras_model *model)
{
    if (!model)
        return;
    for (int i = 0; i < model->constants.count; i++)
        constant_release(model->constants.items[i]);
    vec_free(&model->constants);
    cJSON_Delete(model->json);
    arena_free(&model->arena);
    free(model);
}

static struct keras_model *model_new(enum model_format format)
{
    struct keras_model *model = xcalloc(1, sizeof *model);

    *model = (struct keras_model){format, KERAS_2, .version = "", .backend = ""};
    return model;
}

static void set_version(struct keras_model *model, const char *version)
{
    model->version = arena_strdup(&model->arena, version ? version : "");
    if (model->format == FORMAT_TFJS_LAYERS)
        model->dialect = TFJS_LAYERS;
    else if (strtol(model->version, NULL, 10) >= 3 ||
             /* Keras 3 was first released as Keras Core 0.1. */
             (model->format == FORMAT_KERAS_ARCHIVE && starts_with(model->version, "0.")))
        model->dialect = KERAS_3;
}

/* Some versions put the attribute only beside the weights. */
static const char *h5_text(const struct hdf5_file *file, const char *name)
{
    struct hdf5_texts texts = hdf5_attribute(file, "", name);

    if (texts.count == 0)
        texts = hdf5_attribute(file, "model_weights", name);
    return texts.count > 0 ? texts.items[0] : "";
}

static bool holds_no_model(const struct hdf5_file *file, struct diagnostic *err)
{
    bool has_weights = h5_text(file, "layer_names")[0] || h5_text(file, "layer_names0")[0];

    for (int i = 0; i < file->datasets.count; i++)
        has_weights = has_weights || strstr(file->datasets.items[i].path, "vars/");
    if (!has_weights)
        return bad_input(err, "is an HDF5 file, but holds no Keras model");
    error_set(err, CAUSE_INPUT, "holds only weights, without the model that they belong to");
    return with_remedy(err, "Build the model in Python, and save it whole:\n"
                            "    model.load_weights(FILE)\n"
                            "    model.save(\"model.keras\")");
}

static bool read_h5(struct keras_model *model, struct buffer *bytes, const struct limits *limits,
                    struct diagnostic *err)
{
    struct hdf5_file *file = hdf5_read(bytes, 0, bytes->size, limits, err);

    if (!file)
        return false;

    const char *config = h5_text(file, "model_config");

    set_version(model, h5_text(file, "keras_version"));
    model->backend = arena_strdup(&model->arena, h5_text(file, "backend"));
    if (config[0])
        model->json = config_parse(config, strlen(config), err);

    bool ok =
        config[0] ? model->json || with_context(err, "model_config") : holds_no_model(file, err);

    ok = ok && read_layer_tree(model, err) && bind_h5_weights(model, file, err);
    hdf5_free(file);
    return ok;
}

static bool read_entry(const struct container *container, const char *name, struct zip_entry *entry,
                       struct diagnostic *err)
{
    if (container->zip)
        return zip_archive_read(container->zip, name, container->limits, entry, err);

    char *path = path_join(container->folder, name);
    struct buffer *file =
        path_refuse_pipe(path, err) ? buffer_open(path, container->limits, err) : NULL;

    free(path);
    *entry = (struct zip_entry){file, 0, file ? file->size : 0};
    return file != NULL;
}

static cJSON *read_json_entry(const struct container *container, const char *name,
                              struct diagnostic *err)
{
    struct zip_entry entry;

    if (!read_entry(container, name, &entry, err))
        return NULL;

    cJSON *json = config_parse((char *)entry.buffer->data + entry.offset, entry.size, err);

    buffer_release(entry.buffer);
    if (!json)
        error_add_context(err, "%s", name);
    return json;
}

static bool read_container(struct keras_model *model, const struct container *container,
                           struct diagnostic *err)
{
    model->json = read_json_entry(container, CONFIG_NAME, err);

    cJSON *metadata = model->json ? read_json_entry(container, "metadata.json", err) : NULL;
    struct zip_entry entry;

    if (!metadata)
        return false;
    set_version(model, json_string(metadata, "keras_version"));
    cJSON_Delete(metadata);
    if (!read_layer_tree(model, err) || !read_entry(container, WEIGHTS_NAME, &entry, err))
        return false;

    struct hdf5_file *file =
        hdf5_read(entry.buffer, entry.offset, entry.size, container->limits, err);
    bool ok = file ? bind_archive_weights(model, file, err) : with_context(err, WEIGHTS_NAME);

    hdf5_free(file);
    buffer_release(entry.buffer);
    return ok;
}

static bool is_zip(const struct buffer *file)
{
    return file->size >= 2 && memcmp(file->data, "PK", 2) == 0;
}

static struct keras_model *open_keras_file(const char *path, struct buffer *file,
                                           const struct limits *limits, struct diagnostic *err)
{
    struct keras_model *model = model_new(FORMAT_KERAS_ARCHIVE);
    struct container container = {.folder = path, .limits = limits};
    bool ok;

    if (file && !is_zip(file)) {
        model->format = FORMAT_KERAS_H5;
        ok = read_h5(model, file, limits, err);
    } else {
        container.zip = file ? zip_archive_open(file, err) : NULL;
        ok = (!file || container.zip) && read_container(model, &container, err);
        zip_archive_close(container.zip);
    }
    if (ok)
        return model;
    error_add_context(err, "%s", path);
    keras_close(model);
    return NULL;
}

struct keras_model *keras_from_topology(const cJSON *topology, const struct strmap *weights,
                                        struct diagnostic *err)
{
    struct keras_model *model = model_new(FORMAT_TFJS_LAYERS);
    const cJSON *config = json_member(topology, "model_config");

    set_version(model, json_string(topology, "keras_version"));
    model->json = cJSON_Duplicate(config ? config : topology, true);
    if (config_simplify(model->json, err) && read_layer_tree(model, err) &&
        bind_tfjs_weights(model, weights, err))
        return model;
    keras_close(model);
    return NULL;
}

/* TF.js also takes "lstm/lstm_cell/kernel" for "lstm/kernel". */
static void add_short_names(const struct manifest *manifest, struct stored_weights *weights,
                            struct arena *arena)
{
    for (int i = 0; i < manifest->weights.count; i++) {
        const char *name = manifest->weights.items[i].name, *last = strrchr(name, '/');
        const char *cut = last;

        while (cut && cut > name && *--cut != '/')
            continue;
        if (!cut || cut == name)
            continue;
        name = arena_format(arena, "%.*s%s", (int)(cut - name), name, last);
        if (!strmap_get(&weights->by_name, name))
            strmap_put(&weights->by_name, name, weights->constants.items[i]);
    }
}

static bool all_weights_are_used(const struct model_json *json, const struct keras_model *model,
                                 struct diagnostic *err)
{
    int count = 0;

    for (int i = 0; i < json->manifest.weights.count; i++)
        count += !json->manifest.weights.items[i].is_optimizer_state;
    return count <= model->constants.count ||
           bad_input(err, "the manifest has %d weights and the layers only %d, which TF.js refuses",
                     count, model->constants.count);
}

static struct keras_model *open_layers_model(const struct model_json *json,
                                             const struct limits *limits, struct diagnostic *err)
{
    struct stored_weights weights = {0};
    struct keras_model *model = NULL;
    struct arena names = {0};

    if (model_json_check(json, err) && stored_weights_open(&weights, json, limits, err)) {
        add_short_names(&json->manifest, &weights, &names);
        model = keras_from_topology(json->topology, &weights.by_name, err);
        if (!model || !all_weights_are_used(json, model, err)) {
            error_add_context(err, "%s", json->path);
            keras_close(model);
            model = NULL;
        }
    }
    stored_weights_free(&weights);
    arena_free(&names);
    return model;
}

static struct keras_model *open_located(const char *path, enum model_format format,
                                        const struct limits *limits, struct diagnostic *err)
{
    struct keras_model *model = NULL;

    if (format == FORMAT_TFJS_LAYERS) {
        struct model_json *json = model_json_open(path, err);

        model = json ? open_layers_model(json, limits, err) : NULL;
        model_json_free(json);
    } else if (path_is_folder(path)) {
        model = open_keras_file(path, NULL, limits, err);
    } else {
        struct recognized file = {0};

        if (recognize_file(path, limits, &file, err))
            model = open_keras_file(path, file.bytes, limits, err);
        buffer_release(file.bytes);
    }
    return model;
}

struct keras_model *keras_open(const char *path, enum model_format format,
                               const struct limits *limits, struct diagnostic *err)
{
    struct location location;
    struct diagnostics notes = {0};
    struct keras_model *model = locate_model(path, &location, &notes, err)
                                    ? open_located(location.path, format, limits, err)
                                    : NULL;

    diagnostics_free(&notes);
    arena_free(&location.arena);
    return model;
}

/* Closes the model, which may be NULL. */
static struct module *module_from(struct keras_model *model, const char *path,
                                  const struct read_options *options, struct model_info *info,
                                  struct diagnostic *err)
{
    struct network *network = model ? network_build(model, options, err) : NULL;
    struct module *module = network ? network_take_module(network) : NULL;

    if (module) {
        const char *library = starts_with(model->version, "tfjs") ? "" : "Keras ";

        /* Builders leave sizes behind that they turned out not to need. */
        for_each_graph (graph, module)
            if (graph != module->main || !options->keep_all_nodes)
                graph_prune(graph);
        info->format = model->format;
        if (model->version[0])
            info->producer = arena_format(&module->arena, "%s%.40s", library, model->version);
    } else if (model) {
        error_add_context(err, "%s", path);
    }
    network_free(network);
    if (module && options->keeps_keras_model)
        info->keras = model;
    else
        keras_close(model);
    return module;
}

struct module *read_keras(const char *path, struct buffer *file, const struct read_options *options,
                          struct model_info *info, struct diagnostic *err)
{
    return module_from(open_keras_file(path, file, options->limits, err), path, options, info, err);
}

struct module *read_tfjs_layers(const struct model_json *json, const struct read_options *options,
                                struct model_info *info, struct diagnostic *err)
{
    return module_from(open_layers_model(json, options->limits, err), json->path, options, info,
                       err);
}
