/* TF.js propagates masks differently from Keras. What would change a result is fixed or refused. */
#include "writers/layers/translation.h"

static bool is_recurrent(const struct layer_call *call)
{
    return call->layer->type->kind == KIND_RECURRENT || call_is(call, LAYER_Bidirectional);
}

static bool returns_sequence(const struct layer_call *call)
{
    return rank_of(call->outputs.items[0]->value) == rank_of(call_input(call, 0));
}

/* Whether the source outputs zeros at a masked step, where TF.js always outputs the state. */
static bool outputs_zeros(const struct layer_call *call)
{
    if (call_dialect(call) == TFJS_LAYERS)
        return false;
    return call_is(call, LAYER_Bidirectional) ? returns_sequence(call)
                                              : setting_bool(call, "zero_output_for_mask", false);
}

/* Multiplies by a second, fixed embedding of the same ids: 0 for the padding, and else 1. */
static void append_zeroing(struct translation *t, const struct layer_call *embedding)
{
    int64_t rows = layer_weight(embedding->layer, "embeddings")->shape.dims[0];
    struct tensor *table = tensor_new(DT_FLOAT, &SHAPE(rows, 1));
    struct draft_port factors[] = {t->x, t->x};

    for (int64_t id = 0; id < rows; id++)
        table->f32[id] = id > 0;
    t->x = port_of(t, embedding->inputs.items[0]);

    cJSON *config = append_layer(t, LAYER_Embedding);

    cJSON_AddNumberToObject(config, "input_dim", (double)rows);
    cJSON_AddNumberToObject(config, "output_dim", 1);
    cJSON_AddFalseToObject(config, "trainable");
    attach_weight(t, "embeddings", constant_from_tensor(table));
    /* With the unmasked factor first, the product has no mask, rather than a garbled one. */
    factors[0] = t->x;
    append_joining(t, LAYER_Multiply, factors, 2);
}

static void follow_recurrent(struct translation *t)
{
    const struct layer_call *call = t->call, *origin = call->used_mask.origin;
    const struct layer *inner =
        call_is(call, LAYER_Bidirectional) ? call->layer->children : call->layer;
    bool starts_elsewhere = call->inputs.count > 1 && call_dialect(call) != TFJS_LAYERS;

    if (!outputs_zeros(call) && !starts_elsewhere)
        return;
    if (!returns_sequence(call) || config_is_true(json_member(inner->config, "go_backwards")) ||
        (call_is(call, LAYER_Bidirectional) &&
         (call->outputs.count > 1 ||
          config_is_true(json_member(call->layer->children[1].config, "unroll")))))
        refuse_layer(t, "recurrent layer that outputs what this one does at a masked step");
    else if (outputs_zeros(call) && call == t->last_mask_user && call->outputs.count == 1 &&
             call_is(origin, LAYER_Embedding))
        append_zeroing(t, origin);
    else
        t->differs_under[call->outputs.items[0]->id] = origin;
}

/* Whether each time step of the output depends only on the same step of the input. */
static bool is_stepwise(struct layer_call *call)
{
    enum layer_kind kind = call->layer->type->kind;

    if (kind == KIND_LAYER_NORM || kind == KIND_SOFTMAX)
        return setting_axes(call, "axis", rank_of(call_input(call, 0))).at[0] > 1;
    return call->time_distributions > 0 || kind == KIND_DENSE || kind == KIND_ACTIVATION ||
           kind == KIND_PRELU || kind == KIND_DROPOUT || kind == KIND_NOISE ||
           kind == KIND_IDENTITY || kind == KIND_BATCH_NORM;
}

static void refuse_padding(struct translation *t)
{
    call_unsupported(t->call,
                     "it depends on what a recurrent layer outputs at masked steps, which is "
                     "zeros in Keras but not in TF.js");
}

void follow_masks(struct translation *t)
{
    struct layer_call *call = t->call;
    const struct layer_call *origin = call->used_mask.origin;

    if (origin && (!is_recurrent(call) || call->time_distributions > 0 ||
                   (!call_is(origin, LAYER_Embedding) && !call_is(origin, LAYER_Masking)))) {
        refuse_layer(t, "way to give this layer its mask");
        return;
    }
    for (int i = 0; i < call->inputs.count + call->arguments.count; i++) {
        const struct layer_tensor *tensor = i < call->inputs.count
                                                ? call->inputs.items[i]
                                                : call->arguments.items[i - call->inputs.count];
        const struct layer_call *differs = t->differs_under[original_tensor(tensor)->id];

        if (differs && is_stepwise(call) && call->outputs.count > 0)
            t->differs_under[call->outputs.items[0]->id] = differs;
        else if (differs && differs != origin)
            refuse_padding(t);
    }
    if (!origin || !call_is_sound(call))
        return;
    follow_recurrent(t);
    exclude_backends(t, "webgpu", "a masked recurrent layer", "it cannot transpose the mask");
}

/* Returns the source's call that a written call is part of. Wrappers share their layer's name. */
static const struct layer_call *source_call(const struct draft *draft,
                                            const struct layer_call *call)
{
    const struct draft_layer *layer = call ? strmap_get(&draft->by_name, call->layer->name) : NULL;

    return layer ? layer->nodes.items[call->node_index]->origin : NULL;
}

void compare_masks(struct translation *t, const struct network *source,
                   const struct network *written)
{
    bool has_initial_state = false;

    for (int i = 0; i < source->outputs.count; i++) {
        t->call = (struct layer_call *)port_of(t, source->outputs.items[i]).node->origin;
        if (t->differs_under[original_tensor(source->outputs.items[i])->id])
            refuse_padding(t);
    }
    for (int i = 0; i < written->calls.count; i++) {
        const struct layer_call *call = written->calls.items[i];

        if (!is_recurrent(call))
            continue;
        t->call = (struct layer_call *)source_call(&t->draft, call);
        if (source_call(&t->draft, call->used_mask.origin) != t->call->used_mask.origin)
            call_unsupported(t->call, "TF.js would give it another mask than Keras does");
        if (has_initial_state)
            warn_once(t, "predict() works, but in fit() TF.js hands this layer an earlier one's "
                         "initial state, and throws");
        has_initial_state = has_initial_state || call->inputs.count > 1;
    }
}
