/* The GL kernels, their table, and the building blocks that they share. */
#ifndef GL_CORE_KERNELS_H
#define GL_CORE_KERNELS_H

#include "gl/core/shader.h"

struct gl_op {
    gl_kernel *kernel;
    /*
     * A letter for each input: f float32, n float32 or int32, a anything that a texture holds, h
     * read on the CPU. A capital may be empty. One letter may be followed by *, for any number.
     */
    const char *inputs;
    /* GLSL for one element, of the operands a, b and c. For a reduction, how two combine. */
    const char *formula;
    const char *int_formula; /* if integers need another */
};

/* Its kernel is NULL if the op has none. */
const struct gl_op *gl_op(enum op op) NEVER_NULL;
const char *gl_formula(enum op op, enum dtype dtype);

/* elementwise/ */
gl_kernel gl_map, gl_cast, gl_add_n, gl_bias_add, gl_select, gl_bucketize, gl_fill, gl_range;
/* image/ */
gl_kernel gl_resize, gl_scale_and_translate, gl_crop_and_resize, gl_projective_transform;
/* index/ */
gl_kernel gl_gather, gl_gather_nd, gl_one_hot, gl_band_part;
/* layout/ */
gl_kernel gl_transpose, gl_tile, gl_reverse, gl_reverse_sequence, gl_roll, gl_slice, gl_split;
gl_kernel gl_concat, gl_pad, gl_space_to_batch, gl_batch_to_space, gl_depth_blocks;
/* matmul/ */
gl_kernel gl_matmul, gl_einsum;
/* nn/ */
gl_kernel gl_convolution, gl_mirrored_convolution, gl_max_pool, gl_avg_pool, gl_dilation;
gl_kernel gl_extract_patches, gl_batch_norm, gl_global_norm, gl_lrn, gl_softmax, gl_l2_loss;
/* reduce/ */
gl_kernel gl_reduce, gl_mean, gl_euclidean_norm, gl_arg_extreme, gl_scan;

struct operands {
    struct tensor *const *items;
    int count;
};

#define OPERANDS(...)                                                                              \
    ((struct operands){(struct tensor *[]){__VA_ARGS__},                                           \
                       (int)COUNT_OF(((struct tensor *[]){__VA_ARGS__}))})

/* Defines a function that applies a formula to each lane of its `count` arguments. */
void shader_formula(struct shader *shader, const char *name, const char *formula,
                    const enum dtype *dtypes, int count);
/* A formula of a, b, c, d and e, which broadcast. The result has the dtype of the first. */
struct tensor *gl_apply(struct gl_call *call, const char *formula, struct operands operands);
/* A float32 scalar. In half floats too it keeps 32 bits, as a number in a shader's text would. */
struct tensor *gl_number(struct gl_call *call, double value);
/* Combines along the axes whose bits are set, with a reduction's formula. They keep size 1. */
struct tensor *gl_reduce_axes(struct gl_call *call, enum op op, struct tensor *x, unsigned axes);
/* Axis i of the result is axis order[i] of x. */
struct tensor *gl_permute(struct gl_call *call, struct tensor *x, const int *order);
/* [batch, rows, depth] x [batch, depth, columns]. The result must fit a texture. */
struct tensor *gl_multiply(struct gl_call *call, struct tensor *a, struct tensor *b);
/* Pads to `shape` as the node's mode says: by mirroring, or if it has none with a constant. */
struct tensor *gl_pad_to(struct gl_call *call, struct tensor *x, const struct tensor *margins,
                         const struct shape *shape);
/* Resizes by the node's method, or else bilinearly. NULL if an intermediate exceeds a texture. */
struct tensor *gl_resize_to(struct gl_call *call, struct tensor *x, const struct shape *shape);
/* Shapes a vector so that it broadcasts along that axis of output 0. */
struct tensor *gl_along_axis(struct gl_call *call, const struct tensor *vector, int axis);
/* Whether an index i is outside [0, limits[i % count]). Indices only in a texture pass unseen. */
bool has_bad_index(const struct tensor *indices, const int64_t *limits, int count);

/* Whether a texture can hold a tensor of this shape. Inputs and outputs are sure to fit. */
static inline bool gl_fits(const struct gl_call *call, const struct shape *shape)
{
    return shape_elements(shape) <= layout_capacity(call->engine->device->texture_side);
}

static inline int dim(const struct tensor *tensor, int axis)
{
    return (int)shape_dim(&tensor->shape, axis);
}

/* For kernels with one output. */
static inline const struct shape *output_shape(const struct gl_call *call)
{
    return &call->out_types[0].shape;
}

static inline bool give_output(struct gl_call *call, struct tensor *tensor)
{
    call->out[0] = tensor;
    return true;
}

/* The three dimensions before, at and after an axis. */
static inline struct shape around_axis(const struct shape *shape, int axis)
{
    return SHAPE(shape_product(shape, 0, axis), shape->dims[axis],
                 shape_product(shape, axis + 1, shape->rank));
}

#endif
