#include "passes/formula.h"

struct value *emit_float(struct builder *b, double number)
{
    return emit_scalar(b, DT_FLOAT, number);
}

struct value *emit_zero(struct builder *b, enum dtype dtype)
{
    struct tensor *zero = tensor_new(dtype, &SCALAR_SHAPE);

    tensor_clear(zero);
    return emit_tensor(b, zero);
}

struct value *emit_from_scalar(struct builder *b, enum op op, double k, struct value *x)
{
    return emit2(b, op, emit_scalar(b, dtype_of(x), k), x);
}

struct value *emit_scalar_where(struct builder *b, struct value *condition, double k,
                                struct value *x)
{
    return emit3(b, OP_SelectV2, condition, emit_scalar(b, dtype_of(x), k), x);
}

struct value *emit_clamp(struct builder *b, struct value *x, struct value *low, struct value *high)
{
    return emit2(b, OP_Maximum, emit2(b, OP_Minimum, x, high), low);
}

struct value *emit_polynomial(struct builder *b, struct value *x, const double *coefficients,
                              int count)
{
    struct value *sum = emit_with_scalar(b, OP_Mul, x, coefficients[count - 1]);

    for (int i = count - 2; i >= 0; i--) {
        if (coefficients[i] != 0)
            sum = emit_with_scalar(b, OP_AddV2, sum, coefficients[i]);
        if (i > 0)
            sum = emit2(b, OP_Mul, sum, x);
    }
    return sum;
}

/* The nudge is the float just below 0.5: adding 0.5 itself would carry that very float up to 1. */
struct value *emit_round_away(struct builder *b, struct value *x)
{
    struct value *size =
        emit1(b, OP_Floor, emit_with_scalar(b, OP_AddV2, emit1(b, OP_Abs, x), 0.5 - 0x1p-25));

    return emit3(b, OP_SelectV2, emit_with_scalar(b, OP_Less, x, 0), emit1(b, OP_Neg, size), size);
}

struct value *emit_count_to(struct builder *b, struct value *count)
{
    return emit3(b, OP_Range, emit_int(b, 0), count, emit_int(b, 1));
}

struct value *emit_target_shape(struct builder *b, struct value *x)
{
    int open_axes = 0;

    for (int axis = 0; axis < rank_of(x); axis++)
        open_axes += dim_of(x, axis) < 1;
    if (rank_of(x) == UNKNOWN || open_axes > 1)
        return emit1(b, OP_Shape, x);
    return emit_int_vector(b, shape_of(x)->dims, rank_of(x));
}

struct value *flatten(struct builder *b, struct value *x)
{
    return rank_of(x) == 1 ? x : emit_reshape(b, x, &SHAPE(UNKNOWN));
}

struct value *emit_with_unit_axes(struct builder *b, struct value *x, int count)
{
    struct shape shape = SHAPE(UNKNOWN);

    for (int i = 0; i < count; i++)
        shape_append(&shape, 1);
    return emit_reshape(b, x, &shape);
}

struct value *emit_as_column(struct builder *b, struct value *x)
{
    return emit2(b, OP_ExpandDims, x, emit_int(b, -1));
}

struct value *emit_aligned_with(struct builder *b, struct value *x, struct value *other, int axis)
{
    if (rank_of(x) != UNKNOWN && rank_of(other) != UNKNOWN) {
        for (int rank = rank_of(x); rank < rank_of(other) - axis; rank++)
            x = emit_as_column(b, x);
        return x;
    }

    struct value *missing =
        emit2(b, OP_Sub, emit_with_scalar(b, OP_Sub, emit1(b, OP_Rank, other), axis),
              emit1(b, OP_Rank, x));
    struct value *ones = emit2(b, OP_Fill, flatten(b, missing), emit_int(b, 1));

    return emit2(b, OP_Reshape, x, emit_concat(b, VALUES(emit1(b, OP_Shape, x), ones), 0));
}

struct value *emit_matrix_transpose(struct builder *b, struct value *x, int rank)
{
    int64_t order[MAX_RANK];

    for (int axis = 0; axis < rank; axis++)
        order[axis] = axis < rank - 2 ? axis : 2 * rank - 3 - axis;
    return emit_transpose(b, x, order, rank);
}
