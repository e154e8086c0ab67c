#include "data/cache.h"

#include <pthread.h>

#include "base/spill.h"
#include "base/strmap.h"

/* A tensor without `data` lies in the temporary file at `offset`. Strings stay in memory. */
struct cached_tensor {
    struct tensor *tensor;
    uint64_t offset;
};

struct cache_entry {
    int64_t index, label;
    struct cached_tensor tensors[];
};

struct sample_cache {
    pthread_mutex_t lock;
    int width;
    uint64_t memory_left;
    VEC(struct cache_entry *) entries;
    struct strmap by_index;
    struct spill spill;
};

struct sample_cache *cache_new(int width, uint64_t memory_bytes)
{
    struct sample_cache *cache = xcalloc(1, sizeof *cache);

    pthread_mutex_init(&cache->lock, NULL);
    cache->width = width;
    cache->memory_left = memory_bytes;
    return cache;
}

void cache_free(struct sample_cache *cache)
{
    if (!cache)
        return;
    for (int i = 0; i < cache->entries.count; i++) {
        for (int k = 0; k < cache->width; k++)
            tensor_release(cache->entries.items[i]->tensors[k].tensor);
        free(cache->entries.items[i]);
    }
    vec_free(&cache->entries);
    strmap_free(&cache->by_index);
    spill_close(&cache->spill);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

static bool keep(struct sample_cache *cache, const struct tensor *tensor,
                 struct cached_tensor *kept, struct diagnostic *err)
{
    size_t size = tensor_bytes(tensor);

    if (size <= cache->memory_left || !dtype_is_plain(tensor->dtype)) {
        cache->memory_left -= MIN(size, cache->memory_left);
        kept->tensor = tensor_retain(tensor);
        return true;
    }
    *kept =
        (struct cached_tensor){tensor_new_empty(tensor->dtype, &tensor->shape), cache->spill.size};
    return spill_append(&cache->spill, tensor->data, size, err);
}

bool cache_put(struct sample_cache *cache, int64_t index, struct tensor *const *tensors,
               int64_t label, struct diagnostic *err)
{
    struct cache_entry *entry =
        xcalloc(1, sizeof *entry + (size_t)cache->width * sizeof *entry->tensors);
    bool ok = true;

    entry->index = index;
    entry->label = label;
    pthread_mutex_lock(&cache->lock);
    vec_push(&cache->entries, entry);
    for (int i = 0; ok && i < cache->width; i++)
        ok = keep(cache, tensors[i], &entry->tensors[i], err);
    if (ok)
        strmap_put_bytes(&cache->by_index, &entry->index, sizeof index, entry);
    pthread_mutex_unlock(&cache->lock);
    return ok;
}

bool cache_get(struct sample_cache *cache, int64_t index, struct tensor **tensors, int64_t *label,
               struct diagnostic *err)
{
    pthread_mutex_lock(&cache->lock);

    const struct cache_entry *entry = strmap_get_bytes(&cache->by_index, &index, sizeof index);

    pthread_mutex_unlock(&cache->lock);
    for (int i = 0; entry && i < cache->width; i++) {
        const struct tensor *kept = entry->tensors[i].tensor;

        *label = entry->label;
        tensors[i] = kept->data ? tensor_retain(kept) : tensor_new(kept->dtype, &kept->shape);
        if (!kept->data && !spill_read(&cache->spill, entry->tensors[i].offset, tensor_bytes(kept),
                                       tensors[i]->data, err))
            return false;
    }
    return true;
}
