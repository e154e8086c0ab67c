/* The GEMM microkernels for AVX2 and FMA. */
#include "ops/gemm/microkernels.h"

#ifdef __x86_64__

#include <immintrin.h>

#define TARGET __attribute__((target("avx2,fma")))

typedef __m256 lanes;

TARGET static inline lanes splat(float value)
{
    return _mm256_set1_ps(value);
}

TARGET static inline lanes multiply_add(lanes x, lanes y, lanes sum)
{
    return _mm256_fmadd_ps(x, y, sum);
}

/* In this order of operands, NaN passes through. */
TARGET static inline lanes clamp(lanes x, lanes lowest, lanes highest)
{
    return _mm256_min_ps(highest, _mm256_max_ps(lowest, x));
}

#include "ops/gemm/microkernels_body.h"

const struct gemm_loops *gemm_loops(bool fast_simd)
{
    static const struct gemm_loops loops = GEMM_LOOPS;

    return fast_simd ? &loops : &portable_gemm_loops;
}

#else

const struct gemm_loops *gemm_loops(bool fast_simd)
{
    (void)fast_simd;
    return &portable_gemm_loops;
}

#endif
