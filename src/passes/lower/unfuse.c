/* Takes apart the fused ops whose form TF.js gets wrong. */
#include <math.h>

#include "ops/gemm/fusion.h"
#include "ops/matmul/matmul.h"
#include "passes/lower/window.h"

static struct value *emit_gelu(struct builder *b, struct value *x, bool is_exact)
{
    struct value *curve;

    if (is_exact) {
        curve = emit1(b, OP_Erf, emit_with_scalar(b, OP_Mul, x, M_SQRT1_2));
    } else {
        struct value *cube = emit_mul(b, emit1(b, OP_Square, x), x);

        curve = emit_add(b, x, emit_with_scalar(b, OP_Mul, cube, GELU_CUBE_WEIGHT));
        curve = emit1(b, OP_Tanh, emit_with_scalar(b, OP_Mul, curve, M_2_SQRTPI * M_SQRT1_2));
    }
    return emit_mul(b, emit_with_scalar(b, OP_Mul, x, 0.5), emit_add_int(b, curve, 1));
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
        return emit_gelu(b, x, step.op == OP_Erf);
    default:
        return emit1(b, step.op, x);
    }
}

/* fused(x, w, operands) => steps(product(x, w), operands) */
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
