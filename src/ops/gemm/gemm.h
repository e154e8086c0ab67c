/*
 * The GEMM behind MatMul, Einsum and the convolutions. The left operand is read in place, so a
 * convolution needs no im2col copy; the right one is packed into panels.
 */
#ifndef OPS_GEMM_GEMM_H
#define OPS_GEMM_GEMM_H

#include <math.h>

#include "ops/core/kernel.h"
#include "ops/core/region.h"
#include "ops/gemm/microkernels.h"

#define NO_EPILOGUE ((struct epilogue){NULL, -INFINITY, INFINITY, NULL})

/* All offsets and steps count elements. The three tensors have one dtype. */
struct gemm {
    int64_t columns;

    const struct tensor *left;
    struct region rows; /* where each row starts */
    struct region runs; /* where, from there, each run of consecutive elements starts */
    int64_t run_length;

    const struct tensor *right;
    int64_t depth_step, column_step;

    struct tensor *out;
    int64_t out_step; /* between rows */

    /* A batch of GEMMs of one size: where each one's operands start. Rank 0 means one GEMM. */
    struct region left_batches, right_batches;
    int64_t out_batch_step, bias_batch_step;

    struct epilogue epilogue; /* for float32 only */
    struct tensor **packed;   /* as in kernel_call; may be NULL */
};

/* For out[rows, columns] = left[rows, depth] x right[depth, columns], all row-major. */
struct gemm plain_gemm(struct tensor *out, const struct tensor *left, const struct tensor *right,
                       int64_t rows, int64_t depth, int64_t columns);
/* Any numeric dtype. The order of each sum depends on the sizes alone, never on the threads. */
void gemm_run(const struct runtime *runtime, const struct gemm *gemm);

#endif
