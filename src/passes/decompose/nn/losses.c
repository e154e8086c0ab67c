/* Decomposes the loss ops. */
#include "passes/decompose/decompose.h"

/* l2_loss(x) => sum(x^2) / 2 */
struct value *lower_l2_loss(struct builder *b, struct node *node)
{
    struct value *squares = emit1(b, OP_Square, emit_flatten(b, input(node, 0)));

    return emit_scaled(b, emit_reduce(b, OP_Sum, squares, emit_ints(b, 0), false), 0.5);
}

/* loss => -sum(labels * log_softmax(logits)), and backprop => softmax(logits) - labels */
struct value *lower_cross_entropy(struct builder *b, struct node *node)
{
    struct value *logits = input(node, 0), *labels = input(node, 1), *terms;

    if (node->op == OP_SoftmaxCrossEntropyWithLogits) {
        if (dim_of(logits, -1) == 1)
            logits = emit_add(b, logits, emit1(b, OP_ZerosLike, labels));
        terms = emit_mul(b, emit1(b, OP_LogSoftmax, logits), labels);
    } else {
        struct value *is_other = emit2(b, OP_NotEqual, emit_expand(b, labels, -1),
                                       emit_count_to(b, emit_dim(b, logits, 1)));

        labels = emit_cast(b, emit1(b, OP_LogicalNot, is_other), DT_FLOAT);
        terms = emit_scalar_where(b, is_other, 0, emit1(b, OP_LogSoftmax, logits));
    }
    value_replace(output(node, 1), emit_sub(b, emit1(b, OP_Softmax, logits), labels));
    return emit1(b, OP_Neg, emit_reduce(b, OP_Sum, terms, emit_ints(b, -1), false));
}
