#include "quantize/weights.h"

#include <math.h>

#include "passes/optimize/affine.h"
#include "quantize/channels.h"

enum {
    FEWEST_ELEMENTS = 64, /* below this, the entry in model.json costs what is saved */
    /* Biases and scales are a small part of the download, and each error moves a whole channel. */
    FEWEST_IN_VECTOR = 4096,
    ELEMENTS_SAMPLED = 1 << 14,
    SCALING_BYTES = 400, /* what the nodes that scale a layer's channels add to model.json */
};

static const float LARGEST_HALF = 65504;

/* Whether the op's result moves only a little when a weight among its inputs does. */
static bool is_smooth(enum op op)
{
    return op_among(op, OP_Conv2D, OP__FusedConv2D, OP_DepthwiseConv2dNative,
                    OP_FusedDepthwiseConv2dNative, OP_Conv2DBackpropInput, OP_Conv3D, OP_MatMul,
                    OP__FusedMatMul, OP_BatchMatMul, OP_BatchMatMulV2, OP_GatherV2, OP_GatherNd,
                    OP_SparseSegmentMean, OP_SparseSegmentSum, OP_AddV2, OP_Sub, OP_Mul, OP_Prelu,
                    OP_Reshape, OP_ExpandDims, OP_Transpose, OP_ConcatV2, OP_Slice, OP_StridedSlice,
                    OP_Tile, OP_BroadcastTo, OP_While, OP_If, OP_TensorListFromTensor);
}

struct weight_range {
    float least, most;
    bool is_finite, is_whole;
};

static struct weight_range measure_range(const struct tensor *values)
{
    struct weight_range range = {INFINITY, -INFINITY, true, true};

    for (int64_t i = 0; i < values->count; i++) {
        float value = values->f32[i];

        range.least = MIN(range.least, value);
        range.most = MAX(range.most, value);
        range.is_finite = range.is_finite && isfinite(value);
        range.is_whole = range.is_whole && value == floorf(value);
    }
    return range;
}

/* Whole numbers may be indices or counts, so they are stored exactly or not at all. */
static struct quant_params affine_params(enum precision kind, struct weight_range range)
{
    double top = kind == PRECISION_UINT8 ? UINT8_MAX : UINT16_MAX,
           span = (double)range.most - range.least;

    if (range.is_whole || span == 0)
        return (struct quant_params){span <= top ? kind : PRECISION_FULL, range.least, 1};
    if (range.least >= 0 || range.most < 0)
        return (struct quant_params){kind, range.least, span / top};

    /* The zero point is nudged onto a level. A spare level keeps both ends from being clipped. */
    double scale = (float)(span / (top - 1));

    return (struct quant_params){isnormal((float)scale) ? kind : PRECISION_FULL,
                                 -ceil(-range.least / scale) * scale, scale};
}

static struct quant_params params_for(enum precision kind, struct weight_range range)
{
    float size = MAX(-range.least, range.most);

    if (kind == PRECISION_FLOAT16)
        return (struct quant_params){
            .kind = size <= (range.is_whole ? 2048 : LARGEST_HALF) ? kind : PRECISION_FULL};
    return affine_params(kind, range);
}

/* Measures the error. It is ruled out if most values become zero, as beside a huge outlier. */
static void try_params(struct weight *weight, const struct tensor *values,
                       struct quant_params quant)
{
    int64_t step = values->count / ELEMENTS_SAMPLED | 1, tried = 0, nonzero = 0, wiped = 0;
    double squares = 0;

    for (int64_t i = 0; i < values->count; i += step, tried++) {
        float value = values->f32[i], stored;

        quantize_floats(&quant, &value, 1, &stored);
        dequantize_elements(&quant, DT_FLOAT, &stored, 1, &stored);
        squares += ((double)stored - value) * ((double)stored - value);
        nonzero += value != 0;
        wiped += value != 0 && fabsf(stored - value) >= fabsf(value);
    }
    if (quant.kind != PRECISION_FULL && wiped * 4 <= nonzero * 3) {
        weight->as[quant.kind] = quant;
        weight->noise[quant.kind] = squares / (double)tried;
    }
}

static bool is_worth_it(const struct constant *constant)
{
    bool is_vector = false;

    for (int axis = 0; axis < constant->shape.rank; axis++)
        is_vector = is_vector || constant->shape.dims[axis] == constant->count;
    return constant->dtype == DT_FLOAT &&
           constant->count >= (is_vector ? FEWEST_IN_VECTOR : FEWEST_ELEMENTS);
}

bool add_weight(weight_vec *weights, const char *name, struct constant *constant,
                struct diagnostic *err)
{
    if (!is_worth_it(constant))
        return true;

    struct weight weight = {.name = name, .user_name = name, .constant = constant};
    struct tensor *values = constant_load(constant, err);

    if (!values)
        return false;

    struct weight_range range = measure_range(values);

    for (enum precision kind = PRECISION_FLOAT16; range.is_finite && kind <= PRECISION_UINT8;
         kind++)
        try_params(&weight, values, params_for(kind, range));
    weight.chosen = constant->stored_as.kind;
    weight.as[weight.chosen] = constant->stored_as;
    weight.noise[weight.chosen] = 0;
    if (range.is_finite)
        vec_push(weights, weight);
    tensor_release(values);
    return true;
}

static bool is_used_smoothly(const struct value *value)
{
    for_each_use (use, value)
        if (!is_smooth(use->user->op))
            return false;
    return value->uses && !feeds_rounding(value);
}

/* Returns the address of a Const's constant, to key a map by: several nodes may share one. */
static struct constant *const *constant_slot(const struct node *node)
{
    return node->op == OP_Const ? attr_get(node, "value")->constants : NULL;
}

/* A constant that several nodes hold has several readers, whatever each node shows. */
static void unscale_shared(weight_vec *weights, const struct strmap *shared)
{
    for (int i = 0; i < weights->count; i++)
        if (strmap_get_bytes(shared, &weights->items[i].constant, sizeof(struct constant *)))
            weights->items[i].scalable_channels = 0;
}

bool find_weights(const struct module *module, weight_vec *weights, struct diagnostic *err)
{
    struct strmap settled = {0}, shared = {0};
    bool ok = true;

    for_each_graph (graph, module)
        for_each_node (node, graph)
            if (constant_slot(node) && !is_used_smoothly(output(node, 0)))
                strmap_put_bytes(&settled, constant_slot(node), sizeof(struct constant *), node);
    for_each_graph (graph, module) {
        for_each_node (node, graph) {
            int before = weights->count;

            if (!ok || !constant_slot(node))
                continue;
            if (strmap_put_bytes(&settled, constant_slot(node), sizeof(struct constant *), node))
                strmap_put_bytes(&shared, constant_slot(node), sizeof(struct constant *), node);
            else
                ok = check_not_cancelled(module->limits, err) &&
                     add_weight(weights, node->name, *constant_slot(node), err);
            if (weights->count > before) {
                vec_last(weights).user_name = output(node, 0)->uses->user->name;
                vec_last(weights).scalable_channels = scalable_channels(output(node, 0));
            }
        }
    }
    unscale_shared(weights, &shared);
    strmap_free(&settled);
    strmap_free(&shared);
    return ok;
}

void weights_free(weight_vec *weights)
{
    for (int i = 0; i < weights->count; i++) {
        tensor_release(weights->items[i].by_channel.scales);
        constant_release(weights->items[i].by_channel.divided);
    }
    vec_free(weights);
}

static struct tensor *round_trip(const struct tensor *values, const struct quant_params *quant)
{
    struct tensor *stored = tensor_new(DT_FLOAT, &values->shape);

    quantize_floats(quant, values->f32, (size_t)values->count, stored->data);
    dequantize_elements(quant, DT_FLOAT, stored->data, (size_t)values->count, stored->data);
    return stored;
}

static double mean_square(const struct tensor *values)
{
    double sum = 0;

    for (int64_t i = 0; i < values->count; i++)
        sum += (double)values->f32[i] * values->f32[i];
    return sum / (double)values->count;
}

void consider_channels(struct weight *weight)
{
    const struct tensor *values = weight->constant->tensor;
    int64_t channels = weight->scalable_channels;
    int64_t overhead = channels * (int64_t)sizeof(float) + SCALING_BYTES;

    if (channels == 0 || values->count % channels != 0 || 2 * overhead > values->count ||
        measure_range(values).is_whole)
        return;

    struct tensor *scales = channel_scales(values, channels);
    struct tensor *divided = divide_channels(values, scales);
    struct quant_params params = params_for(PRECISION_UINT8, measure_range(divided));
    /* Rounding errors are spread evenly over one step. */
    double noise = params.scale * params.scale / 12 * mean_square(scales);

    if (params.kind == PRECISION_UINT8) {
        round_without_bias(divided, channels, &params);
        weight->by_channel = (struct channel_form){tensor_retain(scales),
                                                   constant_from_tensor(tensor_retain(divided)),
                                                   params, noise, (double)overhead};
    }
    tensor_release(scales);
    tensor_release(divided);
}

struct module *module_by_channel(const struct module *module, const weight_vec *weights)
{
    struct strmap chosen = {0};

    for (int i = 0; i < weights->count; i++)
        if (weights->items[i].is_by_channel)
            strmap_put_bytes(&chosen, &weights->items[i].constant, sizeof(struct constant *),
                             &weights->items[i].by_channel);

    struct module *copy = chosen.count > 0 ? module_clone(module) : NULL;

    for (struct graph *graph = copy ? copy->main : NULL; graph; graph = graph_after(graph)) {
        for_each_node (node, graph) {
            const struct channel_form *form =
                constant_slot(node)
                    ? strmap_get_bytes(&chosen, constant_slot(node), sizeof(struct constant *))
                    : NULL;

            if (form)
                store_by_channel(node, form->divided, form->scales);
        }
        graph_prune(graph);
    }
    strmap_free(&chosen);
    return copy;
}

enum precision suitable_kind(const struct weight *weight, enum precision wanted)
{
    if (weight->as[wanted].kind == PRECISION_FULL && wanted == PRECISION_UINT8)
        wanted = PRECISION_UINT16;
    return weight->as[wanted].kind;
}

uint64_t weight_bytes(const struct weight *weight, enum precision kind)
{
    return (uint64_t)weight->constant->count * quantized_size(kind, DT_FLOAT);
}

struct tensor *weight_as_stored(const struct weight *weight, struct diagnostic *err)
{
    if (weight->is_by_channel) {
        struct tensor *stored =
            round_trip(weight->by_channel.divided->tensor, &weight->by_channel.params);

        multiply_channels(stored, weight->by_channel.scales);
        return stored;
    }

    struct tensor *values = constant_load(weight->constant, err);
    struct tensor *stored = values ? round_trip(values, &weight->as[weight->chosen]) : NULL;

    tensor_release(values);
    return stored;
}
