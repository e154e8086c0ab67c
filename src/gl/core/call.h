/* What a GL kernel works with. */
#ifndef GL_CORE_CALL_H
#define GL_CORE_CALL_H

#include "gl/core/store.h"

/* What all calls of one executor share. */
struct engine {
    struct gl_options options;
    struct device *device;
    struct store *store;
    struct strmap programs; /* by source */
    struct arena arena;
    struct gl_report report;
};

/*
 * The call owns every tensor that is made during it, so kernels count no references. After a
 * failure the remaining shaders do nothing, so kernels check for none either.
 */
struct gl_call {
    struct engine *engine;
    const struct node *node;
    int in_count, out_count;
    struct tensor *const *in;
    const struct type *out_types; /* their shapes are known, and not all empty */
    struct tensor **out;          /* borrowed, under any shape of the right size; NULL if empty */
    struct tensor **packed;       /* as in kernel_call */
    tensor_vec made;
    bool failed;
    struct diagnostic *err;
};

/* Returns false to leave the node to the CPU. */
typedef bool gl_kernel(struct gl_call *call);

/* Examines the float inputs that the node's shaders have read, and rounds its float outputs. */
void half_finish_call(struct gl_call *call);

/* Hands a new reference to the call. */
static inline struct tensor *gl_keep(struct gl_call *call, struct tensor *tensor)
{
    vec_push(&call->made, tensor);
    return tensor;
}

/* Returns a view under another shape, without a draw. The tensor must have a resident. */
static inline struct tensor *gl_reshape(struct gl_call *call, const struct tensor *tensor,
                                        const struct shape *shape)
{
    return gl_keep(call, store_reshape(tensor, shape));
}

static inline struct resident *resident_of(const struct gl_call *call, const struct tensor *tensor)
{
    return store_find(call->engine->store, tensor);
}

#endif
