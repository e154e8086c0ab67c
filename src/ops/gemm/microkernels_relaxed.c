/*
 * The GEMM microkernels for WebAssembly's relaxed SIMD, which has FMA. Only some modules are linked
 * with this gemm_loops, since a browser that lacks it would refuse the whole module.
 */
#include "ops/gemm/microkernels.h"

#ifdef __wasm_relaxed_simd__

#include "ops/gemm/microkernels_128.h"

static inline lanes multiply_add(lanes x, lanes y, lanes sum)
{
    return (lanes)wasm_f32x4_relaxed_madd((v128_t)x, (v128_t)y, (v128_t)sum);
}

#include "ops/gemm/microkernels_body.h"

const struct gemm_loops *gemm_loops(bool fast_simd)
{
    static const struct gemm_loops loops = GEMM_LOOPS;

    return fast_simd ? &loops : &portable_gemm_loops;
}

#endif
