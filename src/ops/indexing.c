#include "ops/indexing.h"

#include <inttypes.h>
#include <math.h>

#include "ops/operands.h"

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

static double combine_reals(enum combiner combiner, double a, double b)
{
    switch (combiner) {
    case COMBINE_ADD:
        return a + b;
    case COMBINE_SUB:
        return a - b;
    case COMBINE_MUL:
        return a * b;
    default:
        return isnan(b) || (combiner == COMBINE_MAX ? b > a : b < a) ? b : a;
    }
}

/* Wraps on overflow. */
static int64_t combine_integers(enum combiner combiner, int64_t a, int64_t b, bool is_unsigned)
{
    switch (combiner) {
    case COMBINE_ADD:
        return (int64_t)((uint64_t)a + (uint64_t)b);
    case COMBINE_SUB:
        return (int64_t)((uint64_t)a - (uint64_t)b);
    case COMBINE_MUL:
        return (int64_t)((uint64_t)a * (uint64_t)b);
    default:
        return (is_unsigned ? (uint64_t)b > (uint64_t)a : b > a) == (combiner == COMBINE_MAX) ? b
                                                                                              : a;
    }
}

void combine_into(enum combiner combiner, struct tensor *to, int64_t to_index,
                  const struct tensor *from, int64_t from_index, int64_t count)
{
    if (combiner == COMBINE_REPLACE) {
        tensor_copy(to, to_index, from, from_index, count);
    } else if (combiner == COMBINE_ADD && to->dtype == DT_FLOAT) {
        for (int64_t i = 0; i < count; i++)
            to->f32[to_index + i] += from->f32[from_index + i];
    } else if (dtype_is_float(to->dtype)) {
        for (int64_t i = 0; i < count; i++)
            tensor_set(to, to_index + i,
                       combine_reals(combiner, tensor_get(to, to_index + i),
                                     tensor_get(from, from_index + i)));
    } else {
        for (int64_t i = 0; i < count; i++)
            tensor_set_int(to, to_index + i,
                           combine_integers(combiner, tensor_get_int(to, to_index + i),
                                            tensor_get_int(from, from_index + i),
                                            dtype_is_unsigned(to->dtype)));
    }
}
