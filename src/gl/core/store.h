/* Keeps tensors in textures: uploads and downloads them, recycles textures, and pages them out. */
#ifndef GL_CORE_STORE_H
#define GL_CORE_STORE_H

#include "gl/core/device.h"
#include "gl/core/texture_layout.h"
#include "gl/gl.h"

/* What rounding to half floats does to a tensor. */
struct half_loss {
    bool is_known;
    bool is_finite, is_uniform; /* before rounding */
    bool has_survivor;          /* some element is not zero afterwards */
    float overflowed, flushed;  /* the largest value that does so, or 0 */
    const struct node *node;    /* whom to name; NULL for whoever reads it */
};

/* A tensor's state on the device, held in `tensor->device`. All reshapes of the tensor share it. */
struct resident {
    struct store *store;
    struct resident *older, *newer; /* by last use, while it has a texture */
    struct layout layout;           /* zeroed until a shader first uses it, then fixed */
    struct texture texture;         /* has no name while the elements are only in `host` */
    struct tensor *host;            /* NULL while they are only in the texture */
    bool is_pinned;                 /* by the draw that is being prepared */
    bool is_shape;                  /* made from shapes and constants alone */
    struct half_loss loss;
};

/* Takes over the device. Counts its work in `report`. */
struct store *store_new(struct device *device, const struct gl_options *options,
                        struct gl_report *report) NEVER_NULL;
/* Closes the device. Tensors may outlive this, and keep what they had downloaded. */
void store_close(struct store *store);
size_t store_bytes(const struct store *store);

/* Whether a texture has this dtype's values. Of int64 it has only those that fit 32 bits. */
bool store_takes_dtype(enum dtype dtype);
bool store_takes(const struct store *store, const struct tensor *tensor);
/* NULL if the tensor has none in this store. */
struct resident *store_find(const struct store *store, const struct tensor *tensor);
/* Gives a tensor in main memory a resident, if it has none. Nothing is uploaded yet. */
struct resident *store_adopt(struct store *store, struct tensor *tensor) NEVER_NULL;
/* A tensor for a shader to fill. */
struct tensor *store_new_tensor(struct store *store, enum dtype dtype, const struct shape *shape,
                                const struct layout *layout, enum texel_kind kind) NEVER_NULL;
/* The same elements, wherever they are, under another shape. */
struct tensor *store_reshape(const struct tensor *tensor, const struct shape *shape) NEVER_NULL;

/* Gives the resident a texture, holding its elements if it has any, until it is unpinned. */
MUST_CHECK bool store_pin(struct resident *resident, struct diagnostic *err);
/* Gives the tensor its `data`. */
MUST_CHECK bool store_download(struct tensor *tensor, struct diagnostic *err);

#endif
