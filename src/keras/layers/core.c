/* Dense layers, embeddings, masking, and the layers that do nothing once training is over. */
#include <math.h>

#include "keras/layers/builders.h"

struct value *add_bias(struct builder *b, struct value *x, struct value *bias)
{
    return bias ? emit2(b, OP_BiasAdd, x, bias) : x;
}

static struct value *dense_rows(struct builder *b, struct value *x, struct value *kernel,
                                struct value *bias)
{
    return add_bias(b, emit2(b, OP_MatMul, emit_merge_axes(b, x, 0, rank_of(x) - 1), kernel), bias);
}

struct value *apply_dense(struct builder *b, struct value *x, struct value *kernel,
                          struct value *bias)
{
    return emit_unmerge_axes(b, dense_rows(b, x, kernel, bias), x, rank_of(x) - 1);
}

bool keras_dense(struct layer_call *call)
{
    struct builder *b = &call->b;
    struct value *x = call_float_input(call);
    int64_t units = setting_size(call, "units", 0);

    if (!call_require_rank(call, x, 2, MAX_RANK))
        return false;

    struct value *kernel = call_weight(call, "kernel", &SHAPE(dim_of(x, -1), units));
    struct value *bias = call_weight(call, "bias", &SHAPE(units));
    struct value *update = call_weight(call, "lora_update", shape_of(kernel));
    struct value *rounded = quantize_input(call, x, axes_between(rank_of(x) - 1, rank_of(x)));
    struct value *rows = round_product(call, dense_rows(b, rounded, kernel, NULL));

    if (update)
        rows = emit_add(b, rows, dense_rows(b, x, update, NULL));
    rows = call_rounded(call, add_bias(b, rows, bias));

    /* The activation comes before the reshaping, where it can be fused with the MatMul. */
    return call_return(call, emit_unmerge_axes(b, call_activate(call, rows), x, rank_of(x) - 1));
}

bool keras_embedding(struct layer_call *call)
{
    struct builder *b = &call->b;
    struct value *x = call_input(call, 0);
    struct shape shape =
        SHAPE(setting_size(call, "input_dim", 0), setting_size(call, "output_dim", 0));
    struct value *table = call_weight(call, "embeddings", &shape);
    struct value *ids = dtype_of(x) == DT_INT64 ? x : emit_cast(b, x, DT_INT32);

    if (setting_bool(call, "mask_zero", false))
        call->output_mask = (struct mask){emit_with_scalar(b, OP_NotEqual, x, 0), call};
    return call_return(call, emit_gather(b, table, ids, 0));
}

/* With reverse=True it projects vectors back, to one logit for each id. */
bool keras_reversible_embedding(struct layer_call *call)
{
    struct builder *b = &call->b;

    if (!config_is_true(call_argument(call, "reverse")))
        return keras_embedding(call);

    struct value *x = call_float_input(call);
    struct shape shape = SHAPE(dim_of(x, -1), setting_size(call, "input_dim", 0));
    struct value *kernel = call_weight(call, "reverse_embeddings", &shape);
    double cap = setting_number(call, "logit_soft_cap", NAN);

    if (!call_require_rank(call, x, 2, MAX_RANK))
        return false;
    if (!kernel)
        kernel = emit_move_axis(
            b, call_weight(call, "embeddings", &SHAPE(shape.dims[1], shape.dims[0])), 0, 1);

    struct value *y = apply_dense(b, x, kernel, NULL);

    if (!isnan(cap))
        y = emit_scaled(b, emit1(b, OP_Tanh, emit_with_scalar(b, OP_RealDiv, y, cap)), cap);
    return call_return(call, call_rounded(call, y));
}

bool keras_masking(struct layer_call *call)
{
    struct builder *b = &call->b;
    struct value *x = call_float_input(call);
    struct value *differs =
        emit_with_scalar(b, OP_NotEqual, x, setting_number(call, "mask_value", 0));
    struct value *mask = emit_reduce(b, OP_Any, differs, emit_ints(b, rank_of(x) - 1), false);
    struct value *y = call_like_input(call, emit_masked(b, mask, x, emit_float(b, 0)));

    call->output_mask = (struct mask){mask, call};
    /* Keras fills with the integer 0, which promotes booleans. */
    return call_return(call, dtype_of(y) == DT_BOOL ? emit_cast(b, y, DT_INT32) : y);
}

bool keras_identity(struct layer_call *call)
{
    return call_return(call, call_input(call, 0));
}

bool keras_noise(struct layer_call *call)
{
    if (call->training)
        call_warn(call,
                  "the model keeps this layer random with training=True, but once converted "
                  "it passes its input on unchanged",
                  NULL);
    return keras_identity(call);
}

void warn_of_dropout(struct layer_call *call, const char *rate)
{
    if (call->training && config_is_true(setting(call, rate)))
        call_warn(call,
                  "the model keeps this layer's dropout on with training=True, but once converted "
                  "it has none",
                  NULL);
}

bool keras_layer_scale(struct layer_call *call)
{
    struct value *x = call_float_input(call);

    if (dtype_of(call_input(call, 0)) == DT_BOOL)
        return call_refuse(call, "of booleans");
    return call_return(call,
                       emit_mul(&call->b, x, call_weight(call, "gamma", &SHAPE(dim_of(x, -1)))));
}

bool keras_scaled_sum(struct layer_call *call)
{
    struct builder *b = &call->b;

    if (call->inputs.count != 2)
        return call_refuse(call, "with other than two inputs");

    struct value *scaled =
        emit_with_scalar(b, OP_Mul, call_input(call, 1), setting_number(call, "scale", 1));

    return call_return(call, emit_add(b, call_input(call, 0), scaled));
}
