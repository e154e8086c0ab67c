/* Dense row-major tensors in memory. They are reference-counted, and immutable once shared. */
#ifndef TENSOR_TENSOR_H
#define TENSOR_TENSOR_H

#include "base/buffer.h"
#include "base/limits.h"
#include "base/vec.h"
#include "tensor/dtype.h"
#include "tensor/shape.h"

struct tensor {
    enum dtype dtype;
    struct shape shape; /* fully known */
    int64_t count;      /* of elements */
    union {             /* aligned for the dtype */
        void *data;
        float *f32;
        double *f64;
        int32_t *i32;
        int64_t *i64;
        uint8_t *u8; /* bool too */
        uint16_t *u16;
        struct string *strings;
    };
    struct buffer *storage; /* owns `data`; for a handle, its data is the object */
    struct buffer *device;  /* a GPU back end's copy; `data` is NULL while that is the only one */
    atomic_int references;
};

typedef VEC(struct tensor *) tensor_vec;

/* Allocates a tensor of a trusted size. The elements are uninitialized, but strings are empty. */
struct tensor *tensor_new(enum dtype dtype, const struct shape *shape) NEVER_NULL;
/* The same for a size from a file or a model, which is first checked against the limits. */
MUST_CHECK struct tensor *tensor_new_checked(enum dtype dtype, const struct shape *shape,
                                             const struct limits *limits, struct diagnostic *err);
MUST_CHECK bool tensor_check_size(enum dtype dtype, const struct shape *shape,
                                  const struct limits *limits, struct diagnostic *err);
/* Returns a tensor with a dtype and a shape, but no storage. */
struct tensor *tensor_new_empty(enum dtype dtype, const struct shape *shape) NEVER_NULL;
/* Copies plain elements. */
struct tensor *tensor_from(enum dtype dtype, const struct shape *shape,
                           const void *data) NEVER_NULL;
/* Converts `ints` to the dtype. */
struct tensor *tensor_from_ints(enum dtype dtype, const struct shape *shape,
                                const int64_t *ints) NEVER_NULL;
struct tensor *tensor_scalar(enum dtype dtype, double value) NEVER_NULL;
/* A scalar handle that owns `object`, which is then its `data`. */
struct tensor *tensor_new_handle(enum dtype dtype, void *object,
                                 void (*destroy)(void *object)) NEVER_NULL;
/* Shares the elements from `first` on under another shape. */
struct tensor *tensor_view(const struct tensor *tensor, int64_t first,
                           const struct shape *shape) NEVER_NULL;
struct tensor *tensor_retain(const struct tensor *tensor);
void tensor_release(struct tensor *tensor);
/* Releases each and sets it to NULL. */
void tensors_release(struct tensor **tensors, int count);
/* Whether anyone but the holder of this reference can see the elements. */
bool tensor_is_shared(const struct tensor *tensor);

size_t tensor_bytes(const struct tensor *tensor);
/* Sets every element to zero, false or the empty string. */
void tensor_clear(struct tensor *tensor);
/* Copies the bytes. Like tensor_copy of strings, not for several threads at once. */
void tensor_set_string(struct tensor *tensor, int64_t index, const char *bytes, size_t size);
/* Copies `count` elements between tensors of one dtype, strings included. */
void tensor_copy(struct tensor *to, int64_t to_index, const struct tensor *from, int64_t from_index,
                 int64_t count);
/* Sets `count` elements to the one at `from_index`. */
void tensor_fill(struct tensor *to, int64_t to_index, int64_t count, const struct tensor *from,
                 int64_t from_index);
/* Same dtype, shape and bits. */
bool tensor_equal(const struct tensor *a, const struct tensor *b);

/*
 * Access by value to any plain dtype, too slow for inner loops. A complex number reads as its real
 * part. Floats truncate to integers and integers wrap, as in TensorFlow's Cast on x86.
 */
double tensor_get(const struct tensor *tensor, int64_t index);
int64_t tensor_get_int(const struct tensor *tensor, int64_t index);
void tensor_set(struct tensor *tensor, int64_t index, double value);
void tensor_set_int(struct tensor *tensor, int64_t index, int64_t value);
/* Converts into a tensor of as many elements. Both dtypes are plain. */
void tensor_convert(struct tensor *to, const struct tensor *from);
/* A new reference, to `tensor` itself if it has that dtype already. */
struct tensor *tensor_cast(const struct tensor *tensor, enum dtype dtype) NEVER_NULL;

#endif
