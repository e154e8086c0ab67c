/*
 * A tensor that need not be in memory: it may lie in a file, or be computed when it is wanted.
 * Weights travel through the whole conversion in this form and are read as the shards stream out.
 */
#ifndef TENSOR_CONSTANT_H
#define TENSOR_CONSTANT_H

#include "tensor/precision.h"
#include "tensor/tensor.h"

/* Up to this many elements, a value is kept in memory and shape rules and rewrites can see it. */
enum { SMALL_ELEMENTS = 4096 };

struct constant;

/* Where the elements come from. A source has `read` or `load` or both. */
struct constant_source {
    /* Copies a range of the bytes of a plain dtype. Ranges hold whole elements. */
    bool (*read)(const struct constant *self, size_t offset, size_t size, void *to,
                 struct diagnostic *err);
    struct tensor *(*load)(const struct constant *self, struct diagnostic *err);
    void (*destroy)(void *state);
};

struct constant {
    enum dtype dtype;
    struct shape shape; /* fully known, and checked against the limits by whoever makes it */
    int64_t count;
    struct tensor *tensor; /* set if the elements are in memory */
    /* A precision that holds every element exactly, since the source model stored them in it. */
    struct quant_params stored_as;
    const struct constant_source *source;
    void *state;
    atomic_int references;
};

struct constant *constant_new(enum dtype dtype, const struct shape *shape,
                              const struct constant_source *source, void *state) NEVER_NULL;
/* Takes over the reference to `tensor`. */
struct constant *constant_from_tensor(struct tensor *tensor) NEVER_NULL;
/* Plain elements at any alignment. Retains `buffer`. */
struct constant *constant_from_buffer(enum dtype dtype, const struct shape *shape,
                                      struct buffer *buffer, size_t offset) NEVER_NULL;
/* The one element of `element`, whose reference it takes over, throughout `shape`. */
struct constant *constant_repeat(struct tensor *element, const struct shape *shape) NEVER_NULL;
/* The same elements under another shape. Retains `constant`. */
struct constant *constant_reshape(struct constant *constant, const struct shape *shape) NEVER_NULL;
struct constant *constant_retain(struct constant *constant);
void constant_release(struct constant *constant);

size_t constant_bytes(const struct constant *constant);
/* The element of a constant made by constant_repeat, else NULL. */
const struct tensor *constant_repeated_element(const struct constant *constant);
/* A new reference to all the elements. Each call reads or computes them again. */
MUST_CHECK struct tensor *constant_load(const struct constant *constant, struct diagnostic *err);
/* Loads the elements and keeps them in memory. For small constants; not thread-safe. */
MUST_CHECK const struct tensor *constant_pin(struct constant *constant, struct diagnostic *err);
/* Whether constant_read works. If not, use constant_load. */
bool constant_can_stream(const struct constant *constant);
MUST_CHECK bool constant_read(const struct constant *constant, size_t offset, size_t size, void *to,
                              struct diagnostic *err);
/* Same dtype, shape and bits. A recipe equals only itself, since comparing would compute it. */
bool constant_equal(const struct constant *a, const struct constant *b);

#endif
