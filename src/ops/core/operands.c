#include "ops/core/operands.h"

#include <inttypes.h>

int64_t type_element(const struct type *type, int64_t index)
{
    const struct tensor *known = type->value ? type->value : type->partial;

    if (!known || !known->data || index >= known->count)
        return UNKNOWN_INT;

    int64_t element = tensor_get_int(known, index);

    return type->value ? MAX(element, UNKNOWN_INT + 1) : element;
}

struct type type_of_tensor(const struct tensor *tensor)
{
    return (struct type){.dtype = tensor->dtype,
                         .shape = tensor->shape,
                         .value = tensor->data ? (struct tensor *)tensor : NULL};
}

int64_t dim_from_int(int64_t value)
{
    return value == UNKNOWN_INT ? UNKNOWN : value;
}

bool has_flag(const struct node *node, const char *name)
{
    return attr_find(node, name) && attr_bool(node, name);
}

bool require_count(struct shape_call *call, int index, int64_t count)
{
    int64_t found = shape_elements(&call->in[index].shape);

    if (found == UNKNOWN || count == UNKNOWN || found == count)
        return true;
    return bad_input(call->err, "input %d has the shape %s, but needs %" PRId64 " element%s", index,
                     shape_label(&call->in[index].shape).text, count, count == 1 ? "" : "s");
}

bool require_index_dtype(struct shape_call *call, enum dtype dtype)
{
    return dtype == DT_INT32 || dtype == DT_INT64 ||
           bad_input(call->err, "%s needs int32 or int64 where it has %s", call->node->op_name,
                     dtype_name(dtype));
}

bool axis_from_input(struct shape_call *call, int index, int rank, int *axis)
{
    int64_t given = type_element(&call->in[index], 0);

    *axis = UNKNOWN;
    return require_count(call, index, 1) &&
           (given == UNKNOWN_INT || rank == UNKNOWN || resolve_axis(given, rank, axis, call->err));
}

bool size_from_input(struct shape_call *call, int index, int64_t *size)
{
    int64_t given = type_element(&call->in[index], 0);

    *size = dim_from_int(given);
    if (given != UNKNOWN_INT && (given < 0 || given > MAX_ELEMENTS))
        return bad_input(call->err, "input %d holds the impossible size %" PRId64, index, given);
    return require_count(call, index, 1);
}

bool insert_dim(struct shape_call *call, struct shape *shape, int axis, int64_t dim)
{
    return shape_insert(shape, axis, dim) ||
           unsupported(call->err, "the result's rank is beyond the limit of %d", MAX_RANK);
}

bool append_dims(struct shape_call *call, struct shape *shape, const struct shape *from, int begin,
                 int end)
{
    for (int i = begin; i < end; i++)
        if (!insert_dim(call, shape, shape->rank, from->dims[i]))
            return false;
    return true;
}

struct shape shape_with_rows(struct shape row, int64_t rows)
{
    return row.rank != UNKNOWN && shape_insert(&row, 0, rows) ? row : UNKNOWN_SHAPE;
}

bool require_axes(struct shape_call *call, int index, bool may_repeat, bool named[MAX_RANK])
{
    const struct tensor *axes = call->in[index].value;
    int rank = call->in[0].shape.rank, axis;

    for (int64_t i = 0; axes && rank != UNKNOWN && i < axes->count; i++) {
        if (!resolve_axis(tensor_get_int(axes, i), rank, &axis, call->err))
            return false;
        if (named[axis] && !may_repeat)
            return bad_input(call->err, "axis %d is named twice", axis);
        named[axis] = true;
    }
    return true;
}

bool require_shape(struct shape_call *call, int index, const struct shape *shape)
{
    return shape_compatible(&call->in[index].shape, shape) ||
           bad_input(call->err, "input %d has the shape %s, but needs %s", index,
                     shape_label(&call->in[index].shape).text, shape_label(shape).text);
}

int checked_axis(const struct tensor *axes, int64_t index, int rank)
{
    int64_t axis = tensor_get_int(axes, index);

    return (int)(axis < 0 ? axis + rank : axis);
}

int attribute_axis(const struct node *node, int rank)
{
    int axis = (int)attr_int(node, "axis");

    return axis < 0 ? axis + rank : axis;
}

/* INT64_MAX as the limit means no limit, since Keras gives its mask token that very id. */
bool check_indices(const struct tensor *indices, int64_t limit, struct diagnostic *err)
{
    for (int64_t i = 0; i < indices->count; i++) {
        int64_t index = tensor_get_int(indices, i);

        if (index < 0 || (index >= limit && limit != INT64_MAX))
            return bad_input(
                err, "the index %" PRId64 " (element %" PRId64 ") is not in [0, %" PRId64 ")",
                index, i, limit);
    }
    return true;
}
