/* Other forms of element-wise arithmetic, of which the cost model picks those that are faster. */
#include "passes/optimize/affine.h"
#include "targets/tfjs/passes.h"
#include "targets/tfjs/webgpu/faults.h"

/* Within this of 0, a straight line is nearer to tanh than a rounded sigmoid is. */
static const double STRAIGHT_TANH = 0.008;

static bool is_float(const struct node *node)
{
    return dtype_of(output(node, 0)) == DT_FLOAT;
}

/* These forms may be a few ulps off, which a Floor or the like would magnify. */
static bool may_round_otherwise(const struct node *node)
{
    return is_float(node) && !feeds_rounding(output(node, 0));
}

/*
 * Emits log(p / (1 - p)) for p = (1 + erf(x)) / 2, whose sigmoid is within 6e-8 of p. It is x times
 * a minimax ratio of polynomials in x^2, as a continued fraction, which takes the fewest ops.
 */
static struct value *emit_logit_of_erf(struct builder *b, struct value *x)
{
    struct value *z = emit1(b, OP_Square, x);
    struct value *inner =
        emit_from_scalar(b, OP_RealDiv, 346.088496, emit_shifted(b, z, 22.6679791));
    struct value *outer = emit_from_scalar(b, OP_RealDiv, -3.76857319,
                                           emit_shifted(b, emit_add(b, z, inner), -11.8101451));

    return emit_mul(
        b, x, emit_shifted(b, emit_add(b, emit_scaled(b, z, 0.102610918), outer), 3.34670523));
}

/* 1 + tanh(x) => 2 * sigmoid(2 * x), and 1 + erf(x) likewise, as in the two kinds of GELU */
static struct value *raised_curve_as_sigmoid(struct builder *b, struct node *node)
{
    for (int i = node->op == OP_Sub; may_round_otherwise(node) && i < 2; i++) {
        const struct node *curve = input(node, i)->def;

        if (!op_among(curve->op, OP_Tanh, OP_Erf) || !is_uniformly(input(node, 1 - i), 1) ||
            !broadcasts_into(input(node, 1 - i), input(node, i)))
            continue;

        struct value *x = node->op == OP_Sub ? emit1(b, OP_Neg, input(curve, 0)) : input(curve, 0);
        struct value *logit = curve->op == OP_Erf ? emit_logit_of_erf(b, x) : emit_scaled(b, x, 2);

        return emit_scaled(b, emit1(b, OP_Sigmoid, logit), 2);
    }
    return NULL;
}

/* Whether tanh(x) is added to 1, which has a better form, or to x, which it nearly cancels. */
static bool is_raised_or_cancelled(const struct node *tanh)
{
    for_each_use (use, output(tanh, 0)) {
        if (!op_among(use->user->op, OP_AddV2, OP_Sub))
            continue;

        const struct value *other = input(use->user, use == use->user->inputs);

        if (other == input(tanh, 0) || is_uniformly(other, 1))
            return true;
    }
    return false;
}

/*
 * tanh(x) => 2 * (sigmoid(2x) - sigmoid(2c)) + c, for c = x clipped to a sliver round 0. There the
 * sigmoids cancel exactly, whereas 2 * sigmoid(2x) - 1 would lose all the digits of a small x.
 */
static struct value *tanh_by_sigmoids(struct builder *b, struct node *node)
{
    if (!may_round_otherwise(node) || is_raised_or_cancelled(node))
        return NULL;

    struct value *doubled = emit_scaled(b, input(node, 0), 2);
    struct value *sliver = emit3(b, OP_ClipByValue, doubled, emit_float(b, -2 * STRAIGHT_TANH),
                                 emit_float(b, 2 * STRAIGHT_TANH));
    struct value *beyond = emit_sub(b, emit1(b, OP_Sigmoid, doubled), emit1(b, OP_Sigmoid, sliver));
    double slope = 1 - STRAIGHT_TANH * STRAIGHT_TANH / 6; /* halfway between tangent and chord */

    return emit_scaled(b, emit_add(b, beyond, emit_scaled(b, sliver, slope / 4)), 2);
}

static bool is_scaled_by(const struct value *value, struct affine_step *scale, double *amount)
{
    return is_lone_scale(value, scale) && amount_is_uniform(scale, amount);
}

/* (x * 0.5) * (y * 2) => x * y, which finishes a GELU once its curve is a sigmoid */
static struct value *cancel_factors(struct builder *b, struct node *node)
{
    struct affine_step scales[2];
    double amounts[2];

    return is_scaled_by(input(node, 0), &scales[0], &amounts[0]) &&
                   is_scaled_by(input(node, 1), &scales[1], &amounts[1]) &&
                   MIN(amounts[0], amounts[1]) == 0.5 && MAX(amounts[0], amounts[1]) == 2
               ? emit_mul(b, scales[0].x, scales[1].x)
               : NULL;
}

/* pow(x, 3) => square(x) * x */
static struct value *cube_as_product(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);

    return may_round_otherwise(node) && is_uniformly(input(node, 1), 3) &&
                   broadcasts_into(input(node, 1), x)
               ? emit_mul(b, emit1(b, OP_Square, x), x)
               : NULL;
}

/* leaky_relu(x, k) => prelu(x, [k, k, ...]) */
static struct value *leaky_relu_as_prelu(struct builder *b, struct node *node)
{
    int64_t channels = dim_of(input(node, 0), -1);

    return is_float(node) && channels > 0 && channels <= SMALL_ELEMENTS
               ? emit2(b, OP_Prelu, input(node, 0),
                       emit_vector_of(b, attr_float(node, "alpha"), channels))
               : NULL;
}

/* x * k + (shift - mean * k) => (x - mean) * k + shift, as in a layer normalization */
static struct value *factor_normalization(struct builder *b, struct node *node)
{
    const struct node *scaled = made_only_by(input(node, 0), OP_Mul);
    const struct node *offset = made_only_by(input(node, 1), OP_Sub);
    const struct node *scaled_mean = offset ? made_only_by(input(offset, 1), OP_Mul) : NULL;

    if (!scaled || !scaled_mean || input(scaled, 1) != input(scaled_mean, 1) ||
        !made_by(input(scaled_mean, 0), OP_Mean) || !may_round_otherwise(node))
        return NULL;

    struct value *centred = emit_sub(b, input(scaled, 0), input(scaled_mean, 0));

    return emit_add(b, emit_mul(b, centred, input(scaled, 1)), input(offset, 0));
}

/* z * h + (1 - z) * c => c + z * (h - c), as in a GRU. A tanh bounds c, so nothing large cancels.
 */
static struct value *blend_by_difference(struct builder *b, struct node *node)
{
    const struct node *kept = made_only_by(input(node, 0), OP_Mul);
    const struct node *fresh = made_only_by(input(node, 1), OP_Mul);
    const struct node *rest = fresh ? made_only_by(input(fresh, 0), OP_Sub) : NULL;

    if (!kept || !rest || input(rest, 1) != input(kept, 0) || rank_of(input(rest, 0)) != 0 ||
        !is_uniformly(input(rest, 0), 1) || !made_by(input(kept, 0), OP_Sigmoid) ||
        !made_by(input(fresh, 1), OP_Tanh) || !may_round_otherwise(node))
        return NULL;

    struct value *difference = emit_sub(b, input(kept, 1), input(fresh, 1));

    return emit_add(b, input(fresh, 1), emit_mul(b, input(kept, 0), difference));
}

/* (x + y) + z => AddN(x, y, z), which is one draw call. */
static struct value *sums_as_add_n(struct builder *b, struct node *node)
{
    const struct node *inner = input(node, 0)->def;
    value_vec terms = {0};
    bool fits = is_float(node) && op_among(inner->op, OP_AddV2, OP_AddN) &&
                has_one_use(input(node, 0)) && inner->input_count < MOST_WEBGPU_OPERANDS;

    if (fits) {
        node_list_inputs(inner, &terms);
        vec_push(&terms, input(node, 1));
    }
    for (int i = 0; i < terms.count; i++)
        fits = fits && !is_constant(terms.items[i]) && has_shape_of(terms.items[i], terms.items[0]);

    struct value *sum = fits ? emit(b, OP_AddN, VALUES_OF(terms), NO_ATTRS) : NULL;

    vec_free(&terms);
    return sum;
}

static const struct rule rules[] = {
    COSTED_RULE(AddV2, raised_curve_as_sigmoid), COSTED_RULE(Sub, raised_curve_as_sigmoid),
    COSTED_RULE(Tanh, tanh_by_sigmoids),         COSTED_RULE(Mul, cancel_factors),
    COSTED_RULE(Pow, cube_as_product),           COSTED_RULE(LeakyRelu, leaky_relu_as_prelu),
    COSTED_RULE(AddV2, factor_normalization),    COSTED_RULE(AddV2, blend_by_difference),
    COSTED_RULE(AddV2, sums_as_add_n),
};

const struct rule_set tune_elementwise_rules = RULE_SET(rules);
