/* Lowers element-wise ops for TF.js. */
#include "targets/tfjs/lowering.h"
#include "passes/value_facts.h"

/* Below this, three terms of a series are more precise than computing with 1 + x. */
static const double SERIES_LIMIT = 0x1p-6;

static bool input_is(const struct node *node, enum dtype dtype)
{
    return dtype_of(input(node, 0)) == dtype;
}

/* -x => 0 - x */
static struct value *neg_as_difference(struct builder *b, struct node *node)
{
    if (!input_is(node, DT_INT32) || is_size_like(input(node, 0)))
        return NULL;
    return emit_from_scalar(b, OP_Sub, 0, input(node, 0));
}

/* |x| => max(x, 0 - x) */
static struct value *abs_as_maximum(struct builder *b, struct node *node)
{
    struct value *negative = neg_as_difference(b, node);

    return negative ? emit2(b, OP_Maximum, input(node, 0), negative) : NULL;
}

/* sign(x) => (x > 0) - (x < 0) */
static struct value *sign_from_comparisons(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);

    if (!input_is(node, DT_FLOAT))
        return NULL;
    return emit_sub(b, emit_cast(b, emit_with_scalar(b, OP_Greater, x, 0), DT_FLOAT),
                    emit_cast(b, emit_is_negative(b, x), DT_FLOAT));
}

/* log1p(x) => log(1 + x), and expm1(x) => exp(x) - 1, but their series near 0 */
static struct value *series_near_zero(struct builder *b, struct node *node)
{
    static const double log1p_terms[] = {0, 1, -1.0 / 2, 1.0 / 3},
                        expm1_terms[] = {0, 1, 1.0 / 2, 1.0 / 6};
    struct value *x = input(node, 0);
    bool is_log = node->op == OP_Log1p;

    if (!input_is(node, DT_FLOAT))
        return NULL;

    struct value *far = is_log ? emit1(b, OP_Log, emit_shifted(b, x, 1))
                               : emit_with_scalar(b, OP_Sub, emit1(b, OP_Exp, x), 1);
    struct value *near =
        emit_polynomial(b, x, is_log ? log1p_terms : expm1_terms, COUNT_OF(log1p_terms));

    return emit3(b, OP_SelectV2, emit_with_scalar(b, OP_Less, emit1(b, OP_Abs, x), SERIES_LIMIT),
                 near, far);
}

/* asinh(x) => sign(x) asinh(|x|) */
static struct value *asinh_by_symmetry(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);

    if (!input_is(node, DT_FLOAT) || is_never_negative(x))
        return NULL;
    return emit_mul(b, emit1(b, OP_Sign, x), emit1(b, OP_Asinh, emit1(b, OP_Abs, x)));
}

/* bool(x) => x != 0 */
static struct value *cast_to_bool(struct builder *b, struct node *node)
{
    if (dtype_of(output(node, 0)) != DT_BOOL || input_is(node, DT_BOOL))
        return NULL;
    return emit_with_scalar(b, OP_NotEqual, input(node, 0), 0);
}

static struct value *emit_nearest_quotient(struct builder *b, struct value *x, struct value *y)
{
    struct value *quotient = emit_div(b, emit_cast(b, x, DT_FLOAT), emit_cast(b, y, DT_FLOAT));

    return emit_cast(b, emit1(b, OP_Round, quotient), DT_INT32);
}

/* Estimates x // y in float32, then corrects it by dividing what the estimate missed. */
static struct value *emit_exact_floor_div(struct builder *b, struct value *x, struct value *y)
{
    struct value *multiple = emit_sub(b, x, emit2(b, OP_FloorMod, x, y));
    struct value *estimate = emit_nearest_quotient(b, x, y);
    struct value *missed = emit_sub(b, multiple, emit_mul(b, estimate, y));

    return emit_add(b, estimate, emit_nearest_quotient(b, missed, y));
}

static struct value *lower_floor_div(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *y = input(node, 1);

    if (!input_is(node, DT_INT32))
        return emit1(b, OP_Floor, emit_div(b, x, y));
    return is_size_like(x) ? NULL : emit_exact_floor_div(b, x, y);
}

/* Broadcasts Prelu's slopes to the last axes of x, since wasm only cycles through them. */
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

/* TF.js takes a select's shape from its first choice, so an addition broadcasts that beforehand. */
static struct value *spread_first_choice(struct builder *b, struct node *node)
{
    struct value *x = input(node, 1);

    if (dtype_of(x) == DT_STRING || !may_broadcast_to_empty(x, output(node, 0)))
        return NULL;

    struct value *zeros = emit_mul(b, emit_cast(b, input(node, 0), dtype_of(x)),
                                   emit1(b, OP_ZerosLike, input(node, 2)));

    return emit_with_input(b, node, 1, emit_add(b, x, zeros));
}

/* Emits whether the shapes of x and y broadcast. Their ranks are known. */
static struct value *emit_shapes_fit(struct builder *b, struct value *x, struct value *y)
{
    int shared = MIN(rank_of(x), rank_of(y));
    struct value *left = emit_sizes(b, x, rank_of(x) - shared, ALL_AXES);
    struct value *right = emit_sizes(b, y, rank_of(y) - shared, ALL_AXES);
    struct value *has_one =
        emit_or(b, emit_with_scalar(b, OP_Equal, left, 1), emit_with_scalar(b, OP_Equal, right, 1));

    return emit_reduce(b, OP_All, emit_or(b, has_one, emit2(b, OP_Equal, left, right)),
                       emit_ints(b, 0), false);
}

/* Emits x if the shapes fit, and else at most one element of it, which broadcasts with anything. */
static struct value *emit_if_fitting(struct builder *b, struct value *fits, struct value *x)
{
    struct value *sizes = emit1(b, OP_Shape, x);

    return emit3(b, OP_Slice, x, emit2(b, OP_Fill, emit_ints(b, rank_of(x)), emit_int(b, 0)),
                 emit_select(b, fits, sizes, emit_with_scalar(b, OP_Minimum, sizes, 1)));
}

/* x == y => the shapes broadcast ? x == y : false, without a branch */
static struct value *compare_if_shapes_fit(struct builder *b, struct node *node)
{
    if (!may_compare_unlike_shapes(node))
        return NULL;

    struct value *fits = emit_shapes_fit(b, input(node, 0), input(node, 1));
    struct value *answers = emit2(b, node->op, emit_if_fitting(b, fits, input(node, 0)),
                                  emit_if_fitting(b, fits, input(node, 1)));
    struct value *sizes = emit_select(b, fits, emit1(b, OP_Shape, answers), emit_int(b, 1));
    struct value *choices =
        emit_vector(b, VALUES(emit_int(b, node->op == OP_NotEqual),
                              emit_flatten(b, emit_cast(b, answers, DT_INT32))));
    struct value *first = emit_cast(b, fits, DT_INT32);
    struct value *chosen =
        emit_slice_rows(b, choices, first, emit_reduce(b, OP_Prod, sizes, emit_ints(b, 0), false));

    sizes = emit_slice_rows(b, sizes, emit_int(b, 0), emit_scaled(b, first, rank_of(answers)));
    return emit_with_scalar(b, OP_NotEqual, emit2(b, OP_Reshape, chosen, sizes), 0);
}

static const struct rule rules[] = {
    RULE(Inv, inv_as_reciprocal),
    RULE(Rint, rint_as_round),
    RULE(Invert, lower_invert),
    RULE(Softsign, lower_softsign),
    RULE(Erfc, erfc_from_erf),
    RULE(Erfc, erfc_with_tail),
    RULE(Lgamma, lower_lgamma),
    RULE(Digamma, lower_digamma),
    RULE(Neg, neg_as_difference),
    RULE(Abs, abs_as_maximum),
    RULE(Sign, sign_from_comparisons),
    RULE(Log1p, series_near_zero),
    RULE(Expm1, series_near_zero),
    RULE(Asinh, asinh_by_symmetry),
    RULE(Cast, cast_to_bool),
    RULE(Bitcast, bitcast_to_same),
    RULE(Bucketize, lower_bucketize),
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
    RULE(EluGrad, multiply_by_slope),
    RULE(LeakyReluGrad, multiply_by_slope),
    RULE(ReluGrad, multiply_by_slope),
    RULE(Relu6Grad, multiply_by_slope),
    RULE(SeluGrad, multiply_by_slope),
    RULE(SoftplusGrad, multiply_by_slope),
    RULE(SoftsignGrad, multiply_by_slope),
    RULE(ReciprocalGrad, multiply_by_slope),
    RULE(RsqrtGrad, multiply_by_slope),
    RULE(SigmoidGrad, multiply_by_slope),
    RULE(SqrtGrad, multiply_by_slope),
    RULE(TanhGrad, multiply_by_slope),
    RULE(BiasAddGrad, sum_by_channel),
    RULE(Equal, compare_if_shapes_fit),
    RULE(NotEqual, compare_if_shapes_fit),
};

const struct rule_set lower_elementwise_rules = RULE_SET(rules);
