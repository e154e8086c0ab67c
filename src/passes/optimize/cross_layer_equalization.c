/*
 * Cross-layer equalization, the pass `even-channels`. With s = sqrt(range here / range there) for
 * each channel, both layers get the same ranges, and quantizing with one range per tensor no longer
 * wipes out the small channels.
 *
 *     conv(relu(conv(x, v)), w)   =>   conv(relu(conv(x, v / s)), w * s)
 */
#include <math.h>

#include "passes/optimize/linear_layers.h"
#include "passes/passes.h"

enum { ROUNDS = 3, LONGEST_LINK = 6 };

/* Pairs whose factors are closer together than this are left as they are. */
static const float LEAST_SPREAD = 4, LARGEST_FACTOR = 1024;

struct layer_pair {
    struct linear_layer first, second;
    struct node *between[LONGEST_LINK];
    int length;
};

static bool keeps_channel_count(const struct node *node)
{
    return dim_of(input(node, 0), -1) == dim_of(output(node, 0), -1);
}

static bool averages_only_space(const struct node *node)
{
    struct ints axes;

    if (!known_ints(input(node, 1), &axes) || rank_of(input(node, 0)) == UNKNOWN)
        return false;
    for (int i = 0; i < axes.count; i++)
        if (axes.at[i] == -1 || axes.at[i] == rank_of(input(node, 0)) - 1)
            return false;
    return true;
}

static bool keeps_channel_scales(const struct node *node, const struct value *from)
{
    struct affine_step bias;

    if (as_shift(node, &bias))
        return amount_is_per_channel(&bias);
    if (node->flaw || node->input_count == 0 || input(node, 0) != from)
        return false;
    if (node->op == OP_MaxPool || node->op == OP_AvgPool)
        return attr_is(node, "data_format", "NHWC") && keeps_channel_count(node);
    if (node->op == OP_Mean)
        return averages_only_space(node);
    return (op_has(node->op, RESHAPES) ||
            op_among(node->op, OP_Relu, OP_LeakyRelu, OP_Prelu, OP_Pad)) &&
           keeps_channel_count(node);
}

static bool find_pair(struct node *node, struct layer_pair *pair)
{
    if (!as_layer(node, &pair->first))
        return false;

    const struct value *value = output(node, 0);

    for (pair->length = 0; has_one_use(value); value = output(pair->between[pair->length++], 0)) {
        struct node *user = value->uses->user;

        if (as_layer(user, &pair->second))
            return input(user, pair->second.data) == value &&
                   pair->second.in_channels == pair->first.out_channels;
        if (pair->length == LONGEST_LINK || !keeps_channel_scales(user, value))
            return false;
        pair->between[pair->length] = user;
    }
    return false;
}

/* Element i of the weights belongs to channel i / step % count. */
struct channel_view {
    struct tensor *weights;
    int64_t step, count;
};

static struct channel_view load_channels(const struct linear_layer *layer, bool of_output)
{
    const struct value *weights = input(layer->node, layer->weights);
    int axis = of_output ? layer->out_axis : layer->in_axis;

    return (struct channel_view){load_constant(weights), axis == -1 ? 1 : dim_of(weights, -1),
                                 of_output ? layer->out_channels : layer->in_channels};
}

static float *measure_ranges(const struct channel_view *c)
{
    float *ranges = xcalloc((size_t)c->count, sizeof *ranges);

    for (int64_t i = 0; i < c->weights->count;)
        for (int64_t channel = 0; channel < c->count; channel++)
            for (int64_t end = i + c->step; i < end; i++)
                ranges[channel] = MAX(ranges[channel], fabsf(c->weights->f32[i]));
    return ranges;
}

/* Returns each channel's s, or NULL if the factors are too alike to matter. */
static struct tensor *choose_factors(const struct channel_view *first,
                                     const struct channel_view *second)
{
    float *here = measure_ranges(first), *there = measure_ranges(second), least = INFINITY,
          most = 0;
    struct tensor *factors = tensor_new(DT_FLOAT, &SHAPE(first->count));

    for (int64_t i = 0; i < first->count; i++) {
        float factor = sqrtf(here[i] / there[i]);

        factors->f32[i] =
            isnormal(factor) ? MIN(MAX(factor, 1 / LARGEST_FACTOR), LARGEST_FACTOR) : 1;
        least = MIN(least, factors->f32[i]);
        most = MAX(most, factors->f32[i]);
    }
    if (most < least * LEAST_SPREAD)
        tensors_release(&factors, 1);
    free(here);
    free(there);
    return factors;
}

static void rescale_weights(const struct linear_layer *layer, const struct channel_view *c,
                            const struct tensor *factors, bool divides)
{
    struct builder b = {layer->node->graph, input(layer->node, layer->weights)->def->name};
    struct tensor *scaled = tensor_new(DT_FLOAT, &c->weights->shape);

    for (int64_t i = 0; i < scaled->count;)
        for (int64_t channel = 0; channel < c->count; channel++)
            for (int64_t end = i + c->step; i < end; i++)
                scaled->f32[i] = divides ? c->weights->f32[i] / factors->f32[channel]
                                         : c->weights->f32[i] * factors->f32[channel];
    node_set_input(layer->node, layer->weights, emit_tensor(&b, scaled));
}

/* The node now computes other values, so it must not be compared with its source namesake. */
static void mark_as_changed(struct node *node)
{
    if (!strstr(node->name, GENERATED_MARK))
        node_set_name(node, arena_format(&node->graph->module->arena, "%s" GENERATED_MARK "%s",
                                         node->name, node->op_name));
}

static void rescale_link(const struct layer_pair *pair, const struct tensor *factors)
{
    mark_as_changed(pair->first.node);
    for (int i = 0; i < pair->length; i++) {
        struct node *node = pair->between[i];
        struct builder b = {node->graph, node->name};
        struct affine_step bias;

        mark_as_changed(node);
        if (as_shift(node, &bias))
            node_set_input(node, input(node, 0) == bias.x,
                           emit2(&b, OP_RealDiv, bias.k, emit_tensor(&b, tensor_retain(factors))));
    }
}

static bool equalize_pair(const struct layer_pair *pair)
{
    struct channel_view first = load_channels(&pair->first, true),
                        second = load_channels(&pair->second, false);
    struct tensor *factors =
        first.weights && second.weights ? choose_factors(&first, &second) : NULL;

    if (factors) {
        rescale_weights(&pair->first, &first, factors, true);
        rescale_weights(&pair->second, &second, factors, false);
        rescale_link(pair, factors);
    }
    tensor_release(first.weights);
    tensor_release(second.weights);
    tensor_release(factors);
    return factors != NULL;
}

bool equalize_layers(struct pass *pass)
{
    bool changed = pass->options->equalizes_layers;

    /* A layer in the middle of a chain belongs to two pairs, which settle over a few rounds. */
    for (int round = 0; changed && round < ROUNDS; round++) {
        changed = false;
        for_each_module_node (node, pass->module) {
            struct layer_pair pair;

            changed = (find_pair(node, &pair) && equalize_pair(&pair)) || changed;
        }
        if (changed && !rewrite(pass, NULL, NULL))
            return false;
    }
    return true;
}
