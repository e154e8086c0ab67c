/* For files that are too many to keep open or mapped: shards and TFRecord files. */
#ifndef FORMATS_FILE_RANGE_H
#define FORMATS_FILE_RANGE_H

#include <stddef.h>
#include <stdint.h>

#include "base/diagnostic.h"

/* Returns false unless it is a plain file. */
bool measure_file(const char *path, uint64_t *size);
/* Opens the file, reads the range and closes it. Safe from any thread. */
MUST_CHECK bool read_file_range(const char *path, uint64_t offset, size_t size, uint8_t *to,
                                struct diagnostic *err);

#endif
