/* Lowers the ops of random.def. */
#include "passes/lower/math.h"

static struct value *emit_uniform(struct builder *b, struct value *shape)
{
    return emit(b, OP_RandomUniform, VALUES(shape), ATTRS(TYPE_ATTR("dtype", DT_FLOAT)));
}

static struct value *drop_seed(struct builder *b, struct node *node)
{
    if (attr_int(node, "seed") == 0)
        return NULL;
    return emit_like(b, node->op, node, VALUES(input(node, 0)), ATTRS(INT_ATTR("seed", 0)));
}

/* Rounding to float32 can make TF.js draw 1, hence the minimum. */
static struct value *integers_from_uniform(struct builder *b, struct node *node)
{
    struct value *low = input(node, 1), *high = input(node, 2);
    struct value *from = emit_cast(b, low, DT_FLOAT),
                 *span = emit2(b, OP_Sub, emit_cast(b, high, DT_FLOAT), from);
    struct value *drawn =
        emit2(b, OP_AddV2, emit2(b, OP_Mul, emit_uniform(b, input(node, 0)), span), from);

    return emit_clamp(b, emit_cast(b, emit1(b, OP_Floor, drawn), DT_INT32), low,
                      emit_with_scalar(b, OP_Sub, high, 1));
}

/* The largest of logit - log(-log(u)) falls on each class with its softmax probability. */
static struct value *multinomial_by_gumbel(struct builder *b, struct node *node)
{
    struct value *logits = emit_cast(b, input(node, 0), DT_FLOAT);
    struct value *shape =
        emit3(b, OP_Pack, emit_dim(b, logits, 0), input(node, 1), emit_dim(b, logits, 1));
    struct value *uniform = emit_clamp(b, emit_uniform(b, shape), emit_scalar(b, DT_FLOAT, 0x1p-32),
                                       emit_scalar(b, DT_FLOAT, 1 - 0x1p-20));
    struct value *noise = emit1(b, OP_Log, emit1(b, OP_Neg, emit1(b, OP_Log, uniform)));
    struct value *scores = emit2(b, OP_Sub, emit2(b, OP_ExpandDims, logits, emit_int(b, 1)), noise);

    return emit(b, OP_ArgMax, VALUES(scores, emit_int(b, 2)),
                ATTRS(TYPE_ATTR("output_type", DT_INT32)));
}

/* A stateless op with constant operands becomes a constant, even though the model grows. */
struct value *draw_in_advance(struct builder *b, struct node *node)
{
    struct tensor *in[4], *drawn = NULL;
    struct diagnostic ignored; /* the node stays, and is refused */

    for (int i = 0; i < node->input_count; i++)
        if (!(in[i] = input(node, i)->type.value))
            return NULL;
    return evaluate_node(node, in, &drawn, &ignored) ? emit_tensor(b, drawn) : NULL;
}

static const struct rule rules[] = {
    RULE(RandomStandardNormal, drop_seed),
    RULE(TruncatedNormal, drop_seed),
    RULE(RandomUniformInt, integers_from_uniform),
    RULE(Multinomial, multinomial_by_gumbel),
};

const struct rule_set lower_random_rules = RULE_SET(rules);
