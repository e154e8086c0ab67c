#include "base/strmap.h"

#include <string.h>

#include "base/alloc.h"

struct strmap_entry {
    const void *key;
    void *value;
    size_t size;
    uint64_t hash;
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ (hash >> 29);
}

uint64_t hash_bytes(const void *bytes, size_t size, uint64_t seed)
{
    const unsigned char *at = bytes;
    uint64_t hash = mix(seed, size);
    uint64_t word;

    for (; size >= sizeof word; size -= sizeof word, at += sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 0; size > 0; size--)
        word = word << 8 | at[size - 1];
    return mix(mix(hash, word), 0);
}

static struct strmap_entry *find_slot(const struct strmap *map, const struct strmap_entry *wanted)
{
    for (size_t i = wanted->hash;; i++) {
        struct strmap_entry *entry = &map->entries[i & (map->capacity - 1)];

        if (!entry->key)
            return entry;
        if (entry->hash == wanted->hash && entry->size == wanted->size &&
            memcmp(entry->key, wanted->key, wanted->size) == 0)
            return entry;
    }
}

static void grow(struct strmap *map)
{
    struct strmap old = *map;

    map->capacity = MAX(old.capacity * 2, 16);
    map->entries = xcalloc(map->capacity, sizeof *map->entries);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].key)
            *find_slot(map, &old.entries[i]) = old.entries[i];
    free(old.entries);
}

static struct strmap_entry make_entry(const void *key, size_t size, void *value)
{
    /* A NULL key marks a free slot, so the empty key needs an address. */
    return (struct strmap_entry){size ? key : "", value, size, hash_bytes(key, size, 0)};
}

void *strmap_get_bytes(const struct strmap *map, const void *key, size_t size)
{
    struct strmap_entry wanted = make_entry(key, size, NULL);

    return map->count > 0 ? find_slot(map, &wanted)->value : NULL;
}

void *strmap_put_bytes(struct strmap *map, const void *key, size_t size, void *value)
{
    struct strmap_entry entry = make_entry(key, size, value);

    if (map->count * 2 >= map->capacity)
        grow(map);

    struct strmap_entry *slot = find_slot(map, &entry);
    void *previous = slot->value;

    map->count += !slot->key;
    *slot = entry;
    return previous;
}

void *strmap_get(const struct strmap *map, const char *key)
{
    return strmap_get_bytes(map, key, strlen(key));
}

void *strmap_put(struct strmap *map, const char *key, void *value)
{
    return strmap_put_bytes(map, key, strlen(key), value);
}

void strmap_free(struct strmap *map)
{
    free(map->entries);
    *map = (struct strmap){0};
}
