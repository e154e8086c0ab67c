/*
 * The GEMM microkernels for WebAssembly's relaxed SIMD, which has FMA. Only the module for Node is
 * linked with this gemm_loops, since some browsers would refuse the whole module.
 */
#include "ops/gemm/microkernels.h"

#ifdef __wasm_relaxed_simd__

#include <wasm_simd128.h>

#define TARGET

typedef float lanes __attribute__((vector_size(16)));

static inline lanes splat(float value)
{
    return (lanes)wasm_f32x4_splat(value);
}

static inline lanes multiply_add(lanes x, lanes y, lanes sum)
{
    return (lanes)wasm_f32x4_relaxed_madd((v128_t)x, (v128_t)y, (v128_t)sum);
}

/* In this order of operands, NaN passes through. */
static inline lanes clamp(lanes x, lanes lowest, lanes highest)
{
    return (lanes)wasm_f32x4_pmin(wasm_f32x4_pmax((v128_t)x, (v128_t)lowest), (v128_t)highest);
}

#include "ops/gemm/microkernels_body.h"

const struct gemm_loops *gemm_loops(bool fast_simd)
{
    static const struct gemm_loops loops = {multiply_panel, add_scaled_rows, dot, depthwise};

    return fast_simd ? &loops : &portable_gemm_loops;
}

#endif
