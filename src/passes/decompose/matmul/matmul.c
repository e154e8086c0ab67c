/* Decomposes the variants of MatMul, and the fused forms of MatMul and convolution. */
#include <math.h>

#include "ops/gemm/fusion.h"
#include "ops/matmul/matmul.h"
#include "ops/nn/window.h"
#include "passes/decompose/decompose.h"

/* An integer MatMul is expanded only while its terms take no more than this many elements. */
enum { MOST_INTEGER_TERMS = 1 << 24 };

/* SparseMatMul and BatchMatMulV3 differ from the plain ops only in hints and dtypes. */
struct value *plain_matmul(struct builder *b, struct node *node)
{
    enum dtype dtype = dtype_of(output(node, 0));

    return emit_like(
        b, node->op == OP_SparseMatMul ? OP_MatMul : OP_BatchMatMulV2, node,
        VALUES(emit_cast(b, input(node, 0), dtype), emit_cast(b, input(node, 1), dtype)), NO_ATTRS);
}

/* matmul(x, y) => sum(x[..., None] * y[..., None, :, :]). Floats would round above 2^24. */
struct value *multiply_integers_by_terms(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *y = input(node, 1);

    if (dtype_of(x) != DT_INT32 || rank_of(x) == UNKNOWN || rank_of(y) == UNKNOWN)
        return NULL;
    x = matmul_transposes(node, 0) ? emit_matrix_transpose(b, x, rank_of(x)) : x;
    y = matmul_transposes(node, 1) ? emit_matrix_transpose(b, y, rank_of(y)) : y;

    struct value *terms =
        emit_mul(b, emit_expand(b, x, rank_of(x)), emit_expand(b, y, rank_of(y) - 2));

    if (terms->def->flaw || shape_elements(shape_of(terms)) > MOST_INTEGER_TERMS)
        return NULL;
    return emit_reduce(b, OP_Sum, terms, emit_ints(b, rank_of(terms) - 2), false);
}

static struct value *fused_operand(struct builder *b, const struct node *node, int index)
{
    struct value *operand = input(node, index);
    struct window window;

    if (rank_of(operand) == 1 && node->op != OP__FusedMatMul && window_of_node(node, &window) &&
        window.channels_first)
        return emit_reshape(b, operand, &SHAPE(UNKNOWN, 1, 1));
    return operand;
}

static struct value *emit_step(struct builder *b, const struct node *node, struct value *x,
                               struct fused_step step)
{
    switch (step.op) {
    case OP_BiasAdd:
    case OP_AddV2:
        return emit_add(b, x, fused_operand(b, node, step.operand));
    case OP_Prelu:
        return emit2(b, OP_Prelu, x, fused_operand(b, node, step.operand));
    case OP_FusedBatchNorm:
        return emit_like(b, OP_FusedBatchNormV3, node,
                         VALUES(x, input(node, step.operand), input(node, step.operand + 1),
                                input(node, step.operand + 2), input(node, step.operand + 3)),
                         ATTRS(BOOL_ATTR("is_training", false)));
    case OP_LeakyRelu:
        return emit(b, OP_LeakyRelu, VALUES(x),
                    ATTRS(FLOAT_ATTR("alpha", attr_float(node, "leakyrelu_alpha"))));
    case OP_Erf:
    case OP_Pow:
        return emit_gelu(b, x, step.op == OP_Pow);
    default:
        return emit1(b, step.op, x);
    }
}

/* fused(x, w, operands) => steps(matmul or conv(x, w), operands) */
struct value *unfuse(struct builder *b, struct node *node)
{
    struct values operands = VALUES(input(node, 0), input(node, 1));
    struct fusion fusion;
    struct value *x;

    if (!fusion_of_node(node, &fusion))
        return NULL;
    if (node->op != OP__FusedMatMul)
        x = emit_like(b, node->op == OP__FusedConv2D ? OP_Conv2D : OP_DepthwiseConv2dNative, node,
                      operands, NO_ATTRS);
    else if (rank_of(input(node, 0)) == 2 && rank_of(input(node, 1)) == 2)
        x = emit_like(b, OP_MatMul, node, operands, NO_ATTRS);
    else
        x = emit(b, OP_BatchMatMulV2, operands,
                 ATTRS(BOOL_ATTR("adj_x", matmul_transposes(node, 0)),
                       BOOL_ATTR("adj_y", matmul_transposes(node, 1))));
    for (int i = 0; i < fusion.count; i++)
        x = emit_step(b, node, x, fusion.steps[i]);
    return x;
}
