/* Reads Keras 2 and Keras 3 files, and TF.js layers models. Nothing in them is ever executed. */
#ifndef READERS_KERAS_KERAS_H
#define READERS_KERAS_KERAS_H

#include "formats/tfjs/model_json.h"
#include "readers/readers.h"

/*
 * These do model_read's work for their formats, but do not set `file_bytes`. `file` holds the bytes
 * at `path`, and is NULL for a folder.
 */
MUST_CHECK struct module *read_keras(const char *path, struct buffer *file,
                                     const struct read_options *options, struct model_info *info,
                                     struct diagnostic *err);
/* Gives the model the meaning that it has in TF.js, and fails where TF.js would. */
MUST_CHECK struct module *read_tfjs_layers(const struct model_json *json,
                                           const struct read_options *options,
                                           struct model_info *info, struct diagnostic *err);

#endif
