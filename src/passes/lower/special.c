/* Lowers the special functions that probability distributions use. */
#include <math.h>

#include "ops/signal/fourier.h"
#include "passes/lower/math.h"

/* Asymptotic series are applied at x + SHIFT, where three terms give float32's precision. */
enum { SHIFT = 5 };

static struct value *emit_reflected(struct builder *b, struct value *x)
{
    return emit3(b, OP_SelectV2, emit_with_scalar(b, OP_Less, x, 0),
                 emit_from_scalar(b, OP_Sub, 1, x), x);
}

/* pi times the distance from x to the nearest integer, with its sign. */
static struct value *emit_phase(struct builder *b, struct value *x)
{
    return emit_with_scalar(b, OP_Mul, emit2(b, OP_Sub, x, emit1(b, OP_Round, x)), FULL_TURN / 2);
}

/* The sum of op(x + i) for i below SHIFT. */
static struct value *emit_shift_terms(struct builder *b, enum op op, struct value *x)
{
    struct value *steps = emit_cast(b, emit_count_to(b, emit_int(b, SHIFT)), DT_FLOAT);

    return emit_reduce(b, OP_Sum, emit1(b, op, emit2(b, OP_AddV2, emit_expand(b, x, -1), steps)),
                       emit_ints(b, -1), false);
}

/* Stirling's series, and for x < 0: lgamma(x) => log(pi / |sin(pi x)|) - lgamma(1 - x) */
struct value *lower_lgamma(struct builder *b, struct node *node)
{
    const double series[] = {log(FULL_TURN) / 2, 1.0 / 12, 0, -1.0 / 360, 0, 1.0 / 1260};
    struct value *x = input(node, 0), *positive = emit_reflected(b, x),
                 *z = emit_with_scalar(b, OP_AddV2, positive, SHIFT);
    struct value *y = emit2(
        b, OP_Sub, emit2(b, OP_Mul, emit_with_scalar(b, OP_Sub, z, 0.5), emit1(b, OP_Log, z)), z);

    y = emit2(b, OP_AddV2, y,
              emit_polynomial(b, emit1(b, OP_Reciprocal, z), series, COUNT_OF(series)));
    y = emit2(b, OP_Sub, y, emit_shift_terms(b, OP_Log, positive));

    struct value *log_sine = emit1(b, OP_Log, emit1(b, OP_Sin, emit1(b, OP_Abs, emit_phase(b, x))));
    struct value *mirrored =
        emit_from_scalar(b, OP_Sub, log(FULL_TURN / 2), emit2(b, OP_AddV2, log_sine, y));

    return emit3(b, OP_SelectV2, emit_with_scalar(b, OP_Less, x, 0), mirrored, y);
}

/* Its derivative, and for x < 0: digamma(x) => digamma(1 - x) - pi / tan(pi x) */
struct value *lower_digamma(struct builder *b, struct node *node)
{
    static const double series[] = {0, -1.0 / 2, -1.0 / 12, 0, 1.0 / 120, 0, -1.0 / 252};
    struct value *x = input(node, 0), *positive = emit_reflected(b, x),
                 *z = emit_with_scalar(b, OP_AddV2, positive, SHIFT);
    struct value *y =
        emit2(b, OP_AddV2, emit1(b, OP_Log, z),
              emit_polynomial(b, emit1(b, OP_Reciprocal, z), series, COUNT_OF(series)));

    y = emit2(b, OP_Sub, y, emit_shift_terms(b, OP_Reciprocal, positive));

    struct value *mirrored =
        emit2(b, OP_Sub, y,
              emit_from_scalar(b, OP_RealDiv, FULL_TURN / 2, emit1(b, OP_Tan, emit_phase(b, x))));

    return emit3(b, OP_SelectV2, emit_with_scalar(b, OP_Less, x, 0), mirrored, y);
}
