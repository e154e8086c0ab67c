/* Convolutions of any rank: plain, grouped, depthwise and transposed. */
#include "gl/core/gemm.h"
#include "gl/nn/sweep.h"
#include "ops/layout/geometry.h"

/* The filter is [taps, depth, channels], and each group of channels reads `depth` of the image. */
struct gl_conv {
    struct window window;
    struct tensor *image, *filter;
    int depth, group_channels;
};

static struct shader begin_convolution(struct gl_call *call, const struct gl_conv *conv,
                                       bool may_pack)
{
    struct shape shape = sweep_shape(call, &conv->window);
    struct shader shader = shader_begin(call, conv->image->dtype, &shape, may_pack);

    shader_hot_input(&shader, "x", conv->image, &conv->image->shape);
    shader_hot_input(&shader, "w", conv->filter,
                     &SHAPE(window_taps(&conv->window), conv->depth, shape_dim(&shape, -1)));
    shader_code(&shader, "result = V(0);\n");
    return shader;
}

static struct shader convolve_each_channel(struct gl_call *call, const struct gl_conv *conv)
{
    struct shader shader = begin_convolution(call, conv, true);

    begin_sweep(&shader, &conv->window, 1, 0);
    shader_code(&shader, "result += x(PIXEL, CHANNEL) * w(tap, 0, CHANNEL);");
    return shader;
}

/* A texel's lanes must belong to one group. */
static struct shader convolve_groups(struct gl_call *call, const struct gl_conv *conv)
{
    bool is_whole = conv->window.groups == 1;
    struct shader shader =
        begin_convolution(call, conv, is_whole || conv->group_channels % PACKED_LANES == 0);
    struct dot dot = {conv->depth, "x_at(PIXEL, base + k)", NULL, "w(tap, k, CHANNEL)"};

    if (is_whole || conv->depth % PACKED_LANES == 0)
        dot.four = "x(PIXEL, base + k)";
    shader_code(&shader, "int base = o%d / %d * %d;\n", shader.shape.rank - 1, conv->group_channels,
                is_whole ? 0 : conv->depth);
    begin_sweep(&shader, &conv->window, dot_chunks(conv->depth), dot_cost(conv->depth));
    write_dot(&shader, &dot, "part");
    return shader;
}

static bool convolve(struct gl_call *call, struct tensor *const *in)
{
    struct gl_conv conv = {.filter = in[1]};
    const struct window *window = &conv.window;
    bool is_transposed = op_has(call->node->op, TRANSPOSED_CONV);

    if (!sweep_window(call, in, &conv.window) || !can_fuse(call, window->channels_first))
        return false;

    int takes = (int)(window->in_channels / window->groups);
    int gives = (int)(window->out_channels / window->groups);

    conv.image = to_channels_last(call, window, in[is_transposed ? 2 : 0]);
    conv.depth = is_transposed ? gives : takes;
    conv.group_channels = is_transposed ? takes : gives;
    if (is_transposed)
        conv.filter = permuted_weights(
            call, &SHAPE(window_taps(window), takes, window->groups, gives), (int[]){0, 3, 2, 1});

    struct shader shader = takes == 1 && gives == 1 ? convolve_each_channel(call, &conv)
                                                    : convolve_groups(call, &conv);

    end_sweep(&shader);
    write_fusion(&shader);
    return give_output(call, from_channels_last(call, window, shader_run(&shader)));
}

bool gl_convolution(struct gl_call *call)
{
    return convolve(call, call->in);
}

/* FusedPadConv2D, and FusedResizeAndPadConv2D, whose second input is a size. */
bool gl_mirrored_convolution(struct gl_call *call)
{
    struct tensor *x = call->in[0], *filter = call->in[call->in_count - 1];
    const struct tensor *margins = call->in[call->in_count - 2];
    struct shape shape = x->shape;

    if (call->node->op == OP_FusedResizeAndPadConv2D) {
        shape.dims[1] = tensor_get_int(call->in[1], 0);
        shape.dims[2] = tensor_get_int(call->in[1], 1);
        x = gl_resize_to(call, x, &shape);
    }
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] +=
            margins_of_tensor(margins, axis).before + margins_of_tensor(margins, axis).after;
    return x && gl_fits(call, &shape) &&
           convolve(call, (struct tensor *[]){gl_pad_to(call, x, margins, &shape), filter});
}
