#include "ops/index/indexing.h"

#include <inttypes.h>

#include "ops/core/operands.h"

bool ignores_bad_indices(const struct node *node)
{
    return attr_find(node, "bad_indices_policy") && attr_is(node, "bad_indices_policy", "IGNORE");
}

bool shape_of_slices(struct shape_call *call, const struct shape *whole,
                     const struct shape *indices, struct shape *picked)
{
    int64_t depth = shape_dim(indices, -1);

    *picked = UNKNOWN_SHAPE;
    if (indices->rank == 0 || (whole->rank != UNKNOWN && depth > whole->rank))
        return bad_input(call->err, "indices of the shape %s cannot index the shape %s",
                         shape_label(indices).text, shape_label(whole).text);
    if (depth == UNKNOWN || whole->rank == UNKNOWN)
        return true;
    *picked = *indices;
    picked->rank--;
    return append_dims(call, picked, whole, (int)depth, whole->rank);
}

bool locate_slices(const struct kernel_call *call, const struct shape *whole,
                   const struct tensor *indices, struct slices *slices)
{
    int depth = (int)shape_dim(&indices->shape, -1);
    int64_t strides[MAX_RANK];

    shape_strides(whole, strides);
    slices->count = shape_product(&indices->shape, 0, indices->shape.rank - 1);
    slices->size = shape_product(whole, depth, whole->rank);
    /* Indices of depth 0 take no memory, however many there are. */
    if (!tensor_check_size(DT_INT64, &SHAPE(slices->count), call->runtime->limits, call->err))
        return false;
    slices->starts = xcalloc((size_t)slices->count, sizeof(int64_t));
    for (int64_t i = 0; i < slices->count; i++) {
        for (int axis = 0; axis < depth && slices->starts[i] != UNKNOWN; axis++) {
            int64_t index = tensor_get_int(indices, i * depth + axis);

            if (index >= 0 && index < whole->dims[axis]) {
                slices->starts[i] += index * strides[axis];
            } else if (ignores_bad_indices(call->node)) {
                slices->starts[i] = UNKNOWN;
            } else {
                free(slices->starts);
                return bad_input(call->err, "the index %" PRId64 " is outside axis %d of %s", index,
                                 axis, shape_label(whole).text);
            }
        }
    }
    return true;
}

bool shape_after_prefix(struct shape_call *call, const struct shape *whole,
                        const struct shape *prefix, struct shape *rest)
{
    struct shape start = *whole;

    *rest = UNKNOWN_SHAPE;
    if (whole->rank == UNKNOWN || prefix->rank == UNKNOWN)
        return true;
    start.rank = MIN(whole->rank, prefix->rank);
    if (!shape_compatible(&start, prefix))
        return bad_input(call->err, "the shape %s does not begin with %s", shape_label(whole).text,
                         shape_label(prefix).text);
    *rest = SCALAR_SHAPE;
    return append_dims(call, rest, whole, prefix->rank, whole->rank);
}
