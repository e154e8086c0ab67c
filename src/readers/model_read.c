#include "base/path.h"
#include "keras/model.h"
#include "readers/keras/keras.h"
#include "readers/tensorflow/tensorflow.h"
#include "readers/tfjs/tfjs.h"

const char *model_format_name(enum model_format format)
{
    static const char *const names[] = {
        [FORMAT_GRAPH_DEF] = "frozen GraphDef",    [FORMAT_TEXT_GRAPH_DEF] = "text GraphDef",
        [FORMAT_SAVED_MODEL] = "SavedModel",       [FORMAT_CHECKPOINT] = "checkpoint",
        [FORMAT_KERAS_H5] = "Keras HDF5 model",    [FORMAT_KERAS_ARCHIVE] = "Keras archive",
        [FORMAT_TFJS_GRAPH] = "TF.js graph model", [FORMAT_TFJS_LAYERS] = "TF.js layers model",
    };

    return names[format];
}

void model_info_free(struct model_info *info)
{
    vec_free(&info->signatures);
    keras_close(info->keras);
    info->keras = NULL;
}

static struct module *read_json(const char *path, const struct read_options *options,
                                struct model_info *info, struct diagnostic *err)
{
    struct model_json *json = model_json_read(path, options->limits, err);
    struct module *module = NULL;

    if (json && json->is_layers)
        module = read_tfjs_layers(json, options, info, err);
    else if (json)
        module = read_tfjs_graph(json, options, info, err);
    model_json_free(json);
    return module;
}

static struct module *read_located(const struct location *location,
                                   const struct read_options *options, struct model_info *info,
                                   struct diagnostic *err)
{
    const char *path = location->path;
    struct recognized file = {.content = CONTENT_KERAS};
    struct module *module;

    if (!path_is_folder(path) && !recognize_file(path, options->limits, &file, err))
        return NULL;
    info->file_bytes = file.file_size;
    if (file.content == CONTENT_JSON)
        module = read_json(path, options, info, err);
    else if (file.content == CONTENT_KERAS)
        module = read_keras(path, file.bytes, options, info, err);
    else
        module = read_tensorflow(location, &file, options, info, err);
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
