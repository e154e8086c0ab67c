/* Picking slices by index. */
#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/index/indexing.h"

enum { THREAD_ELEMENTS = 65536 };

/* The parameters are [batch, outer, size, inner], and the indices [batch, picks]. */
struct gathering {
    struct tensor *out;
    const struct tensor *params, *indices;
    int64_t outer, size, inner, picks;
};

/* Returns batch_dims, with a negative one counted from the indices' rank. It is not checked. */
static int64_t batch_dims_of(const struct node *node, int index_rank)
{
    int64_t batch_dims = node->op == OP_GatherV2 ? attr_int(node, "batch_dims") : 0;

    return batch_dims < 0 ? batch_dims + index_rank : batch_dims;
}

bool shape_gather(struct shape_call *call)
{
    const struct shape *params = &call->in[0].shape, *indices = &call->in[1].shape;
    struct shape *shape = &call->out[0].shape;
    int axis = 0;

    if (!require_rank_at_least(call, 0, 1) ||
        (call->node->op == OP_GatherV2 && !axis_from_input(call, 2, params->rank, &axis)))
        return false;
    if (params->rank == UNKNOWN || indices->rank == UNKNOWN)
        return true;

    int64_t batch_dims = batch_dims_of(call->node, indices->rank);

    if (batch_dims < 0 || batch_dims > indices->rank ||
        batch_dims > (axis == UNKNOWN ? params->rank - 1 : axis))
        return bad_input(call->err, "batch_dims does not suit the axis and the shapes %s and %s",
                         shape_label(params).text, shape_label(indices).text);

    int split = axis == UNKNOWN ? (int)batch_dims : axis;

    *shape = SCALAR_SHAPE;
    if (!append_dims(call, shape, params, 0, split) ||
        !append_dims(call, shape, indices, (int)batch_dims, indices->rank) ||
        !append_dims(call, shape, params, split + 1, params->rank))
        return false;
    if (axis == UNKNOWN)
        *shape = shape_of_rank(shape->rank);
    for (int i = 0; i < batch_dims; i++)
        if (!dim_merge(&shape->dims[i], indices->dims[i]))
            return bad_input(call->err, "the batch dimensions of %s and %s differ",
                             shape_label(params).text, shape_label(indices).text);
    return true;
}

static void gather_slices(void *context, int64_t begin, int64_t end)
{
    const struct gathering *job = context;
    bool single_words = job->inner == 1 && dtype_size(job->out->dtype) == 4;

    for (int64_t slice = begin; slice < end;) {
        int64_t plane = slice / job->picks, stop = MIN(end, (plane + 1) * job->picks);
        const int64_t *index =
            job->indices->i64 + plane / job->outer * job->picks + slice % job->picks;

        for (; slice < stop; slice++, index++) {
            int64_t source = plane * job->size + *index;

            if (single_words)
                job->out->i32[slice] = job->params->i32[source];
            else
                tensor_copy(job->out, slice * job->inner, job->params, source * job->inner,
                            job->inner);
        }
    }
}

bool cpu_gather(struct kernel_call *call)
{
    const struct shape *params = &call->in[0]->shape, *picked = &call->in[1]->shape;
    int axis = call->node->op == OP_GatherV2 ? checked_axis(call->in[2], 0, params->rank) : 0;
    int batch_dims = (int)batch_dims_of(call->node, picked->rank);

    if (!check_indices(call->in[1], params->dims[axis], call->err))
        return false;

    struct tensor *indices = tensor_cast(call->in[1], DT_INT64), *out = call->out[0];
    struct gathering job = {.out = out,
                            .params = call->in[0],
                            .indices = indices,
                            .outer = shape_product(params, batch_dims, axis),
                            .size = params->dims[axis],
                            .inner = shape_product(params, axis + 1, params->rank),
                            .picks = shape_product(picked, batch_dims, picked->rank)};

    parallel_for(out->dtype == DT_STRING ? NULL : call->runtime->pool, out->count / job.inner,
                 MAX(THREAD_ELEMENTS / job.inner, 1), gather_slices, &job);
    tensor_release(indices);
    return true;
}

bool shape_gather_nd(struct shape_call *call)
{
    return require_rank_at_least(call, 0, 1) &&
           shape_of_slices(call, &call->in[0].shape, &call->in[1].shape, &call->out[0].shape);
}

bool cpu_gather_nd(struct kernel_call *call)
{
    struct tensor *out = call->out[0];
    struct slices slices;

    if (!locate_slices(call, &call->in[0]->shape, call->in[1], &slices))
        return false;
    if (ignores_bad_indices(call->node))
        tensor_clear(out);
    for (int64_t i = 0; i < slices.count; i++)
        if (slices.starts[i] != UNKNOWN)
            tensor_copy(out, i * slices.size, call->in[0], slices.starts[i], slices.size);
    free(slices.starts);
    return true;
}

bool shape_unravel_index(struct shape_call *call)
{
    const struct shape *positions = &call->in[0].shape;

    if (!require_rank(call, 1, 1) || (positions->rank > 1 && !require_rank(call, 0, 1)))
        return false;
    call->out[0].shape = *positions;
    return positions->rank == UNKNOWN ||
           insert_dim(call, &call->out[0].shape, 0, shape_dim(&call->in[1].shape, 0));
}

bool cpu_unravel_index(struct kernel_call *call)
{
    const struct tensor *positions = call->in[0], *sizes = call->in[1];

    for (int64_t i = 0; i < positions->count; i++) {
        int64_t rest = tensor_get_int(positions, i);

        for (int64_t axis = sizes->count - 1; axis >= 0; axis--) {
            int64_t size = tensor_get_int(sizes, axis);

            if (size <= 0 || rest < 0 || (axis == 0 && rest >= size))
                return bad_input(call->err, "a position lies outside the shape");
            tensor_set_int(call->out[0], axis * positions->count + i, rest % size);
            rest /= size;
        }
    }
    return true;
}

bool shape_dynamic_partition(struct shape_call *call)
{
    const struct shape *data = &call->in[0].shape, *labels = &call->in[1].shape;
    struct shape part;

    if (!shape_after_prefix(call, data, labels, &part) ||
        (part.rank != UNKNOWN && !insert_dim(call, &part, 0, UNKNOWN)))
        return false;
    for (int i = 0; i < call->out_count; i++)
        call->out[i].shape = part;
    return true;
}

bool cpu_dynamic_partition(struct kernel_call *call)
{
    const struct tensor *data = call->in[0], *labels = call->in[1];

    if (!check_indices(labels, call->out_count, call->err))
        return false;

    int64_t size = shape_product(&data->shape, labels->shape.rank, data->shape.rank);
    int64_t *counts = xcalloc((size_t)call->out_count, sizeof *counts);
    bool ok = true;

    for (int64_t i = 0; i < labels->count; i++)
        counts[tensor_get_int(labels, i)]++;
    for (int i = 0; ok && i < call->out_count; i++) {
        struct shape shape = call->out_types[i].shape;

        shape.dims[0] = counts[i];
        ok = kernel_output(call, i, &shape) != NULL;
    }
    for (int64_t i = labels->count - 1; ok && i >= 0; i--) {
        int64_t part = tensor_get_int(labels, i);

        tensor_copy(call->out[part], --counts[part] * size, data, i * size, size);
    }
    free(counts);
    return ok;
}
