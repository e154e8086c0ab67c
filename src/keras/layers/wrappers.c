/* Layers that call another layer. Bidirectional is in recurrent.c. */
#include "keras/layers/builders.h"

/* Keras 2 asks the inner layer for the mask, and else reduces the input's to the time steps. */
static struct mask keras_2_mask(struct layer_call *call, struct mask outer, struct mask inner)
{
    struct builder *b = &call->b;

    if (inner.value)
        return (struct mask){emit_unmerge_axes(b, inner.value, call_input(call, 0), 2), call};
    if (!outer.value || rank_of(outer.value) <= 2)
        return outer;

    struct value *axes = emit_axes(b, axes_between(2, rank_of(outer.value)));

    return (struct mask){emit_reduce(b, OP_Any, emit_cast(b, outer.value, DT_BOOL), axes, false),
                         call};
}

/* Merges the time axis into the batch, and calls the inner layer once. */
bool keras_time_distributed(struct layer_call *call)
{
    struct builder *b = &call->b;
    const struct layer_tensor *outer = call->inputs.items[0];
    struct mask mask = call_input_mask(call), passed = call_passed_mask(call), merged = NO_MASK;

    if (!call_require_rank(call, outer->value, 3, MAX_RANK) ||
        (mask.value && call_dialect(call) != TFJS_LAYERS &&
         !call_require_rank(call, mask.value, 2, MAX_RANK)))
        return false;
    /* Only the layers of a model can make use of a mask that has one value for each step. */
    if (mask.value && call_dialect(call) != TFJS_LAYERS &&
        (rank_of(mask.value) > 2 || layer_is_model(call->layer->children)))
        merged = (struct mask){emit_merge_axes(b, mask.value, 0, 2), call};

    struct layer_call *inner = call_begin(call, call->layer->children);

    inner->time_distributions++;
    vec_push(
        &inner->inputs,
        network_add_tensor(call->network, emit_merge_axes(b, outer->value, 0, 2), merged, outer));
    if (!call_run(inner))
        return false;
    for (int i = 0; i < inner->outputs.count; i++) {
        const struct layer_tensor *y = inner->outputs.items[i];
        bool is_unchanged = y->mask.value && y->mask.value == merged.value;

        vec_push(&call->outputs,
                 network_add_tensor(call->network, emit_unmerge_axes(b, y->value, outer->value, 2),
                                    call_dialect(call) != KERAS_2 || is_unchanged
                                        ? passed
                                        : keras_2_mask(call, mask, y->mask),
                                    y));
    }
    return true;
}

/* Only calls the inner layer, whose kernel was saved already normalized. */
bool keras_spectral_norm(struct layer_call *call)
{
    struct layer_call *inner = call_begin(call, call->layer->children);
    enum dtype dtype = dtype_of(call_input(call, 0));

    if (call->training)
        return call_refuse(call, "with training=True, which changes its kernel on every call,");
    vec_push(&inner->inputs, call->inputs.items[0]);
    if (!call_run(inner))
        return false;
    /* Keras 3 casts the result to the input's dtype, even that of an Embedding's ids. */
    if (call_dialect(call) == KERAS_3 && !dtype_is_float(dtype))
        return call_return(call, emit_cast(&call->b, inner->outputs.items[0]->value, dtype));
    return call_forward(call, &inner->outputs);
}
