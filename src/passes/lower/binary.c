/* Lowers the ops of binary.def, and element-wise ops whose rank is too high. */
#include "passes/lower/math.h"
#include "targets/tfjs/tfjs_array.h"
#include "targets/tfjs/value_facts.h"

/* These give 0 where one operand is 0, whatever the other is. */
static struct value *lower_guarded(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *y = input(node, 1);
    struct value *guard = node->op == OP_MulNoNan || node->op == OP_DivNoNan ? y : x;
    enum op op = node->op == OP_DivNoNan || node->op == OP_Xdivy ? OP_RealDiv : OP_Mul;

    if (node->op == OP_Xlogy || node->op == OP_Xlog1py)
        y = emit1(b, node->op == OP_Xlogy ? OP_Log : OP_Log1p, y);
    return emit_scalar_where(b, emit_with_scalar(b, OP_Equal, guard, 0), 0, emit2(b, op, x, y));
}

/* Repeats the slopes over the last axes of x. */
static struct value *spread_slopes(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *slopes = input(node, 1);
    struct shape last = *shape_of(x);

    if (!broadcasts_into(slopes, x) || last.rank == UNKNOWN)
        return NULL;
    while (last.rank > rank_of(slopes) || (last.rank > 0 && dim_of(slopes, -last.rank) == 1))
        shape_remove(&last, 0);
    if (!shape_is_known(&last) || shape_elements(&last) == shape_elements(shape_of(slopes)))
        return NULL;
    while (last.rank < rank_of(slopes))
        shape_insert(&last, 0, 1);
    return emit2(b, OP_Prelu, x,
                 emit2(b, OP_BroadcastTo, slopes, emit_int_vector(b, last.dims, last.rank)));
}

/* prelu(x, a) => x < 0 ? x * a : x */
static struct value *prelu_as_select(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);

    return emit3(b, OP_SelectV2, emit_with_scalar(b, OP_Less, x, 0),
                 emit2(b, OP_Mul, x, input(node, 1)), x);
}

static struct value *lower_bias_add(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *bias = input(node, 1);

    if (node->op == OP_BiasAddV1)
        return emit2(b, OP_BiasAdd, x, bias);
    if (attr_is(node, "data_format", "NCHW"))
        bias = emit_aligned_with(b, bias, x, 1);
    return emit2(b, OP_AddV2, x, bias);
}

static struct value *lower_approximate_equal(struct builder *b, struct node *node)
{
    struct value *distance = emit1(b, OP_Abs, emit2(b, OP_Sub, input(node, 0), input(node, 1)));

    return emit_with_scalar(b, OP_Less, distance, attr_float(node, "tolerance"));
}

/* With incompatible_shape_error off, tensors that do not broadcast are simply unequal. */
static struct value *compare_unlike_shapes(struct builder *b, struct node *node)
{
    struct shape both;

    if (shape_broadcast(shape_of(input(node, 0)), shape_of(input(node, 1)), &both))
        return NULL;
    return emit_scalar(b, DT_BOOL, node->op == OP_NotEqual);
}

static struct value *select_as_v2(struct builder *b, struct node *node)
{
    struct value *condition = input(node, 0);

    if (rank_of(condition) == 1 || rank_of(condition) == UNKNOWN)
        condition = emit_aligned_with(b, condition,
                                      input(node, rank_of(input(node, 1)) == UNKNOWN ? 2 : 1), 0);
    return emit3(b, OP_SelectV2, condition, input(node, 1), input(node, 2));
}

/* c ? x : y => (c & x) | (!c & y) */
static struct value *select_bools(struct builder *b, struct node *node)
{
    struct value *condition = input(node, 0);

    if (dtype_of(output(node, 0)) != DT_BOOL)
        return NULL;
    return emit2(b, OP_LogicalOr, emit2(b, OP_LogicalAnd, condition, input(node, 1)),
                 emit2(b, OP_LogicalAnd, emit1(b, OP_LogicalNot, condition), input(node, 2)));
}

/* The result takes its shape from the first choice, which arithmetic broadcasts rightly. */
static struct value *spread_first_choice(struct builder *b, struct node *node)
{
    struct value *x = input(node, 1);

    if (dtype_of(x) == DT_STRING || !may_broadcast_to_empty(x, output(node, 0)))
        return NULL;

    struct value *zeros = emit2(b, OP_Mul, emit_cast(b, input(node, 0), dtype_of(x)),
                                emit1(b, OP_ZerosLike, input(node, 2)));

    return emit_with_input(b, node, 1, emit2(b, OP_AddV2, x, zeros));
}

static struct value *emit_result_shape(struct builder *b, const struct node *node)
{
    struct value *shape = emit1(b, OP_Shape, input(node, 0));

    if (shape_is_known(shape_of(output(node, 0))))
        return emit_target_shape(b, output(node, 0));
    for (int i = 1; i < node->input_count; i++)
        if (rank_of(input(node, i)) != 0)
            shape = emit2(b, OP_BroadcastArgs, shape, emit1(b, OP_Shape, input(node, i)));
    return shape;
}

static bool is_too_deep(const struct node *node)
{
    int highest = node->op == OP_SelectV2 ? SHADER_RANK : HIGHEST_RANK;

    return op_has(node->op, ELEMENTWISE) && rank_of(output(node, 0)) > highest;
}

static bool is_stretched(const struct value *operand, int axis)
{
    return axis < -rank_of(operand) || dim_of(operand, axis) == 1;
}

/* Whether every operand does the same along this axis, counted from the end, and the one before. */
static bool joins_previous_axis(const struct node *node, int axis)
{
    for (int i = 0; i < node->input_count; i++)
        if (is_stretched(input(node, i), axis) != is_stretched(input(node, i), axis - 1))
            return false;
    return dim_of(output(node, 0), axis) != UNKNOWN && dim_of(output(node, 0), axis - 1) > 0;
}

/* NULL if Reshape could not work the sizes out. */
static struct value *emit_joined_axes(struct builder *b, const struct node *node, struct value *x)
{
    struct shape joined = SCALAR_SHAPE;
    int open_axes = 0;

    for (int axis = -rank_of(output(node, 0)); axis < 0; axis++) {
        int64_t dim = is_stretched(x, axis) ? 1 : dim_of(x, axis);

        if (joined.rank > 0 && joins_previous_axis(node, axis))
            joined.dims[joined.rank - 1] = dim_mul(joined.dims[joined.rank - 1], dim);
        else
            shape_append(&joined, dim);
        open_axes += dim < 1;
    }
    return open_axes > 1 || joined.rank > HIGHEST_RANK ? NULL : emit_reshape(b, x, &joined);
}

/* Applies the op to reshaped operands, and gives the result its shape back. */
static struct value *apply_reshaped(struct builder *b, struct node *node,
                                    struct value *(*reshape)(struct builder *, const struct node *,
                                                             struct value *))
{
    value_vec operands = {0};
    struct value *result = NULL;
    bool ok = is_too_deep(node);

    for (int i = 0; ok && i < node->input_count; i++) {
        struct value *x = input(node, i);

        vec_push(&operands, rank_of(x) == 0 ? x : reshape(b, node, x));
        ok = vec_last(&operands) != NULL;
    }
    if (ok)
        result = emit(b, node->op, VALUES_OF(operands), node->attrs);
    vec_free(&operands);
    if (!result || is_too_deep(result->def))
        return NULL;
    return emit2(b, OP_Reshape, result, emit_result_shape(b, node));
}

static struct value *join_axes(struct builder *b, struct node *node)
{
    return apply_reshaped(b, node, emit_joined_axes);
}

static struct value *emit_spread_vector(struct builder *b, const struct node *node, struct value *x)
{
    if (node->input_count > 1)
        x = emit2(b, OP_BroadcastTo, x, emit_result_shape(b, node));
    return emit_flatten(b, x);
}

/* The last resort, since it makes every operand as large as the result. */
static struct value *flatten_operands(struct builder *b, struct node *node)
{
    return apply_reshaped(b, node, emit_spread_vector);
}

static struct value *clip_as_extremes(struct builder *b, struct node *node)
{
    return emit_clamp(b, input(node, 0), input(node, 1), input(node, 2));
}

static struct value *emit_rotated(struct builder *b, struct value *x, int steps)
{
    struct value *order = emit_ints(b, steps % 3, (steps + 1) % 3, (steps + 2) % 3);

    return emit3(b, OP_GatherV2, x, order, emit_int(b, -1));
}

static struct value *lower_cross(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *y = input(node, 1);

    return emit2(b, OP_Sub, emit2(b, OP_Mul, emit_rotated(b, x, 1), emit_rotated(b, y, 2)),
                 emit2(b, OP_Mul, emit_rotated(b, x, 2), emit_rotated(b, y, 1)));
}

static const struct rule rules[] = {
    RULE(MulNoNan, lower_guarded),
    RULE(DivNoNan, lower_guarded),
    RULE(Xdivy, lower_guarded),
    RULE(Xlogy, lower_guarded),
    RULE(Xlog1py, lower_guarded),
    RULE(FloorDiv, lower_floor_div),
    RULE(Div, lower_truncating_div),
    RULE(RealDiv, lower_truncating_div),
    RULE(TruncateDiv, lower_truncating_div),
    RULE(Mod, lower_truncating_mod),
    RULE(TruncateMod, lower_truncating_mod),
    RULE(Pow, lower_integer_pow),
    RULE(BitwiseAnd, lower_bitwise),
    RULE(BitwiseOr, lower_bitwise),
    RULE(BitwiseXor, lower_bitwise),
    RULE(LeftShift, lower_shift),
    RULE(RightShift, lower_shift),
    RULE(Prelu, spread_slopes),
    RULE(Prelu, prelu_as_select),
    RULE(BiasAdd, lower_bias_add),
    RULE(BiasAddV1, lower_bias_add),
    RULE(ApproximateEqual, lower_approximate_equal),
    RULE(Equal, compare_unlike_shapes),
    RULE(NotEqual, compare_unlike_shapes),
    RULE(Select, select_as_v2),
    RULE(SelectV2, select_bools),
    RULE(SelectV2, spread_first_choice),
    RULE(ClipByValue, clip_as_extremes),
    RULE(Cross, lower_cross),
    ANY_OP_RULE(join_axes),
    ANY_OP_RULE(flatten_operands),
};

const struct rule_set lower_binary_rules = RULE_SET(rules);
