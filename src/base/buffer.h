/* Reference-counted bytes: heap memory, a mapped file, or an object with a destructor. */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include <stdatomic.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/limits.h"

struct buffer {
    uint8_t *data;
    size_t size;
    char *path;         /* set when read from a file */
    struct arena extra; /* freed with the buffer; holds the characters of string tensors */

    /* Private. */
    atomic_int references;
    void (*destroy)(void *data);
    bool mapped;
    int fd;
};

/* Uninitialized, and aligned for vector instructions. */
struct buffer *buffer_new(size_t size) NEVER_NULL;
/* Takes over `data`, which `destroy` (such as free) receives after the last release. */
struct buffer *buffer_wrap(void *data, size_t size, void (*destroy)(void *data)) NEVER_NULL;
/* Maps a file read-only, or reads it if it is small, a pipe, or may not be mapped. A missing file
 * is bad input. `limits` may be NULL for a side file, which is then read. */
MUST_CHECK struct buffer *buffer_open(const char *path, const struct limits *limits,
                                      struct diagnostic *err);
struct buffer *buffer_retain(struct buffer *buffer);
void buffer_release(struct buffer *buffer);
bool buffer_is_shared(const struct buffer *buffer);

/* Copies a range out without making a mapped file resident. Safe from any thread. */
MUST_CHECK bool buffer_read(const struct buffer *buffer, size_t offset, size_t size, void *to,
                            struct diagnostic *err);
/* Says that a range was looked at in place and is not needed again soon. */
void buffer_drop_pages(const struct buffer *buffer, size_t offset, size_t size);

#endif
