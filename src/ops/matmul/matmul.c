/* Matrix multiplication: plain, batched and fused. */
#include "ops/matmul/matmul.h"

#include "ops/core/ops.h"
#include "ops/gemm/epilogue.h"

/* The size of an operand along the axis that is summed over, or along its other one. */
static int64_t matrix_dim(const struct node *node, const struct shape *shape, int operand,
                          bool summed)
{
    bool is_last = (operand == 0) == (summed != matmul_transposes(node, operand));

    return shape_dim(shape, is_last ? -1 : -2);
}

static struct shape batch_shape(const struct shape *operand)
{
    struct shape batch = *operand;

    batch.rank = operand->rank == UNKNOWN ? UNKNOWN : operand->rank - 2;
    return batch;
}

static bool shape_of_matmul(struct shape_call *call, const struct shape *a, const struct shape *b)
{
    const struct node *node = call->node;
    int64_t depth = matrix_dim(node, a, 0, true);
    struct shape batch = batch_shape(a), other = batch_shape(b);

    if (!dim_merge(&depth, matrix_dim(node, b, 1, true)) ||
        !(node->op == OP_BatchMatMul ? shape_merge(&batch, &other)
                                     : shape_broadcast(&batch, &other, &batch)))
        return bad_input(call->err, "the shapes %s and %s cannot be multiplied",
                         shape_label(a).text, shape_label(b).text);
    if (batch.rank != UNKNOWN) {
        shape_append(&batch, matrix_dim(node, a, 0, false));
        shape_append(&batch, matrix_dim(node, b, 1, false));
    }
    call->out[0].shape = batch;
    return true;
}

bool shape_matmul(struct shape_call *call)
{
    struct shape a = input_shape(call, 0, 2), b = input_shape(call, 1, 2);

    if (call->node->op == OP_SparseMatMul)
        call->out[0].dtype = DT_FLOAT;
    return require_rank(call, 0, 2) && require_rank(call, 1, 2) && shape_of_matmul(call, &a, &b);
}

bool shape_batch_matmul(struct shape_call *call)
{
    if (call->node->op == OP_BatchMatMulV3) {
        enum dtype dtype = call->out[0].dtype = attr_dtype(call->node, "Tout");

        if (!dtype_is_plain(dtype) || dtype == DT_BOOL)
            return bad_input(call->err, "a matrix product cannot be %s", dtype_name(dtype));
    }
    return require_rank_at_least(call, 0, 2) && require_rank_at_least(call, 1, 2) &&
           shape_of_matmul(call, &call->in[0].shape, &call->in[1].shape);
}

/* TensorFlow's _FusedMatMul takes only matrices, but converted models give it batches too. */
bool shape_fused_matmul(struct shape_call *call)
{
    return shape_batch_matmul(call) && check_fused_steps(call, false);
}

static struct tensor *transposed(struct pool *pool, const struct tensor *tensor)
{
    int64_t rows = shape_dim(&tensor->shape, -2), columns = shape_dim(&tensor->shape, -1);
    struct tensor *copy = tensor_new(tensor->dtype, &tensor->shape);
    struct region region = {0};

    if (tensor->count > 0) {
        region_append(&region, tensor->count / (rows * columns), rows * columns);
        region_append(&region, columns, 1);
        region_append(&region, rows, columns);
        region_read(pool, copy, tensor, &region);
    }
    return copy;
}

static void conjugate(struct tensor *tensor)
{
    for (int64_t i = 1; i < 2 * tensor->count; i += 2) {
        if (tensor->dtype == DT_COMPLEX64)
            tensor->f32[i] = -tensor->f32[i];
        else
            tensor->f64[i] = -tensor->f64[i];
    }
}

/* Returns an operand in the result's dtype, conjugated if adjoint. The left one is row-major. */
static struct tensor *prepare_operand(const struct kernel_call *call, int index)
{
    struct tensor *cast = tensor_cast(call->in[index], call->out[0]->dtype), *copy;
    bool conjugates = dtype_is_complex(cast->dtype) && attr_find(call->node, "adj_x");

    if (!matmul_transposes(call->node, index) || (index == 1 && !conjugates))
        return cast;
    copy = index == 0 ? transposed(call->runtime->pool, cast)
                      : tensor_from(cast->dtype, &cast->shape, cast->data);
    if (conjugates)
        conjugate(copy);
    tensor_release(cast);
    return copy;
}

static struct region matrix_starts(const struct tensor *operand, const struct shape *batch)
{
    struct shape own = batch_shape(&operand->shape);
    struct region starts = region_broadcast(&own, batch);

    for (int i = 0; i < starts.rank; i++)
        starts.steps[i] *= shape_dim(&operand->shape, -2) * shape_dim(&operand->shape, -1);
    return starts;
}

bool cpu_matmul(struct kernel_call *call)
{
    struct fusion fusion;

    if (!fusion_read(call->node, call->in_count, &fusion, call->err))
        return false;

    struct tensor *left = prepare_operand(call, 0), *right = prepare_operand(call, 1);
    struct tensor *out = call->out[0];
    struct shape batch = batch_shape(&out->shape);
    int64_t rows = shape_dim(&out->shape, -2), columns = shape_dim(&out->shape, -1);
    int64_t depth = matrix_dim(call->node, &left->shape, 0, true);
    struct gemm gemm = plain_gemm(out, left, right, rows, depth, columns);

    if (matmul_transposes(call->node, 1)) {
        gemm.depth_step = 1;
        gemm.column_step = depth;
    }
    if (right->count == depth * columns) {
        gemm.rows.sizes[0] = out->count / columns;
        gemm.packed = call->packed;
    } else {
        gemm.left_batches = matrix_starts(left, &batch);
        gemm.right_batches = matrix_starts(right, &batch);
        gemm.out_batch_step = rows * columns;
    }
    gemm.epilogue = take_epilogue(call, columns, &fusion);
    gemm_run(call->runtime, &gemm);
    apply_fused_steps(call, &fusion, false);
    tensor_release(left);
    tensor_release(right);
    return true;
}
