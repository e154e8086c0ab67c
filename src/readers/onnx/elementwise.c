/* ONNX's element-wise ops. */
#include "readers/onnx/reader.h"

static struct value *emit_power(struct builder *b, struct value *base, struct value *exponent)
{
    enum dtype dtype = dtype_of(base);
    enum dtype common =
        dtype_is_integer(dtype) && dtype_is_float(dtype_of(exponent)) ? dtype_of(exponent) : dtype;

    return emit_cast(
        b, emit2(b, OP_Pow, emit_cast(b, base, common), emit_cast(b, exponent, common)), dtype);
}

/* Before opset 7, `axis` said where the second operand's axes begin. */
struct value *onnx_binary(struct builder *b, struct imported_op *c)
{
    struct value *x = c->in[0], *y = c->in[1];

    if (find_setting(c, "axis") && int_setting(c, "broadcast", 0))
        y = emit_aligned_with(b, y, x, valid_axis(c, int_setting(c, "axis", 0), rank_of(x)));
    if (c->twin == OP_Pow)
        return emit_power(b, x, y);
    return c->twin == OP_RealDiv ? emit_quotient(b, x, y) : emit2(b, c->twin, x, y);
}

struct value *onnx_variadic(struct builder *b, struct imported_op *c)
{
    struct value *result = c->in[0];

    for (int i = 1; i < c->in_count; i++)
        result = emit2(b, c->twin == OP_Mean ? OP_AddV2 : c->twin, result, c->in[i]);
    return c->twin == OP_Mean ? emit_with_scalar(b, OP_RealDiv, result, c->in_count) : result;
}

struct value *onnx_mod(struct builder *b, struct imported_op *c)
{
    return emit2(b, int_setting(c, "fmod", 0) ? OP_TruncateMod : OP_FloorMod, c->in[0], c->in[1]);
}

struct value *onnx_bit_shift(struct builder *b, struct imported_op *c)
{
    return emit2(b, choice_setting(c, "direction", "LEFT RIGHT") ? OP_RightShift : OP_LeftShift,
                 c->in[0], c->in[1]);
}

/* saturate and round_mode concern only the 8-bit floats, which are refused. */
struct value *onnx_cast(struct builder *b, struct imported_op *c)
{
    enum dtype dtype = c->in_count > 1 ? dtype_of(c->in[1]) : dtype_setting(c, "to", DT_UNKNOWN);

    if (dtype != dtype_of(c->in[0]) && (dtype == DT_STRING || dtype_of(c->in[0]) == DT_STRING))
        return refuse_op(c, "it casts to or from strings");
    if (dtype == DT_FLOAT && dtype_of(c->in[0]) == DT_HALF && constant_of(c->in[0]))
        return emit_widened(b, constant_of(c->in[0]));
    return emit_cast(b, c->in[0], dtype);
}

struct value *onnx_identity(struct builder *b, struct imported_op *c)
{
    return constant_of(c->in[0]) ? emit_constant(b, constant_retain(constant_of(c->in[0])))
                                 : c->in[0];
}

struct value *onnx_clip(struct builder *b, struct imported_op *c)
{
    struct value *x = c->in[0], *low = setting_or_operand(b, c, "min", 1),
                 *high = setting_or_operand(b, c, "max", 2);

    if (low && high && is_uniformly(low, 0) && is_uniformly(high, 6) && dtype_is_float(dtype_of(x)))
        return emit1(b, OP_Relu6, x);
    x = low ? emit2(b, OP_Maximum, x, emit_cast(b, low, dtype_of(x))) : x;
    return high ? emit2(b, OP_Minimum, x, emit_cast(b, high, dtype_of(x))) : x;
}

struct value *onnx_dropout(struct builder *b, struct imported_op *c)
{
    struct value *x = c->in[0];

    if (operand_at(c, 2) && constant_number(c, c->in[2], "training_mode") != 0)
        return refuse_op(c, "it was exported in training mode");
    if (c->out_count > 1)
        c->out[1] = emit2(b, OP_Fill, emit1(b, OP_Shape, x),
                          emit_scalar(b, opset_of(c) < 10 ? dtype_of(x) : DT_BOOL, 1));
    return x;
}

struct value *emit_elu(struct builder *b, struct value *x, double alpha)
{
    if (alpha == 1)
        return emit1(b, OP_Elu, x);
    return emit_add(b, emit1(b, OP_Relu, x),
                    emit_scaled(b, emit1(b, OP_Elu, emit_with_scalar(b, OP_Minimum, x, 0)), alpha));
}

struct value *onnx_elu(struct builder *b, struct imported_op *c)
{
    return emit_elu(b, c->in[0], float_setting(c, "alpha", 1));
}

struct value *onnx_selu(struct builder *b, struct imported_op *c)
{
    return emit_scaled(b, emit_elu(b, c->in[0], float_setting(c, "alpha", 1.6732632423543772)),
                       float_setting(c, "gamma", 1.0507009873554805));
}

struct value *onnx_celu(struct builder *b, struct imported_op *c)
{
    double alpha = float_setting(c, "alpha", 1);

    if (!(alpha > 0))
        return refuse_op(c, "its alpha must be above 0");
    return emit_scaled(b, emit1(b, OP_Elu, emit_with_scalar(b, OP_RealDiv, c->in[0], alpha)),
                       alpha);
}

struct value *onnx_gelu(struct builder *b, struct imported_op *c)
{
    return emit_gelu(b, c->in[0], choice_setting(c, "approximate", "none tanh"));
}

struct value *onnx_hard_sigmoid(struct builder *b, struct imported_op *c)
{
    struct value *line =
        emit_shifted(b, emit_scaled(b, c->in[0], 6 * float_setting(c, "alpha", 0.2)),
                     6 * float_setting(c, "beta", 0.5));

    return emit_scaled(b, emit1(b, OP_Relu6, line), 1.0 / 6);
}

struct value *onnx_is_inf(struct builder *b, struct imported_op *c)
{
    struct value *x = c->in[0], *is_infinite = emit1(b, OP_IsInf, x);

    if (!int_setting(c, "detect_negative", 1))
        is_infinite = emit_and(b, is_infinite, emit_with_scalar(b, OP_Greater, x, 0));
    return int_setting(c, "detect_positive", 1) ? is_infinite
                                                : emit_and(b, is_infinite, emit_is_negative(b, x));
}

struct value *onnx_leaky_relu(struct builder *b, struct imported_op *c)
{
    return emit(b, OP_LeakyRelu, VALUES(c->in[0]),
                ATTRS(FLOAT_ATTR("alpha", (float)float_setting(c, "alpha", 0.01))));
}

struct value *onnx_mish(struct builder *b, struct imported_op *c)
{
    return emit_mul(b, c->in[0], emit1(b, OP_Tanh, emit1(b, OP_Softplus, c->in[0])));
}

/* Before opset 7, a vector had a slope for each channel. */
struct value *onnx_prelu(struct builder *b, struct imported_op *c)
{
    struct value *x = c->in[0], *slope = c->in[1];

    return emit2(b, OP_Prelu, x,
                 opset_of(c) < 7 && rank_of(slope) == 1 ? emit_aligned_with(b, slope, x, 1)
                                                        : slope);
}

struct value *onnx_shrink(struct builder *b, struct imported_op *c)
{
    struct value *x = c->in[0], *is_small = emit_with_scalar(b, OP_LessEqual, emit1(b, OP_Abs, x),
                                                             float_setting(c, "lambd", 0.5));

    if (float_setting(c, "lambd", 0.5) < 0)
        return refuse_op(c, "its lambd is negative");
    return emit_scalar_where(
        b, is_small, 0,
        emit_sub(b, x, emit_scaled(b, emit1(b, OP_Sign, x), float_setting(c, "bias", 0))));
}

struct value *onnx_swish(struct builder *b, struct imported_op *c)
{
    return emit_mul(b, c->in[0],
                    emit1(b, OP_Sigmoid, emit_scaled(b, c->in[0], float_setting(c, "alpha", 1))));
}

struct value *onnx_thresholded_relu(struct builder *b, struct imported_op *c)
{
    return emit_scalar_where(
        b, emit_with_scalar(b, OP_LessEqual, c->in[0], float_setting(c, "alpha", 1)), 0, c->in[0]);
}
