/* What a layer's dtype policy does to the numbers that it computes. */
#include "keras/functions/functions.h"

struct value *call_rounded(struct layer_call *call, struct value *x)
{
    bool is_rounded = x->def->op == OP_Cast && dtype_of(input(x->def, 0)) == DT_BFLOAT16;

    if (dtype_of(x) != DT_FLOAT || is_rounded || !computes_in_bfloat16(call->layer))
        return x;
    return emit_cast(&call->b, emit_cast(&call->b, x, DT_BFLOAT16), DT_FLOAT);
}

struct value *round_product(struct layer_call *call, struct value *x)
{
    struct builder *b = &call->b;
    struct value *nearest = call_rounded(call, x);

    if (nearest == x)
        return x;

    /* Shrinking by 2^-8 moves between half a step and a whole one, so it rounds to the next. */
    struct value *next = call_rounded(call, emit_scaled(b, nearest, 1 - 0x1p-8));
    struct value *size = emit1(b, OP_Abs, x);

    return emit_select(b, emit2(b, OP_Greater, emit1(b, OP_Abs, nearest), size), next, nearest);
}

enum dtype call_compute_dtype(const struct layer_call *call)
{
    const char *name = layer_policy(call->layer).name;
    enum dtype dtype = dtype_from_name(name + (starts_with(name, "mixed_") ? strlen("mixed_") : 0));

    return dtype_is_float(dtype) ? dtype : DT_FLOAT;
}

enum dtype call_output_dtype(const struct layer_call *call, const struct layer_tensor *output)
{
    if (output->source || !dtype_is_float(output->dtype))
        return output->dtype;
    if (call->layer->type->kind != KIND_FUNCTION)
        return call_compute_dtype(call);

    /* A function has no policy, so it keeps its input's dtype unless it is given another. */
    bool keeps = call->inputs.count > 0 && dtype_of(call_input(call, 0)) == output->dtype &&
                 !is_one_of(function_name(call->layer), "Cast cast");

    return keeps ? call->inputs.items[0]->dtype : output->dtype;
}

bool call_check_policy(struct layer_call *call)
{
    const char *policy = layer_policy(call->layer).name;
    enum layer_kind kind = call->layer->type->kind;
    enum dtype dtype = dtype_from_name(policy);

    if ((!dtype_is_integer(dtype) && dtype != DT_BOOL) || call->inputs.count == 0 ||
        call->outputs.count == 0 || !dtype_is_float(dtype_of(call->outputs.items[0]->value)))
        return call_is_sound(call);

    /* Keras 3 casts float inputs to the dtype. Keras 2 does so only in preprocessing. */
    bool casts =
        kind == KIND_NORMALIZATION || kind == KIND_RESIZING || kind == KIND_CENTER_CROP ||
        kind == KIND_RANDOM_CROP || kind == KIND_AUGMENTATION ||
        (call_dialect(call) == KERAS_3 && dtype_is_float(dtype_of(call_input(call, 0))) &&
         kind != KIND_FUNCTION && kind != KIND_DISCRETIZATION && kind != KIND_CATEGORY_ENCODING);

    return !casts || call_dialect(call) == TFJS_LAYERS ||
           call_refuse(call, "with the dtype %s", policy);
}

/* As Keras's AbsMaxQuantizer does, followed by the division that Keras applies to the product. */
struct value *quantize_input(struct layer_call *call, struct value *x, struct axes axes)
{
    struct builder *b = &call->b;
    const cJSON *quantization = json_member(setting(call, "quantization_config"), "config");
    const cJSON *quantizer = json_member(quantization, "activation_quantizer");
    const cJSON *config = json_member(quantizer, "config");
    const cJSON *range = json_first(json_member(config, "value_range"), cJSON_Array);
    const char *class_name = json_string(quantizer, "class_name");

    if (!quantizes_input(call->layer))
        return x;
    if (!dtype_is_float(dtype_of(call_input(call, 0))))
        call_refuse(call, "that quantizes integers, whose scale Keras truncates,");
    if (quantizer && (!class_name || !streq(class_name, "AbsMaxQuantizer")))
        call_refuse(call, "with an activation_quantizer other than AbsMaxQuantizer");

    double low = read_number(call, range, "value_range", -127);
    double high = read_number(call, range ? range->next : NULL, "value_range", 127);
    double epsilon = read_number(call, json_member(config, "epsilon"), "epsilon", 1e-7);
    struct value *size = emit1(b, OP_Abs, x);
    struct value *largest = emit_reduce(b, OP_Max, size, emit_axes(b, axes), true);
    struct value *scale = emit_from_scalar(b, OP_RealDiv, high, emit_shifted(b, largest, epsilon));
    struct value *steps = emit1(b, OP_Round, emit_mul(b, x, scale));

    return emit_div(b, low > -high ? emit_with_scalar(b, OP_Maximum, steps, low) : steps, scale);
}
