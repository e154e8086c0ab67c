/* Padding, with a constant or by mirroring. */
#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/core/region.h"
#include "ops/layout/geometry.h"

bool shape_pad(struct shape_call *call)
{
    int64_t rows = shape_dim(&call->in[1].shape, 0);
    struct shape padded = input_shape(call, 0, (int)MIN(rows, MAX_RANK));

    if (!require_margins(call, 1, padded.rank) ||
        (call->node->op == OP_PadV2 && !require_count(call, 2, 1)))
        return false;
    for (int i = 0; i < padded.rank; i++) {
        struct margins margins = margins_of_type(&call->in[1], i);

        padded.dims[i] = dim_add(padded.dims[i], dim_add(margins.before, margins.after));
    }
    call->out[0].shape = padded;
    return true;
}

/* Copies the input between its margins, and returns where that is. */
static struct region place_input(struct kernel_call *call)
{
    struct region inside = region_of(&call->out[0]->shape);

    for (int i = 0; i < inside.rank; i++)
        region_narrow(&inside, i, margins_of_tensor(call->in[1], i).before,
                      call->in[0]->shape.dims[i], 1);
    region_write(call->runtime->pool, call->out[0], &inside, call->in[0]);
    return inside;
}

bool cpu_pad(struct kernel_call *call)
{
    if (call->node->op == OP_PadV2)
        tensor_fill(call->out[0], 0, call->out[0]->count, call->in[2], 0);
    else
        tensor_clear(call->out[0]);
    place_input(call);
    return true;
}

bool shape_mirror_pad(struct shape_call *call)
{
    const struct shape *from = &call->in[0].shape;

    if (!is_one_of(attr_string(call->node, "mode"), "REFLECT SYMMETRIC"))
        return bad_input(call->err, "the mode must be REFLECT or SYMMETRIC");
    if (!shape_pad(call))
        return false;
    for (int i = 0; i < from->rank; i++) {
        struct margins margins = margins_of_type(&call->in[1], i);
        int64_t most = MAX(from->dims[i] - mirror_gap(call->node), 0);

        if (from->dims[i] != UNKNOWN && MAX(margins.before, margins.after) > most)
            return bad_input(call->err, "axis %d of the shape %s is too short for its padding", i,
                             shape_label(from).text);
    }
    return true;
}

/* Fills `size` positions from `begin` on with those from `source` backwards. */
static void mirror(struct kernel_call *call, const struct region *filled, int axis, int64_t begin,
                   int64_t size, int64_t source)
{
    struct region to = *filled, from = *filled;

    region_narrow(&to, axis, begin, size, 1);
    region_narrow(&from, axis, source, size, -1);
    region_copy(call->runtime->pool, call->out[0], &to, call->out[0], &from);
}

bool cpu_mirror_pad(struct kernel_call *call)
{
    struct region filled = place_input(call);
    int gap = mirror_gap(call->node);

    for (int axis = filled.rank - 1; axis >= 0; axis--) {
        struct margins margins = margins_of_tensor(call->in[1], axis);
        int64_t size = filled.sizes[axis];

        mirror(call, &filled, axis, -margins.before, margins.before, margins.before - 1 + gap);
        mirror(call, &filled, axis, size, margins.after, size - 1 - gap);
        region_narrow(&filled, axis, -margins.before, call->out[0]->shape.dims[axis], 1);
    }
    return true;
}
