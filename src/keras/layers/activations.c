/* Activation functions, whether a layer's setting, a layer of their own or a function call. */
#include <math.h>

#include "base/mention.h"
#include "keras/layers/builders.h"

typedef struct value *activation_builder(struct builder *b, const struct activation *f,
                                         struct value *x);

static struct value *above_or_else(struct builder *b, struct value *tested, double threshold,
                                   struct value *x, struct value *otherwise)
{
    return emit3(b, OP_SelectV2, emit_with_scalar(b, OP_Greater, tested, threshold), x, otherwise);
}

static struct value *linear(struct builder *b, const struct activation *f, struct value *x)
{
    (void)b, (void)f;
    return x;
}

/* min(x, max_value) above the threshold, and alpha * (x - threshold) below it */
static struct value *relu(struct builder *b, const struct activation *f, struct value *x)
{
    if (f->alpha != 0 && f->threshold == 0 && isinf(f->max_value))
        return emit(b, OP_LeakyRelu, VALUES(x), ATTRS(FLOAT_ATTR("alpha", (float)f->alpha)));

    struct value *y = f->threshold != 0 ? above_or_else(b, x, f->threshold, x, emit_float(b, 0))
                                        : emit1(b, f->max_value == 6 ? OP_Relu6 : OP_Relu, x);

    if (!isinf(f->max_value) && y->def->op != OP_Relu6)
        y = f->threshold < 0 ? emit_bounded(b, y, 0, f->max_value)
                             : emit_with_scalar(b, OP_Minimum, y, f->max_value);
    if (f->alpha == 0)
        return y;

    struct value *below =
        emit_with_scalar(b, OP_Minimum, emit_with_scalar(b, OP_Sub, x, f->threshold), 0);

    return emit_add(b, y, emit_with_scalar(b, OP_Mul, below, f->alpha));
}

static struct value *elu(struct builder *b, const struct activation *f, struct value *x)
{
    struct value *y = emit1(b, OP_Elu, x);

    return f->alpha == 1 ? y : above_or_else(b, x, 0, y, emit_with_scalar(b, OP_Mul, y, f->alpha));
}

static struct value *celu(struct builder *b, const struct activation *f, struct value *x)
{
    struct value *scaled =
        emit_with_scalar(b, OP_RealDiv, emit_with_scalar(b, OP_Minimum, x, 0), f->alpha);

    return emit_add(b, emit1(b, OP_Relu, x),
                    emit_with_scalar(b, OP_Mul, emit1(b, OP_Expm1, scaled), f->alpha));
}

static struct value *hard_sigmoid(struct builder *b, const struct activation *f, struct value *x)
{
    (void)f;
    return emit_bounded(b, emit_with_scalar(b, OP_AddV2, emit_with_scalar(b, OP_Mul, x, 0.2), 0.5),
                        0, 1);
}

static struct value *relu6_sigmoid(struct builder *b, const struct activation *f, struct value *x)
{
    (void)f;
    return emit_with_scalar(b, OP_Mul, emit1(b, OP_Relu6, emit_with_scalar(b, OP_AddV2, x, 3)),
                            1.0 / 6);
}

static struct value *hard_swish(struct builder *b, const struct activation *f, struct value *x)
{
    return emit_mul(b, x, relu6_sigmoid(b, f, x));
}

static struct value *swish(struct builder *b, const struct activation *f, struct value *x)
{
    (void)f;
    return emit_mul(b, x, emit1(b, OP_Sigmoid, x));
}

static struct value *mish(struct builder *b, const struct activation *f, struct value *x)
{
    (void)f;
    return emit_mul(b, x, emit1(b, OP_Tanh, emit1(b, OP_Softplus, x)));
}

static struct value *gelu(struct builder *b, const struct activation *f, struct value *x)
{
    return emit_gelu(b, x, !streq(f->name, "gelu"));
}

static struct value *glu(struct builder *b, const struct activation *f, struct value *x)
{
    const struct node *halves = emit_split(b, x, -1, 2);

    (void)f;
    return emit_mul(b, output(halves, 0), emit1(b, OP_Sigmoid, output(halves, 1)));
}

static struct value *log_sigmoid(struct builder *b, const struct activation *f, struct value *x)
{
    (void)f;
    return emit1(b, OP_Neg, emit1(b, OP_Softplus, emit1(b, OP_Neg, x)));
}

static struct value *hard_tanh(struct builder *b, const struct activation *f, struct value *x)
{
    (void)f;
    return emit_bounded(b, x, -1, 1);
}

static struct value *sparse_sigmoid(struct builder *b, const struct activation *f, struct value *x)
{
    return emit_with_scalar(b, OP_Mul, emit_with_scalar(b, OP_AddV2, hard_tanh(b, f, x), 1), 0.5);
}

/* 0 up to -1, (x + 1)^2 / 4 up to 1, and then x */
static struct value *sparse_plus(struct builder *b, const struct activation *f, struct value *x)
{
    return above_or_else(b, x, 1, x, emit1(b, OP_Square, sparse_sigmoid(b, f, x)));
}

static struct value *squareplus(struct builder *b, const struct activation *f, struct value *x)
{
    struct value *root =
        emit1(b, OP_Sqrt, emit_with_scalar(b, OP_AddV2, emit1(b, OP_Square, x), f->alpha));

    return emit_with_scalar(b, OP_Mul, emit_add(b, x, root), 0.5);
}

static struct value *tanh_shrink(struct builder *b, const struct activation *f, struct value *x)
{
    (void)f;
    return emit_sub(b, x, emit1(b, OP_Tanh, x));
}

static struct value *soft_shrink(struct builder *b, const struct activation *f, struct value *x)
{
    return emit_sub(b, x, emit_bounded(b, x, -f->threshold, f->threshold));
}

static struct value *hard_shrink(struct builder *b, const struct activation *f, struct value *x)
{
    return above_or_else(b, emit1(b, OP_Abs, x), f->threshold, x, emit_float(b, 0));
}

static const struct activation_row {
    const char *spellings, *name;
    activation_builder *build; /* NULL if `op` does it all */
    enum op op;
    double alpha, threshold;
} activations[] = {
    {"linear", "linear", .build = linear},
    {"relu", "relu", relu, .op = OP_Relu},
    {"leaky_relu", "relu", relu, OP_LeakyRelu, .alpha = 0.2},
    {"relu6", "relu6", .op = OP_Relu6},
    {"elu", "elu", elu, OP_Elu, .alpha = 1},
    {"celu", "celu", celu, .alpha = 1},
    {"selu", "selu", .op = OP_Selu},
    {"sigmoid", "sigmoid", .op = OP_Sigmoid},
    {"tanh", "tanh", .op = OP_Tanh},
    {"softplus", "softplus", .op = OP_Softplus},
    {"softsign", "softsign", .op = OP_Softsign},
    {"exponential", "exponential", .op = OP_Exp},
    {"softmax softmax_v2", "softmax", .op = OP_Softmax},
    {"log_softmax log_softmax_v2", "log_softmax", .op = OP_LogSoftmax},
    {"hard_sigmoid", "hard_sigmoid", .build = hard_sigmoid},
    {"relu6_sigmoid", "relu6_sigmoid", .build = relu6_sigmoid},
    {"hard_swish hard_silu", "hard_swish", .build = hard_swish},
    {"swish silu", "swish", .build = swish},
    {"mish", "mish", .build = mish},
    {"gelu", "gelu", .build = gelu},
    {"approximate_gelu", "approximate_gelu", .build = gelu},
    {"glu", "glu", .build = glu},
    {"log_sigmoid", "log_sigmoid", .build = log_sigmoid},
    {"hard_tanh", "hard_tanh", .build = hard_tanh},
    {"sparse_sigmoid", "sparse_sigmoid", .build = sparse_sigmoid},
    {"sparse_plus", "sparse_plus", .build = sparse_plus},
    {"squareplus", "squareplus", squareplus, .alpha = 4},
    {"tanh_shrink", "tanh_shrink", .build = tanh_shrink},
    {"soft_shrink", "soft_shrink", soft_shrink, .threshold = 0.5},
    {"hard_shrink", "hard_shrink", hard_shrink, .threshold = 0.5},
};

static const struct activation_row *find_activation(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(activations); i++)
        if (is_one_of(name, activations[i].spellings))
            return &activations[i];
    return NULL;
}

const char *activation_of_op(enum op op)
{
    for (size_t i = 0; op != OP_Unknown && i < COUNT_OF(activations); i++)
        if (activations[i].op == op)
            return activations[i].name;
    return NULL;
}

struct activation activation_named(struct layer_call *call, const char *name)
{
    bool is_gentler = streq(name, "hard_sigmoid") && call_dialect(call) == KERAS_3;
    const struct activation_row *row = find_activation(is_gentler ? "relu6_sigmoid" : name);

    if (!row) {
        call_refuse(call, "with the activation %.60s", name);
        row = activations;
    }
    return (struct activation){row->name, row->alpha, row->threshold, INFINITY};
}

struct value *activate(struct builder *b, const struct activation *activation, struct value *x)
{
    const struct activation_row *row = find_activation(activation->name);

    return row->build ? row->build(b, activation, x) : emit1(b, row->op, x);
}

/* Reads the activation of a KIND_ACTIVATION layer. Keras 3 renamed LeakyReLU's alpha. */
static struct activation layer_activation(struct layer_call *call)
{
    if (call_is(call, LAYER_Activation))
        return setting_activation(call, "activation", "linear");

    struct activation f = activation_named(call, call_is(call, LAYER_ELU) ? "elu" : "relu");

    if (call_is(call, LAYER_ELU)) {
        f.alpha = setting_number(call, "alpha", 1);
    } else if (call_is(call, LAYER_LeakyReLU)) {
        f.alpha = setting_number(call, "negative_slope", setting_number(call, "alpha", 0.3));
    } else if (call_is(call, LAYER_ThresholdedReLU)) {
        f.threshold = setting_number(call, "theta", 1);
    } else {
        f.alpha = setting_number(call, "negative_slope", 0);
        f.threshold = setting_number(call, "threshold", 0);
        f.max_value = setting_number(call, "max_value", INFINITY);
    }
    return f;
}

/* Keras 2 saves a user's function by its bare name too, so one that it lacks must be the user's. */
static struct activation activation_saved_by_name(struct layer_call *call, const char *name)
{
    struct activation activation = activation_named(call, name);

    if (call_dialect(call) == KERAS_2 && call_is_sound(call) && !tfjs_has_activation(name) &&
        !is_one_of(name, "exponential leaky_relu silu softmax_v2 log_softmax_v2 log_sigmoid"))
        call_warn(call,
                  arena_format(&call->network->arena,
                               "its activation %s is a custom function, and is converted as Keras "
                               "3's of that name",
                               name),
                  "If yours differs, export a SavedModel and convert that.");
    return activation;
}

/* Keras saves a function that is not its own as an object, which tells only the name. */
static struct activation activation_saved_as_function(struct layer_call *call, const char *key,
                                                      const cJSON *item)
{
    const char *name = json_string(item, "config");
    struct activation activation = activation_named(call, name);

    if (!is_keras_module(json_string(item, "module")) &&
        !is_one_of(name, "softmax_v2 log_softmax_v2") && call_is_sound(call) &&
        !call_is_vouched_for(call, key)) {
        call_refuse(call, "with a custom function named %s for its %s", name, key);
        add_remedy(call->network->err, "Or, if the function is the usual %s, pass %s.", name,
                   option_is("allow-setting", "%s", key).text);
    }
    return activation;
}

struct activation setting_activation(struct layer_call *call, const char *key, const char *fallback)
{
    const cJSON *item = setting(call, key), *config = json_member(item, "config");
    const char *class_name = json_string(item, "class_name");

    if (!class_name)
        return activation_saved_by_name(call, setting_text(call, key, fallback));
    if (streq(class_name, "function") && cJSON_IsString(config))
        return activation_saved_as_function(call, key, item);

    struct layer layer = {find_layer_type(item, call_dialect(call)), class_name, class_name,
                          .config = config};
    struct layer_call part = call_part(call, &layer);
    bool is_softmax =
        layer.type && layer_is(&layer, LAYER_Softmax) && setting_number(&part, "axis", -1) == -1;

    if (!is_softmax && (!layer.type || layer.type->kind != KIND_ACTIVATION))
        return activation_named(call, class_name);

    struct activation activation =
        is_softmax ? activation_named(call, "softmax") : layer_activation(&part);

    call_check_settings(&part);
    return activation;
}

struct value *call_activate(struct layer_call *call, struct value *x)
{
    struct activation activation = setting_activation(call, "activation", "linear");

    return activate(&call->b, &activation, x);
}

struct value *softmax_along(struct builder *b, enum op op, struct value *x, int axis)
{
    return emit_move_axis(b, emit1(b, op, emit_move_axis(b, x, axis, -1)), -1, axis);
}

bool keras_activation(struct layer_call *call)
{
    call->activation = layer_activation(call);

    if (streq(call->activation.name, "linear"))
        return call_return(call, call_input(call, 0));
    if (call_is(call, LAYER_ReLU) && dtype_is_integer(dtype_of(call_input(call, 0))) &&
        call->activation.alpha != 0 &&
        (call->activation.threshold != 0 || !isinf(call->activation.max_value)))
        return call_refuse(call, "of integers, whose slope Keras truncates,");

    struct value *y = activate(&call->b, &call->activation, call_float_input(call));
    bool only_selects = is_one_of(call->activation.name, "relu relu6") &&
                        call->activation.alpha == 0 &&
                        !(call_is(call, LAYER_LeakyReLU) && call_dialect(call) == KERAS_3);

    return call_return(call, only_selects ? call_like_input(call, y) : y);
}

bool keras_prelu(struct layer_call *call)
{
    struct value *x = call_float_input(call);

    if (!call_require_rank(call, x, 2, MAX_RANK))
        return false;

    struct shape shape = shape_of_rank(rank_of(x) - 1);
    struct value *alpha = call_weight(call, "alpha", &shape);

    return call_return(call, emit2(&call->b, OP_Prelu, x, alpha));
}

static struct value *softmax_over(struct builder *b, struct value *x, struct axes axes)
{
    if (axes.count == 1)
        return softmax_along(b, OP_Softmax, x, (int)axes.at[0]);
    return emit_expanded_softmax(b, x, emit_axes(b, axes));
}

struct value *penalize_masked(struct builder *b, struct value *x, struct value *mask)
{
    if (dtype_of(mask) == DT_BOOL)
        return emit_add(b, x, emit3(b, OP_SelectV2, mask, emit_float(b, 0), emit_float(b, -1e9)));
    return emit_add(
        b, x, emit_scaled(b, emit_from_scalar(b, OP_Sub, 1, emit_cast(b, mask, DT_FLOAT)), -1e9));
}

struct value *masked_softmax(struct layer_call *call, struct value *x, struct axes axes,
                             struct value *mask)
{
    struct builder *b = &call->b;

    if (!mask || call_dialect(call) == KERAS_2)
        return softmax_over(b, mask ? penalize_masked(b, x, mask) : x, axes);
    if (dtype_of(mask) != DT_BOOL)
        mask = emit_with_scalar(b, OP_Greater, emit_cast(b, mask, DT_FLOAT), 0.5);
    x = softmax_over(b, emit3(b, OP_SelectV2, mask, x, emit_float(b, -1e9)), axes);
    return call_dialect(call) == KERAS_3 ? emit_mul(b, x, emit_cast(b, mask, DT_FLOAT)) : x;
}

bool keras_softmax(struct layer_call *call)
{
    struct value *x = call_float_input(call), *mask = call_use_mask(call).value;
    struct axes axes = setting_axes(call, "axis", rank_of(x));

    if (axes.count == 1 && axes.at[0] == rank_of(x) - 1)
        call->activation = activation_named(call, "softmax");
    else if (axes.count == 1 && call_dialect(call) == TFJS_LAYERS)
        return call_fail(call, "TF.js has softmax only along the last axis");
    if (call_dialect(call) != TFJS_LAYERS)
        call->output_mask = call_passed_mask(call);
    return call_return(call, masked_softmax(call, x, axes, mask));
}
