/* Layers that scale and join a model's numeric input. */
#include "keras/layers/builders.h"

bool keras_rescaling(struct layer_call *call)
{
    struct builder *b = &call->b;
    const cJSON *offset = setting(call, "offset");
    struct value *y =
        emit_mul(b, call_float_input(call), call_value(call, setting(call, "scale"), DT_FLOAT));

    return call_return(
        call, config_is_true(offset) ? emit_add(b, y, call_value(call, offset, DT_FLOAT)) : y);
}

/* Emits the mean or variance: a weight if the layer was adapted, and else a setting. */
static struct value *statistic(struct layer_call *call, const char *name, const struct value *x)
{
    struct value *value = call_weight(call, name, &UNKNOWN_SHAPE);

    if (!value)
        value = call_value(call, setting(call, name), DT_FLOAT);
    if (shape_elements(shape_of(value)) == 1)
        return emit_reshape(&call->b, value, &SCALAR_SHAPE);
    return emit_spread(&call->b, value, x, setting_axes(call, "axis", rank_of(x)));
}

bool keras_normalization(struct layer_call *call)
{
    struct builder *b = &call->b;
    struct value *x = call_float_input(call), *mean = statistic(call, "mean", x);
    struct value *deviation = emit1(b, OP_Sqrt, statistic(call, "variance", x));

    deviation = emit_with_scalar(b, OP_Maximum, deviation, 1e-7);
    if (setting_bool(call, "invert", false))
        return call_return(call, emit_add(b, emit_mul(b, x, deviation), mean));
    return call_return(call, emit2(b, OP_RealDiv, emit_sub(b, x, mean), deviation));
}

/* FeatureSpace's own layers, which take their inputs as floats. */
bool keras_feature_join(struct layer_call *call)
{
    value_vec parts = {0};

    for (int i = 0; i < call->inputs.count; i++)
        vec_push(&parts, emit_cast(&call->b, call_input(call, i), DT_FLOAT));

    int axis = read_axis(call, setting(call, "axis"), rank_of(call_input(call, 0)));
    struct value *joined = emit_concat(&call->b, VALUES_OF(parts), axis);

    vec_free(&parts);
    return call_return(call, joined);
}
