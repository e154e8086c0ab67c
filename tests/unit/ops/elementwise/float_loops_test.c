/* The vectorized functions against libm's doubles, and the two builds of them against each other.
 */
#include "ops/elementwise/float_loops.h"

#include <float.h>

#include "base/alloc.h"
#include "base/os.h"
#include "ops/elementwise/float_math.h"
#include "unit/support/harness.h"

/* Every float whose bits are a multiple of this: all exponents, both signs, infinities and NaN. */
enum { BITS_APART = 1 << 15, SAMPLES = 1 << 17 };

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static double softplus(double x)
{
    return x > 40 ? x : log1p(exp(x));
}

static const struct {
    enum op op;
    double (*exact)(double);
    double tolerance; /* relative */
} functions[] = {
    {OP_Exp, exp, 5e-7},           {OP_Log, log, 5e-7},   {OP_Tanh, tanh, 1e-6},
    {OP_Erf, erf, 1e-6},           {OP_Erfc, erfc, 2e-5}, {OP_Sigmoid, sigmoid, 1e-6},
    {OP_Softplus, softplus, 1e-6},
};

static float *map_samples(enum op op, bool fast_simd)
{
    float *values = xcalloc(SAMPLES, sizeof *values);

    for (uint32_t i = 0; i < SAMPLES; i++)
        values[i] = float_from_bits(i * BITS_APART);
    ck_assert(float_loops(fast_simd)->map(op, 0, values, values, SAMPLES));
    return values;
}

START_TEST(functions_are_accurate)
{
    float *got = map_samples(functions[_i].op, false);

    for (uint32_t i = 0; i < SAMPLES; i++) {
        float x = float_from_bits(i * BITS_APART), want = (float)functions[_i].exact(x);
        bool agrees =
            isnan(want) ? isnan(got[i])
                        : got[i] == want || fabsf(got[i] - want) <=
                                                functions[_i].tolerance * fabsf(want) + 2 * FLT_MIN;

        if (!agrees)
            ck_abort_msg("%s(%.9g) is %.9g, not %.9g", op_name(functions[_i].op), x, got[i], want);
    }
    free(got);
}
END_TEST

START_TEST(vector_instructions_change_no_bits)
{
    float *portable = map_samples(functions[_i].op, false),
          *fast = map_samples(functions[_i].op, os_has_fast_simd());

    for (int i = 0; i < SAMPLES; i++)
        if (float_to_bits(portable[i]) != float_to_bits(fast[i]) &&
            !(isnan(portable[i]) && isnan(fast[i])))
            ck_abort_msg("%s gives %a and %a", op_name(functions[_i].op), portable[i], fast[i]);
    free(portable);
    free(fast);
}
END_TEST

SUITE(float_loops)
{
    tcase_add_loop_test(tests, functions_are_accurate, 0, COUNT_OF(functions));
    tcase_add_loop_test(tests, vector_instructions_change_no_bits, 0, COUNT_OF(functions));
}
