/*
 * GEMM microkernels for any processor. Without FMA, folded weights have the same bits everywhere.
 */
#include "ops/gemm/microkernels_128.h"

static inline lanes multiply_add(lanes x, lanes y, lanes sum)
{
    return x * y + sum;
}

#include "ops/gemm/microkernels_body.h"

const struct gemm_loops portable_gemm_loops = GEMM_LOOPS;
