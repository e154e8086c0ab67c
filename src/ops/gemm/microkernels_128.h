/* What microkernels_body.h needs for vectors of four floats, apart from multiply_add. */
#include <stdint.h>
#ifdef __wasm_simd128__
#include <wasm_simd128.h>
#endif

#define TARGET

typedef float lanes __attribute__((vector_size(16)));

static inline lanes splat(float value)
{
    return (lanes){value, value, value, value};
}

#ifdef __wasm_simd128__
/* In this order of operands, NaN passes through. */
static inline lanes clamp(lanes x, lanes lowest, lanes highest)
{
    return (lanes)wasm_f32x4_pmin(wasm_f32x4_pmax((v128_t)x, (v128_t)lowest), (v128_t)highest);
}
#else
typedef int32_t lane_bits __attribute__((vector_size(16)));

static inline lanes choose(lane_bits mask, lanes where_set, lanes elsewhere)
{
    return (lanes)((mask & (lane_bits)where_set) | (~mask & (lane_bits)elsewhere));
}

static inline lanes clamp(lanes x, lanes lowest, lanes highest)
{
    return choose(x < lowest, lowest, choose(x > highest, highest, x));
}
#endif
