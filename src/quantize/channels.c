#include "quantize/channels.h"

#include <math.h>

#include "ops/gemm/fusion.h"
#include "ops/matmul/matmul.h"
#include "passes/match.h"

/* A smaller scale would blow a channel's bias up, perhaps beyond the range of half floats. */
static const float LEAST_SCALE = 1.0F / 256;

/* Whether the node adds at most a small constant bias, and then applies at most one activation. */
static bool has_plain_steps(const struct node *layer)
{
    struct fusion fusion;

    if (!fusion_of_node(layer, &fusion) || fusion.count > 2)
        return false;
    return fusion.count == 0 ||
           (fusion.steps[0].op == OP_BiasAdd && input(layer, FIRST_FUSED_OPERAND)->type.value &&
            rank_of(input(layer, FIRST_FUSED_OPERAND)) == 1 &&
            dim_of(input(layer, FIRST_FUSED_OPERAND), 0) == dim_of(output(layer, 0), -1));
}

/* Whether the weights' last axes are the channels of the reader's result, and feed nothing else. */
static bool can_scale(const struct use *use)
{
    const struct node *reader = use->user;
    int position = (int)(use - reader->inputs);

    switch (reader->op) {
    case OP_Conv2D:
    case OP__FusedConv2D:
    case OP_DepthwiseConv2dNative:
    case OP_FusedDepthwiseConv2dNative:
        return position == 1 && attr_is(reader, "data_format", "NHWC") && has_plain_steps(reader);
    case OP_MatMul:
    case OP__FusedMatMul:
        return position == 1 && !matmul_transposes(reader, 1) && has_plain_steps(reader);
    case OP_GatherV2:
        return position == 0 && rank_of(use->value) == 2 && element_of(input(reader, 2), 0) == 0;
    case OP_GatherNd:
        return position == 0 && rank_of(use->value) == 2 && dim_of(input(reader, 1), -1) == 1;
    default:
        return false;
    }
}

int64_t scalable_channels(const struct value *weights)
{
    /* An unrolled loop would gain a node in each step. */
    if (!has_one_use(weights) || weights->uses->user->flaw || !can_scale(weights->uses))
        return 0;
    return MAX(dim_of(output(weights->uses->user, 0), -1), 0);
}

struct tensor *channel_scales(const struct tensor *weights, int64_t channels)
{
    struct tensor *scales = tensor_new(DT_FLOAT, &SHAPE(channels));
    float largest = 0;

    memset(scales->f32, 0, (size_t)channels * sizeof(float));
    for (int64_t row = 0; row < weights->count; row += channels)
        for (int64_t i = 0; i < channels; i++)
            scales->f32[i] = MAX(scales->f32[i], fabsf(weights->f32[row + i]));
    for (int64_t i = 0; i < channels; i++)
        largest = MAX(largest, scales->f32[i]);
    for (int64_t i = 0; i < channels; i++)
        scales->f32[i] = largest > 0 ? MAX(scales->f32[i] / largest, LEAST_SCALE) : 1;
    return scales;
}

struct tensor *divide_channels(const struct tensor *weights, const struct tensor *scales)
{
    struct tensor *divided = tensor_new(DT_FLOAT, &weights->shape);

    for (int64_t row = 0; row < weights->count; row += scales->count)
        for (int64_t i = 0; i < scales->count; i++)
            divided->f32[row + i] = weights->f32[row + i] / scales->f32[i];
    return divided;
}

void multiply_channels(struct tensor *weights, const struct tensor *scales)
{
    for (int64_t row = 0; row < weights->count; row += scales->count)
        for (int64_t i = 0; i < scales->count; i++)
            weights->f32[row + i] *= scales->f32[i];
}

/* Rounds the other way those weights that are nearest to a tie, while their channel has a surplus.
 */
static void offset_surpluses(float *errors, int64_t count, double *surpluses, int64_t channels)
{
    static const float nearness[] = {0.49F, 0.45F, 0.35F, 0};

    for (size_t round = 0; round < COUNT_OF(nearness); round++) {
        for (float *row = errors; row < errors + count; row += channels) {
            for (int64_t i = 0; i < channels; i++) {
                float sign = surpluses[i] > 0 ? 1 : -1;

                if (sign * surpluses[i] > 0.5 && sign * row[i] > nearness[round]) {
                    row[i] -= sign;
                    surpluses[i] -= sign;
                }
            }
        }
    }
}

void round_without_bias(struct tensor *weights, int64_t channels, const struct quant_params *levels)
{
    float *errors = xcalloc((size_t)weights->count, sizeof *errors); /* in steps */
    double *surpluses = xcalloc((size_t)channels, sizeof *surpluses);

    for (int64_t row = 0; row < weights->count; row += channels) {
        for (int64_t i = 0; i < channels; i++) {
            double level = (weights->f32[row + i] - levels->min) / levels->scale;

            errors[row + i] = (float)(floor(level + 0.5) - level);
            surpluses[i] += errors[row + i];
        }
    }
    offset_surpluses(errors, weights->count, surpluses, channels);
    for (int64_t i = 0; i < weights->count; i++)
        weights->f32[i] += (float)(errors[i] * levels->scale);
    free(errors);
    free(surpluses);
}

/* Takes out of a fused layer an activation that does not commute with scales. Returns its op. */
static enum op detach_activation(struct node *layer, const struct fusion *fusion)
{
    struct string bias_only = {"BiasAdd", strlen("BiasAdd")};

    if (fusion->count < 2 || op_among(fusion->steps[1].op, OP_Relu, OP_LeakyRelu, OP_Prelu))
        return OP_Unknown;
    node_set_attr(layer, LIST_ATTR("fused_ops", ATTR_STRING, 1, &bias_only));
    return fusion->steps[1].op;
}

void store_by_channel(struct node *weights, struct constant *divided, struct tensor *scales)
{
    struct node *layer = output(weights, 0)->uses->user;
    struct builder b = {layer->graph, layer->name};
    struct fusion fusion = {0};

    node_set_attr(weights, TENSOR_ATTR("value", divided));
    infer_node(weights);
    if (fusion_of_node(layer, &fusion) && fusion.count > 0)
        node_set_input(layer, FIRST_FUSED_OPERAND,
                       emit_tensor(&b, divide_channels(
                                           input(layer, FIRST_FUSED_OPERAND)->type.value, scales)));

    enum op activation = detach_activation(layer, &fusion);
    struct value *scaled = emit_mul(&b, output(layer, 0), emit_tensor(&b, tensor_retain(scales)));
    struct value *result = activation == OP_Unknown ? scaled : emit1(&b, activation, scaled);
    const char *generated_name = result->def->name;

    value_replace(output(layer, 0), result);
    node_set_input(scaled->def, 0, output(layer, 0));
    result->def->name = layer->name;
    layer->name = generated_name;
}
