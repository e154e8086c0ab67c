/* Compressed input files. */
#ifndef FORMATS_CONTAINERS_GZIP_H
#define FORMATS_CONTAINERS_GZIP_H

#include "base/buffer.h"
#include "base/limits.h"
#include "base/spill.h"

bool is_gzip(const struct buffer *file);
/* Takes gzip, also in several members, or a zlib stream. */
MUST_CHECK struct buffer *gzip_inflate(const struct buffer *file, const struct limits *limits,
                                       struct diagnostic *err);
/* The same, appended to a temporary file. */
MUST_CHECK bool gzip_inflate_to(struct spill *spill, const struct buffer *file,
                                const struct limits *limits, struct diagnostic *err);
/* Fails on a decompression bomb, long before the limit on its size would. */
MUST_CHECK bool check_growth(uint64_t packed, uint64_t unpacked, struct diagnostic *err);
/* Fills `to` with as much of the beginning as it can, and returns how much that is. */
size_t gzip_peek(const struct buffer *file, void *to, size_t size);

#endif
