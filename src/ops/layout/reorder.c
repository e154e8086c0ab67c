/* Transposing, tiling, reversing and rolling. */
#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/core/region.h"

/* The shape of input 0, whose rank input 1 also tells by having one element per axis. */
static bool shape_by_axis(struct shape_call *call, struct shape *shape)
{
    *shape = input_shape(call, 0, (int)MIN(shape_elements(&call->in[1].shape), MAX_RANK));
    return require_count(call, 1, shape->rank);
}

bool shape_transpose(struct shape_call *call)
{
    bool taken[MAX_RANK] = {0};
    struct shape from;

    if (!shape_by_axis(call, &from))
        return false;
    call->out[0].shape = shape_of_rank(from.rank);
    for (int i = 0, axis; i < from.rank; i++) {
        int64_t given = type_element(&call->in[1], i);

        if (given == UNKNOWN_INT)
            continue;
        if (!resolve_axis(given, from.rank, &axis, call->err))
            return false;
        if (taken[axis])
            return bad_input(call->err, "the permutation names axis %d twice", axis);
        taken[axis] = true;
        call->out[0].shape.dims[i] = from.dims[axis];
    }
    return true;
}

bool cpu_transpose(struct kernel_call *call)
{
    struct region whole = region_of(&call->in[0]->shape), permuted = {0};

    for (int i = 0; i < whole.rank; i++) {
        int axis = checked_axis(call->in[1], i, whole.rank);

        region_append(&permuted, whole.sizes[axis], whole.steps[axis]);
    }
    region_read(call->runtime->pool, call->out[0], call->in[0], &permuted);
    return true;
}

bool shape_tile(struct shape_call *call)
{
    struct shape *tiled = &call->out[0].shape, multiples;

    if (!shape_by_axis(call, tiled) || !shape_from_input(call, 1, &multiples))
        return false;
    for (int i = 0; i < tiled->rank; i++)
        tiled->dims[i] = dim_mul(tiled->dims[i], shape_dim(&multiples, i));
    return true;
}

bool cpu_tile(struct kernel_call *call)
{
    struct region whole = region_of(&call->in[0]->shape), repeated = {0};

    for (int i = 0; i < whole.rank; i++) {
        region_append(&repeated, tensor_get_int(call->in[1], i), 0);
        region_append(&repeated, whole.sizes[i], whole.steps[i]);
    }
    region_read(call->runtime->pool, call->out[0], call->in[0], &repeated);
    return true;
}

/* Reverse takes a flag per axis, and ReverseV2 a list of axes. */
bool shape_reverse(struct shape_call *call)
{
    bool named[MAX_RANK] = {0};

    if (call->node->op == OP_Reverse)
        return shape_by_axis(call, &call->out[0].shape);
    return shape_same(call) && require_axes(call, 1, false, named);
}

bool cpu_reverse(struct kernel_call *call)
{
    struct region region = region_of(&call->in[0]->shape);
    bool has_flags = call->node->op == OP_Reverse;

    for (int i = 0; i < call->in[1]->count; i++) {
        int axis = has_flags ? i : checked_axis(call->in[1], i, region.rank);

        if (!has_flags || call->in[1]->u8[i])
            region_narrow(&region, axis, region.sizes[axis] - 1, region.sizes[axis], -1);
    }
    region_read(call->runtime->pool, call->out[0], call->in[0], &region);
    return true;
}

bool shape_reverse_sequence(struct shape_call *call)
{
    int64_t batch = attr_int(call->node, "batch_dim"), time = attr_int(call->node, "seq_dim");
    struct shape *shape = &call->out[0].shape;
    int rank = call->in[0].shape.rank == UNKNOWN ? MAX_RANK : call->in[0].shape.rank;

    *shape = call->in[0].shape;
    if (batch == time || MIN(batch, time) < 0 || MAX(batch, time) >= rank)
        return bad_input(call->err, "batch_dim and seq_dim must be two axes of the shape %s",
                         shape_label(shape).text);
    return require_shape(call, 1, &SHAPE(shape_dim(shape, (int)batch)));
}

bool cpu_reverse_sequence(struct kernel_call *call)
{
    int batch = (int)attr_int(call->node, "batch_dim"), time = (int)attr_int(call->node, "seq_dim");
    const struct tensor *in = call->in[0], *lengths = call->in[1];

    if (!check_indices(lengths, in->shape.dims[time] + 1, call->err))
        return with_context(call->err, "sequence lengths");
    tensor_copy(call->out[0], 0, in, 0, in->count);
    for (int64_t i = 0; i < lengths->count; i++) {
        int64_t length = tensor_get_int(lengths, i);
        struct region to = region_of(&in->shape);

        region_narrow(&to, batch, i, 1, 1);

        struct region from = to;

        region_narrow(&to, time, 0, length, 1);
        region_narrow(&from, time, length - 1, length, -1);
        region_copy(call->runtime->pool, call->out[0], &to, in, &from);
    }
    return true;
}

bool shape_roll(struct shape_call *call)
{
    bool named[MAX_RANK] = {0};

    return shape_same(call) && require_rank_at_least(call, 0, 1) &&
           require_shape(call, 2, &call->in[1].shape) && require_axes(call, 2, true, named);
}

/* Each axis falls into a part that moves up and one that wraps round: a block per combination. */
bool cpu_roll(struct kernel_call *call)
{
    const struct shape *shape = &call->in[0]->shape;
    int64_t shifts[MAX_RANK] = {0};

    for (int64_t i = 0; i < call->in[1]->count; i++) {
        int axis = checked_axis(call->in[2], i, shape->rank);
        int64_t size = shape->dims[axis];

        shifts[axis] = (shifts[axis] + tensor_get_int(call->in[1], i) % size + size) % size;
    }
    for (unsigned wrapping = 0; wrapping < 1U << shape->rank; wrapping++) {
        struct region to = region_of(shape), from = to;

        for (int axis = 0; axis < shape->rank; axis++) {
            int64_t shift = shifts[axis], rest = shape->dims[axis] - shift;
            bool wraps = wrapping >> axis & 1;

            region_narrow(&to, axis, wraps ? 0 : shift, wraps ? shift : rest, 1);
            region_narrow(&from, axis, wraps ? rest : 0, wraps ? shift : rest, 1);
        }
        region_copy(call->runtime->pool, call->out[0], &to, call->in[0], &from);
    }
    return true;
}
