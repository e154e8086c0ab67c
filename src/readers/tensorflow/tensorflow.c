#include "readers/tensorflow/tensorflow.h"

#include "base/path.h"
#include "readers/tensorflow/meta_graph.h"

/* The bytes of a message that the file has once; of several, the last. */
static struct span last_field(const ProtobufCMessageDescriptor *type, struct span bytes,
                              const char *name)
{
    span_vec found = {0};

    message_find(type, bytes, name, &found);
    bytes = found.count > 0 ? vec_last(&found) : (struct span){0};
    vec_free(&found);
    return bytes;
}

/* Narrows `bytes` to those of the chosen MetaGraphDef. */
static bool choose_meta_graph(struct meta_graph *meta, struct span *bytes)
{
    const Tf__SavedModel *model =
        message_unpack(&meta->messages, &tf__saved_model__descriptor, *bytes, meta->err);
    span_vec graphs = {0};
    int index;

    if (!model || !choose_tags(meta, model, &index))
        return false;
    message_find(&tf__saved_model__descriptor, *bytes, "meta_graphs", &graphs);
    meta->message = model->meta_graphs[index];
    *bytes = graphs.items[index];
    meta->object_bytes = last_field(&tf__meta_graph__descriptor, *bytes, "object_graph_def");
    vec_free(&graphs);
    return true;
}

static bool open_graph(struct meta_graph *meta, const struct recognized *file)
{
    struct module *module = meta->def.module;
    struct span bytes = span_of_buffer(file->bytes);

    if (file->content == CONTENT_SAVED_MODEL) {
        if (!choose_meta_graph(meta, &bytes))
            return false;
    } else if (meta->options->signature || meta->options->tags) {
        return bad_usage(meta->err, "only a SavedModel has signatures and tags, and this is a %s",
                         model_format_name(meta->info->format));
    } else {
        meta->message = message_unpack(
            &meta->messages, &tf__meta_graph__descriptor,
            file->content == CONTENT_META_GRAPH ? bytes : (struct span){0}, meta->err);
    }
    if (!meta->message)
        return false;
    if (file->content != CONTENT_GRAPH_DEF)
        bytes = last_field(&tf__meta_graph__descriptor, bytes, "graph_def");

    const Tf__MetaInfo *about = meta->message->meta_info_def;

    if (about && about->tensorflow_version)
        meta->info->producer =
            arena_format(&module->arena, "TensorFlow %s", about->tensorflow_version);
    return graph_def_open(&meta->def, module, file->bytes, bytes, meta->err);
}

/* Where the variables' values should lie, or NULL. The caller frees it. */
static char *weights_prefix(const struct location *location, enum content content,
                            const char *folder)
{
    const char *path = location->path, *meta = strstr(path_base(path), ".meta");

    if (content == CONTENT_SAVED_MODEL)
        return path_join(folder, "variables/variables");
    if (location->weights)
        return xstrdup(location->weights);
    return content == CONTENT_META_GRAPH && meta ? xstrndup(path, (size_t)(meta - path)) : NULL;
}

static bool report_missing_weights(struct meta_graph *meta, const char *index)
{
    bool is_saved_model = meta->info->format == FORMAT_SAVED_MODEL;

    error_set(meta->err, CAUSE_INPUT,
              "%s: the file is missing, so this is a %s without its variables", index,
              is_saved_model ? "SavedModel" : "graph");
    return with_remedy(meta->err, is_saved_model
                                      ? "Copy the SavedModel's whole folder, with variables/ in it."
                                      : "Copy the checkpoint's .index and .data-* files too. If "
                                        "they have another prefix, give tf2js the .index.");
}

static bool open_weights(struct meta_graph *meta, const char *prefix, bool was_asked_for)
{
    const char *index = arena_format(&meta->messages.arena, "%s.index", prefix);
    const Tf__Saver *saver = meta->message->saver_def;

    if (!path_is_file(index) && path_is_file(prefix)) {
        error_set(meta->err, CAUSE_UNSUPPORTED,
                  "%s: tf2js cannot read checkpoints in the single-file format of TensorFlow 0.11",
                  prefix);
        return with_remedy(meta->err,
                           "Restore it with tf.compat.v1.train.Saver, and save it again.");
    }
    if (!path_is_file(index))
        return !(was_asked_for || (saver && saver->restore_op_name[0]) ||
                 has_variable_objects(meta)) ||
               report_missing_weights(meta, index);
    meta->checkpoint = checkpoint_open(prefix, meta->options->limits, meta->err);
    if (meta->checkpoint)
        meta->info->file_bytes += checkpoint_file_bytes(meta->checkpoint);
    return meta->checkpoint != NULL;
}

static bool load_state(struct meta_graph *meta, const struct location *location,
                       enum content content)
{
    struct module *module = meta->def.module;
    char *folder = path_folder(location->path), *prefix = weights_prefix(location, content, folder);

    module->folder =
        arena_format(&module->arena, content == CONTENT_SAVED_MODEL ? "%s/assets" : "%s", folder);

    bool ok =
        (!prefix || open_weights(meta, prefix, location->weights != NULL)) && restore_state(meta);

    free(prefix);
    free(folder);
    return ok;
}

static bool finish_graph(struct meta_graph *meta)
{
    struct module *module = meta->def.module;

    if (meta->info->format == FORMAT_SAVED_MODEL && !bind_signature(meta))
        return false;
    if (!module->has_signature || meta->options->keep_all_nodes)
        return graph_def_finish(&meta->def, meta->err);
    graph_prune(module->main);
    if (!graph_def_finish(&meta->def, meta->err))
        return false;
    warn_of_training_signature(meta);
    return true;
}

static enum model_format format_of(const struct location *location, const struct recognized *file)
{
    if (file->content == CONTENT_SAVED_MODEL)
        return FORMAT_SAVED_MODEL;
    if (file->content == CONTENT_META_GRAPH || location->weights)
        return FORMAT_CHECKPOINT;
    return file->was_text ? FORMAT_TEXT_GRAPH_DEF : FORMAT_GRAPH_DEF;
}

static bool read_model(struct meta_graph *meta, const struct location *location,
                       const struct recognized *file)
{
    if (!open_graph(meta, file) || !read_objects(meta) ||
        (file->content == CONTENT_SAVED_MODEL && !bind_assets(meta)))
        return with_context(meta->err, "%s", location->path);
    return load_state(meta, location, file->content) &&
           (finish_graph(meta) || with_context(meta->err, "%s", location->path));
}

struct module *read_tensorflow(const struct location *location, const struct recognized *file,
                               const struct read_options *options, struct model_info *info,
                               struct diagnostic *err)
{
    struct module *module = module_new(options->limits);
    struct meta_graph meta = {
        .def.module = module, .path = location->path, .options = options, .info = info, .err = err};

    info->format = format_of(location, file);

    bool ok = read_model(&meta, location, file);

    vec_free(&meta.setup);
    checkpoint_close(meta.checkpoint);
    messages_free(&meta.messages);
    graph_def_close(&meta.def);
    if (ok)
        return module;
    vec_free(&info->signatures);
    module_free(module);
    return NULL;
}
