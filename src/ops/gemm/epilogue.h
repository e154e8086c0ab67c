/* Checks and computes the steps that a fused op applies after its GEMM or convolution. */
#ifndef OPS_GEMM_EPILOGUE_H
#define OPS_GEMM_EPILOGUE_H

#include "ops/gemm/fusion.h"
#include "ops/gemm/gemm.h"

/* For a shape rule that has shaped output 0. A node that is not fused passes. */
MUST_CHECK bool check_fused_steps(struct shape_call *call, bool channels_first);
/* Removes a leading bias and rectifier from `fusion`, and returns them for the microkernels to
 * apply. */
struct epilogue take_epilogue(const struct kernel_call *call, int64_t channels,
                              struct fusion *fusion);
/* Applies the steps to output 0. */
void apply_fused_steps(const struct kernel_call *call, const struct fusion *fusion,
                       bool channels_first);

#endif
