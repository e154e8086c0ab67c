/* Reading and writing slices. */
#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/core/region.h"
#include "ops/layout/geometry.h"

bool shape_slice(struct shape_call *call)
{
    struct slice slice;

    if (!slice_resolve(call->node, call->in, &slice, call->err))
        return false;
    call->out[0].shape = slice.shape;
    return true;
}

static struct region sliced_region(const struct shape *shape, const struct slice *slice)
{
    struct region region = region_of(shape);

    for (int i = 0; i < slice->rank; i++)
        region_narrow(&region, i, slice->axes[i].begin, slice->axes[i].size, slice->axes[i].stride);
    return region;
}

bool cpu_slice(struct kernel_call *call)
{
    struct slice slice;

    if (!slice_of_call(call, &slice))
        return false;

    struct region region = sliced_region(&call->in[0]->shape, &slice);

    region_read(call->runtime->pool, call->out[0], call->in[0], &region);
    return true;
}

bool shape_slice_update(struct shape_call *call)
{
    const struct shape *update = &call->in[4].shape;
    struct slice slice;
    struct shape both;

    call->out[0].shape = call->in[0].shape;
    if (!slice_resolve(call->node, call->in, &slice, call->err))
        return false;
    if (shape_broadcast(update, &slice.shape, &both) && shape_compatible(&both, &slice.shape))
        return true;
    return bad_input(call->err, "the shape %s cannot be broadcast to the slice's, %s",
                     shape_label(update).text, shape_label(&slice.shape).text);
}

bool cpu_slice_update(struct kernel_call *call)
{
    struct pool *pool = call->runtime->pool;
    struct slice slice;

    if (!slice_of_call(call, &slice))
        return false;

    struct region region = sliced_region(&call->in[0]->shape, &slice);
    struct region spread = region_broadcast(&call->in[4]->shape, &slice.shape);
    struct tensor *update = tensor_new(call->in[4]->dtype, &slice.shape);

    region_read(pool, update, call->in[4], &spread);
    tensor_copy(call->out[0], 0, call->in[0], 0, call->in[0]->count);
    region_write(pool, call->out[0], &region, update);
    tensor_release(update);
    return true;
}

/* Resolves StridedSliceGrad's slice against `whole`, the shape that its input 0 holds. */
static bool resolve_grad(const struct node *node, const struct type *in, const struct shape *whole,
                         struct slice *slice, struct diagnostic *err)
{
    return slice_resolve(node, (struct type[]){{.shape = *whole}, in[1], in[2], in[3]}, slice, err);
}

bool shape_slice_grad(struct shape_call *call)
{
    struct slice slice;

    return shape_from_input(call, 0, &call->out[0].shape) &&
           resolve_grad(call->node, call->in, &call->out[0].shape, &slice, call->err) &&
           require_shape(call, 4, &slice.shape);
}

bool cpu_slice_grad(struct kernel_call *call)
{
    struct type in[4];
    struct slice slice;

    for (size_t i = 0; i < COUNT_OF(in); i++)
        in[i] = type_of_tensor(call->in[i]);
    if (!resolve_grad(call->node, in, &call->out[0]->shape, &slice, call->err))
        return false;

    struct region region = sliced_region(&call->out[0]->shape, &slice);

    tensor_clear(call->out[0]);
    region_write(call->runtime->pool, call->out[0], &region, call->in[4]);
    return true;
}
