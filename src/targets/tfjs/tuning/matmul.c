/* Other forms of matrix multiplication, of which the cost model picks those that are faster. */
#include "ops/matmul/matmul.h"
#include "passes/value_facts.h"
#include "targets/tfjs/passes.h"

enum { MOST_HEADS = 32 };

static struct value *untransposed_operand(struct builder *b, const struct node *node, int index)
{
    struct value *x = input(node, index);

    return matmul_transposes(node, index)
               ? emit_as_constant(b, emit_matrix_transpose(b, x, rank_of(x)))
               : x;
}

static bool multiplies_floats(const struct node *node)
{
    return dtype_of(output(node, 0)) == DT_FLOAT && rank_of(input(node, 0)) >= 2 &&
           rank_of(input(node, 1)) == rank_of(input(node, 0));
}

/* matmul(x, y, transposed) => matmul(x, transpose(y)) */
static struct value *transpose_operands(struct builder *b, struct node *node)
{
    if (!multiplies_floats(node) || (!matmul_transposes(node, 0) && !matmul_transposes(node, 1)))
        return NULL;
    return emit2(b, node->op, untransposed_operand(b, node, 0), untransposed_operand(b, node, 1));
}

/* Emits x[head]. A slice would copy all of x on wasm, once for each head. */
static struct value *emit_head(struct builder *b, struct value *x, int head)
{
    return emit_as_constant(b, emit2(b, OP_GatherNd, x, emit_ints(b, head)));
}

/*
 * matmul([batch, heads, m, k], [batch, heads, k, n]) => a matmul for each head. With a batch of 1,
 * wasm then takes its fast path for lone matrices. Any other batch is still right.
 */
static struct value *multiply_by_heads(struct builder *b, struct node *node)
{
    int axis = rank_of(input(node, 0)) - 3;
    int64_t heads = dim_of(input(node, 0), axis);
    struct value *operands[2], *products[MOST_HEADS];

    if (!multiplies_floats(node) || axis < 0 || axis > 1 || heads < 2 || heads > MOST_HEADS ||
        dim_of(input(node, 1), axis) != heads || !is_never_empty(input(node, 0)) ||
        !is_never_empty(input(node, 1)))
        return NULL;
    for (int i = 0; i < 2; i++)
        operands[i] =
            emit_as_constant(b, emit_move_axis(b, untransposed_operand(b, node, i), axis, 0));
    for (int head = 0; head < heads; head++)
        products[head] = emit2(b, axis == 0 ? OP_MatMul : node->op, emit_head(b, operands[0], head),
                               emit_head(b, operands[1], head));

    struct value *stacked = emit_concat(b, (struct values){products, (int)heads}, 0);
    struct shape shape = *shape_of(products[0]);

    shape_insert(&shape, 0, heads);
    stacked = is_reshape_target(&shape)
                  ? emit_reshape(b, stacked, &shape)
                  : emit_reshape_to(b, stacked,
                                    VALUES(emit_int(b, heads), emit1(b, OP_Shape, products[0])));
    return emit_move_axis(b, stacked, 0, axis);
}

static const struct rule rules[] = {
    COSTED_RULE(BatchMatMulV2, multiply_by_heads),
    COSTED_RULE(BatchMatMul, multiply_by_heads),
    COSTED_RULE(BatchMatMulV2, transpose_operands),
    COSTED_RULE(MatMul, transpose_operands),
};

const struct rule_set tune_matmul_rules = RULE_SET(rules);
