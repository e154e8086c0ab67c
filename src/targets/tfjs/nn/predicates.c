/* What TF.js gets wrong of convolutions, pools and batch normalization. */
#include "targets/tfjs/predicates.h"
#include "ir/build/window.h"
#include "passes/value_facts.h"

bool may_pad_negatively(const struct window *window)
{
    for (int i = 0; window->padding == PADDING_SAME && i < window->rank; i++) {
        const struct window_axis *axis = &window->axes[i];
        int64_t left_over = axis->in == UNKNOWN ? axis->stride : (axis->in - 1) % axis->stride + 1;

        if (left_over > MAX(window_extent(axis), 1))
            return true;
    }
    return false;
}

static void judge_3d_padding(const struct window *window, struct verdict *verdict)
{
    if (window->rank == 3 && may_pad_negatively(window))
        wrong_on(verdict, ON_ALL, "SAME shifts a window that is smaller than its stride", NULL);
}

static void judge_layout(const struct node *node, const struct window *window,
                         struct verdict *verdict)
{
    bool is_plain_2d = node->op == OP_Conv2D || node->op == OP__FusedConv2D;

    if (!window->channels_first)
        return;
    if (is_plain_2d)
        throws_on(verdict, ON_WASM, "it needs the channels last", NULL);
    if (window->rank != 2 || node->op == OP_FusedDepthwiseConv2dNative)
        throws_on(verdict, ON_ALL, "it needs the channels last", NULL);
    else if (!is_plain_2d || has_stride(window) || has_dilation(window))
        wrong_on(verdict, op_has(node->op, DEPTHWISE_CONV) ? ON_ALL & ~ON_WEBGPU : ON_ALL,
                 "it takes the channels to be last", NULL);
}

/* Judges what all convolutions share. Returns false if the node has no valid window. */
static bool judge_convolution(const struct node *node, struct window *window,
                              struct verdict *verdict)
{
    if (!window_of_node(node, window))
        return false;
    judge_layout(node, window, verdict);
    judge_empty_operands(node, verdict);
    if (dtype_of(output(node, 0)) != DT_FLOAT)
        throws_on(verdict, ON_ALL, "it takes only floats", NULL);
    if (window->groups > 1 && !op_has(node->op, DEPTHWISE_CONV))
        throws_on(verdict, ON_ALL, "it has no groups", NULL);
    return true;
}

void tfjs_conv(const struct node *node, struct verdict *verdict)
{
    bool is_fused = attr_find(node, "fused_ops") != NULL;
    struct window window;

    if (!judge_convolution(node, &window, verdict))
        return;
    judge_3d_padding(&window, verdict);
    if (window_taps(&window) > 1 && may_pad_negatively(&window))
        wrong_on(verdict, ON_WASM, "SAME fails for a window that is smaller than its stride", NULL);
    if (has_stride(&window) && has_dilation(&window))
        throws_on(verdict,
                  op_has(node->op, DEPTHWISE_CONV) && !is_fused ? ON_CPU | ON_GPUS : ON_ALL,
                  "it cannot both stride and dilate", NULL);
    if (is_fused)
        judge_fusion(node, verdict);
}

void tfjs_conv_transpose(const struct node *node, struct verdict *verdict)
{
    struct window window;

    if (!judge_convolution(node, &window, verdict))
        return;
    if (has_dilation(&window))
        wrong_on(verdict, ON_ALL, "it ignores the dilation", NULL);
    if (shape_elements(shape_of(input(node, 0))) == window.rank)
        throws_on(verdict, ON_ALL, "input_sizes must hold four sizes", NULL);
}

void tfjs_dilation(const struct node *node, struct verdict *verdict)
{
    judge_empty_operands(node, verdict);
    wrong_on(verdict, ON_WASM, "a negative maximum becomes 0", "Give the filter a fixed shape.");
}

void tfjs_pool(const struct node *node, struct verdict *verdict)
{
    struct window window;

    if (!window_of_node(node, &window))
        return;
    judge_empty_operands(node, verdict);
    judge_3d_padding(&window, verdict);
    if (window.channels_first)
        wrong_on(verdict, ON_ALL, "it takes the channels to be last", NULL);
    if (window.channel_size > 1)
        wrong_on(verdict, ON_ALL, "it does not pool across channels", NULL);
    if (window.padding == PADDING_EXPLICIT)
        throws_on(verdict, ON_ALL, "it has no explicit padding", NULL);
    if (node->op == OP_MaxPool && dtype_of(input(node, 0)) != DT_FLOAT)
        throws_on(verdict, ON_WASM, "it takes only floats", NULL);
    if (node->op == OP_MaxPoolWithArgmax)
        wrong_on(verdict, ON_WEBGPU, "among equal values it may pick another position", NULL);
    if (node->op == OP_MaxPoolWithArgmax ||
        (node->op == OP_MaxPool3D && !is_never_negative(input(node, 0))))
        wrong_on(verdict, ON_WASM, "a negative maximum becomes 0", NULL);
}

void tfjs_batch_norm(const struct node *node, struct verdict *verdict)
{
    if (attr_bool(node, "is_training"))
        wrong_on(verdict, ON_ALL, "it ignores is_training, and uses the stored statistics", NULL);
    if (starts_with(attr_string(node, "data_format"), "NC"))
        wrong_on(verdict, ON_ALL, "it takes the channels to be last", NULL);
    for (int i = 1; i < node->output_count; i++)
        if (output(node, i)->uses)
            throws_on(verdict, ON_ALL, "it has only its first output", NULL);
}
