/* Decomposes element-wise ops of two or three operands. */
#include "passes/decompose/decompose.h"

/* The NoNan and X ops give 0 where one operand is 0, whatever the other is. */
struct value *lower_guarded(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *y = input(node, 1);
    struct value *guard = node->op == OP_MulNoNan || node->op == OP_DivNoNan ? y : x;
    enum op op = node->op == OP_DivNoNan || node->op == OP_Xdivy ? OP_RealDiv : OP_Mul;

    if (node->op == OP_Xlogy || node->op == OP_Xlog1py)
        y = emit1(b, node->op == OP_Xlogy ? OP_Log : OP_Log1p, y);
    return emit_scalar_where(b, emit_is_zero(b, guard), 0, emit2(b, op, x, y));
}

/* prelu(x, a) => x < 0 ? x * a : x */
struct value *prelu_as_select(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);

    return emit3(b, OP_SelectV2, emit_is_negative(b, x), emit_mul(b, x, input(node, 1)), x);
}

struct value *lower_bias_add(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *bias = input(node, 1);

    if (node->op == OP_BiasAddV1)
        return emit2(b, OP_BiasAdd, x, bias);
    if (attr_is(node, "data_format", "NCHW"))
        bias = emit_aligned_with(b, bias, x, 1);
    return emit_add(b, x, bias);
}

struct value *lower_approximate_equal(struct builder *b, struct node *node)
{
    struct value *distance = emit1(b, OP_Abs, emit_sub(b, input(node, 0), input(node, 1)));

    return emit_with_scalar(b, OP_Less, distance, attr_float(node, "tolerance"));
}

/* With incompatible_shape_error off, tensors that do not broadcast are simply unequal. */
struct value *compare_unlike_shapes(struct builder *b, struct node *node)
{
    struct shape both;

    if (shape_broadcast(shape_of(input(node, 0)), shape_of(input(node, 1)), &both))
        return NULL;
    return emit_scalar(b, DT_BOOL, node->op == OP_NotEqual);
}

struct value *select_as_v2(struct builder *b, struct node *node)
{
    struct value *condition = input(node, 0);

    if (rank_of(condition) == 1 || rank_of(condition) == UNKNOWN)
        condition = emit_aligned_with(b, condition,
                                      input(node, rank_of(input(node, 1)) == UNKNOWN ? 2 : 1), 0);
    return emit3(b, OP_SelectV2, condition, input(node, 1), input(node, 2));
}

/* c ? x : y => (c & x) | (!c & y) */
struct value *select_bools(struct builder *b, struct node *node)
{
    struct value *condition = input(node, 0);

    if (dtype_of(output(node, 0)) != DT_BOOL)
        return NULL;
    return emit_or(b, emit_and(b, condition, input(node, 1)),
                   emit_and(b, emit1(b, OP_LogicalNot, condition), input(node, 2)));
}

struct value *clip_as_extremes(struct builder *b, struct node *node)
{
    return emit_clamp(b, input(node, 0), input(node, 1), input(node, 2));
}

static struct value *emit_rotated(struct builder *b, struct value *x, int steps)
{
    struct value *order = emit_ints(b, steps % 3, (steps + 1) % 3, (steps + 2) % 3);

    return emit_gather(b, x, order, -1);
}

struct value *lower_cross(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *y = input(node, 1);

    return emit_sub(b, emit_mul(b, emit_rotated(b, x, 1), emit_rotated(b, y, 2)),
                    emit_mul(b, emit_rotated(b, x, 2), emit_rotated(b, y, 1)));
}
