/* Decomposes random ops into RandomUniform, or into constants. */
#include "passes/decompose/decompose.h"

static struct value *emit_uniform(struct builder *b, struct value *shape)
{
    return emit(b, OP_RandomUniform, VALUES(shape), ATTRS(TYPE_ATTR("dtype", DT_FLOAT)));
}

/* random_int(low, high) => floor(uniform * span + low), clamped since uniform can round up to 1 */
struct value *integers_from_uniform(struct builder *b, struct node *node)
{
    struct value *low = input(node, 1), *high = input(node, 2);
    struct value *from = emit_cast(b, low, DT_FLOAT),
                 *span = emit_sub(b, emit_cast(b, high, DT_FLOAT), from);
    struct value *drawn = emit_add(b, emit_mul(b, emit_uniform(b, input(node, 0)), span), from);

    return emit_clamp(b, emit_cast(b, emit1(b, OP_Floor, drawn), DT_INT32), low,
                      emit_with_scalar(b, OP_Sub, high, 1));
}

/* multinomial(logits) => argmax(logits - log(-log(uniform))), the Gumbel-max trick */
struct value *multinomial_by_gumbel(struct builder *b, struct node *node)
{
    struct value *logits = emit_cast(b, input(node, 0), DT_FLOAT);
    struct value *shape =
        emit3(b, OP_Pack, emit_dim(b, logits, 0), input(node, 1), emit_dim(b, logits, 1));
    struct value *uniform =
        emit_clamp(b, emit_uniform(b, shape), emit_float(b, 0x1p-32), emit_float(b, 1 - 0x1p-20));
    struct value *noise = emit1(b, OP_Log, emit1(b, OP_Neg, emit1(b, OP_Log, uniform)));
    struct value *scores = emit_sub(b, emit_expand(b, logits, 1), noise);

    return emit(b, OP_ArgMax, VALUES(scores, emit_int(b, 2)),
                ATTRS(TYPE_ATTR("output_type", DT_INT32)));
}

/* A stateless op with constant operands becomes a constant, even though the model grows. */
struct value *draw_in_advance(struct builder *b, struct node *node)
{
    struct tensor *in[4], *drawn = NULL;

    for (int i = 0; i < node->input_count; i++)
        if (!(in[i] = input(node, i)->type.value))
            return NULL;
    return evaluate_node(node, in, &drawn, NULL) ? emit_tensor(b, drawn) : NULL;
}
