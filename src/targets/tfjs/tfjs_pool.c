/* What TF.js makes of pools and normalizations. */
#include "targets/tfjs/tfjs_window.h"
#include "targets/tfjs/value_facts.h"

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
