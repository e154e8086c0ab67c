/* The convolutions into which optimize_for_inference merges a MirrorPad and a ResizeBilinear. */
#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/image/resize.h"
#include "ops/layout/geometry.h"
#include "ops/nn/conv.h"

static bool resizes(const struct node *node)
{
    return node->op == OP_FusedResizeAndPadConv2D;
}

static bool pad_shape(struct shape_call *call, int paddings, struct shape *shape)
{
    if (!is_one_of(attr_string(call->node, "mode"), "REFLECT SYMMETRIC"))
        return bad_input(call->err, "the mode is neither REFLECT nor SYMMETRIC");
    if (!require_margins(call, paddings, 4))
        return false;
    for (int i = 0; i < 4; i++) {
        struct margins margins = margins_of_type(&call->in[paddings], i);
        int64_t most = MAX(margins.before, margins.after), dim = shape->dims[i];

        if (most > 0 &&
            (i == 0 || i == 3 || (dim != UNKNOWN && most > dim - mirror_gap(call->node))))
            return bad_input(call->err, "axis %d cannot be mirrored that far", i);
        if (i == 1 || i == 2)
            shape->dims[i] = dim_add(dim, dim_add(margins.before, margins.after));
    }
    return true;
}

bool shape_mirrored_conv(struct shape_call *call)
{
    struct type in[] = {{.shape = input_shape(call, 0, 4)}, call->in[call->in_count - 1]};
    struct window window;

    if (!(resizes(call->node) ? resized_shape(call, 1, &in[0].shape) : require_rank(call, 0, 4)) ||
        !pad_shape(call, call->in_count - 2, &in[0].shape) ||
        !window_resolve(call->node, in, &window, call->err))
        return false;
    call->out[0].shape = window_out_shape(&window);
    return true;
}

static struct tensor *mirror_pad(const struct kernel_call *call, struct tensor *image)
{
    struct tensor *in[] = {image, call->in[call->in_count - 2]};
    struct shape shape = image->shape;

    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] += margins_of_tensor(in[1], i).before + margins_of_tensor(in[1], i).after;

    struct tensor *padded = tensor_new(DT_FLOAT, &shape);

    cpu_mirror_pad(&(struct kernel_call){
        .node = call->node, .in = in, .out = &padded, .runtime = call->runtime});
    return padded;
}

static struct tensor *resized_image(const struct kernel_call *call)
{
    struct shape shape = call->in[0]->shape;

    if (!resizes(call->node))
        return tensor_retain(call->in[0]);
    shape.dims[1] = tensor_get_int(call->in[1], 0);
    shape.dims[2] = tensor_get_int(call->in[1], 1);

    struct tensor *image = tensor_new_checked(DT_FLOAT, &shape, call->runtime->limits, call->err);

    if (image)
        resize_bilinear(call->runtime, image, call->in[0],
                        attr_bool(call->node, "resize_align_corners"));
    return image;
}

bool cpu_mirrored_conv(struct kernel_call *call)
{
    struct tensor *image = resized_image(call);

    if (!image)
        return false;

    struct tensor *padded = mirror_pad(call, image), *filter = call->in[call->in_count - 1];
    struct type in[] = {type_of_tensor(padded), type_of_tensor(filter)};
    struct window window;
    struct convolution conv = {&window, padded, filter, call->out[0], NO_EPILOGUE, NULL};
    bool ok = window_resolve(call->node, in, &window, call->err) &&
              convolve(call->runtime, &conv, call->err);

    tensor_release(image);
    tensor_release(padded);
    return ok;
}
