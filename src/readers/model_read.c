#include "base/path.h"
#include "keras/stand_ins.h"
#include "readers/import/import.h"
#include "readers/keras/keras.h"
#include "readers/onnx/onnx.h"
#include "readers/tensorflow/tensorflow.h"
#include "readers/tfjs/tfjs.h"
#include "readers/tflite/tflite.h"

const char *model_format_name(enum model_format format)
{
    static const char *const names[] = {
        [FORMAT_GRAPH_DEF] = "frozen GraphDef",
        [FORMAT_TEXT_GRAPH_DEF] = "text GraphDef",
        [FORMAT_SAVED_MODEL] = "SavedModel",
        [FORMAT_CHECKPOINT] = "checkpoint",
        [FORMAT_KERAS_H5] = "Keras HDF5 model",
        [FORMAT_KERAS_ARCHIVE] = "Keras archive",
        [FORMAT_TFJS_GRAPH] = "TF.js graph model",
        [FORMAT_TFJS_LAYERS] = "TF.js layers model",
        [FORMAT_ONNX] = "ONNX model",
        [FORMAT_TFLITE] = "TFLite model",
    };

    return names[format];
}

void model_info_free(struct model_info *info)
{
    vec_free(&info->signatures);
    vec_free(&info->aliases);
    keras_close(info->keras);
    info->keras = NULL;
}

bool check_no_refused_layers(const struct module *module, const struct model_info *info,
                             struct diagnostic *err)
{
    if (info->format == FORMAT_ONNX || info->format == FORMAT_TFLITE)
        return check_no_refused_ops(module, err);
    return (info->format != FORMAT_KERAS_H5 && info->format != FORMAT_KERAS_ARCHIVE) ||
           check_no_stand_ins(module, err);
}

static struct module *read_json(const char *path, const struct read_options *options,
                                struct model_info *info, path_vec *files, struct diagnostic *err)
{
    struct model_json *json = model_json_read(path, options->limits, err);
    enum cause cause = options->digests == DIGESTS_JUDGED ? CAUSE_CHECK : CAUSE_INPUT;
    struct module *module = NULL;

    if (json && (options->digests == DIGESTS_TRUSTED ||
                 check_digests(json, cause, options->limits, options->pool, err)))
        module = json->is_layers ? read_tfjs_layers(json, options, info, err)
                                 : read_tfjs_graph(json, options, info, err);
    for (int i = 0; module && i < json->manifest.weights.count; i++)
        info->has_quantized_weights |= json->manifest.weights.items[i].quant.kind != PRECISION_FULL;
    for (int i = 0; module && i < json->manifest.shards.count; i++)
        vec_push(files, path_join(json->folder, json->manifest.shards.items[i].path));
    if (module && json_member(json_member(json->root, INTERFACE_MEMBER), "inputs")) {
        char *inputs =
            json_print(json_member(json_member(json->root, INTERFACE_MEMBER), "inputs"), false);

        info->recorded_inputs = arena_strdup(&module->arena, inputs);
        free(inputs);
    }
    model_json_free(json);
    return module;
}

/* Lists the files of `folder` that a checkpoint or an unzipped Keras archive consists of. */
static void list_parts(const char *folder, path_vec *files)
{
    path_vec names = {0};

    if (!path_list(folder, &names, NULL))
        return;
    for (int i = 0; i < names.count; i++) {
        const char *name = names.items[i];

        if (ends_with(name, ".index") || strstr(name, ".data-") || ends_with(name, ".weights.h5") ||
            is_one_of(name, "config.json metadata.json model.weights.json"))
            vec_push(files, path_join(folder, name));
    }
    path_vec_free(&names);
}

/* `files` holds those that the reader has listed. */
static void record_files(struct module *module, const char *path, path_vec *files,
                         struct model_info *info)
{
    char *folder = path_folder(path), *variables = path_join(folder, "variables");

    if (info->format == FORMAT_SAVED_MODEL || info->format == FORMAT_CHECKPOINT)
        list_parts(info->format == FORMAT_SAVED_MODEL ? variables : folder, files);
    if (path_is_folder(path))
        list_parts(path, files);
    else
        vec_push(files, xstrdup(path));
    info->files = arena_alloc(&module->arena, (size_t)files->count, sizeof *info->files);
    info->file_count = files->count;
    for (int i = 0; i < files->count; i++)
        info->files[i] = arena_strdup(&module->arena, files->items[i]);
    free(variables);
    free(folder);
}

static struct module *read_located(const struct location *location,
                                   const struct read_options *options, struct model_info *info,
                                   struct diagnostic *err)
{
    const char *path = location->path;
    struct recognized file = {.content = CONTENT_KERAS};
    path_vec files = {0};
    struct module *module;

    if (!path_is_folder(path) && !recognize_file(path, options->limits, &file, err))
        return NULL;
    info->file_bytes = file.file_size;
    if (file.content == CONTENT_JSON)
        module = read_json(path, options, info, &files, err);
    else if (file.content == CONTENT_ONNX)
        module = read_onnx(path, file.bytes, options, info, &files, err);
    else if (file.content == CONTENT_TFLITE)
        module = read_tflite(path, file.bytes, options, info, err);
    else if (file.content == CONTENT_KERAS)
        module = read_keras(path, file.bytes, options, info, err);
    else
        module = read_tensorflow(location, &file, options, info, err);
    if (module)
        record_files(module, path, &files, info);
    path_vec_free(&files);
    buffer_release(file.bytes);
    return module;
}

struct module *model_read(const char *path, const struct read_options *options,
                          struct model_info *info, struct diagnostic *err)
{
    struct location location;
    struct module *module = NULL;

    *info = (struct model_info){0};
    if (locate_model(path, &location, options->diagnostics, err))
        module = read_located(&location, options, info, err);
    arena_free(&location.arena);
    return module;
}
