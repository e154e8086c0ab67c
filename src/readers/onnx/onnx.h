/* Reads an ONNX model. docs/reference/onnx-and-tflite.md says what converts. */
#ifndef READERS_ONNX_ONNX_H
#define READERS_ONNX_ONNX_H

#include "base/path.h"
#include "readers/readers.h"

/* Appends the files of external data to `files`. */
MUST_CHECK struct module *read_onnx(const char *path, struct buffer *file,
                                    const struct read_options *options, struct model_info *info,
                                    path_vec *files, struct diagnostic *err);

#endif
