#include "base/alloc.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { VECTOR_ALIGNMENT = 64 };

void (*_Atomic out_of_memory_handler)(size_t size);

void out_of_memory(size_t size)
{
    void (*handler)(size_t size) = out_of_memory_handler;

    if (handler)
        handler(size);
    fprintf(stderr, "tf2js: out of memory (asked for %zu bytes)\n", size);
    abort();
}

static void *checked(void *block, size_t size)
{
    if (!block)
        out_of_memory(size);
    return block;
}

static size_t total_size(size_t count, size_t size)
{
    size_t total;

    if (__builtin_mul_overflow(count, size, &total))
        out_of_memory(SIZE_MAX);
    return MAX(total, 1);
}

void *xmalloc(size_t size)
{
    return checked(malloc(MAX(size, 1)), size);
}

void *xcalloc(size_t count, size_t size)
{
    size_t total = total_size(count, size);

    return checked(calloc(1, total), total);
}

void *xrealloc(void *block, size_t count, size_t size)
{
    size_t total = total_size(count, size);

    return checked(realloc(block, total), total);
}

void *xaligned(size_t size)
{
    void *block;

    if (posix_memalign(&block, VECTOR_ALIGNMENT, MAX(size, 1)) != 0)
        out_of_memory(size);
    return block;
}

char *xstrdup(const char *text)
{
    return xstrndup(text, strlen(text));
}

char *xstrndup(const char *text, size_t size)
{
    char *copy = xmalloc(size + 1);

    if (size > 0)
        memcpy(copy, text, size);
    copy[size] = '\0';
    return copy;
}

char *xvformat(const char *format, va_list args)
{
    va_list again;

    va_copy(again, args);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);

    size_t size = (size_t)MAX(length, 0) + 1;
    char *text = xcalloc(size, 1);

    vsnprintf(text, size, format, args);
    return text;
}

char *xformat(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    char *text = xvformat(format, args);
    va_end(args);
    return text;
}
