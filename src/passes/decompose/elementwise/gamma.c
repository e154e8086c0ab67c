/* Decomposes Lgamma and Digamma, which probability distributions use. */
#include <math.h>

#include "ops/signal/fourier.h"
#include "passes/decompose/decompose.h"

/* Asymptotic series are applied at x + SHIFT, where three terms give float32's precision. */
enum { SHIFT = 5 };

static struct value *emit_reflected(struct builder *b, struct value *x)
{
    return emit3(b, OP_SelectV2, emit_is_negative(b, x), emit_from_scalar(b, OP_Sub, 1, x), x);
}

/* Emits pi times the signed distance from x to the nearest integer. */
static struct value *emit_phase(struct builder *b, struct value *x)
{
    return emit_scaled(b, emit_sub(b, x, emit1(b, OP_Round, x)), FULL_TURN / 2);
}

/* Emits the sum of op(x + i) for i below SHIFT. */
static struct value *emit_shift_terms(struct builder *b, enum op op, struct value *x)
{
    struct value *steps = emit_float_count_to(b, emit_int(b, SHIFT));

    return emit_reduce(b, OP_Sum, emit1(b, op, emit_add(b, emit_expand(b, x, -1), steps)),
                       emit_ints(b, -1), false);
}

/* Stirling's series, and for x < 0: lgamma(x) => log(pi / |sin(pi x)|) - lgamma(1 - x) */
struct value *lower_lgamma(struct builder *b, struct node *node)
{
    const double series[] = {log(FULL_TURN) / 2, 1.0 / 12, 0, -1.0 / 360, 0, 1.0 / 1260};
    struct value *x = input(node, 0), *positive = emit_reflected(b, x),
                 *z = emit_shifted(b, positive, SHIFT);
    struct value *y =
        emit_sub(b, emit_mul(b, emit_with_scalar(b, OP_Sub, z, 0.5), emit1(b, OP_Log, z)), z);

    y = emit_add(b, y, emit_polynomial(b, emit1(b, OP_Reciprocal, z), series, COUNT_OF(series)));
    y = emit_sub(b, y, emit_shift_terms(b, OP_Log, positive));

    struct value *log_sine = emit1(b, OP_Log, emit1(b, OP_Sin, emit1(b, OP_Abs, emit_phase(b, x))));
    struct value *mirrored =
        emit_from_scalar(b, OP_Sub, log(FULL_TURN / 2), emit_add(b, log_sine, y));

    return emit3(b, OP_SelectV2, emit_is_negative(b, x), mirrored, y);
}

/* The derivative of that series, and for x < 0: digamma(x) => digamma(1 - x) - pi / tan(pi x) */
struct value *lower_digamma(struct builder *b, struct node *node)
{
    static const double series[] = {0, -1.0 / 2, -1.0 / 12, 0, 1.0 / 120, 0, -1.0 / 252};
    struct value *x = input(node, 0), *positive = emit_reflected(b, x),
                 *z = emit_shifted(b, positive, SHIFT);
    struct value *y =
        emit_add(b, emit1(b, OP_Log, z),
                 emit_polynomial(b, emit1(b, OP_Reciprocal, z), series, COUNT_OF(series)));

    y = emit_sub(b, y, emit_shift_terms(b, OP_Reciprocal, positive));

    struct value *mirrored = emit_sub(
        b, y, emit_from_scalar(b, OP_RealDiv, FULL_TURN / 2, emit1(b, OP_Tan, emit_phase(b, x))));

    return emit3(b, OP_SelectV2, emit_is_negative(b, x), mirrored, y);
}
