/* Lowers MatMul, Einsum and linear algebra for TF.js. */
#include "targets/tfjs/lowering.h"
#include "ops/matmul/matmul.h"

/* A MatMul, convolution or pool with an empty operand or result => zeros */
struct value *empty_to_zeros(struct builder *b, struct node *node)
{
    const struct value *result = output(node, 0);
    struct shape shape = *shape_of(result);
    struct value *sizes[MAX_RANK];

    if (!has_empty_operand(node) || node->output_count > 1 || shape.rank < 1 ||
        (attr_find(node, "ksize") && !is_empty(result)))
        return NULL;
    for (int i = 0; i < shape.rank; i++) {
        /* Only a MatMul has a result of rank 2. */
        bool is_batch = i == 0 && rank_of(input(node, 0)) == shape.rank &&
                        dim_of(input(node, 0), 0) == UNKNOWN &&
                        !(shape.rank == 2 && matmul_transposes(node, 0));

        if (shape.dims[i] == UNKNOWN && !is_batch)
            return NULL;
        sizes[i] =
            shape.dims[i] == UNKNOWN ? emit_dim(b, input(node, 0), 0) : emit_int(b, shape.dims[i]);
    }
    return emit2(b, OP_Fill, emit_vector(b, (struct values){sizes, shape.rank}),
                 emit_scalar(b, dtype_of(result), 0));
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

/* lower_complex goes first: transpose_shared_operand would conjugate a complex operand. */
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
    RULE(MatrixInverse, lower_linear_system),
    RULE(MatrixSolve, lower_linear_system),
    RULE(MatrixDeterminant, lower_linear_system),
    RULE(Cholesky, unroll_cholesky),
    RULE(MatrixTriangularSolve, unroll_substitution),
};

const struct rule_set lower_matmul_rules = RULE_SET(rules);
