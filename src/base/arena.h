/* Many small allocations that are freed together. A zeroed struct is an empty arena. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include "base/alloc.h"

struct arena {
    struct arena_block *blocks;
    size_t used, capacity; /* of the newest block */
};

/* Zeroed, and aligned to 8 bytes. */
void *arena_alloc(struct arena *arena, size_t count, size_t size) NEVER_NULL;
void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size) NEVER_NULL;
char *arena_strdup(struct arena *arena, const char *text) NEVER_NULL;
char *arena_strndup(struct arena *arena, const char *text, size_t size) NEVER_NULL;
char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2) NEVER_NULL;
/* Forgets every allocation but keeps the newest block for reuse. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);

#endif
