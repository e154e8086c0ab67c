/* Batch, layer, group, RMS and unit normalization. */
#include "keras/layers/builders.h"

/* Emits a weight that spans `axes` of x, shaped to broadcast, or returns NULL if there is none. */
static struct value *weight_along(struct layer_call *call, const char *name, const struct value *x,
                                  struct axes axes)
{
    struct value *weight = call_weight(call, name, &UNKNOWN_SHAPE);

    return weight ? emit_spread(&call->b, weight, x, axes) : NULL;
}

static struct value *scale_and_shift(struct layer_call *call, struct value *x, struct axes axes)
{
    struct value *gamma = weight_along(call, "gamma", x, axes);
    struct value *beta = weight_along(call, "beta", x, axes);

    x = gamma ? emit_mul(&call->b, x, gamma) : x;
    return beta ? emit_add(&call->b, x, beta) : x;
}

static struct value *mean_along(struct builder *b, struct value *x, struct axes axes)
{
    return emit_reduce(b, OP_Mean, x, emit_axes(b, axes), true);
}

/* 1 / sqrt(variance + epsilon) */
static struct value *inverse_deviation(struct layer_call *call, struct value *variance)
{
    double epsilon = setting_number(call, "epsilon", 1e-3);

    return emit1(&call->b, OP_Rsqrt, emit_with_scalar(&call->b, OP_AddV2, variance, epsilon));
}

/* 1 / sqrt(mean(x^2) + epsilon) */
static struct value *inverse_rms(struct layer_call *call, struct value *x, struct axes axes)
{
    return inverse_deviation(call, mean_along(&call->b, emit1(&call->b, OP_Square, x), axes));
}

static struct value *centered(struct builder *b, struct value *x, struct axes axes)
{
    return emit_sub(b, x, mean_along(b, x, axes));
}

static struct value *standardized(struct layer_call *call, struct value *x, struct axes axes)
{
    x = centered(&call->b, x, axes);
    return emit_mul(&call->b, x, inverse_rms(call, x, axes));
}

static bool check_tfjs_rank(struct layer_call *call, const struct value *x)
{
    if (call_dialect(call) == TFJS_LAYERS && (rank_of(x) < 2 || rank_of(x) > 4))
        return call_fail(call, "TF.js normalizes only tensors of rank 2 to 4");
    return call_is_sound(call);
}

static struct value *weighted_mean(struct builder *b, struct value *x, struct value *weights,
                                   struct axes axes)
{
    return emit_div(b, mean_along(b, emit_mul(b, x, weights), axes), mean_along(b, weights, axes));
}

/* With training=True, Keras 2 takes the statistics from the batch, without its masked steps. */
static bool normalize_by_batch(struct layer_call *call, struct value *x, struct axes axes)
{
    struct builder *b = &call->b;
    struct axes others = axes_except(axes, rank_of(x));
    struct value *mask = call_use_mask(call).value;

    if (setting_bool(call, "renorm", false) || setting(call, "virtual_batch_size"))
        return call_refuse(call, "with training=True, and renorm or a virtual_batch_size,");
    if (!mask)
        return call_return(call, scale_and_shift(call, standardized(call, x, others), axes));
    /* From rank 4 on, the mask counts only if Keras has not chosen its fused kernel. */
    if (rank_of(x) > 3 || rank_of(mask) != rank_of(x) - 1)
        return call_refuse(call, "with training=True and a mask of this rank");
    mask = emit_expand(b, emit_cast(b, mask, DT_FLOAT), -1);
    x = emit_sub(b, x, weighted_mean(b, x, mask, others));
    x = emit_mul(b, x,
                 inverse_deviation(call, weighted_mean(b, emit1(b, OP_Square, x), mask, others)));
    return call_return(call, scale_and_shift(call, x, axes));
}

bool keras_batch_norm(struct layer_call *call)
{
    struct builder *b = &call->b;
    struct value *x = call_float_input(call);
    struct axes axes = setting_axes(call, "axis", rank_of(x));

    if (call_dialect(call) != TFJS_LAYERS)
        call->output_mask = call_passed_mask(call);
    if (!check_tfjs_rank(call, x))
        return false;
    if (call_dialect(call) == TFJS_LAYERS && (axes.count != 1 || axes.at[0] != rank_of(x) - 1))
        return call_fail(call,
                         "TF.js's cpu and wasm back ends normalize only the last axis rightly");
    /* Only its own setting counts, so it can be unfrozen inside a frozen model. */
    if (call->training && call->layer->trainable)
        return normalize_by_batch(call, x, axes);

    struct value *gamma = weight_along(call, "gamma", x, axes);
    struct value *beta = weight_along(call, "beta", x, axes);
    struct value *scale = inverse_deviation(call, weight_along(call, "moving_variance", x, axes));

    scale = gamma ? emit_mul(b, scale, gamma) : scale;

    struct value *shift = emit_mul(b, weight_along(call, "moving_mean", x, axes), scale);

    shift = beta ? emit_sub(b, beta, shift) : emit1(b, OP_Neg, shift);
    return call_return(call, emit_add(b, emit_mul(b, x, scale), shift));
}

/* Keras 3 casts the result back to the input's dtype, which for integers leaves nothing of use. */
static struct value *input_to_normalize(struct layer_call *call)
{
    if (call_dialect(call) == KERAS_3 && !dtype_is_float(dtype_of(call_input(call, 0))))
        call_refuse(call, "of integers or booleans");
    return call_float_input(call);
}

bool keras_layer_norm(struct layer_call *call)
{
    struct value *x = input_to_normalize(call);
    struct axes axes = setting_axes(call, "axis", rank_of(x));

    if (!check_tfjs_rank(call, x))
        return false;
    /* Despite its name, rms_scaling divides by the standard deviation. */
    if (setting_bool(call, "rms_scaling", false))
        x = emit_mul(&call->b, x, inverse_rms(call, centered(&call->b, x, axes), axes));
    else
        x = standardized(call, x, axes);
    return call_return(call, scale_and_shift(call, x, axes));
}

bool keras_group_norm(struct layer_call *call)
{
    struct builder *b = &call->b;
    struct value *x = input_to_normalize(call);
    int axis = read_axis(call, setting(call, "axis"), rank_of(x));
    int64_t channels = dim_of(x, axis),
            groups = read_int(call, setting(call, "groups"), "groups", -1);
    struct sizes grouped = {0}, original = {0};

    groups = groups == -1 ? channels : groups;
    if (axis == 0 || channels <= 0 || groups <= 0 || channels % groups != 0)
        return call_reject_setting(call, "groups");
    if (call_dialect(call) == KERAS_2 && call_use_mask(call).value)
        return call_refuse(call, "of a masked input");
    /* Reshape to [batch, all before the axis, groups, the rest]. */
    sizes_add(&grouped, emit_dim(b, x, 0));
    sizes_add(&grouped,
              axis == 1 ? emit_int(b, 1) : emit_dim(b, emit_merge_axes(b, x, 1, axis), 1));
    sizes_add(&grouped, emit_int(b, groups));
    sizes_add(&grouped,
              emit2(b, OP_FloorDiv, emit_dim(b, emit_merge_axes(b, x, axis, rank_of(x)), axis),
                    emit_int(b, groups)));
    sizes_add_axes(b, &original, x, 0, rank_of(x));

    struct value *y =
        standardized(call, emit_reshape_sizes(b, x, &grouped), (struct axes){2, {1, 3}});

    return call_return(call, scale_and_shift(call, emit_reshape_sizes(b, y, &original),
                                             axes_between(axis, axis + 1)));
}

bool keras_rms_norm(struct layer_call *call)
{
    struct value *x = input_to_normalize(call);
    struct axes axes = setting_axes(call, "axis", rank_of(x));

    x = emit_mul(&call->b, x, inverse_rms(call, x, axes));
    return call_return(call, emit_mul(&call->b, x, call_weight(call, "scale", &UNKNOWN_SHAPE)));
}

struct value *unit_length(struct builder *b, struct value *x, struct axes axes, double least_square)
{
    struct value *square = emit_reduce(b, OP_Sum, emit1(b, OP_Square, x), emit_axes(b, axes), true);

    return emit_mul(b, x,
                    emit1(b, OP_Rsqrt, emit_with_scalar(b, OP_Maximum, square, least_square)));
}

bool keras_unit_norm(struct layer_call *call)
{
    struct value *x = call_float_input(call);

    return call_return(call, unit_length(&call->b, x, setting_axes(call, "axis", rank_of(x)),
                                         call_dialect(call) == KERAS_3 ? 1e-24 : 1e-12));
}
