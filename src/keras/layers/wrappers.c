/* Layers that call another layer. Bidirectional is in recurrent.c. */
#include "keras/layers/builders.h"

/* Merges the time axis into the batch, and calls the inner layer once. */
bool keras_time_distributed(struct layer_call *call)
{
    struct builder *b = &call->b;
    const struct layer_tensor *outer = call->inputs.items[0];
    struct mask mask = NO_MASK;

    call_argument(call, "mask");
    if (!call_require_rank(call, outer->value, 3, MAX_RANK))
        return false;
    if (outer->mask.value && rank_of(outer->mask.value) > 2 && call_dialect(call) != TFJS_LAYERS)
        mask = (struct mask){emit_merge_axes(b, outer->mask.value, 0, 2), call};

    struct layer_call *inner = call_begin(call, call->layer->children);

    inner->time_distributions++;
    vec_push(
        &inner->inputs,
        network_add_tensor(call->network, emit_merge_axes(b, outer->value, 0, 2), mask, outer));
    if (!call_run(inner))
        return false;
    for (int i = 0; i < inner->outputs.count; i++) {
        const struct layer_tensor *y = inner->outputs.items[i];

        mask = outer->mask;
        /* Keras 2 asks the inner layer for the mask, and else reduces the input's to the steps. */
        if (call_dialect(call) == KERAS_2 && y->mask.value)
            mask = (struct mask){emit_unmerge_axes(b, y->mask.value, outer->value, 2), call};
        else if (call_dialect(call) == KERAS_2 && mask.value && rank_of(mask.value) > 2)
            mask = (struct mask){emit_reduce(b, OP_Any, mask.value,
                                             emit_axes(b, axes_between(2, rank_of(mask.value))),
                                             false),
                                 call};
        vec_push(&call->outputs,
                 network_add_tensor(call->network, emit_unmerge_axes(b, y->value, outer->value, 2),
                                    mask, y));
    }
    return true;
}

/* Only calls the inner layer, whose kernel was saved already normalized. */
bool keras_spectral_norm(struct layer_call *call)
{
    struct layer_call *inner = call_begin(call, call->layer->children);

    vec_push(&inner->inputs, call->inputs.items[0]);
    return call_run(inner) && call_forward(call, &inner->outputs);
}
