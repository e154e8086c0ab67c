/* Builds casts, element-wise formulas and reductions. */
#include <math.h>

#include "ir/build/build.h"

struct value *emit_cast(struct builder *b, struct value *x, enum dtype dtype)
{
    return dtype_of(x) == dtype ? x : emit(b, OP_Cast, VALUES(x), ATTRS(TYPE_ATTR("DstT", dtype)));
}

struct value *emit_with_scalar(struct builder *b, enum op op, struct value *x, double k)
{
    /* Behind an unknown op the dtype is unknown too, and the model will be refused anyway. */
    return emit2(b, op, x, emit_scalar(b, dtype_is_plain(dtype_of(x)) ? dtype_of(x) : DT_FLOAT, k));
}

struct value *emit_from_scalar(struct builder *b, enum op op, double k, struct value *x)
{
    return emit2(b, op, emit_scalar(b, dtype_of(x), k), x);
}

struct value *emit_expanded_softmax(struct builder *b, struct value *x, struct value *axes)
{
    struct value *powers = emit1(b, OP_Exp, emit_sub(b, x, emit_reduce(b, OP_Max, x, axes, true)));

    return emit2(b, OP_RealDiv, powers, emit_reduce(b, OP_Sum, powers, axes, true));
}

struct value *emit_select(struct builder *b, struct value *condition, struct value *x,
                          struct value *y)
{
    if (rank_of(condition) == 0 && condition->type.value)
        return condition->type.value->u8[0] ? x : y;
    return emit3(b, OP_SelectV2, condition, x, y);
}

struct value *emit_zero_unless(struct builder *b, struct value *condition, struct value *x)
{
    return emit_mul(b, emit_cast(b, condition, DT_INT32), x);
}

struct value *emit_scalar_where(struct builder *b, struct value *condition, double k,
                                struct value *x)
{
    return emit3(b, OP_SelectV2, condition, emit_scalar(b, dtype_of(x), k), x);
}

struct value *emit_masked(struct builder *b, struct value *mask, struct value *x,
                          struct value *otherwise)
{
    mask = emit_cast(b, mask, DT_BOOL);
    for (int rank = rank_of(mask); rank != UNKNOWN && rank < rank_of(x); rank++)
        mask = emit_expand(b, mask, rank);
    return emit3(b, OP_SelectV2, mask, x, otherwise);
}

struct value *emit_clamp(struct builder *b, struct value *x, struct value *low, struct value *high)
{
    return emit2(b, OP_Maximum, emit2(b, OP_Minimum, x, high), low);
}

struct value *emit_bounded(struct builder *b, struct value *x, double low, double high)
{
    return emit_with_scalar(b, OP_Minimum, emit_with_scalar(b, OP_Maximum, x, low), high);
}

struct value *emit_gelu(struct builder *b, struct value *x, bool is_approximate)
{
    struct value *step;

    if (is_approximate) {
        struct value *cube = emit_mul(b, x, emit1(b, OP_Square, x));
        struct value *sum = emit_add(b, x, emit_scaled(b, cube, 0.044715));

        step = emit1(b, OP_Tanh, emit_scaled(b, sum, sqrt(2 / M_PI)));
    } else {
        step = emit1(b, OP_Erf, emit_scaled(b, x, M_SQRT1_2));
    }
    return emit_mul(b, emit_scaled(b, x, 0.5), emit_shifted(b, step, 1));
}

struct value *emit_polynomial(struct builder *b, struct value *x, const double *coefficients,
                              int count)
{
    struct value *sum = emit_scaled(b, x, coefficients[count - 1]);

    for (int i = count - 2; i >= 0; i--) {
        if (coefficients[i] != 0)
            sum = emit_shifted(b, sum, coefficients[i]);
        if (i > 0)
            sum = emit_mul(b, sum, x);
    }
    return sum;
}

/* The nudge is the float just below 0.5: adding 0.5 itself would carry that very float up to 1. */
struct value *emit_round_away(struct builder *b, struct value *x)
{
    struct value *size = emit1(b, OP_Floor, emit_shifted(b, emit1(b, OP_Abs, x), 0.5 - 0x1p-25));

    return emit3(b, OP_SelectV2, emit_is_negative(b, x), emit1(b, OP_Neg, size), size);
}

struct value *emit_reduce(struct builder *b, enum op op, struct value *x, struct value *axes,
                          bool keep_dims)
{
    return emit(b, op, VALUES(x, axes), ATTRS(BOOL_ATTR("keep_dims", keep_dims)));
}

struct value *emit_largest(struct builder *b, struct value *x)
{
    return emit_reduce(b, OP_Max, emit_vector(b, VALUES(emit_ints(b, 0), x)), emit_ints(b, 0),
                       false);
}
