/* Moves batch norms, scales and shifts into the weights of the layers beside them. */
#include <math.h>

#include "passes/optimize/linear_layers.h"
#include "passes/passes.h"

enum { MOST_WEIGHTS_READ = 1 << 20 };

/* A larger factor is kept where the model has it: half floats may need it there. */
static const double LARGEST_MOVED_SCALE = 1024;

static struct value *along_channels(struct builder *b, const struct node *norm, struct value *k)
{
    if (ends_with(attr_string(norm, "data_format"), "C"))
        return k;
    return emit_with_unit_axes(b, k, rank_of(input(norm, 0)) - 2);
}

/* batch_norm(x) => (x - mean) * (gamma / sqrt(variance + epsilon)) + beta */
static struct value *expand_batch_norm(struct builder *b, struct node *node)
{
    for (int i = 1; i < node->input_count; i++)
        if (!is_constant(input(node, i)))
            return NULL;
    for (int i = 1; i < node->output_count; i++)
        if (output(node, i)->uses)
            return NULL;
    if (attr_bool(node, "is_training") || rank_of(input(node, 0)) == UNKNOWN)
        return NULL;

    struct value *spread =
        emit_with_scalar(b, OP_AddV2, input(node, 4), attr_float(node, "epsilon"));
    struct value *scale = emit_mul(b, input(node, 1), emit1(b, OP_Rsqrt, spread));
    struct value *centred = emit_sub(b, input(node, 0), along_channels(b, node, input(node, 3)));
    struct value *scaled = emit_mul(b, centred, along_channels(b, node, scale));

    return emit_add(b, scaled, along_channels(b, node, input(node, 2)));
}

/* Emits the layer's weights times the scale. `shape` aligns a vector of factors with them. */
static struct value *emit_scaled_weights(struct builder *b, const struct linear_layer *layer,
                                         const struct affine_step *scale, struct shape shape)
{
    struct value *weights = input(layer->node, layer->weights);
    struct builder named = {b->graph, weights->def->name}; /* so that the user's globs find them */
    double amount;

    if (amount_is_uniform(scale, &amount))
        return emit_with_scalar(&named, OP_Mul, weights, amount);
    return emit2(&named, OP_Mul, weights, emit_reshape(b, emit_amount(b, scale), &shape));
}

static struct shape along_axis(int axis)
{
    return axis == -1 ? SHAPE(UNKNOWN) : SHAPE(UNKNOWN, 1);
}

/* layer(x, w) * k => layer(x, w * k) */
static struct value *scale_into_layer_before(struct builder *b, struct node *node)
{
    struct affine_step scale;
    struct linear_layer layer;

    if (!as_scale(node, &scale) || !amount_is_per_channel(&scale) ||
        !is_lone_layer(scale.x, &layer))
        return NULL;

    struct shape shape =
        layer.is_depthwise ? SHAPE(layer.in_channels, UNKNOWN) : along_axis(layer.out_axis);

    return emit_with_input(b, layer.node, layer.weights,
                           emit_scaled_weights(b, &layer, &scale, shape));
}

static bool is_moderate(double size)
{
    return size <= LARGEST_MOVED_SCALE && size >= 1 / LARGEST_MOVED_SCALE;
}

/* Whether the value is x * k for one k, and all its uses will take that k off it. */
static bool is_passing_scale(const struct value *value, struct affine_step *scale, double *amount)
{
    return as_scale(value->def, scale) && amount_is_uniform(scale, amount) &&
           is_moderate(fabs(*amount)) && passes_scale_on(value, *amount > 0);
}

/* layer(x * k, w) => layer(x, w * k) */
static struct value *scale_into_layer_after(struct builder *b, struct node *node)
{
    struct affine_step scale;
    struct linear_layer layer;
    double amount;

    if (!as_layer(node, &layer))
        return NULL;

    const struct value *data = input(node, layer.data);

    if (!is_passing_scale(data, &scale, &amount) &&
        !(is_lone_scale(data, &scale) && amount_is_per_channel(&scale) &&
          is_moderate(amount_size(&scale))))
        return NULL;

    struct value *scaled = emit_with_input(
        b, node, layer.weights, emit_scaled_weights(b, &layer, &scale, along_axis(layer.in_axis)));

    node_set_input(scaled->def, layer.data, scale.x);
    return scaled;
}

/* op(x * k) => op(x) * k, on the way to a layer. This is how the 1/6 of a hard sigmoid goes. */
static struct value *carry_scale(struct builder *b, struct node *node)
{
    struct affine_step scale;
    double amount;

    if (as_scale(node, &scale))
        return NULL;
    for (int i = 0; i < node->input_count; i++)
        if (is_passing_scale(input(node, i), &scale, &amount))
            return emit_with_scalar(b, OP_Mul, emit_with_input(b, node, i, scale.x), amount);
    return NULL;
}

/* Whether the layer's windows hold no padding, which a shift would not apply to. */
static bool sees_only_data(const struct linear_layer *layer)
{
    const struct node *node = layer->node;

    if (node->op == OP_MatMul)
        return true;
    if (node->op != OP_Conv2D && node->op != OP_DepthwiseConv2dNative)
        return false;
    return attr_is(node, "padding", "VALID") ||
           (attr_is(node, "padding", "SAME") && shape_product(shape_of(input(node, 1)), 0, 2) == 1);
}

/* Returns the layer's output for one window in which each channel holds its shift, or NULL. */
static struct tensor *response_to(struct builder *b, const struct linear_layer *layer,
                                  const struct affine_step *shift)
{
    const struct node *node = layer->node;
    struct value *weights = input(node, 1),
                 *amounts = emit_channel_amount(b, shift, layer->in_channels);
    bool is_matmul = node->op == OP_MatMul;
    struct value *sizes =
        is_matmul ? emit_ints(b, 1, layer->in_channels)
                  : emit_ints(b, 1, dim_of(weights, 0), dim_of(weights, 1), layer->in_channels);
    struct value *window = emit2(b, OP_BroadcastTo, amounts, sizes);
    struct value *response =
        emit_like(b, node->op, node, VALUES(window, weights),
                  is_matmul ? NO_ATTRS : ATTRS(INTS_ATTR("dilations", 1, 1, 1, 1)));
    struct tensor *in[] = {load_constant(window), load_constant(weights)}, *out = NULL;

    if (in[0] && in[1] && !evaluate_node(response->def, in, &out, NULL))
        out = NULL;
    tensors_release(in, COUNT_OF(in));
    return out;
}

static bool is_small_shift(const struct tensor *shift)
{
    for (int64_t i = 0; i < shift->count; i++)
        if (!(fabsf(shift->f32[i]) <= LARGEST_SHIFT / 16.0F))
            return false;
    return true;
}

/* layer(x + k, w) => layer(x, w) + layer(k, w) */
static struct value *shift_into_layer_after(struct builder *b, struct node *node)
{
    struct affine_step shift;
    struct linear_layer layer;

    if (!as_layer(node, &layer) || !sees_only_data(&layer) ||
        !is_lone_shift(input(node, 0), &shift) || !amount_is_per_channel(&shift) ||
        takes_scale(input(node, 0)) || shape_elements(shape_of(input(node, 1))) > MOST_WEIGHTS_READ)
        return NULL;

    struct tensor *response = response_to(b, &layer, &shift);
    struct value *bias = response && is_small_shift(response)
                             ? emit_tensor(b, tensor_view(response, 0, &SHAPE(response->count)))
                             : NULL;

    tensor_release(response);
    return bias ? emit_add(b, emit_with_input(b, node, 0, shift.x), bias) : NULL;
}

/* matmul(x, w, transpose_b) => matmul(x, transpose(w)), the form that runtimes run fastest */
static struct value *transpose_weights(struct builder *b, struct node *node)
{
    if (!attr_bool(node, "transpose_b") || !is_own_constant(input(node, 1)))
        return NULL;
    return emit_like(
        b, OP_MatMul, node,
        VALUES(input(node, 0), emit_transpose(b, input(node, 1), (int64_t[]){1, 0}, 2)),
        ATTRS(BOOL_ATTR("transpose_b", false)));
}

/* Reshapes x to the leading sizes of `model`, which may be known only at run time. */
static struct value *emit_unflatten(struct builder *b, struct value *x, struct value *model)
{
    struct shape shape = *shape_of(model);

    shape.dims[shape.rank - 1] = dim_of(x, -1);
    if (is_reshape_target(&shape))
        return emit_reshape(b, x, &shape);

    struct value *leading = emit3(b, OP_Slice, emit1(b, OP_Shape, model), emit_ints(b, 0),
                                  emit_ints(b, shape.rank - 1));

    return emit2(b, OP_Reshape, x, emit_concat(b, VALUES(leading, emit_ints(b, dim_of(x, -1))), 0));
}

/* batch_matmul(x, w) => reshape(matmul(rows of x, w)), for one matrix w. A MatMul can fuse. */
static struct value *flatten_batch_product(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *w = input(node, 1);
    bool transposed = attr_bool(node, "adj_y");

    if (dtype_of(x) != DT_FLOAT || attr_bool(node, "adj_x") || rank_of(x) < 2 || rank_of(w) != 2 ||
        shape_elements(shape_of(w)) <= 0)
        return NULL;

    struct value *rows =
        rank_of(x) == 2 ? x : emit_reshape(b, x, &SHAPE(UNKNOWN, dim_of(w, transposed)));
    struct value *product =
        emit(b, OP_MatMul, VALUES(rows, w), ATTRS(BOOL_ATTR("transpose_b", transposed)));

    return rank_of(x) == 2 ? product : emit_unflatten(b, product, x);
}

static const struct rule rules[] = {
    RULE(FusedBatchNorm, expand_batch_norm),
    RULE(FusedBatchNormV2, expand_batch_norm),
    RULE(FusedBatchNormV3, expand_batch_norm),
    RULE(Mul, scale_into_layer_before),
    RULE(RealDiv, scale_into_layer_before),
    RULE(Neg, scale_into_layer_before),
    RULE(Mul, carry_scale),
    RULE(Mean, carry_scale),
    RULE(AvgPool, carry_scale),
    RULE(MaxPool, carry_scale),
    RULE(Pad, carry_scale),
    RULE(Relu, carry_scale),
    RULE(MatMul, transpose_weights),
    RULE(BatchMatMul, flatten_batch_product),
    RULE(BatchMatMulV2, flatten_batch_product),
    ANY_OP_RULE(scale_into_layer_after),
    ANY_OP_RULE(shift_into_layer_after),
};

const struct rule_set weight_rules = RULE_SET(rules);
