/* Pooling: by a window, over the whole input, or down to a given size. */
#include "keras/layers/builders.h"

bool keras_pool(struct layer_call *call)
{
    struct layer_window window = setting_window(call);
    struct value *y =
        apply_window(&call->b, call->layer->type->op == OP_Max ? OP_MaxPool : OP_AvgPool, &window,
                     window_input(call, &window), NULL, NULL);

    return call_return(call, window_output(&call->b, &window, call_like_input(call, y)));
}

static struct value *reduce_globally(struct layer_call *call, struct value *x, struct value *axes,
                                     bool keep_dims)
{
    enum op op = call->layer->type->op;
    struct value *y = emit_reduce(&call->b, op, x, axes, keep_dims);
    bool truncates =
        call_dialect(call) == KERAS_2 && dtype_is_integer(dtype_of(call_input(call, 0)));

    return op == OP_Max || truncates ? call_like_input(call, y) : y;
}

bool keras_global_pool(struct layer_call *call)
{
    struct builder *b = &call->b;
    struct value *x = call_float_input(call), *mask = NULL;
    int rank = call->layer->type->rank, first = setting_channels_first(call) ? 2 : 1;
    struct value *axes = emit_axes(b, axes_between(first, first + rank));
    bool keep_dims = setting_bool(call, "keepdims", false);
    enum dtype dtype = dtype_of(call_input(call, 0));

    if (!call_require_rank(call, x, rank + 2, rank + 2))
        return false;
    if (call_is(call, LAYER_GlobalAveragePooling1D) && call_dialect(call) != TFJS_LAYERS)
        mask = call_use_mask(call).value;
    if (!mask)
        return call_return(call, reduce_globally(call, x, axes, keep_dims));
    if (call_dialect(call) == KERAS_2 && dtype_is_small_integer(dtype))
        return call_refuse(call, "of masked %s values, whose sum overflows,", dtype_name(dtype));
    /* In Keras 2 a float mask weights the steps. */
    if (call_dialect(call) == KERAS_3)
        mask = emit_cast(b, mask, DT_BOOL);
    mask = emit_expand(b, emit_cast(b, mask, DT_FLOAT), first == 1 ? 2 : 1);

    struct value *sum = emit_reduce(b, OP_Sum, emit_mul(b, x, mask), axes, keep_dims);

    return call_return(call,
                       emit2(b, OP_RealDiv, sum, emit_reduce(b, OP_Sum, mask, axes, keep_dims)));
}

/* Bin i of `count` covers [floor(i * size / count), ceil((i + 1) * size / count)). */
static struct value *pool_into_bins(struct builder *b, enum op op, struct value *x, int axis,
                                    int64_t count)
{
    int64_t size = dim_of(x, axis);
    value_vec bins = {0};

    for (int64_t i = 0; i < count; i++) {
        struct value *bin =
            emit_slice(b, x, axis, i * size / count, ((i + 1) * size + count - 1) / count, 1);

        vec_push(&bins, emit_reduce(b, op, bin, emit_ints(b, axis), true));
    }
    x = emit_concat(b, VALUES_OF(bins), axis);
    vec_free(&bins);
    return x;
}

bool keras_adaptive_pool(struct layer_call *call)
{
    enum { MOST_BINS = 1024 };
    struct layer_window window = {call->layer->type->rank,
                                  .channels_first = setting_channels_first(call)};
    struct value *x = window_input(call, &window);

    setting_sizes(call, "output_size", window.rank, 0, window.size);
    for (int i = 0; i < window.rank && call_is_sound(call); i++) {
        if (dim_of(x, i + 1) <= 0 || dim_of(x, i + 1) > INT32_MAX || window.size[i] > MOST_BINS)
            return call_refuse(call, "of an input of unknown size, or into so many bins,");
        x = pool_into_bins(&call->b, call->layer->type->op, x, i + 1, window.size[i]);
    }
    x = call->layer->type->op == OP_Max ? call_like_input(call, x) : x;
    return call_return(call, window_output(&call->b, &window, x));
}
