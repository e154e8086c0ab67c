/* Decomposes element-wise ops of one operand. Complex operands are left to signal/complex.c. */
#include "passes/decompose/decompose.h"

struct value *inv_as_reciprocal(struct builder *b, struct node *node)
{
    return emit1(b, OP_Reciprocal, input(node, 0));
}

struct value *rint_as_round(struct builder *b, struct node *node)
{
    return emit1(b, OP_Round, input(node, 0));
}

/* ~x => -1 - x */
struct value *lower_invert(struct builder *b, struct node *node)
{
    return emit_from_scalar(b, OP_Sub, -1, input(node, 0));
}

/* softsign(x) => x / (|x| + 1) */
struct value *lower_softsign(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);

    return emit_div(b, x, emit_shifted(b, emit1(b, OP_Abs, x), 1));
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

/* Whether the value only scales activations, as in GELU, where an error of 1e-7 does not show. */
static bool is_gate(const struct value *value)
{
    for_each_use (use, value)
        if (!other_factor(use) ||
            (is_constant(other_factor(use)) && !only_scales_activations(output(use->user, 0))))
            return false;
    return true;
}

/* erfc(x) => 1 - erf(x) */
struct value *erfc_from_erf(struct builder *b, struct node *node)
{
    if (!is_gate(output(node, 0)))
        return NULL;
    return emit_from_scalar(b, OP_Sub, 1, emit1(b, OP_Erf, input(node, 0)));
}

/* erfc(|x|) => t exp(p(t) - x^2), with t = 2 / (2 + |x|). It stays within 3e-6 of its own size. */
struct value *erfc_with_tail(struct builder *b, struct node *node)
{
    static const double fit[] = {-1.26539969, 0.997186496, 0.40403524,  -0.0771703739,
                                 0.428168625, -1.09348662, 0.809111382, -0.202447927};
    struct value *x = input(node, 0);
    struct value *t = emit_from_scalar(b, OP_RealDiv, 2, emit_shifted(b, emit1(b, OP_Abs, x), 2));
    struct value *exponent =
        emit_sub(b, emit_polynomial(b, t, fit, COUNT_OF(fit)), emit1(b, OP_Square, x));
    struct value *tail = emit_mul(b, t, emit1(b, OP_Exp, exponent));

    return emit3(b, OP_SelectV2, emit_is_negative(b, x), emit_from_scalar(b, OP_Sub, 2, tail),
                 tail);
}

struct value *bitcast_to_same(struct builder *b, struct node *node)
{
    (void)b;
    return dtype_of(input(node, 0)) == dtype_of(output(node, 0)) ? input(node, 0) : NULL;
}

/* bucketize(x) => n - sum(x < boundaries), which also puts NaN last */
struct value *lower_bucketize(struct builder *b, struct node *node)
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
