/* A hash table from byte strings to pointers. Keys are borrowed. A zeroed struct is empty. */
#ifndef BASE_STRMAP_H
#define BASE_STRMAP_H

#include <stddef.h>
#include <stdint.h>

/* There is no iteration, so that no output can depend on hash order. */
struct strmap {
    struct strmap_entry *entries;
    size_t count, capacity;
};

/* NULL when absent. */
void *strmap_get(const struct strmap *map, const char *key);
void *strmap_get_bytes(const struct strmap *map, const void *key, size_t size);
/* Returns the value that the key had before, or NULL. */
void *strmap_put(struct strmap *map, const char *key, void *value);
void *strmap_put_bytes(struct strmap *map, const void *key, size_t size, void *value);
void strmap_free(struct strmap *map);

/* Fast and stable across machines, but not cryptographic. */
uint64_t hash_bytes(const void *bytes, size_t size, uint64_t seed);

#endif
