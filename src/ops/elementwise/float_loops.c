/* Each loop is written once, and compiled both for any processor and for AVX2. */
#include "ops/elementwise/float_loops.h"

#include "ops/elementwise/float_math.h"
#ifdef __wasm_relaxed_simd__
#include "ops/elementwise/float_loops_relaxed.h"
#endif

/* Folds keep this many partial results, whatever the width of the machine's vectors. */
enum { LANES = 16 };

#define VECTORIZED _Pragma("omp simd")

#define MAP(formula)                                                                               \
    VECTORIZED for (int64_t i = 0; i < count; i++)                                                 \
    {                                                                                              \
        float x = in[i];                                                                           \
        out[i] = (formula);                                                                        \
    }                                                                                              \
    return true

ALWAYS_INLINE bool map(enum op op, float alpha, float *out, const float *in, int64_t count)
{
#ifdef __wasm_relaxed_simd__
    if (map_relaxed(op, out, in, count))
        return true;
#endif
    switch (op) {
    case OP_Abs:
        MAP(fabsf(x));
    case OP_Ceil:
        MAP(ceilf(x));
    case OP_Elu:
        MAP(x < 0 ? float_exp(x) - 1 : x);
    case OP_Erf:
        MAP(float_erf(x));
    case OP_Erfc:
        MAP(float_erfc(x));
    case OP_Exp:
        MAP(float_exp(x));
    case OP_Floor:
        MAP(floorf(x));
    case OP_Inv:
    case OP_Reciprocal:
        MAP(1 / x);
    case OP_LeakyRelu:
        MAP(x > 0 ? x : x * alpha);
    case OP_Log:
        MAP(float_log(x));
    case OP_Neg:
        MAP(-x);
    case OP_Relu:
        MAP(x < 0 ? 0 : x);
    case OP_Relu6:
        MAP(x < 0 ? 0 : x > 6 ? 6 : x);
    case OP_Rint:
    case OP_Round:
        MAP(rintf(x));
    case OP_Rsqrt:
        MAP(1 / sqrtf(x));
    case OP_Selu:
        MAP(x < 0 ? (float)SELU_SCALE_ALPHA * (float_exp(x) - 1) : (float)SELU_SCALE * x);
    case OP_Sigmoid:
        MAP(float_sigmoid(x));
    case OP_Softplus:
        MAP(float_softplus(x));
    case OP_Sqrt:
        MAP(sqrtf(x));
    case OP_Square:
        MAP(x * x);
    case OP_Tanh:
        MAP(float_tanh(x));
    default:
        return false;
    }
}

#define COMBINE_AT(formula, left_at, right_at)                                                     \
    VECTORIZED for (int64_t i = 0; i < count; i++)                                                 \
    {                                                                                              \
        float x = (left_at), y = (right_at);                                                       \
        out[i] = (formula);                                                                        \
    }

#define COMBINE(formula)                                                                           \
    if (left.repeats) {                                                                            \
        COMBINE_AT(formula, repeated, right.values[i])                                             \
    } else if (right.repeats) {                                                                    \
        COMBINE_AT(formula, left.values[i], repeated)                                              \
    } else {                                                                                       \
        COMBINE_AT(formula, left.values[i], right.values[i])                                       \
    }                                                                                              \
    return true

ALWAYS_INLINE bool combine(enum op op, float *out, struct float_operand left,
                           struct float_operand right, int64_t count)
{
    float repeated = left.repeats ? *left.values : right.repeats ? *right.values : 0;

    switch (op) {
    case OP_AddV2:
        COMBINE(x + y);
    case OP_Sub:
        COMBINE(x - y);
    case OP_Mul:
        COMBINE(x * y);
    case OP_RealDiv:
        COMBINE(x / y);
    case OP_FloorDiv:
        COMBINE(floorf(x / y));
    case OP_TruncateDiv:
        COMBINE(truncf(x / y));
    case OP_Maximum:
        COMBINE(float_max(x, y));
    case OP_Minimum:
        COMBINE(float_min(x, y));
    case OP_SquaredDifference:
        COMBINE((x - y) * (x - y));
    case OP_Prelu:
        COMBINE(x < 0 ? x * y : x);
    default:
        return false;
    }
}

#define FOLD(type, start, formula)                                                                 \
    type lanes[LANES], x;                                                                          \
    int64_t done = 0;                                                                              \
    for (int i = 0; i < LANES; i++)                                                                \
        lanes[i] = (start);                                                                        \
    for (; done + LANES <= count; done += LANES) {                                                 \
        VECTORIZED for (int i = 0; i < LANES; i++) lanes[i] = formula(lanes[i], in[done + i]);     \
    }                                                                                              \
    for (x = (start); done < count; done++)                                                        \
        x = formula(x, in[done]);                                                                  \
    for (int i = 0; count >= LANES && i < LANES; i++)                                              \
        x = formula(x, lanes[i]);                                                                  \
    return x

ALWAYS_INLINE double add(double x, double y)
{
    return x + y;
}

ALWAYS_INLINE double fold(enum op op, const float *in, int64_t count)
{
    if (op == OP_Maximum) {
        FOLD(float, -INFINITY, float_max);
    }
    if (op == OP_Minimum) {
        FOLD(float, INFINITY, float_min);
    }
    FOLD(double, 0, add);
}

ALWAYS_INLINE void accumulate(double *totals, const float *in, int64_t count)
{
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        totals[i] += in[i];
}

#define DEFINE_LOOPS(name, TARGET)                                                                 \
    TARGET static bool name##_map(enum op op, float alpha, float *out, const float *in,            \
                                  int64_t count)                                                   \
    {                                                                                              \
        return map(op, alpha, out, in, count);                                                     \
    }                                                                                              \
    TARGET static bool name##_combine(enum op op, float *out, struct float_operand x,              \
                                      struct float_operand y, int64_t count)                       \
    {                                                                                              \
        return combine(op, out, x, y, count);                                                      \
    }                                                                                              \
    TARGET static double name##_fold(enum op op, const float *in, int64_t count)                   \
    {                                                                                              \
        return fold(op, in, count);                                                                \
    }                                                                                              \
    TARGET static void name##_accumulate(double *totals, const float *in, int64_t count)           \
    {                                                                                              \
        accumulate(totals, in, count);                                                             \
    }                                                                                              \
    static const struct float_loops name##_loops = {name##_map, name##_combine, name##_fold,       \
                                                    name##_accumulate}

#ifdef __x86_64__
#define WITH_AVX2 __attribute__((target("avx2")))
#else
#define WITH_AVX2
#endif

DEFINE_LOOPS(portable, );
DEFINE_LOOPS(avx2, WITH_AVX2);

const struct float_loops *float_loops(bool fast_simd)
{
    return fast_simd ? &avx2_loops : &portable_loops;
}
