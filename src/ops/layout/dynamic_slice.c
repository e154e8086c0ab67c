/* XLA's slices, which move a window that reaches outside the tensor back into it. */
#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/core/region.h"

/* Checks the window's shape against input 0, and the input that says where it starts. */
static bool check_window(struct shape_call *call, const struct shape *window, int starts)
{
    const struct shape *whole = &call->in[0].shape;

    if (window->rank == UNKNOWN)
        return require_rank(call, starts, 1);
    if (!require_rank(call, 0, window->rank) || !require_shape(call, starts, &SHAPE(window->rank)))
        return false;
    for (int axis = 0; axis < whole->rank; axis++)
        if (whole->dims[axis] != UNKNOWN && window->dims[axis] > whole->dims[axis])
            return bad_input(call->err, "a slice of the shape %s does not fit into %s",
                             shape_label(window).text, shape_label(whole).text);
    return true;
}

static struct region window_region(const struct shape *whole, const struct shape *window,
                                   const struct tensor *starts)
{
    struct region region = region_of(whole);

    for (int axis = 0; axis < whole->rank; axis++) {
        int64_t size = window->dims[axis], start = MAX(tensor_get_int(starts, axis), 0);

        region_narrow(&region, axis, MIN(start, whole->dims[axis] - size), size, 1);
    }
    return region;
}

bool shape_dynamic_slice(struct shape_call *call)
{
    return shape_from_input(call, 2, &call->out[0].shape) &&
           check_window(call, &call->out[0].shape, 1);
}

bool cpu_dynamic_slice(struct kernel_call *call)
{
    struct region region = window_region(&call->in[0]->shape, &call->out[0]->shape, call->in[1]);

    region_read(call->runtime->pool, call->out[0], call->in[0], &region);
    return true;
}

bool shape_dynamic_update_slice(struct shape_call *call)
{
    return shape_same(call) && check_window(call, &call->in[1].shape, 2);
}

bool cpu_dynamic_update_slice(struct kernel_call *call)
{
    struct region region = window_region(&call->in[0]->shape, &call->in[1]->shape, call->in[2]);

    tensor_copy(call->out[0], 0, call->in[0], 0, call->in[0]->count);
    if (call->in[1]->count > 0)
        region_write(call->runtime->pool, call->out[0], &region, call->in[1]);
    return true;
}
