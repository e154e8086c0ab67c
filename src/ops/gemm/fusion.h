/* The steps that a fused convolution or MatMul applies to its result. */
#ifndef OPS_GEMM_FUSION_H
#define OPS_GEMM_FUSION_H

#include "ir/graph.h"

enum { MAX_FUSED_STEPS = 4, FIRST_FUSED_OPERAND = 2 };

/* The approximate GELU takes the tanh of a multiple of x + this * x^3. */
#define GELU_CUBE_WEIGHT 0.044715F

struct fused_step {
    /* BiasAdd, AddV2, Prelu, FusedBatchNorm or an activation. Erf stands for the exact GELU, and
     * Pow for its approximation. */
    enum op op;
    int operand; /* the first of the node's inputs that it takes */
};

/* An operand that is a vector runs along the channels. Any other broadcasts as usual. */
struct fusion {
    int count; /* NoOp is left out; 0 for a node that is not fused */
    struct fused_step steps[MAX_FUSED_STEPS];
};

MUST_CHECK bool fusion_read(const struct node *node, int input_count, struct fusion *fusion,
                            struct diagnostic *err);
/* The same for a node in a graph. False if it is invalid. */
bool fusion_of_node(const struct node *node, struct fusion *fusion);

#endif
