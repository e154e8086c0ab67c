/* Decoded samples by index: in memory up to a limit, and past that in a temporary file. */
#ifndef DATA_CACHE_H
#define DATA_CACHE_H

#include "tensor/tensor.h"

struct sample_cache;

/* Each sample is `width` tensors and a label. All three calls are safe from any thread. */
struct sample_cache *cache_new(int width, uint64_t memory_bytes) NEVER_NULL;
void cache_free(struct sample_cache *cache);
MUST_CHECK bool cache_put(struct sample_cache *cache, int64_t index, struct tensor *const *tensors,
                          int64_t label, struct diagnostic *err);
/* Leaves the tensors NULL if the sample is not there. */
MUST_CHECK bool cache_get(struct sample_cache *cache, int64_t index, struct tensor **tensors,
                          int64_t *label, struct diagnostic *err);

#endif
