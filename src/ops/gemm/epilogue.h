/* Checking and computing what a fused op does after its product. */
#ifndef OPS_GEMM_EPILOGUE_H
#define OPS_GEMM_EPILOGUE_H

#include "ops/gemm/fusion.h"
#include "ops/gemm/gemm.h"

/* For a shape rule that has shaped output 0. A node that is not fused passes. */
MUST_CHECK bool check_fused_steps(struct shape_call *call, bool channels_first);
/* Takes from `fusion` the first steps, as far as the product's own loops can apply them. */
struct epilogue take_epilogue(const struct kernel_call *call, int64_t channels,
                              struct fusion *fusion);
/* Applies the steps to output 0. */
void apply_fused_steps(const struct kernel_call *call, const struct fusion *fusion,
                       bool channels_first);

#endif
