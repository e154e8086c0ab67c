#include "base/arena.h"

#include <stdint.h>
#include <string.h>

#include "base/os.h"

enum { ALIGNMENT = 8, FIRST_BLOCK = 512, LARGEST_BLOCK = 8 << 20 };

struct arena_block {
    struct arena_block *older;
    _Alignas(ALIGNMENT) char bytes[];
};

static void add_block(struct arena *arena, size_t needed)
{
    size_t capacity = MAX(MIN(arena->capacity * 2, LARGEST_BLOCK), FIRST_BLOCK);

    capacity = MAX(capacity, needed);

    struct arena_block *block = xmalloc(sizeof *block + capacity);

    /* Passes chase pointers all over a large graph, and miss the TLB less with huge pages. */
    os_prefer_huge_pages(block, capacity);
    block->older = arena->blocks;
    *arena = (struct arena){block, 0, capacity};
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    size_t total;

    if (__builtin_mul_overflow(count, size, &total) || total > SIZE_MAX / 2)
        out_of_memory(SIZE_MAX);
    total = (total + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!arena->blocks || total > arena->capacity - arena->used)
        add_block(arena, total);

    char *start = arena->blocks->bytes + arena->used;

    arena->used += total;
    return memset(start, 0, total);
}

void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = arena_alloc(arena, count, size);

    return count > 0 ? memcpy(copy, items, count * size) : copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return arena_strndup(arena, text, strlen(text));
}

char *arena_strndup(struct arena *arena, const char *text, size_t size)
{
    char *copy = arena_alloc(arena, size + 1, 1);

    return size > 0 ? memcpy(copy, text, size) : copy;
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    char *text = xvformat(format, args);
    va_end(args);

    char *copy = arena_strdup(arena, text);

    free(text);
    return copy;
}

static void free_blocks(struct arena_block *block)
{
    while (block) {
        struct arena_block *older = block->older;

        free(block);
        block = older;
    }
}

void arena_reset(struct arena *arena)
{
    if (!arena->blocks)
        return;
    free_blocks(arena->blocks->older);
    arena->blocks->older = NULL;
    arena->used = 0;
}

void arena_free(struct arena *arena)
{
    free_blocks(arena->blocks);
    *arena = (struct arena){0};
}
