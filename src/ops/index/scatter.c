/* Placing and counting by index. */
#include <inttypes.h>

#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/index/indexing.h"

static bool require_updates(struct shape_call *call, int indices, int updates)
{
    struct shape picked;

    return shape_of_slices(call, &call->out[0].shape, &call->in[indices].shape, &picked) &&
           require_shape(call, updates, &picked);
}

static bool scatter(struct kernel_call *call, enum op combiner, const struct tensor *indices,
                    const struct tensor *updates)
{
    struct slices slices;

    if (!locate_slices(call, &call->out[0]->shape, indices, &slices))
        return false;
    for (int64_t i = 0; i < slices.count; i++)
        if (slices.starts[i] != UNKNOWN)
            combine_into(combiner, call->out[0], slices.starts[i], updates, i * slices.size,
                         slices.size);
    free(slices.starts);
    return true;
}

bool shape_scatter_nd(struct shape_call *call)
{
    enum dtype dtype = call->out[0].dtype;

    if (dtype == DT_STRING || dtype_is_complex(dtype))
        return unsupported(call->err, "tf2js cannot add up updates of type %s", dtype_name(dtype));
    return shape_from_input(call, 2, &call->out[0].shape) && require_updates(call, 0, 1);
}

bool cpu_scatter_nd(struct kernel_call *call)
{
    tensor_clear(call->out[0]);
    return scatter(call, OP_AddV2, call->in[0], call->in[1]);
}

bool shape_tensor_scatter(struct shape_call *call)
{
    return shape_same(call) && require_updates(call, 1, 2);
}

static enum op scatter_combiner(enum op op)
{
    switch (op) {
    case OP_TensorScatterAdd:
        return OP_AddV2;
    case OP_TensorScatterSub:
        return OP_Sub;
    case OP_TensorScatterMax:
        return OP_Maximum;
    case OP_TensorScatterMin:
        return OP_Minimum;
    default:
        return OP_Identity;
    }
}

bool cpu_tensor_scatter(struct kernel_call *call)
{
    tensor_copy(call->out[0], 0, call->in[0], 0, call->in[0]->count);
    return scatter(call, scatter_combiner(call->node->op), call->in[1], call->in[2]);
}

/* A scalar or a vector of indices stands for a column of them. */
static struct shape index_matrix(const struct shape *indices)
{
    if (indices->rank == UNKNOWN)
        return shape_of_rank(2);
    return SHAPE(indices->rank > 0 ? indices->dims[0] : 1,
                 indices->rank > 1 ? indices->dims[1] : 1);
}

bool shape_sparse_to_dense(struct shape_call *call)
{
    struct shape indices = index_matrix(&call->in[0].shape);

    if (call->in[0].shape.rank > 2 && !require_rank(call, 0, 2))
        return false;
    return require_count(call, 1, indices.dims[1]) && require_count(call, 3, 1) &&
           (call->in[2].shape.rank == 0 || require_shape(call, 2, &SHAPE(indices.dims[0]))) &&
           shape_from_input(call, 1, &call->out[0].shape);
}

bool cpu_sparse_to_dense(struct kernel_call *call)
{
    struct shape matrix = index_matrix(&call->in[0]->shape);
    struct tensor *out = call->out[0], *indices = tensor_view(call->in[0], 0, &matrix);
    struct slices slices;
    bool ok = locate_slices(call, &out->shape, indices, &slices);

    tensor_release(indices);
    if (!ok)
        return false;
    tensor_fill(out, 0, out->count, call->in[3], 0);
    for (int64_t i = 0; i < slices.count; i++)
        tensor_copy(out, slices.starts[i], call->in[2], call->in[2]->shape.rank == 0 ? 0 : i, 1);
    free(slices.starts);
    return true;
}

/* The first half of the inputs are indices, and the second half the data for each. */
bool shape_dynamic_stitch(struct shape_call *call)
{
    int count = call->in_count / 2;
    struct shape *merged = &call->out[0].shape, row;
    int64_t rows = 0;

    call->out[0].dtype = call->in[call->in_count - 1].dtype;
    if (call->in_count % 2 != 0)
        return bad_input(call->err, "every input of indices needs one of data");
    for (int i = 0; i < count; i++) {
        const struct type *indices = &call->in[i], *data = &call->in[count + i];

        if (!require_index_dtype(call, indices->dtype) ||
            !shape_after_prefix(call, &data->shape, &indices->shape, &row))
            return false;
        if (data->dtype != call->out[0].dtype || !shape_merge(merged, &row))
            return bad_input(call->err, "the rows of input %d are unlike the others", count + i);
        if (indices->value && !check_indices(indices->value, INT32_MAX, call->err))
            return false;
        rows = indices->value ? rows : UNKNOWN;
        for (int64_t k = 0; rows != UNKNOWN && k < indices->value->count; k++)
            rows = MAX(rows, tensor_get_int(indices->value, k) + 1);
    }
    return merged->rank == UNKNOWN || insert_dim(call, merged, 0, rows);
}

bool cpu_dynamic_stitch(struct kernel_call *call)
{
    struct tensor *out = call->out[0];
    int count = call->in_count / 2;
    int64_t size = out->count / out->shape.dims[0];

    tensor_clear(out);
    for (int i = 0; i < count; i++)
        for (int64_t k = 0; k < call->in[i]->count; k++)
            tensor_copy(out, tensor_get_int(call->in[i], k) * size, call->in[count + i], k * size,
                        size);
    return true;
}

bool shape_invert_permutation(struct shape_call *call)
{
    call->out[0].shape = input_shape(call, 0, 1);
    return require_rank(call, 0, 1);
}

bool cpu_invert_permutation(struct kernel_call *call)
{
    const struct tensor *in = call->in[0];

    if (!check_indices(in, in->count, call->err))
        return false;
    for (int64_t i = 0; i < in->count; i++)
        tensor_set_int(call->out[0], tensor_get_int(in, i), i);
    for (int64_t i = 0; i < in->count; i++)
        if (tensor_get_int(call->out[0], tensor_get_int(in, i)) != i)
            return bad_input(call->err, "the permutation holds %" PRId64 " twice",
                             tensor_get_int(in, i));
    return true;
}

bool shape_one_hot(struct shape_call *call)
{
    struct shape *shape = &call->out[0].shape;
    int64_t depth;
    int axis;

    *shape = call->in[0].shape;
    if (!size_from_input(call, 1, &depth) || !require_count(call, 2, 1) ||
        !require_count(call, 3, 1))
        return false;
    return shape->rank == UNKNOWN ||
           (resolve_axis(attr_int(call->node, "axis"), shape->rank + 1, &axis, call->err) &&
            insert_dim(call, shape, axis, depth));
}

bool cpu_one_hot(struct kernel_call *call)
{
    struct tensor *out = call->out[0];
    int axis = attribute_axis(call->node, out->shape.rank);
    int64_t depth = out->shape.dims[axis];
    int64_t inner = shape_product(&out->shape, axis + 1, out->shape.rank);

    tensor_fill(out, 0, out->count, call->in[3], 0);
    for (int64_t i = 0; i < call->in[0]->count; i++) {
        int64_t index = tensor_get_int(call->in[0], i);

        if (index >= 0 && index < depth)
            tensor_copy(out, (i / inner * depth + index) * inner + i % inner, call->in[2], 0, 1);
    }
    return true;
}

/* DenseBincount counts each row of a matrix apart. */
bool shape_bincount(struct shape_call *call)
{
    const struct shape *values = &call->in[0].shape;
    bool is_dense = call->node->op == OP_DenseBincount;
    int64_t weights = shape_elements(&call->in[2].shape), size;

    if (!size_from_input(call, 1, &size) ||
        (is_dense && values->rank > 2 && !require_rank(call, 0, 2)) ||
        (weights > 0 && !require_count(call, 2, shape_elements(values))))
        return false;
    if (!is_dense || values->rank != UNKNOWN)
        call->out[0].shape =
            is_dense && values->rank == 2 ? SHAPE(values->dims[0], size) : SHAPE(size);
    return true;
}

bool cpu_bincount(struct kernel_call *call)
{
    const struct tensor *values = call->in[0], *weights = call->in[2];
    struct tensor *out = call->out[0];
    bool binary = call->node->op == OP_DenseBincount && attr_bool(call->node, "binary_output");
    int64_t size = shape_dim(&out->shape, -1), per_row = values->count / (out->count / size);

    if (!check_indices(values, INT64_MAX, call->err))
        return false;

    struct tensor *one = tensor_scalar(out->dtype, 1);
    bool weighted = !binary && weights->count > 0;

    tensor_clear(out);
    for (int64_t i = 0; i < values->count; i++) {
        int64_t bin = tensor_get_int(values, i);

        if (bin < size)
            combine_into(binary ? OP_Identity : OP_AddV2, out, i / per_row * size + bin,
                         weighted ? weights : one, weighted ? i : 0, 1);
    }
    tensor_release(one);
    return true;
}
