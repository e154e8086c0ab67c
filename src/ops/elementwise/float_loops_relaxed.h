/*
 * The costliest of float_loops.c's functions again, with the FMA of WebAssembly's relaxed SIMD, for
 * a build that folds nothing. LLVM 21's own contraction into that instruction mixes up its
 * operands.
 */
#include <wasm_simd128.h>

#include "base/alloc.h"

typedef float quad __attribute__((vector_size(16)));

ALWAYS_INLINE quad all(float value)
{
    return (quad)wasm_f32x4_splat(value);
}

ALWAYS_INLINE quad fma_of(quad x, quad y, quad sum)
{
    return (quad)wasm_f32x4_relaxed_madd((v128_t)x, (v128_t)y, (v128_t)sum);
}

/* In this order of operands, NaN passes through. */
ALWAYS_INLINE quad within(quad x, float bound)
{
    return (quad)wasm_f32x4_pmin(wasm_f32x4_pmax((v128_t)x, (v128_t)all(-bound)),
                                 (v128_t)all(bound));
}

/* The coefficients run from the constant term up. */
ALWAYS_INLINE quad polynomial(quad x, const float *coefficients, int count)
{
    quad sum = all(coefficients[count - 1]);

#pragma GCC unroll 8
    for (int i = count - 2; i >= 0; i--)
        sum = fma_of(sum, x, all(coefficients[i]));
    return sum;
}

/* As float_sigmoid, with e^-x by the method of float_exp. */
ALWAYS_INLINE quad quad_sigmoid(quad x)
{
    static const float series[] = {1, 1, 1 / 2.F, 1 / 6.F, 1 / 24.F, 1 / 120.F, 1 / 720.F};
    const float rounder = 0x1.8p23F, largest = 87;
    quad y = within(-x, largest), rounded = fma_of(y, all(1.44269504F), all(rounder));
    quad n = rounded - rounder;
    quad r = fma_of(n, all(2.12194440e-4F), fma_of(n, all(-0.693359375F), y));
    quad scale = (quad)wasm_i32x4_add(wasm_i32x4_shl((v128_t)rounded, 23), (v128_t)all(1));
    quad sigmoid = 1 / fma_of(polynomial(r, series, COUNT_OF(series)), scale, all(1));

    return (quad)wasm_v128_andnot((v128_t)sigmoid, (v128_t)(x < -largest));
}

/* x P(x^2) / Q(x^2), fitted for the least relative error up to 4. It rounds by up to 4e-7. */
ALWAYS_INLINE quad quad_erf(quad given)
{
    static const float above[] = {1.12837914F,    0.193545499F,    0.0531018081F,
                                  0.00388336454F, 0.000284566679F, 1.98678285e-06F};
    static const float below[] = {
        1, 0.504857788F, 0.115350185F, 0.0152072912F, 0.00118557676F, 3.74202214e-05F};
    quad x = within(given, 4.5F), z = x * x; /* where the ratio is surely beyond 1 */

    return within(x * polynomial(z, above, COUNT_OF(above)) / polynomial(z, below, COUNT_OF(below)),
                  1);
}

ALWAYS_INLINE bool map_quads(quad (*function)(quad), float *out, const float *in, size_t count)
{
    size_t done = 0;
    quad x = {0};

    for (; done + 4 <= count; done += 4)
        wasm_v128_store(out + done, (v128_t)function((quad)wasm_v128_load(in + done)));
    if (done < count) {
        memcpy(&x, in + done, (count - done) * sizeof(float));
        x = function(x);
        memcpy(out + done, &x, (count - done) * sizeof(float));
    }
    return true;
}

/* Returns false for the ops that it leaves to the plain loops. */
ALWAYS_INLINE bool map_relaxed(enum op op, float *out, const float *in, int64_t count)
{
    return (op == OP_Sigmoid && map_quads(quad_sigmoid, out, in, (size_t)count)) ||
           (op == OP_Erf && map_quads(quad_erf, out, in, (size_t)count));
}
