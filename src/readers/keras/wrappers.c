/* Layers that hold another layer. */
#include "readers/keras/recurrent.h"

static struct value *run_direction(struct layer_call *call, struct recurrence recurrence, int side,
                                   value_vec *states)
{
    struct layer_call part = call_part(call, &call->layer->children[side]);
    bool returns_sequence = setting_bool(&part, "return_sequences", false);
    /* Unless the file describes the backward layer, it is the forward one turned around. */
    bool is_turned = side == 1 && !setting(call, "backward_layer");
    int half = recurrence.initial.count / 2;

    part.b.scope =
        arena_format(&call->network->arena, "%s/%s", call->name, side ? "backward" : "forward");
    recurrence.backwards = setting_bool(&part, "go_backwards", false) != is_turned;
    recurrence.zero_if_masked = returns_sequence && call_dialect(call) != TFJS_LAYERS;
    if (half > 0)
        recurrence.initial = (struct values){recurrence.initial.items + side * half, half};

    struct value *y = recurrence_run(&part, &recurrence, states);

    if (!returns_sequence)
        call->output_mask = NO_MASK;
    else if (side == 1)
        y = emit2(&call->b, OP_ReverseV2, y,
                  emit_ints(&call->b, !setting_bool(&part, "time_major", false)));
    return y;
}

static void return_merged(struct layer_call *call, struct value *forward, struct value *backward)
{
    struct builder *b = &call->b;
    const char *mode = setting_text(call, "merge_mode", "concat");

    if (cJSON_IsNull(cJSON_GetObjectItemCaseSensitive(call->layer->config, "merge_mode"))) {
        call_return(call, forward);
        call_return(call, backward);
    } else if (streq(mode, "concat")) {
        call_return(call, emit_concat(b, VALUES(forward, backward), rank_of(forward) - 1));
    } else if (is_one_of(mode, "sum mul ave")) {
        struct value *y = emit2(b, streq(mode, "mul") ? OP_Mul : OP_AddV2, forward, backward);

        call_return(call, streq(mode, "ave") ? emit_with_scalar(b, OP_Mul, y, 0.5) : y);
    } else {
        call_reject_setting(call, "merge_mode");
    }
}

bool keras_bidirectional(struct layer_call *call)
{
    value_vec initial = {0}, states = {0};
    struct recurrence recurrence = recurrence_read(call, &initial);

    if (initial.count % 2 != 0)
        call_fail(call, "it is given an odd number of states");

    struct value *forward = run_direction(call, recurrence, 0, &states);

    return_merged(call, forward, run_direction(call, recurrence, 1, &states));
    return_states(call, call->layer->children, &states);
    vec_free(&initial);
    vec_free(&states);
    return call_is_sound(call);
}

/* The time steps join the batch, for one call of the layer inside. */
bool keras_time_distributed(struct layer_call *call)
{
    struct builder *b = &call->b;
    const struct layer_tensor *outer = call->inputs.items[0];
    struct mask mask = NO_MASK;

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

/* Training leaves the inner layer's kernel normalized. */
bool keras_spectral_norm(struct layer_call *call)
{
    struct layer_call *inner = call_begin(call, call->layer->children);

    vec_push(&inner->inputs, call->inputs.items[0]);
    return call_run(inner) && call_forward(call, &inner->outputs);
}
