/* Reads a TensorFlow Lite model. docs/reference/onnx-and-tflite.md says what converts. */
#ifndef READERS_TFLITE_TFLITE_H
#define READERS_TFLITE_TFLITE_H

#include "readers/readers.h"

MUST_CHECK struct module *read_tflite(const char *path, struct buffer *file,
                                      const struct read_options *options, struct model_info *info,
                                      struct diagnostic *err);

#endif
