/* Vectorized float32 loops. They give the same bits with and without AVX2. */
#ifndef OPS_ELEMENTWISE_FLOAT_LOOPS_H
#define OPS_ELEMENTWISE_FLOAT_LOOPS_H

#include <stdint.h>

#include "ir/op.h"

/* Consecutive floats, or one float that stands for them all. */
struct float_operand {
    const float *values;
    bool repeats;
};

struct float_loops {
    /*
     * out = op(in), where `out` may be `in`, and `alpha` is LeakyRelu's. Returns false if the op
     * has no loop; every activation has one. A count of 0 only asks.
     */
    bool (*map)(enum op op, float alpha, float *out, const float *in, int64_t count);
    /* The same for out = op(x, y). At most one operand repeats. */
    bool (*combine)(enum op op, float *out, struct float_operand x, struct float_operand y,
                    int64_t count);
    /* Folds a row with AddV2, Maximum or Minimum. Sums are kept in double precision. */
    double (*fold)(enum op op, const float *in, int64_t count);
    /* totals[i] += in[i] */
    void (*accumulate)(double *totals, const float *in, int64_t count);
};

/* Returns the loops to use, given the runtime's `fast_simd`. */
const struct float_loops *float_loops(bool fast_simd);

#endif
