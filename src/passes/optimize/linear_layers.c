#include "passes/optimize/linear_layers.h"

enum { MOST_USES_FOLLOWED = 12 };

static bool has_channels_last(const struct node *node)
{
    return ends_with(attr_string(node, "data_format"), "C");
}

static bool describe_layer(struct node *node, struct linear_layer *layer)
{
    *layer =
        (struct linear_layer){.node = node, .data = 0, .weights = 1, .in_axis = -2, .out_axis = -1};
    switch (node->op) {
    case OP_DepthwiseConv2dNative:
        layer->is_depthwise = true;
        return has_channels_last(node);
    case OP_Conv2D:
    case OP_Conv3D:
        return has_channels_last(node);
    case OP_Conv2DBackpropInput:
    case OP_Conv3DBackpropInputV2:
        *layer = (struct linear_layer){
            .node = node, .data = 2, .weights = 1, .in_axis = -1, .out_axis = -2};
        return has_channels_last(node);
    case OP_MatMul:
        if (attr_bool(node, "transpose_b")) {
            layer->in_axis = -1;
            layer->out_axis = -2;
        }
        return !attr_bool(node, "transpose_a");
    default:
        return false;
    }
}

bool as_layer(struct node *node, struct linear_layer *layer)
{
    if (node->flaw || !describe_layer(node, layer))
        return false;

    const struct value *weights = input(node, layer->weights);

    /* Weights that came quantized could not be scaled and stay so without being rounded again. */
    if (constant_of(weights) && constant_of(weights)->stored_as.kind != PRECISION_FULL)
        return false;
    if (dtype_of(weights) != DT_FLOAT || !is_own_constant(weights) ||
        shape_elements(shape_of(weights)) <= 0 || is_constant(input(node, layer->data)))
        return false;
    layer->in_channels = dim_of(weights, layer->in_axis);
    layer->out_channels =
        dim_of(weights, layer->out_axis) * (layer->is_depthwise ? layer->in_channels : 1);

    /* A grouped convolution has more channels than its filter tells. */
    int64_t fed = dim_of(input(node, layer->data), -1), made = dim_of(output(node, 0), -1);

    return (fed == UNKNOWN || fed == layer->in_channels) && made == layer->out_channels;
}

bool is_lone_layer(const struct value *value, struct linear_layer *layer)
{
    return has_one_use(value) && as_layer(value->def, layer);
}

bool takes_scale(const struct value *value)
{
    struct linear_layer layer;
    struct affine_step bias;

    return is_lone_layer(is_lone_shift(value, &bias) ? bias.x : value, &layer);
}

bool commutes_with_scale(const struct node *node, int position, bool is_positive)
{
    if (node->op == OP_Mul)
        return true;
    return position == 0 && (op_among(node->op, OP_Mean, OP_AvgPool, OP_Pad) ||
                             (is_positive && op_among(node->op, OP_MaxPool, OP_Relu)));
}

bool passes_scale_on(const struct value *value, bool is_positive)
{
    const struct value *pending[MOST_USES_FOLLOWED + 1] = {value};
    int count = 1, followed = 0;

    while (count > 0) {
        const struct value *next = pending[--count];

        for_each_use (use, next) {
            int position = (int)(use - use->user->inputs);
            struct linear_layer layer;

            if (++followed > MOST_USES_FOLLOWED)
                return false;
            if (as_layer(use->user, &layer) && position == layer.data)
                continue;
            if (!commutes_with_scale(use->user, position, is_positive))
                return false;
            pending[count++] = output(use->user, 0);
        }
    }
    return value->uses != NULL;
}
