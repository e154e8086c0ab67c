/* Layers that scale and join a model's numeric input. */
#include "keras/layers/builders.h"
#include "keras/stored_forms.h"

bool keras_rescaling(struct layer_call *call)
{
    struct builder *b = &call->b;
    const cJSON *offset = setting(call, "offset");
    enum dtype dtype = dtype_from_name(layer_policy(call->layer).name);
    bool is_whole = dtype_is_integer(dtype) && call_dialect(call) != TFJS_LAYERS;
    struct value *x = is_whole ? emit_cast(b, call_input(call, 0), dtype) : call_float_input(call);
    struct value *y = emit_mul(b, x, call_value(call, setting(call, "scale"), dtype_of(x)));

    return call_return(
        call, config_is_true(offset) ? emit_add(b, y, call_value(call, offset, dtype_of(x))) : y);
}

/* Emits the mean or variance: a weight if the layer was adapted, and else a setting. */
static struct value *statistic(struct layer_call *call, const char *name, const struct value *x)
{
    struct value *value = call_weight(call, name, &UNKNOWN_SHAPE);

    if (!value)
        value = call_value(call, setting(call, name), DT_FLOAT);
    if (shape_elements(shape_of(value)) == 1)
        return emit_reshape(&call->b, value, &SCALAR_SHAPE);

    struct axes axes = setting_axes(call, "axis", rank_of(x));
    struct shape kept = SCALAR_SHAPE;

    for (int i = 0; i < axes.count; i++)
        shape_append(&kept, dim_of(x, (int)axes.at[i]));
    /* A setting may leave out the first of these axes, or have a size of 1 for any. */
    if (shape_elements(shape_of(value)) < shape_elements(&kept))
        value =
            emit2(&call->b, OP_BroadcastTo, value, emit_int_vector(&call->b, kept.dims, kept.rank));
    return emit_spread(&call->b, value, x, axes);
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
