/* The ops that the gradients of broadcasting, ConcatV2 and MirrorPad are made of. */
#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/layout/geometry.h"

bool shape_broadcast_gradient_args(struct shape_call *call)
{
    call->out[0].shape = call->out[1].shape = SHAPE(UNKNOWN);
    return require_rank(call, 0, 1) && require_rank(call, 1, 1);
}

/* A size of a shape that has been brought to `rank` with leading ones. */
static int64_t aligned_size(const struct tensor *sizes, int64_t rank, int64_t axis)
{
    return axis < rank - sizes->count ? 1 : tensor_get_int(sizes, axis - rank + sizes->count);
}

/* Lists the axes where each shape has a 1. Equal shapes get empty lists. */
bool cpu_broadcast_gradient_args(struct kernel_call *call)
{
    int64_t rank = MAX(call->in[0]->count, call->in[1]->count), axes[MAX_RANK];
    bool differ = !tensor_equal(call->in[0], call->in[1]);

    if (rank > MAX_RANK)
        return unsupported(call->err, "the rank is above %d", MAX_RANK);
    for (int i = 0; i < 2; i++) {
        int64_t count = 0;

        for (int64_t axis = 0; differ && axis < rank; axis++) {
            int64_t own = aligned_size(call->in[i], rank, axis);
            int64_t other = aligned_size(call->in[!i], rank, axis);

            if (own == 1)
                axes[count++] = axis;
            else if (other != 1 && other != own)
                return bad_input(call->err, "the shapes do not broadcast");
        }
        call->out[i] = tensor_from_ints(call->in[i]->dtype, &SHAPE(count), axes);
    }
    return true;
}

bool shape_concat_offset(struct shape_call *call)
{
    struct shape shape = SHAPE(UNKNOWN);
    int axis;

    if (call->out_count != call->in_count - 1)
        return bad_input(call->err, "N is not the number of shapes");
    for (int i = 1; i < call->in_count; i++) {
        if (!require_shape(call, i, &shape))
            return false;
        shape_merge(&shape, &call->in[i].shape);
    }
    for (int i = 0; i < call->out_count; i++)
        call->out[i].shape = shape;
    if (shape.dims[0] > MAX_RANK)
        return unsupported(call->err, "the rank is above %d", MAX_RANK);
    return axis_from_input(call, 0, (int)shape.dims[0], &axis);
}

bool cpu_concat_offset(struct kernel_call *call)
{
    int axis = checked_axis(call->in[0], 0, (int)call->in[1]->count);
    uint64_t offset = 0;

    for (int i = 0; i < call->out_count; i++) {
        tensor_clear(call->out[i]);
        tensor_set_int(call->out[i], axis, (int64_t)offset);
        offset += (uint64_t)tensor_get_int(call->in[i + 1], axis);
    }
    return true;
}

bool shape_mirror_pad_grad(struct shape_call *call)
{
    struct shape *shape = &call->out[0].shape;

    *shape = call->in[0].shape;
    if (!is_one_of(attr_string(call->node, "mode"), "REFLECT SYMMETRIC"))
        return bad_input(call->err, "the mode is neither REFLECT nor SYMMETRIC");
    if (!require_margins(call, 1, shape->rank))
        return false;
    for (int i = 0; i < shape->rank; i++) {
        struct margins margins = margins_of_type(&call->in[1], i);
        int64_t added = dim_add(margins.before, margins.after);

        if (added == UNKNOWN || shape->dims[i] == UNKNOWN) {
            shape->dims[i] = UNKNOWN;
            continue;
        }
        shape->dims[i] -= added;
        if (added > 0 &&
            MAX(margins.before, margins.after) > shape->dims[i] - mirror_gap(call->node))
            return bad_input(call->err, "axis %d cannot have been mirrored that far", i);
    }
    return true;
}

/* Adds each element to the one that MirrorPad would have copied there. */
bool cpu_mirror_pad_grad(struct kernel_call *call)
{
    const struct tensor *in = call->in[0];
    struct tensor *out = call->out[0];
    int64_t strides[MAX_RANK], gap = mirror_gap(call->node), before[MAX_RANK] = {0};

    shape_strides(&out->shape, strides);
    for (int axis = 0; axis < in->shape.rank; axis++)
        before[axis] = margins_of_tensor(call->in[1], axis).before;
    tensor_clear(out);
    for (int64_t i = 0; i < in->count; i++) {
        int64_t rest = i, target = 0;

        for (int axis = in->shape.rank - 1; axis >= 0; axis--) {
            int64_t at = rest % in->shape.dims[axis] - before[axis], size = out->shape.dims[axis];

            at = at < 0 ? gap - 1 - at : at >= size ? 2 * size - 1 - gap - at : at;
            target += at * strides[axis];
            rest /= in->shape.dims[axis];
        }
        out->f32[target] += in->f32[i];
    }
    return true;
}
