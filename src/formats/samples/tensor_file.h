/* One tensor in a file: .npy, or JSON as {"shape": [2], "values": ["a", "b"]}. */
#ifndef FORMATS_SAMPLES_TENSOR_FILE_H
#define FORMATS_SAMPLES_TENSOR_FILE_H

#include <cJSON.h>

#include "tensor/tensor.h"

/* The format is told by content. */
MUST_CHECK struct tensor *tensor_file_parse(struct buffer *file, const struct limits *limits,
                                            struct diagnostic *err);
/* JSON for strings and for a name that ends in .json, else .npy. */
MUST_CHECK bool tensor_file_write(const char *path, const struct tensor *tensor,
                                  struct diagnostic *err);
/* Without a "dtype" key, the first value tells: string, bool or float64. */
MUST_CHECK struct tensor *tensor_from_json(const cJSON *object, const struct limits *limits,
                                           struct diagnostic *err);

#endif
