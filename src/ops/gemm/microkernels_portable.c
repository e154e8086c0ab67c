/*
 * GEMM microkernels for any processor. Without FMA, folded weights have the same bits everywhere.
 */
#include <stdint.h>

#define TARGET

typedef float lanes __attribute__((vector_size(16)));
typedef int32_t lane_bits __attribute__((vector_size(16)));

static inline lanes splat(float value)
{
    return (lanes){value, value, value, value};
}

static inline lanes multiply_add(lanes x, lanes y, lanes sum)
{
    return x * y + sum;
}

static inline lanes choose(lane_bits mask, lanes where_set, lanes elsewhere)
{
    return (lanes)((mask & (lane_bits)where_set) | (~mask & (lane_bits)elsewhere));
}

static inline lanes clamp(lanes x, lanes lowest, lanes highest)
{
    return choose(x < lowest, lowest, choose(x > highest, highest, x));
}

#include "ops/gemm/microkernels_body.h"

const struct gemm_loops portable_gemm_loops = {multiply_panel, add_scaled_rows, dot, depthwise};
