/* Tells from a file's content what it holds. */
#ifndef READERS_RECOGNIZE_H
#define READERS_RECOGNIZE_H

#include "base/buffer.h"
#include "base/limits.h"

enum content {
    CONTENT_GRAPH_DEF,
    CONTENT_META_GRAPH,
    CONTENT_SAVED_MODEL,
    CONTENT_KERAS, /* HDF5, or a zip with Keras's files */
    CONTENT_JSON,
    CONTENT_ONNX,
    CONTENT_TFLITE,
};

struct recognized {
    enum content content;
    bool was_text;
    struct buffer *bytes; /* inflated, and in the wire format if they were text; NULL for JSON */
    uint64_t file_size;
};

/* Fails with the cause if the file is no model. The caller releases `bytes`. */
MUST_CHECK bool recognize_file(const char *path, const struct limits *limits,
                               struct recognized *found, struct diagnostic *err);

#endif
