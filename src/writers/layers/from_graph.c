/* Function calls and other simple layers, translated from the few IR nodes that they became. */
#include <math.h>

#include "writers/layers/translation.h"

enum { DEEPEST = 6 };

static bool express(struct translation *t, const struct value *value, int depth);

/* Returns factor * element^power for the elements from `*next` on, as nested lists. */
static cJSON *elements_json(const struct tensor *tensor, int axis, int64_t *next, double factor,
                            int power)
{
    if (axis == tensor->shape.rank)
        return cJSON_CreateNumber(factor * pow(tensor_get(tensor, (*next)++), power));

    cJSON *list = cJSON_CreateArray();

    for (int64_t i = 0; i < tensor->shape.dims[axis]; i++)
        cJSON_AddItemToArray(list, elements_json(tensor, axis + 1, next, factor, power));
    return list;
}

static bool is_finite(const struct tensor *tensor, int power)
{
    for (int64_t i = 0; i < tensor->count; i++)
        if (!isfinite(pow(tensor_get(tensor, i), power)))
            return false;
    return true;
}

/* Writes x op constant as a Rescaling, which takes arrays too unless they broadcast x. */
static bool express_with_constant(struct translation *t, const struct node *node, int side,
                                  int depth)
{
    const struct tensor *constant = input(node, side)->type.value;
    const struct value *x = input(node, 1 - side);
    bool scales = node->op == OP_Mul || node->op == OP_RealDiv, subtracts = node->op == OP_Sub;
    int power = node->op == OP_RealDiv ? -1 : 1;
    int64_t next = 0;

    if (node->op == OP_Maximum || node->op == OP_Minimum || (power < 0 && side == 0) ||
        !is_finite(constant, power) || !shape_equal(shape_of(x), shape_of(output(node, 0))) ||
        !express(t, x, depth))
        return false;

    cJSON *config = append_layer(t, LAYER_Rescaling);

    cJSON_AddItemToObject(
        config, scales ? "scale" : "offset",
        elements_json(constant, 0, &next, subtracts && side == 1 ? -1 : 1, power));
    cJSON_AddNumberToObject(config, scales ? "offset" : "scale",
                            scales                   ? 0
                            : subtracts && side == 0 ? -1
                                                     : 1);
    return true;
}

/* Returns NULL unless the first `count` inputs can be expressed, and have the output's rank. */
static cJSON *express_joined(struct translation *t, const struct node *node, int count,
                             enum layer_class class, int depth)
{
    port_vec ports = {0};
    cJSON *config = NULL;

    for (int i = 0; i < count && rank_of(input(node, i)) == rank_of(output(node, 0)) &&
                    express(t, input(node, i), depth);
         i++) {
        if (node->op == OP_Sub && i == 1)
            append_rescaling(t, -1, 0);
        vec_push(&ports, t->x);
    }
    if (ports.count == count)
        config = append_joining(t, class, ports.items, count);
    vec_free(&ports);
    return config;
}

static bool express_binary(struct translation *t, const struct node *node, int depth)
{
    enum layer_class class = node->op == OP_Mul       ? LAYER_Multiply
                             : node->op == OP_Maximum ? LAYER_Maximum
                             : node->op == OP_Minimum ? LAYER_Minimum
                                                      : LAYER_Add;

    for (int side = 0; side < 2; side++)
        if (input(node, side)->type.value)
            return express_with_constant(t, node, side, depth);
    return node->op != OP_RealDiv && express_joined(t, node, 2, class, depth);
}

static bool express_concat(struct translation *t, const struct node *node, int depth)
{
    const struct tensor *given = input(node, node->input_count - 1)->type.value;
    int rank = rank_of(output(node, 0));
    int64_t axis = given && rank > 0 ? (tensor_get_int(given, 0) + rank) % rank : 0;
    cJSON *config =
        axis > 0 ? express_joined(t, node, node->input_count - 1, LAYER_Concatenate, depth) : NULL;

    if (config)
        cJSON_AddNumberToObject(config, "axis", (double)(axis + t->call->time_distributions));
    return config != NULL;
}

static bool append_reshaping(struct translation *t, const struct shape *in, const struct shape *out)
{
    int64_t sample = in->rank > 0 ? shape_product(in, 1, in->rank) : UNKNOWN;

    if (sample == UNKNOWN || out->rank < 2 || sample != shape_product(out, 1, out->rank))
        return false;
    append_reshape(t, out);
    return true;
}

static bool append_transpose(struct translation *t, const struct tensor *given)
{
    int64_t order[MAX_RANK] = {0};

    for (int i = 0; given && i < given->count; i++)
        order[i] = (tensor_get_int(given, i) + given->count) % given->count;
    if (!given || given->count < 2 || order[0] != 0)
        return false;
    append_permute(t, order, (int)given->count);
    return true;
}

/* Writes a reduction over all the axes between the batch and the channels as a global pooling. */
static bool append_reduction(struct translation *t, const struct node *node)
{
    const struct tensor *axes = input(node, 1)->type.value;
    int rank = rank_of(input(node, 0));
    unsigned reduced = 0;

    for (int64_t i = 0; axes && rank > 2 && i < axes->count; i++)
        reduced |= 1U << (tensor_get_int(axes, i) + rank) % rank;
    if (rank <= 2 || reduced != (1U << (rank - 1)) - 2)
        return false;
    append_global_pool(t, node->op, shape_of(input(node, 0)), shape_of(output(node, 0)));
    return true;
}

/* Writes a transposed convolution whose fixed kernel sends each channel to its pixel. */
static bool append_depth_to_space(struct translation *t, const struct node *node)
{
    enum { MOST_CHANNELS = 1024 };
    int64_t block = attr_int(node, "block_size"), channels = dim_of(input(node, 0), -1);
    int64_t filters = dim_of(output(node, 0), -1);

    if (!attr_is(node, "data_format", "NHWC") || channels <= 0 || channels > MOST_CHANNELS)
        return false;

    struct tensor *kernel = tensor_new(DT_FLOAT, &SHAPE(block, block, filters, channels));
    cJSON *config = append_layer(t, LAYER_Conv2DTranspose);

    tensor_clear(kernel);
    for (int64_t channel = 0; channel < channels; channel++)
        kernel->f32[channel * channels + channel] = 1;
    cJSON_AddNumberToObject(config, "filters", (double)filters);
    cJSON_AddNumberToObject(config, "kernel_size", (double)block);
    cJSON_AddNumberToObject(config, "strides", (double)block);
    cJSON_AddFalseToObject(config, "use_bias");
    cJSON_AddFalseToObject(config, "trainable");
    attach_weight(t, "kernel", constant_from_tensor(kernel));
    return true;
}

static bool append_activation_op(struct translation *t, const struct node *node)
{
    const char *name = activation_of_op(node->op);

    if (!name || !tfjs_has_activation(name))
        return false;

    struct activation activation = activation_named(t->call, name);

    if (node->op == OP_LeakyRelu)
        activation.alpha = attr_float(node, "alpha");
    append_activation(t, &activation);
    return true;
}

/* Appends a node whose input 0 is the end of the chain. Returns false if no layer computes it. */
static bool append_unary(struct translation *t, const struct node *node)
{
    switch (node->op) {
    case OP_Identity:
    case OP_Cast:
        return true;
    case OP_Neg:
        append_rescaling(t, -1, 0);
        return true;
    case OP_Reshape:
    case OP_ExpandDims:
    case OP_Squeeze:
        return append_reshaping(t, shape_of(input(node, 0)), shape_of(output(node, 0)));
    case OP_Transpose:
        return append_transpose(t, input(node, 1)->type.value);
    case OP_Mean:
    case OP_Max:
        return append_reduction(t, node);
    case OP_DepthToSpace:
        return append_depth_to_space(t, node);
    default:
        return append_activation_op(t, node);
    }
}

static const struct layer_tensor *find_value(const layer_tensor_vec *tensors,
                                             const struct value *value)
{
    for (int i = 0; i < tensors->count; i++)
        if (tensors->items[i]->value == value)
            return tensors->items[i];
    return NULL;
}

/* Appends layers that compute the value, which must be a float as between all TF.js layers. */
static bool express(struct translation *t, const struct value *value, int depth)
{
    const struct layer_tensor *given = find_value(&t->call->inputs, value);
    const struct node *node = value->def;

    if (given || (given = find_value(&t->call->arguments, value))) {
        t->x = port_of(t, given);
        return true;
    }
    if (depth == DEEPEST || node->input_count == 0 ||
        (dtype_of(value) != DT_FLOAT && dtype_of(value) != DT_DOUBLE))
        return false;
    if (op_among(node->op, OP_Add, OP_AddV2, OP_Sub, OP_Mul, OP_RealDiv, OP_Maximum, OP_Minimum))
        return express_binary(t, node, depth + 1);
    if (node->op == OP_ConcatV2)
        return express_concat(t, node, depth + 1);
    return express(t, input(node, 0), depth + 1) && append_unary(t, node);
}

void translate_from_graph(struct translation *t)
{
    const struct layer_call *call = t->call;
    const struct value *result = call->outputs.count == 1 ? call->outputs.items[0]->value : NULL;
    int before = t->draft.layers.count;

    if (call->activation.name && call->inputs.count == 1)
        translate_activation(t);
    else if (!result || !express(t, result, 0))
        refuse_layer(t, "equal of this %s",
                     json_string(call->layer->config, "function") ? "function"
                                                                  : call->layer->class_name);
    else if (t->draft.layers.count == before)
        translate_identity(t);
}
