/* The stored bytes of all weights, end to end. Several threads may read different ranges. */
#ifndef WRITERS_WEIGHT_STREAM_H
#define WRITERS_WEIGHT_STREAM_H

#include "formats/tfjs/quantization.h"
#include "tensor/constant.h"

enum { STREAM_CHUNK = 256 << 10 }; /* stays in the cache between reading, hashing and writing */

struct weight_stream;

/* Finds a weight's size in the shards. A tensor of strings is loaded to be measured. */
MUST_CHECK bool stored_size(const struct constant *constant, enum precision kind, uint64_t *size,
                            struct diagnostic *err);

struct weight_stream *weight_stream_new(int capacity) NEVER_NULL;
void weight_stream_free(struct weight_stream *stream);
/* `size` is what stored_size gave. */
void weight_stream_add(struct weight_stream *stream, const struct constant *constant,
                       const struct quant_params *quant, uint64_t size);
/* At most STREAM_CHUNK bytes. Each byte may be read once: what has been read is freed. */
MUST_CHECK bool weight_stream_read(struct weight_stream *stream, uint64_t offset, size_t size,
                                   uint8_t *to, struct diagnostic *err);

#endif
