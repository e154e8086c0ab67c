/* ONNX's normalizations. stash_type asks for float32 or more within, which is what TF.js has. */
#include "readers/onnx/reader.h"

struct standardized {
    struct value *values, *mean, *inverse_deviation;
};

static struct standardized emit_standardized(struct builder *b, struct imported_op *c,
                                             struct value *x, struct axes over)
{
    struct value *axes = emit_axes(b, over), *mean = emit_reduce(b, OP_Mean, x, axes, true),
                 *centred = emit_sub(b, x, mean);
    struct value *variance = emit_reduce(b, OP_Mean, emit1(b, OP_Square, centred), axes, true);
    struct value *inverse =
        emit1(b, OP_Rsqrt, emit_shifted(b, variance, float_setting(c, "epsilon", 1e-5)));

    return (struct standardized){emit_mul(b, centred, inverse), mean, inverse};
}

/* The scale and the offset begin at the axis of the channels. */
static struct value *emit_by_channel(struct builder *b, struct value *x, struct value *scale,
                                     struct value *offset)
{
    return emit_add(b, emit_mul(b, x, emit_aligned_with(b, scale, x, 1)),
                    emit_aligned_with(b, offset, x, 1));
}

struct value *onnx_batch_norm(struct builder *b, struct imported_op *c)
{
    struct value *parts[5];

    if (int_setting(c, "training_mode", 0) || c->out_count > 1)
        return refuse_op(c, "it was exported in training mode");
    for (int i = 0; i < 5; i++)
        parts[i] = emit_cast(b, c->in[i], dtype_of(c->in[0]));

    struct value *scale =
        emit_mul(b, parts[1],
                 emit1(b, OP_Rsqrt, emit_shifted(b, parts[4], float_setting(c, "epsilon", 1e-5))));

    return emit_by_channel(b, parts[0], scale, emit_sub(b, parts[2], emit_mul(b, parts[3], scale)));
}

struct value *onnx_instance_norm(struct builder *b, struct imported_op *c)
{
    return emit_by_channel(
        b, emit_standardized(b, c, c->in[0], axes_between(2, rank_of(c->in[0]))).values, c->in[1],
        c->in[2]);
}

/* Before opset 21 there was a scale for each group, and not for each channel. */
struct value *onnx_group_norm(struct builder *b, struct imported_op *c)
{
    struct value *x = c->in[0];
    struct value *groups = emit_reshape_to(
        b, x,
        VALUES(emit_dim(b, x, 0), emit_ints(b, count_setting(c, "num_groups", 0, 1), UNKNOWN)));
    struct value *y = emit_standardized(b, c, groups, axes_between(2, 3)).values;

    y = emit2(b, OP_Reshape, opset_of(c) < 21 ? emit_by_channel(b, y, c->in[1], c->in[2]) : y,
              emit_target_shape(b, x));
    return opset_of(c) < 21 ? y : emit_by_channel(b, y, c->in[1], c->in[2]);
}

static struct axes trailing_axes(struct imported_op *c)
{
    return axes_between(valid_axis(c, int_setting(c, "axis", -1), rank_of(c->in[0])),
                        rank_of(c->in[0]));
}

static struct value *emit_stashed(struct builder *b, struct value *x)
{
    return dtype_of(x) == DT_DOUBLE ? x : emit_cast(b, x, DT_FLOAT);
}

struct value *onnx_layer_norm(struct builder *b, struct imported_op *c)
{
    struct standardized x = emit_standardized(b, c, emit_stashed(b, c->in[0]), trailing_axes(c));
    struct value *y = emit_mul(b, emit_cast(b, x.values, dtype_of(c->in[0])), c->in[1]);

    for (int i = 1; i < MIN(c->out_count, 3); i++)
        c->out[i] = emit_cast(b, i == 1 ? x.mean : x.inverse_deviation,
                              dtype_setting(c, "stash_type", DT_FLOAT));
    return operand_at(c, 2) ? emit_add(b, y, c->in[2]) : y;
}

struct value *onnx_rms_norm(struct builder *b, struct imported_op *c)
{
    struct value *x = emit_stashed(b, c->in[0]);
    struct value *power =
        emit_reduce(b, OP_Mean, emit1(b, OP_Square, x), emit_axes(b, trailing_axes(c)), true);

    x = emit_mul(b, x,
                 emit1(b, OP_Rsqrt, emit_shifted(b, power, float_setting(c, "epsilon", 1e-5))));
    return emit_mul(b, emit_cast(b, x, dtype_of(c->in[1])), c->in[1]);
}

struct value *onnx_lp_norm(struct builder *b, struct imported_op *c)
{
    struct value *x = c->in[0],
                 *axis = emit_int(b, valid_axis(c, int_setting(c, "axis", -1), rank_of(x)));
    int64_t p = int_setting(c, "p", 2);
    struct value *sum =
        emit_reduce(b, OP_Sum, emit1(b, p == 1 ? OP_Abs : OP_Square, x), axis, true);

    if (p != 1 && p != 2)
        return refuse_op(c, "its p must be 1 or 2");
    return emit2(b, OP_DivNoNan, x, p == 1 ? sum : emit1(b, OP_Sqrt, sum));
}

struct value *onnx_mean_variance_norm(struct builder *b, struct imported_op *c)
{
    struct value *x = c->in[0], *given = setting_or_operand(b, c, "axes", 1),
                 *axes = given ? given : emit_ints(b, 0, 2, 3);
    struct value *centred = emit_sub(b, x, emit_reduce(b, OP_Mean, x, axes, true));

    return emit_div(
        b, centred,
        emit_shifted(
            b, emit1(b, OP_Sqrt, emit_reduce(b, OP_Mean, emit1(b, OP_Square, centred), axes, true)),
            1e-9));
}

struct value *onnx_lrn(struct builder *b, struct imported_op *c)
{
    int size = count_setting(c, "size", 0, 1);

    if (size % 2 == 0)
        return refuse_op(c, "its size is even");
    return emit_move_axis(
        b,
        emit(b, OP_LRN, VALUES(emit_move_axis(b, c->in[0], 1, -1)),
             ATTRS(INT_ATTR("depth_radius", size / 2),
                   FLOAT_ATTR("bias", (float)float_setting(c, "bias", 1)),
                   FLOAT_ATTR("alpha", (float)(float_setting(c, "alpha", 1e-4) / size)),
                   FLOAT_ATTR("beta", (float)float_setting(c, "beta", 0.75)))),
        -1, 1);
}
