/* Lowers the matrix products. */
#include "ops/matmul/matmul.h"
#include "passes/lower/math.h"
#include "passes/lower/window.h"

/* An integer product is spelled out only while its terms take no more than this many elements. */
enum { MOST_INTEGER_TERMS = 1 << 24 };

/* SparseMatMul and BatchMatMulV3 differ from the plain ops only in hints and dtypes. */
static struct value *plain_matmul(struct builder *b, struct node *node)
{
    enum dtype dtype = dtype_of(output(node, 0));

    return emit_like(
        b, node->op == OP_SparseMatMul ? OP_MatMul : OP_BatchMatMulV2, node,
        VALUES(emit_cast(b, input(node, 0), dtype), emit_cast(b, input(node, 1), dtype)), NO_ATTRS);
}

static struct value *broadcast_operand(struct builder *b, const struct node *node, int operand)
{
    struct value *own = input(node, operand), *other = input(node, 1 - operand), *sizes[MAX_RANK];
    int rank = MAX(rank_of(own), rank_of(other));

    if (!broadcasts_partly(node, operand))
        return own;
    for (int axis = -rank; axis < 0; axis++) {
        bool repeats = axis < -2 && axis >= -rank_of(other) &&
                       (axis < -rank_of(own) || dim_of(own, axis) == 1);
        struct value *model = repeats ? other : own;

        sizes[rank + axis] = emit_dim(b, model, rank_of(model) + axis);
    }
    return emit2(b, OP_BroadcastTo, own, emit_vector(b, (struct values){sizes, rank}));
}

/* matmul(x, y) => matmul(broadcast(x), broadcast(y)) */
static struct value *broadcast_batches(struct builder *b, struct node *node)
{
    if (!broadcasts_partly(node, 0) && !broadcasts_partly(node, 1))
        return NULL;
    return emit_like(b, node->op, node,
                     VALUES(broadcast_operand(b, node, 0), broadcast_operand(b, node, 1)),
                     NO_ATTRS);
}

/* matmul(x, y) => matmul(x, transpose(y), transposed), which wasm does not cache */
static struct value *transpose_shared_operand(struct builder *b, struct node *node)
{
    if (!shares_packed_operand(node) || rank_of(input(node, 1)) == UNKNOWN)
        return NULL;
    return emit_like(
        b, node->op, node,
        VALUES(input(node, 0), emit_matrix_transpose(b, input(node, 1), rank_of(input(node, 1)))),
        ATTRS(BOOL_ATTR("transpose_b", true), BOOL_ATTR("adj_y", true)));
}

/* matmul(x, y) => sum(x[..., None] * y[..., None, :, :]). Floats would round above 2^24. */
static struct value *multiply_integers_by_terms(struct builder *b, struct node *node)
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

/* Complex products go first: transpose_shared_operand would conjugate their operand. */
#define MATMUL_RULES(op)                                                                           \
    RULE(op, empty_to_zeros), RULE(op, lower_complex), RULE(op, multiply_integers_by_terms),       \
        RULE(op, transpose_shared_operand)

static const struct rule rules[] = {
    MATMUL_RULES(MatMul),
    MATMUL_RULES(BatchMatMul),
    MATMUL_RULES(BatchMatMulV2),
    RULE(BatchMatMulV2, broadcast_batches),
    RULE(BatchMatMulV3, plain_matmul),
    RULE(SparseMatMul, plain_matmul),
    RULE(_FusedMatMul, unfuse),
    RULE(Einsum, einsum_to_matmul),
    RULE(LSTMBlockCell, expand_lstm_cell),
    RULE(BlockLSTM, expand_lstm_sequence),
    RULE(BlockLSTMV2, expand_lstm_sequence),
    RULE(GRUBlockCell, expand_gru_cell),
};

const struct rule_set lower_matmul_rules = RULE_SET(rules);
