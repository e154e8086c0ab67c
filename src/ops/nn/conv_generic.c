/* Conv, which convolves in one to three dimensions under any number of batch axes. */
#include <inttypes.h>

#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/nn/conv.h"

/* Resolves the window of the image with its batch axes merged into one. */
static bool resolve_merged(const struct node *node, const struct shape *image,
                           const struct shape *filter, struct window *window,
                           struct diagnostic *err)
{
    int64_t batch_dims = attr_int(node, "batch_dims"), groups = attr_int(node, "groups");
    struct type in[] = {{.shape = UNKNOWN_SHAPE}, {.shape = *filter}};

    if (batch_dims < 0 || batch_dims > (image->rank == UNKNOWN ? MAX_RANK : image->rank))
        return bad_input(err, "batch_dims cannot be %" PRId64, batch_dims);
    if (image->rank != UNKNOWN)
        in[0].shape = SHAPE(shape_product(image, 0, (int)batch_dims));
    for (int axis = (int)batch_dims; axis < image->rank; axis++)
        shape_append(&in[0].shape, image->dims[axis]);
    if (!window_resolve(node, in, window, err))
        return false;
    return window->groups == UNKNOWN || window->groups == groups ||
           bad_input(err, "groups is %" PRId64 ", but the filter makes %" PRId64, groups,
                     window->groups);
}

bool shape_generic_conv(struct shape_call *call)
{
    struct window window;

    if (!resolve_merged(call->node, &call->in[0].shape, &call->in[1].shape, &window, call->err))
        return false;

    struct shape merged = window_out_shape(&window), *out = &call->out[0].shape;

    *out = shape_of_rank((int)attr_int(call->node, "batch_dims"));
    for (int axis = 0; axis < out->rank; axis++)
        out->dims[axis] = shape_dim(&call->in[0].shape, axis);
    return append_dims(call, out, &merged, 1, merged.rank);
}

bool cpu_generic_conv(struct kernel_call *call)
{
    struct window window;

    if (!resolve_merged(call->node, &call->in[0]->shape, &call->in[1]->shape, &window, call->err))
        return false;

    struct shape from = window_in_shape(&window), to = window_out_shape(&window);
    struct tensor *image = tensor_view(call->in[0], 0, &from),
                  *out = tensor_view(call->out[0], 0, &to);
    struct convolution conv = {&window, image, call->in[1], out, NO_EPILOGUE, call->packed};
    bool ok = convolve(call->runtime, &conv, call->err);

    tensor_release(image);
    tensor_release(out);
    return ok;
}
