/* What GEMM and convolution shaders share: dot products, weights and fused activations. */
#ifndef GL_CORE_GEMM_H
#define GL_CORE_GEMM_H

#include "gl/core/kernels.h"

/* A sum over k in [0, depth) is cut into chunks, so that a shader's loop can be split. */
struct dot {
    int depth;
    /* GLSL of `k`: the factors that all lanes share, as one and as four, and those of each lane. */
    const char *one, *four, *weights;
};

int64_t dot_chunks(int64_t depth);
/* The loop iterations of one chunk. */
int64_t dot_cost(int64_t depth);
/* Adds the chunk with the number `chunk`, a GLSL int, to `result`. `four` may be NULL. */
void write_dot(struct shader *shader, const struct dot *dot, const char *chunk);

/* Input 1, seen under `shape` and permuted. For a constant that is done only once. */
struct tensor *permuted_weights(struct gl_call *call, const struct shape *shape, const int *order);

/* Whether write_fusion, which needs the channels last, can do all that the node has fused. */
bool can_fuse(const struct gl_call *call, bool channels_first);
/* Applies the node's fused steps, if it has any, to `result`. */
void write_fusion(struct shader *shader);

#endif
