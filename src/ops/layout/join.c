/* Joining tensors along an axis, and taking them apart. */
#include <inttypes.h>

#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/core/region.h"

/* Concat takes its axis first, and ConcatV2 last. */
static int first_part(const struct node *node)
{
    return node->op == OP_Concat;
}

static int concat_axis_input(const struct node *node, int input_count)
{
    return node->op == OP_Concat ? 0 : input_count - 1;
}

/* Copies the parts into `whole` if `joins`, and else out of it. */
static void move_parts(struct kernel_call *call, struct tensor *whole, int axis,
                       struct tensor *const *parts, int count, bool joins)
{
    int64_t rows = shape_product(&whole->shape, 0, axis);
    struct region band = region_of(&SHAPE(rows, whole->count / rows));

    for (int i = 0; i < count; i++) {
        band.sizes[1] = parts[i]->count / rows;
        if (joins)
            region_write(call->runtime->pool, whole, &band, parts[i]);
        else
            region_read(call->runtime->pool, parts[i], whole, &band);
        band.first += band.sizes[1];
    }
}

bool shape_concat(struct shape_call *call)
{
    int first = first_part(call->node), end = first + call->in_count - 1, rank = UNKNOWN, axis;
    struct shape *joined = &call->out[0].shape;
    int64_t total = 0;

    for (int i = first; i < end; i++)
        rank = MAX(rank, call->in[i].shape.rank);
    if (!axis_from_input(call, concat_axis_input(call->node, call->in_count), rank, &axis))
        return false;
    *joined = shape_of_rank(rank);
    if (axis == UNKNOWN)
        return true;
    for (int i = first; i < end; i++) {
        struct shape part = input_shape(call, i, rank);

        total = dim_add(total, shape_dim(&part, axis));
        part.dims[axis] = UNKNOWN;
        if (!require_shape(call, i, joined))
            return false;
        shape_merge(joined, &part);
    }
    joined->dims[axis] = total;
    return true;
}

bool cpu_concat(struct kernel_call *call)
{
    int axis = checked_axis(call->in[concat_axis_input(call->node, call->in_count)], 0,
                            call->out[0]->shape.rank);

    move_parts(call, call->out[0], axis, call->in + first_part(call->node), call->in_count - 1,
               true);
    return true;
}

bool shape_pack(struct shape_call *call)
{
    struct shape *packed = &call->out[0].shape;
    int axis;

    for (int i = 0; i < call->in_count; i++) {
        if (!require_shape(call, i, packed))
            return false;
        shape_merge(packed, &call->in[i].shape);
    }
    return packed->rank == UNKNOWN ||
           (resolve_axis(attr_int(call->node, "axis"), packed->rank + 1, &axis, call->err) &&
            insert_dim(call, packed, axis, call->in_count));
}

bool cpu_pack(struct kernel_call *call)
{
    move_parts(call, call->out[0], attribute_axis(call->node, call->out[0]->shape.rank), call->in,
               call->in_count, true);
    return true;
}

bool shape_unpack(struct shape_call *call)
{
    struct shape part = call->in[0].shape;
    int axis;

    if (part.rank == UNKNOWN)
        return true;
    if (!resolve_axis(attr_int(call->node, "axis"), part.rank, &axis, call->err))
        return false;
    if (!dim_merge(&part.dims[axis], call->out_count))
        return bad_input(call->err, "axis %d of the shape %s does not have %d parts", axis,
                         shape_label(&part).text, call->out_count);
    shape_remove(&part, axis);
    for (int i = 0; i < call->out_count; i++)
        call->out[i].shape = part;
    return true;
}

bool cpu_unpack(struct kernel_call *call)
{
    if (call->out_count > 0)
        move_parts(call, call->in[0], attribute_axis(call->node, call->in[0]->shape.rank),
                   call->out, call->out_count, false);
    return true;
}

/* Gives each part the shape of the whole, as far as that holds whatever their sizes are. */
static bool start_split(struct shape_call *call, int data, int axis_input, int *axis)
{
    const struct shape *whole = &call->in[data].shape;

    if (!axis_from_input(call, axis_input, whole->rank, axis))
        return false;
    for (int i = 0; i < call->out_count; i++)
        call->out[i].shape = *axis == UNKNOWN ? shape_of_rank(whole->rank) : *whole;
    return call->out_count > 0 || bad_input(call->err, "a tensor cannot be split into no parts");
}

bool shape_split(struct shape_call *call)
{
    int axis;

    if (!start_split(call, 1, 0, &axis))
        return false;

    int64_t size = axis == UNKNOWN ? UNKNOWN : call->in[1].shape.dims[axis];

    if (size != UNKNOWN && size % call->out_count != 0)
        return bad_input(call->err, "an axis of size %" PRId64 " has no %d equal parts", size,
                         call->out_count);
    for (int i = 0; size != UNKNOWN && i < call->out_count; i++)
        call->out[i].shape.dims[axis] = size / call->out_count;
    return true;
}

bool shape_split_v(struct shape_call *call)
{
    int axis, open = UNKNOWN;
    int64_t total = 0;

    if (!start_split(call, 0, 2, &axis) || !require_count(call, 1, call->out_count))
        return false;
    if (axis == UNKNOWN)
        return true;
    for (int i = 0; i < call->out_count; i++) {
        int64_t size = type_element(&call->in[1], i);

        if (size == -1 && open == UNKNOWN)
            open = i;
        else if (size < 0 && size != UNKNOWN_INT)
            return bad_input(call->err, "the sizes can have one -1, and nothing else negative");
        else
            total = dim_add(total, dim_from_int(size));
        call->out[i].shape.dims[axis] = dim_from_int(size);
    }

    int64_t whole = call->in[0].shape.dims[axis];

    if (whole == UNKNOWN || total == UNKNOWN)
        return true;
    if (open == UNKNOWN ? total != whole : total > whole)
        return bad_input(call->err, "the parts add up to %" PRId64 " on an axis of size %" PRId64,
                         total, whole);
    if (open != UNKNOWN)
        call->out[open].shape.dims[axis] = whole - total;
    return true;
}

bool cpu_split(struct kernel_call *call)
{
    bool is_even = call->node->op == OP_Split;
    struct tensor *whole = call->in[is_even ? 1 : 0];

    move_parts(call, whole, checked_axis(call->in[is_even ? 0 : 2], 0, whole->shape.rank),
               call->out, call->out_count, false);
    return true;
}
