/* Opens a model in any of the three containers, and builds its graph. */
#include "readers/keras/keras.h"

#include "keras/network.h"
#include "readers/keras/containers.h"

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

static struct keras_model *open_layers_model(const struct model_json *json, uint64_t *file_bytes,
                                             const struct limits *limits, struct diagnostic *err)
{
    struct stored_weights weights = {0};
    struct keras_model *model = NULL;
    struct arena names = {0};

    if (model_json_check(json, err) && stored_weights_open(&weights, json, limits, err)) {
        for (int i = 0; i < json->manifest.weights.count; i++)
            index_short_name(&weights.by_name, json->manifest.weights.items[i].name,
                             weights.constants.items[i], &names);
        model = keras_from_topology(json->topology, &weights.by_name, err);
        if (!model || !all_weights_are_used(json, model, err)) {
            error_add_context(err, "%s", json->path);
            keras_close(model);
            model = NULL;
        }
    }
    *file_bytes = json->size + weights.shard_bytes;
    stored_weights_free(&weights);
    arena_free(&names);
    return model;
}

static struct network *build_network(struct keras_model *model, const struct read_options *options,
                                     struct diagnostic *err)
{
    for (int i = 0; i < options->allowed_settings.count; i++)
        vec_push(&model->allowed_settings,
                 arena_strdup(&model->arena, options->allowed_settings.items[i]));
    for (int i = 0; i < options->inputs.count; i++)
        vec_push(&model->cut_inputs, arena_strdup(&model->arena, options->inputs.items[i]));
    model->allows_stand_ins = model->dialect != TFJS_LAYERS;

    struct network *network = network_new(model, options->limits, options->diagnostics, err);

    /* The writer of layers models builds the network again, and cannot cut it. */
    model->allows_stand_ins = false;
    return network;
}

/* Lists the keys under which a dictionary holds the model's inputs or outputs. */
static void list_keys(const cJSON *structure, const name_vec *names, bool is_output,
                      struct module *module, alias_vec *aliases)
{
    json_vec references = {0};

    config_flatten(structure, &references);
    for (int i = 0; i < MIN(references.count, names->count); i++)
        if (references.items[i] != structure && references.items[i]->string)
            vec_push(aliases,
                     (struct alias){arena_strdup(&module->arena, references.items[i]->string),
                                    names->items[i], is_output});
    vec_free(&references);
}

/* Takes over the model, which may be NULL. */
static struct module *module_from(struct keras_model *model, const char *path,
                                  const struct read_options *options, struct model_info *info,
                                  struct diagnostic *err)
{
    struct network *network = model ? build_network(model, options, err) : NULL;
    struct module *module = network ? network_take_module(network) : NULL;

    if (module) {
        const char *library = starts_with(model->version, "tfjs") ? "" : "Keras ";

        /* Builders emit some sizes that they turn out not to need. */
        for_each_graph (graph, module)
            if (graph != module->main || !options->keep_all_nodes)
                graph_prune(graph);
        list_keys(json_member(model->root.config, "input_layers"), &module->main->arg_names, false,
                  module, &info->aliases);
        list_keys(json_member(model->root.config, "output_layers"), &module->main->result_names,
                  true, module, &info->aliases);
        add_aliases(module->main, &info->aliases);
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
    bool is_archive = !file || (file->size >= 2 && memcmp(file->data, "PK", 2) == 0);
    struct keras_model *model = is_archive ? open_keras_archive(path, file, options->limits, err)
                                           : open_keras_h5(file, options->limits, err);

    if (!model)
        error_add_context(err, "%s", path);
    info->format = is_archive ? FORMAT_KERAS_ARCHIVE : FORMAT_KERAS_H5;
    return module_from(model, path, options, info, err);
}

struct module *read_tfjs_layers(const struct model_json *json, const struct read_options *options,
                                struct model_info *info, struct diagnostic *err)
{
    info->format = FORMAT_TFJS_LAYERS;
    return module_from(open_layers_model(json, &info->file_bytes, options->limits, err), json->path,
                       options, info, err);
}
