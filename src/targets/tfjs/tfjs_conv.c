/* What TF.js makes of convolutions. */
#include "targets/tfjs/tfjs_window.h"

bool has_stride(const struct window *window)
{
    return window->axes[0].stride != 1 || window->axes[1].stride != 1 ||
           window->axes[2].stride != 1;
}

bool has_dilation(const struct window *window)
{
    return window->axes[0].dilation != 1 || window->axes[1].dilation != 1 ||
           window->axes[2].dilation != 1;
}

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

void judge_3d_padding(const struct window *window, struct verdict *verdict)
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
    if (is_plain_2d && !has_stride(window) && !has_dilation(window))
        throws_on(verdict, ON_WASM, "it needs the channels last", NULL);
    else if (window->rank != 2 || node->op == OP_FusedDepthwiseConv2dNative)
        throws_on(verdict, ON_ALL, "it needs the channels last", NULL);
    else
        wrong_on(verdict, ON_ALL, "it takes the channels to be last", NULL);
}

/* Returns false if the node has no valid window. */
static bool judge_convolution(const struct node *node, struct window *window,
                              struct verdict *verdict)
{
    if (!window_of_node(node, window))
        return false;
    judge_layout(node, window, verdict);
    judge_empty_operands(node, verdict);
    if (dtype_of(output(node, 0)) != DT_FLOAT)
        throws_on(verdict, ON_ALL, "it takes only floats", NULL);
    if (window->groups > 1 && !is_depthwise(node->op))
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
        throws_on(verdict, is_depthwise(node->op) && !is_fused ? ON_CPU | ON_WEBGL : ON_ALL,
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
