#include "formats/gzip.h"
#include "readers/readers.h"
#include "readers/tensorflow/graph_def.h"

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

struct module *model_read(const char *path, const struct read_options *options,
                          struct model_info *info, struct error *err)
{
    struct buffer *file = buffer_open(path, err);

    if (!file)
        return NULL;
    *info = (struct model_info){.format = FORMAT_GRAPH_DEF, .file_bytes = file->size};

    struct buffer *plain =
        is_gzip(file) ? gzip_inflate(file, options->limits, err) : buffer_retain(file);
    struct module *module = module_new(options->limits);
    struct graph_def def = {0};
    bool ok = plain && graph_def_open(&def, module, plain, span_of_buffer(plain), err) &&
              graph_def_finish(&def, err);

    graph_def_close(&def);
    buffer_release(plain);
    buffer_release(file);
    if (ok)
        return module;
    error_add_context(err, "%s", path);
    module_free(module);
    return NULL;
}
