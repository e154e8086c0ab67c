/* Activations, normalizations, attention and pooling. */
#include <float.h>
#include <math.h>
#include <strings.h>

#include "keras/functions/functions.h"

static struct activation called_activation(struct function_call *f)
{
    char *name = snake_case(streq(f->name, "ReLU") ? "relu" : f->name);
    bool is_approximate = streq(name, "gelu") && function_flag(f, "approximate");
    struct activation activation =
        activation_named(f->call, is_approximate ? "approximate_gelu" : name);

    free(name);
    if (is_one_of(activation.name, "relu elu celu squareplus"))
        activation.alpha = read_number(f->call, function_option(f, "alpha|negative_slope|b"),
                                       "slope", activation.alpha);
    if (is_one_of(activation.name, "relu soft_shrink hard_shrink"))
        activation.threshold = function_number(f, "threshold", activation.threshold);
    if (streq(activation.name, "relu"))
        activation.max_value = function_number(f, "max_value", INFINITY);
    return activation;
}

/* Only these keep an integer dtype. */
static bool activate_integers(struct function_call *f, const struct activation *activation,
                              struct value *x)
{
    if (!is_one_of(activation->name, "relu relu6") || activation->alpha != 0 ||
        activation->threshold != 0)
        return call_refuse(f->call, "of integers");

    double most = streq(activation->name, "relu6") ? 6 : activation->max_value;

    x = emit_at_least(f->b, x, 0);
    return call_return(f->call, isinf(most) ? x : emit_with_scalar(f->b, OP_Minimum, x, most));
}

bool function_activation(struct function_call *f)
{
    struct activation activation = called_activation(f);
    struct value *x = function_operand(f, 0);
    double beta = streq(activation.name, "swish") ? function_number(f, "beta", 1) : 1;
    bool is_leaky =
        is_one_of(f->name, "leaky_relu LeakyRelu") ||
        (activation.alpha != 0 && activation.threshold == 0 && isinf(activation.max_value));

    if (dtype_is_integer(dtype_of(x)) && !is_leaky &&
        is_one_of(activation.name, "relu relu6 soft_shrink hard_shrink"))
        return activate_integers(f, &activation, x);
    /* The formulas have float32 constants. */
    x = emit_cast(f->b, function_as_float(f, x), DT_FLOAT);
    if (beta != 1)
        return call_return(f->call,
                           emit_mul(f->b, x, emit1(f->b, OP_Sigmoid, emit_scaled(f->b, x, beta))));
    f->call->activation = activation;
    return call_return(f->call, activate(f->b, &activation, x));
}

bool function_threshold(struct function_call *f)
{
    struct value *x = function_operand(f, 0);
    struct value *threshold = function_value_as(f, function_option(f, "threshold"), dtype_of(x));
    struct value *other = function_value_as(f, function_option(f, "default_value"), dtype_of(x));

    return call_return(f->call, emit_select(f->b, emit2(f->b, OP_Greater, x, threshold), x, other));
}

bool function_glu(struct function_call *f)
{
    struct value *x = function_float(f, 0);
    const struct node *halves =
        emit_split(f->b, x, read_axis(f->call, function_axis_item(f), rank_of(x)), 2);

    return call_return(
        f->call, emit_mul(f->b, output(halves, 0), emit1(f->b, OP_Sigmoid, output(halves, 1))));
}

/* Returns the last axis by default, and all axes for Keras 3's None. */
static struct axes axes_or_last(struct function_call *f, int rank)
{
    return function_option_is_none(f, "axis") ? axes_between(0, rank)
                                              : read_axes(f->call, function_axis_item(f), rank);
}

bool function_softmax(struct function_call *f)
{
    struct builder *b = f->b;
    enum op op = f->function->op;
    struct value *x = function_float(f, 0);
    struct axes axes = axes_or_last(f, rank_of(x));

    if (axes.count == 1 && axes.at[0] == rank_of(x) - 1)
        f->call->activation =
            activation_named(f->call, op == OP_Softmax ? "softmax" : "log_softmax");
    if (axes.count == 1)
        return call_return(f->call, softmax_along(b, op, x, (int)axes.at[0]));
    x = emit_sub(b, x, emit_reduce(b, OP_Max, x, emit_axes(b, axes), true));

    struct value *powers = emit1(b, OP_Exp, x);
    struct value *sum = emit_reduce(b, OP_Sum, powers, emit_axes(b, axes), true);

    return call_return(f->call, op == OP_Softmax ? emit_div(b, powers, sum)
                                                 : emit_sub(b, x, emit1(b, OP_Log, sum)));
}

/* Emits x / sqrt(mean(x^2) + epsilon). */
static struct value *unit_rms(struct function_call *f, struct value *x, struct axes axes)
{
    struct builder *b = f->b;
    struct value *mean = emit_reduce(b, OP_Mean, emit1(b, OP_Square, x), emit_axes(b, axes), true);

    return emit_mul(b, x,
                    emit1(b, OP_Rsqrt, emit_shifted(b, mean, function_number(f, "epsilon", 1e-7))));
}

bool function_rms_norm(struct function_call *f)
{
    struct value *x = function_operand(f, 0);
    struct value *y = unit_rms(f, function_as_float(f, x), axes_or_last(f, rank_of(x)));
    const cJSON *scale = function_item(f, 1);

    if (scale)
        y = emit_mul(f->b, y, function_value_as(f, scale, dtype_of(y)));
    return call_return(f->call, emit_cast(f->b, y, dtype_of(x)));
}

bool function_layer_norm(struct function_call *f)
{
    struct builder *b = f->b;
    struct value *x = function_operand(f, 0), *y = function_as_float(f, x);
    struct axes axes = axes_or_last(f, rank_of(x));
    bool is_last = axes.count == 1 && axes.at[0] == rank_of(x) - 1;

    function_forbid(f, "rms_scaling");
    y = unit_rms(f, emit_sub(b, y, emit_reduce(b, OP_Mean, y, emit_axes(b, axes), true)), axes);
    for (int position = 1; position <= 2; position++) {
        if (!function_item(f, position))
            continue;

        struct value *factor = function_value_as(f, function_item(f, position), dtype_of(y));

        if (rank_of(factor) != rank_of(x) && !is_last)
            factor = emit_spread(b, factor, x, axes);
        y = emit2(b, position == 1 ? OP_Mul : OP_AddV2, y, factor);
    }
    return call_return(f->call, emit_cast(b, y, dtype_of(x)));
}

/* Emits keys or values as [batch, head, step, depth], with a head for each of the query's. */
static struct value *by_head(struct function_call *f, int position, int64_t heads)
{
    struct value *x = function_value_as(f, function_item(f, position), DT_FLOAT);

    call_require_rank(f->call, x, 4, 4);
    if (dim_of(x, 2) > 1 && heads > dim_of(x, 2))
        x = emit_repeat(f->b, x, 2, heads / dim_of(x, 2));
    return emit_move_axis(f->b, x, 2, 1);
}

static struct value *mask_scores(struct builder *b, struct value *mask, struct value *scores)
{
    return emit3(b, OP_SelectV2, mask, scores, emit_float(b, -0.7 * FLT_MAX));
}

bool function_attention(struct function_call *f)
{
    struct builder *b = f->b;
    struct value *query = by_head(f, 0, 0), *key = by_head(f, 1, dim_of(query, 1));
    const cJSON *bias = function_item(f, 3), *mask = function_item(f, 4);
    const cJSON *scale = function_item(f, 5);
    struct value *scores =
        emit(b, OP_BatchMatMulV2, VALUES(query, key), ATTRS(BOOL_ATTR("adj_y", true)));

    function_ignore(f, "flash_attention");
    scores = emit_mul(b, scores,
                      scale ? function_value_as(f, scale, DT_FLOAT)
                            : emit1(b, OP_Rsqrt, emit_cast(b, emit_dim(b, key, 3), DT_FLOAT)));
    if (bias)
        scores = emit_add(b, scores, function_value_as(f, bias, DT_FLOAT));
    if (mask)
        scores = mask_scores(b, function_value_as(f, mask, DT_BOOL), scores);
    if (function_flag(f, "is_causal"))
        scores = mask_scores(b, emit_triangle(b, OP_LessEqual, scores, 0), scores);

    struct value *weights = emit1(b, OP_Softmax, scores);
    struct value *y = emit2(b, OP_BatchMatMulV2, weights, by_head(f, 2, dim_of(query, 1)));

    return call_return(f->call, emit_move_axis(b, y, 1, 2));
}

/* Reads one size for all spatial axes, one for each, or one for each axis of the tensor. */
static void read_window_sizes(struct function_call *f, const cJSON *item,
                              const struct layer_window *window, int64_t *sizes)
{
    int count = cJSON_IsArray(item) ? cJSON_GetArraySize(item) : 1, first = 0;

    if (count == window->rank + 2) {
        const cJSON *channels = cJSON_GetArrayItem(item, window->channels_first ? 1 : count - 1);

        if (item->child->valuedouble != 1 || channels->valuedouble != 1)
            call_refuse(f->call, "across the batch or the channels");
        first = window->channels_first ? 2 : 1;
    } else if (count != 1 && count != window->rank) {
        call_reject_setting(f->call, "window");
    }
    for (int i = 0; i < window->rank; i++)
        sizes[i] = read_int(
            f->call,
            cJSON_IsArray(item) ? cJSON_GetArrayItem(item, count == 1 ? 0 : first + i) : item,
            "window", 1);
}

bool function_pool(struct function_call *f)
{
    struct value *x = function_operand(f, 0);
    const cJSON *size = function_option(f, "ksize|pool_size");
    const cJSON *strides = function_option(f, "strides");
    const char *padding = function_text(f, "padding", "valid");
    struct layer_window window = {rank_of(x) - 2, .dilation = {1, 1, 1},
                                  .padding = strcasecmp(padding, "same") == 0 ? "same" : "valid",
                                  .channels_first = function_channels_first(f)};

    if (strcasecmp(padding, window.padding) != 0)
        return call_refuse(f->call, "with this padding");
    if (!call_require_rank(f->call, x, 3, MAX_SPATIAL_RANK + 2))
        return false;
    /* Without strides, TensorFlow moves by 1 and Keras 3 by the window. */
    read_window_sizes(f, size, &window, window.size);
    memcpy(window.strides, window.dilation, sizeof window.strides);
    if (strides || f->in_keras_3)
        read_window_sizes(f, strides ? strides : size, &window, window.strides);

    struct value *y = function_as_float(f, x);

    y = window.channels_first ? emit_move_axis(f->b, y, 1, -1) : y;
    y = window_output(f->b, &window, apply_window(f->b, f->function->op, &window, y, NULL, NULL));
    return call_return(f->call, emit_cast(f->b, y, dtype_of(x)));
}
