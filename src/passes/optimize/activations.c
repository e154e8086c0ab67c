/* Recognizes activations that were written as arithmetic, so that they can fuse. */
#include "passes/optimize/linear_layers.h"
#include "passes/passes.h"

enum { MOST_SCALES_PEELED = 3 };

/* If one input of a binary float32 node is a single number, stores that and returns the other. */
static struct value *beside_number(const struct node *node, double *number)
{
    for (int i = 0; node && dtype_of(output(node, 0)) == DT_FLOAT && i < 2; i++)
        if (is_uniform(input(node, 1 - i), number) &&
            broadcasts_into(input(node, 1 - i), input(node, i)))
            return input(node, i);
    return NULL;
}

static struct value *beside(const struct node *node, double wanted)
{
    double number;
    struct value *x = beside_number(node, &number);

    return x && number == wanted ? x : NULL;
}

/* max(x, 0) => relu(x) */
static struct value *maximum_as_relu(struct builder *b, struct node *node)
{
    struct value *x = beside(node, 0);

    return x ? emit1(b, OP_Relu, x) : NULL;
}

/* relu(min(x, top)) => min(relu(x), top) */
static struct value *relu_before_minimum(struct builder *b, struct node *node)
{
    double top;
    struct value *x = beside_number(made_only_by(input(node, 0), OP_Minimum), &top);

    return x && top > 0 ? emit_with_scalar(b, OP_Minimum, emit1(b, OP_Relu, x), top) : NULL;
}

/* clip(x, 0, top) => relu6(x * 6/top) * top/6, where the layers on both sides absorb the scales */
static struct value *emit_as_relu6(struct builder *b, const struct node *node, struct value *x,
                                   double top)
{
    if (top == 6)
        return emit1(b, OP_Relu6, x);
    if (top < 0.1 || top > 100 || !takes_scale(x) || !passes_scale_on(output(node, 0), true))
        return NULL;
    return emit_with_scalar(b, OP_Mul, emit1(b, OP_Relu6, emit_with_scalar(b, OP_Mul, x, 6 / top)),
                            top / 6);
}

static struct value *minimum_as_relu6(struct builder *b, struct node *node)
{
    double top;
    struct value *rectified = beside_number(node, &top);
    struct node *relu = rectified ? made_only_by(rectified, OP_Relu) : NULL;

    return relu ? emit_as_relu6(b, node, input(relu, 0), top) : NULL;
}

static struct value *clip_as_relu6(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);
    double top;

    if (dtype_of(x) != DT_FLOAT || !is_uniformly(input(node, 1), 0) ||
        !is_uniform(input(node, 2), &top) || !broadcasts_into(input(node, 1), x) ||
        !broadcasts_into(input(node, 2), x))
        return NULL;
    return emit_as_relu6(b, node, x, top);
}

static struct value *emit_leaky(struct builder *b, struct value *x, struct value *slope)
{
    const struct shape *shape = shape_of(slope);
    struct shape trimmed = *shape;
    double alpha;

    if (is_uniform(slope, &alpha))
        return emit(b, OP_LeakyRelu, VALUES(x), ATTRS(FLOAT_ATTR("alpha", (float)alpha)));
    /* Some back ends need the slopes to match the trailing sizes. */
    while (trimmed.rank > 1 && trimmed.dims[0] == 1)
        shape_remove(&trimmed, 0);
    return emit2(b, OP_Prelu, x,
                 trimmed.rank == shape->rank ? slope : emit_reshape(b, slope, &trimmed));
}

/* max(x, x * k) => leaky_relu(x, k), for k <= 1 */
static struct value *maximum_as_leaky_relu(struct builder *b, struct node *node)
{
    struct affine_step scale;

    for (int i = 0; i < 2; i++)
        if (is_lone_scale(input(node, i), &scale) && scale.x == input(node, 1 - i) &&
            amount_size(&scale) <= 1)
            return emit_leaky(b, scale.x, emit_amount(b, &scale));
    return NULL;
}

/* Returns the c for which the value is c * min(x, 0), or 0. */
static double multiple_of_negative_part(const struct value *value, const struct value *x)
{
    const struct node *relu = made_by(value, OP_Relu), *sub = made_by(value, OP_Sub);
    const struct node *neg = relu ? made_by(input(relu, 0), OP_Neg) : NULL;
    const struct node *abs = sub && input(sub, 0) == x ? made_by(input(sub, 1), OP_Abs) : NULL;

    if (neg && input(neg, 0) == x)
        return -1;
    if (abs && input(abs, 0) == x)
        return 2;
    return beside(made_by(value, OP_Minimum), 0) == x;
}

/* Emits the constant k for which the value is k * min(x, 0), or returns NULL. */
static struct value *emit_negative_slope(struct builder *b, const struct value *value,
                                         const struct value *x)
{
    struct affine_step scales[MOST_SCALES_PEELED];
    int count = 0;

    while (count < MOST_SCALES_PEELED && is_lone_scale(value, &scales[count]))
        value = scales[count++].x;

    double multiple = multiple_of_negative_part(value, x);
    struct value *slope = multiple != 0 ? emit_float(b, multiple) : NULL;

    while (slope && count > 0)
        slope = emit2(b, OP_Mul, slope, emit_amount(b, &scales[--count]));
    return slope;
}

/* relu(x) + k * min(x, 0) => prelu(x, k), in each way that libraries spell the second term */
static struct value *sum_as_prelu(struct builder *b, struct node *node)
{
    for (int i = 0; dtype_of(output(node, 0)) == DT_FLOAT && i < (node->op == OP_AddV2 ? 2 : 1);
         i++) {
        const struct node *relu = made_only_by(input(node, i), OP_Relu);
        struct value *slope =
            relu ? emit_negative_slope(b, input(node, 1 - i), input(relu, 0)) : NULL;

        if (slope)
            return emit_leaky(b, input(relu, 0),
                              node->op == OP_Sub ? emit1(b, OP_Neg, slope) : slope);
    }
    return NULL;
}

/* 1 / (1 + exp(x)) => sigmoid(-x) */
static struct value *reciprocal_as_sigmoid(struct builder *b, struct node *node)
{
    struct value *divisor = input(node, node->input_count - 1);

    if (node->op == OP_RealDiv && beside(node, 1) != divisor)
        return NULL;

    struct value *power = beside(made_only_by(divisor, OP_AddV2), 1);
    const struct node *exp = power ? made_only_by(power, OP_Exp) : NULL;

    return exp ? emit1(b, OP_Sigmoid, emit1(b, OP_Neg, input(exp, 0))) : NULL;
}

static const struct rule rules[] = {
    RULE(Maximum, maximum_as_relu),
    RULE(Maximum, maximum_as_leaky_relu),
    RULE(Relu, relu_before_minimum),
    RULE(Minimum, minimum_as_relu6),
    RULE(ClipByValue, clip_as_relu6),
    RULE(AddV2, sum_as_prelu),
    RULE(Sub, sum_as_prelu),
    RULE(RealDiv, reciprocal_as_sigmoid),
    RULE(Reciprocal, reciprocal_as_sigmoid),
};

const struct rule_set activation_rules = RULE_SET(rules);
