/* Builds TF.js's fused ops. The driver declines any form that one of its back ends gets wrong. */
#include "passes/optimize/affine.h"
#include "targets/tfjs/passes.h"

/* Below this, a texel's four values or a vector's lanes would be mostly idle. */
enum { FEWEST_DEPTHWISE_CHANNELS = 8 };

static enum op fused_form(const struct node *node)
{
    if (node->flaw || node->output_count != 1 || dtype_of(output(node, 0)) != DT_FLOAT ||
        !has_one_use(output(node, 0)) || dim_of(output(node, 0), -1) <= 0)
        return OP_Unknown;
    switch (node->op) {
    case OP_Conv2D:
        return attr_is(node, "data_format", "NHWC") ? OP__FusedConv2D : OP_Unknown;
    case OP_DepthwiseConv2dNative:
        return attr_is(node, "data_format", "NHWC") ? OP_FusedDepthwiseConv2dNative : OP_Unknown;
    case OP_MatMul:
        return attr_bool(node, "transpose_a") || attr_bool(node, "transpose_b") ? OP_Unknown
                                                                                : OP__FusedMatMul;
    default:
        return OP_Unknown;
    }
}

/* `layer` gives the operands and the attributes. `activation` may be NULL. */
static struct value *emit_fused(struct builder *b, enum op op, const struct node *layer,
                                struct value *bias, const struct node *activation)
{
    const char *name = activation ? activation->op_name : "";
    struct string steps[] = {{"BiasAdd", strlen("BiasAdd")}, {name, strlen(name)}};
    bool has_slopes = activation && activation->op == OP_Prelu,
         leaks = activation && activation->op == OP_LeakyRelu;
    struct value *inputs[] = {input(layer, 0), input(layer, 1), bias,
                              has_slopes ? input(activation, 1) : NULL};
    struct attr changes[] = {
        INT_ATTR("num_args", 1 + has_slopes),
        LIST_ATTR("fused_ops", ATTR_STRING, activation ? 2 : 1, steps),
        FLOAT_ATTR("leakyrelu_alpha", leaks ? attr_float(activation, "alpha") : 0)};

    return emit_like(b, op, layer, (struct values){inputs, 3 + has_slopes},
                     (struct attrs){changes, 2 + leaks});
}

/* wasm checks the rank of a bias's buffer, and many of its kernels return a view of another's. */
static bool has_own_buffer(const struct value *bias)
{
    return is_constant(bias) || op_among(bias->def->op, OP_AddV2, OP_Sub, OP_Mul, OP_RealDiv);
}

/* layer(x, w) + bias => fused(x, w, bias) */
static struct value *fuse_bias(struct builder *b, struct node *node)
{
    struct affine_step shift;

    if (as_shift(node, &shift) && amount_is_per_channel(&shift) &&
        fused_form(shift.x->def) != OP_Unknown)
        return emit_fused(b, fused_form(shift.x->def), shift.x->def,
                          emit_channel_amount(b, &shift, dim_of(shift.x, -1)), NULL);
    for (int i = 0; node->op == OP_AddV2 && i < 2; i++) {
        const struct node *layer = input(node, i)->def;
        struct value *bias = input(node, 1 - i);

        if (fused_form(layer) != OP_Unknown && has_own_buffer(bias) &&
            shape_equal(shape_of(bias), &SHAPE(dim_of(output(layer, 0), -1))))
            return emit_fused(b, fused_form(layer), layer, bias, NULL);
    }
    return NULL;
}

/* (layer(x, w) + y) + bias => fused(x, w, bias) + y, as in the cell of a recurrent layer */
static struct value *fuse_bias_past_sum(struct builder *b, struct node *node)
{
    struct affine_step shift;
    const struct node *sum = as_shift(node, &shift) && amount_is_per_channel(&shift)
                                 ? made_only_by(shift.x, OP_AddV2)
                                 : NULL;
    int64_t channels = dim_of(output(node, 0), -1);

    for (int i = 0; sum && amount_size(&shift) <= LARGEST_SHIFT && i < 2; i++) {
        const struct node *layer = input(sum, i)->def;

        if (fused_form(layer) != OP_Unknown && dim_of(input(sum, i), -1) == channels)
            return emit_with_input(b, sum, i,
                                   emit_fused(b, fused_form(layer), layer,
                                              emit_channel_amount(b, &shift, channels), NULL));
    }
    return NULL;
}

static bool awaits_activation(const struct node *node)
{
    if (node->flaw || (node->op != OP__FusedConv2D && node->op != OP_FusedDepthwiseConv2dNative &&
                       node->op != OP__FusedMatMul))
        return false;

    const struct attr *steps = attr_get(node, "fused_ops");

    return has_one_use(output(node, 0)) && node->input_count == 3 && steps->count == 1 &&
           streq(steps->strings[0].bytes, "BiasAdd");
}

/* activation(fused(x, w, bias)) => fused(x, w, bias, activation) */
static struct value *fuse_activation(struct builder *b, struct node *node)
{
    const struct node *layer = input(node, 0)->def;

    if (node->op == OP_Prelu &&
        (!is_constant(input(node, 1)) || !broadcasts_into(input(node, 1), input(node, 0))))
        return NULL;
    if (awaits_activation(layer))
        return emit_fused(b, layer->op, layer, input(layer, 2), node);
    if (fused_form(layer) != OP_Unknown)
        return emit_fused(b, fused_form(layer), layer,
                          emit_vector_of(b, 0, dim_of(input(node, 0), -1)), node);
    return NULL;
}

static bool is_rectified_next(const struct value *value)
{
    return has_one_use(value) &&
           (value->uses->user->op == OP_Relu || value->uses->user->op == OP_Relu6);
}

/*
 * x * k + bias => a fused 1x1 depthwise convolution. A batch norm that no layer absorbs, as in
 * DenseNet, then takes one pass over the image with its activation, and not three.
 */
static struct value *fuse_as_depthwise(struct builder *b, struct node *node)
{
    struct affine_step shift, scale;
    int64_t channels = dim_of(output(node, 0), -1);

    if (!as_shift(node, &shift) || rank_of(shift.x) != 4 || channels < FEWEST_DEPTHWISE_CHANNELS ||
        channels > SMALL_ELEMENTS || !amount_is_per_channel(&shift) ||
        amount_size(&shift) > LARGEST_SHIFT || feeds_rounding(output(node, 0)))
        return NULL;

    bool scales = is_lone_scale(shift.x, &scale) && amount_is_per_channel(&scale);

    if (!scales && !is_rectified_next(output(node, 0)))
        return NULL;

    struct value *factors =
        scales ? emit_channel_amount(b, &scale, channels) : emit_vector_of(b, 1, channels);
    struct value *conv = emit(
        b, OP_DepthwiseConv2dNative,
        VALUES(scales ? scale.x : shift.x, emit_reshape(b, factors, &SHAPE(1, 1, channels, 1))),
        ATTRS(INTS_ATTR("strides", 1, 1, 1, 1), STRING_ATTR("padding", "VALID")));

    return emit_fused(b, OP_FusedDepthwiseConv2dNative, conv->def,
                      emit_channel_amount(b, &shift, channels), NULL);
}

static const struct rule rules[] = {
    RULE(AddV2, fuse_bias),           RULE(Sub, fuse_bias),         RULE(AddV2, fuse_bias_past_sum),
    RULE(AddV2, fuse_as_depthwise),   RULE(Sub, fuse_as_depthwise), RULE(Relu, fuse_activation),
    RULE(Relu6, fuse_activation),     RULE(Elu, fuse_activation),   RULE(Sigmoid, fuse_activation),
    RULE(LeakyRelu, fuse_activation), RULE(Prelu, fuse_activation),
};

const struct rule_set fuse_rules = RULE_SET(rules);
