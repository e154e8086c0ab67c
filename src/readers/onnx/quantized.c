/* ONNX's quantized ops. They round where ONNX rounds, and compute in float32 in between. */
#include "readers/onnx/reader.h"

/* Makes a scale or a zero point broadcast against x: one number, one for each place on an axis, or
 * one for each block. */
static struct value *emit_parameter(struct builder *b, struct imported_op *c,
                                    struct value *parameter, struct value *x, int64_t axis)
{
    int block = count_setting(c, "block_size", 0, 0);

    if (!parameter || rank_of(parameter) == 0)
        return parameter;
    if (shape_elements(shape_of(parameter)) == 1)
        return emit_reshape(b, parameter, &SCALAR_SHAPE);

    int along = valid_axis(c, axis, rank_of(x));

    if (block == 0)
        return rank_of(parameter) == 1 ? emit_aligned_with(b, parameter, x, along) : parameter;
    return emit_gather(
        b, parameter,
        emit_with_scalar(b, OP_FloorDiv, emit_count_to(b, emit_dim(b, x, along)), block), along);
}

/* `scale` may be NULL for 1. */
static struct value *emit_real(struct builder *b, struct imported_op *c, struct value *x,
                               struct value *scale, struct value *zero, int64_t axis)
{
    return emit_dequantized(b, x, scale ? emit_parameter(b, c, scale, x, axis) : emit_float(b, 1),
                            emit_parameter(b, c, zero, x, axis));
}

static struct value *emit_codes(struct builder *b, struct imported_op *c, struct value *x,
                                struct value *scale, struct value *zero, enum dtype dtype)
{
    double levels = dtype_size(dtype) == 1 ? 1 << 8 : 1 << 16,
           lowest = dtype_is_unsigned(dtype) ? 0 : -levels / 2;
    struct value *codes =
        emit1(b, OP_Rint, emit_div(b, emit_cast(b, x, DT_FLOAT), emit_cast(b, scale, DT_FLOAT)));

    if (!dtype_is_small_integer(dtype))
        return refuse_op(c, "it quantizes to %s", dtype_name(dtype));
    codes = zero ? emit_add(b, codes, emit_cast(b, zero, DT_FLOAT)) : codes;
    return emit_cast(b, emit_bounded(b, codes, lowest, lowest + levels - 1), dtype);
}

struct value *onnx_dequantize(struct builder *b, struct imported_op *c)
{
    return emit_cast(
        b, emit_real(b, c, c->in[0], c->in[1], operand_at(c, 2), int_setting(c, "axis", 1)),
        dtype_setting(c, "output_dtype", dtype_of(c->in[1])));
}

struct value *onnx_quantize(struct builder *b, struct imported_op *c)
{
    struct value *x = c->in[0], *zero = operand_at(c, 2);
    int64_t axis = int_setting(c, "axis", 1);

    return emit_codes(b, c, x, emit_parameter(b, c, c->in[1], x, axis),
                      emit_parameter(b, c, zero, x, axis),
                      zero ? dtype_of(zero) : dtype_setting(c, "output_dtype", DT_UINT8));
}

struct value *onnx_dynamic_quantize(struct builder *b, struct imported_op *c)
{
    struct value *x = c->in[0], *all = emit_axes(b, axes_between(0, rank_of(x)));
    struct value *low = emit_with_scalar(b, OP_Minimum, emit_reduce(b, OP_Min, x, all, false), 0);
    struct value *span =
        emit_sub(b, emit_at_least(b, emit_reduce(b, OP_Max, x, all, false), 0), low);
    struct value *scale = emit_scalar_where(b, emit_is_zero(b, span), 1,
                                            emit_with_scalar(b, OP_RealDiv, span, UINT8_MAX));
    struct value *zero = emit_codes(b, c, emit1(b, OP_Neg, low), scale, NULL, DT_UINT8);

    for (int i = 1; i < MIN(c->out_count, 3); i++)
        c->out[i] = i == 1 ? scale : zero;
    return emit_codes(b, c, x, scale, zero, DT_UINT8);
}

/* A filter has its parameters along its first axis, and a matrix along its rows on the left and its
 * columns on the right. */
static struct value *emit_layer(struct builder *b, struct imported_op *c, struct value *const x[3],
                                struct value *const w[3], struct value *bias)
{
    bool is_conv = c->twin == OP_Conv;
    struct value *left = emit_real(b, c, x[0], x[1], x[2], is_conv ? 1 : -2),
                 *right = emit_real(b, c, w[0], w[1], w[2], is_conv ? 0 : -1);

    return is_conv ? emit_onnx_conv(b, c, left, right, bias) : emit_onnx_matmul(b, left, right);
}

struct value *onnx_integer_layer(struct builder *b, struct imported_op *c)
{
    struct value *y = emit_layer(b, c, (struct value *[]){c->in[0], NULL, operand_at(c, 2)},
                                 (struct value *[]){c->in[1], NULL, operand_at(c, 3)}, NULL);

    return y ? emit_cast(b, emit1(b, OP_Rint, y), DT_INT32) : NULL;
}

struct value *onnx_quantized_layer(struct builder *b, struct imported_op *c)
{
    struct value *bias = operand_at(c, 8);

    if (bias)
        bias = emit_mul(b, emit_cast(b, bias, DT_FLOAT),
                        emit_cast(b, emit_mul(b, c->in[1], c->in[4]), DT_FLOAT));

    struct value *y = emit_layer(b, c, c->in, c->in + 3, bias);

    return y ? emit_codes(b, c, y, emit_parameter(b, c, c->in[6], y, -2),
                          emit_parameter(b, c, c->in[7], y, -2), dtype_of(c->in[7]))
             : NULL;
}
