/* Lowers the ops of unary.def. Complex operands are left to complex.c. */
#include "passes/lower/math.h"
#include "targets/tfjs/value_facts.h"

/* Below this, three terms of a series beat the rounding of 1 + x. */
static const double SERIES_LIMIT = 0x1p-6;

static bool takes(const struct node *node, enum dtype dtype)
{
    return dtype_of(input(node, 0)) == dtype;
}

static struct value *inv_as_reciprocal(struct builder *b, struct node *node)
{
    return emit1(b, OP_Reciprocal, input(node, 0));
}

static struct value *rint_as_round(struct builder *b, struct node *node)
{
    return emit1(b, OP_Round, input(node, 0));
}

/* ~x => -1 - x */
static struct value *lower_invert(struct builder *b, struct node *node)
{
    return emit_from_scalar(b, OP_Sub, -1, input(node, 0));
}

/* softsign(x) => x / (|x| + 1) */
static struct value *lower_softsign(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);

    return emit2(b, OP_RealDiv, x, emit_with_scalar(b, OP_AddV2, emit1(b, OP_Abs, x), 1));
}

static struct value *other_factor(const struct use *use)
{
    return use->user->op == OP_Mul ? input(use->user, use == use->user->inputs) : NULL;
}

static bool only_scales_activations(const struct value *value)
{
    for_each_use (use, value)
        if (!other_factor(use) || is_constant(other_factor(use)))
            return false;
    return true;
}

/* As in GELU, where an error of 1e-7 in the gate is lost among the activation's own. */
static bool is_gate(const struct value *value)
{
    for_each_use (use, value)
        if (!other_factor(use) ||
            (is_constant(other_factor(use)) && !only_scales_activations(output(use->user, 0))))
            return false;
    return true;
}

/* erfc(x) => 1 - erf(x) */
static struct value *erfc_from_erf(struct builder *b, struct node *node)
{
    if (!is_gate(output(node, 0)))
        return NULL;
    return emit_from_scalar(b, OP_Sub, 1, emit1(b, OP_Erf, input(node, 0)));
}

/* erfc(|x|) => t exp(p(t) - x^2), with t = 2 / (2 + |x|). It stays within 3e-6 of its own size. */
static struct value *erfc_with_tail(struct builder *b, struct node *node)
{
    static const double fit[] = {-1.26539969, 0.997186496, 0.40403524,  -0.0771703739,
                                 0.428168625, -1.09348662, 0.809111382, -0.202447927};
    struct value *x = input(node, 0);
    struct value *t =
        emit_from_scalar(b, OP_RealDiv, 2, emit_with_scalar(b, OP_AddV2, emit1(b, OP_Abs, x), 2));
    struct value *exponent =
        emit2(b, OP_Sub, emit_polynomial(b, t, fit, COUNT_OF(fit)), emit1(b, OP_Square, x));
    struct value *tail = emit2(b, OP_Mul, t, emit1(b, OP_Exp, exponent));

    return emit3(b, OP_SelectV2, emit_with_scalar(b, OP_Less, x, 0),
                 emit_from_scalar(b, OP_Sub, 2, tail), tail);
}

/* -x => 0 - x */
static struct value *neg_as_difference(struct builder *b, struct node *node)
{
    if (!takes(node, DT_INT32) || is_size_like(input(node, 0)))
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

    if (!takes(node, DT_FLOAT))
        return NULL;
    return emit2(b, OP_Sub, emit_cast(b, emit_with_scalar(b, OP_Greater, x, 0), DT_FLOAT),
                 emit_cast(b, emit_with_scalar(b, OP_Less, x, 0), DT_FLOAT));
}

/* log1p(x) => log(1 + x), and expm1(x) => exp(x) - 1, but their series near 0 */
static struct value *series_near_zero(struct builder *b, struct node *node)
{
    static const double log1p_terms[] = {0, 1, -1.0 / 2, 1.0 / 3},
                        expm1_terms[] = {0, 1, 1.0 / 2, 1.0 / 6};
    struct value *x = input(node, 0);
    bool is_log = node->op == OP_Log1p;

    if (!takes(node, DT_FLOAT))
        return NULL;

    struct value *far = is_log ? emit1(b, OP_Log, emit_with_scalar(b, OP_AddV2, x, 1))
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

    if (!takes(node, DT_FLOAT) || is_never_negative(x))
        return NULL;
    return emit2(b, OP_Mul, emit1(b, OP_Sign, x), emit1(b, OP_Asinh, emit1(b, OP_Abs, x)));
}

/* bool(x) => x != 0 */
static struct value *cast_to_bool(struct builder *b, struct node *node)
{
    if (dtype_of(output(node, 0)) != DT_BOOL || takes(node, DT_BOOL))
        return NULL;
    return emit_with_scalar(b, OP_NotEqual, input(node, 0), 0);
}

static struct value *bitcast_to_same(struct builder *b, struct node *node)
{
    (void)b;
    return takes(node, dtype_of(output(node, 0))) ? input(node, 0) : NULL;
}

/* bucketize(x) => n - sum(x < boundaries), which also puts NaN last */
static struct value *lower_bucketize(struct builder *b, struct node *node)
{
    const struct attr *boundaries = attr_get(node, "boundaries");
    struct value *x = emit_cast(b, input(node, 0), DT_FLOAT);

    if (boundaries->count == 0)
        return emit2(b, OP_Fill, emit1(b, OP_Shape, x), emit_int(b, 0));

    struct value *edges =
        emit_tensor(b, tensor_from(DT_FLOAT, &SHAPE(boundaries->count), boundaries->floats));
    struct value *below = emit_cast(b, emit2(b, OP_Less, emit_expand(b, x, -1), edges), DT_INT32);

    return emit_from_scalar(b, OP_Sub, boundaries->count,
                            emit_reduce(b, OP_Sum, below, emit_ints(b, -1), false));
}

static const struct rule rules[] = {
    RULE(Inv, inv_as_reciprocal),      RULE(Rint, rint_as_round),
    RULE(Invert, lower_invert),        RULE(Softsign, lower_softsign),
    RULE(Erfc, erfc_from_erf),         RULE(Erfc, erfc_with_tail),
    RULE(Lgamma, lower_lgamma),        RULE(Digamma, lower_digamma),
    RULE(Neg, neg_as_difference),      RULE(Abs, abs_as_maximum),
    RULE(Sign, sign_from_comparisons), RULE(Log1p, series_near_zero),
    RULE(Expm1, series_near_zero),     RULE(Asinh, asinh_by_symmetry),
    RULE(Cast, cast_to_bool),          RULE(Bitcast, bitcast_to_same),
    RULE(Bucketize, lower_bucketize),
};

const struct rule_set lower_unary_rules = RULE_SET(rules);
