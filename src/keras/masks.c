#include "keras/masks.h"

#include "keras/functions/functions.h"

void alias_tensor(struct layer_tensor *tensor, struct layer_tensor *original)
{
    tensor->mask = original->mask;
    tensor->next_alias = original->next_alias;
    original->next_alias = tensor;
}

void set_mask(struct layer_tensor *tensor, struct mask mask)
{
    struct layer_tensor *alias = tensor;

    do {
        alias->mask = mask;
        alias = alias->next_alias;
    } while (alias != tensor);
}

static bool returns_its_input(const struct layer_call *call)
{
    switch (call->layer->type->kind) {
    case KIND_IDENTITY:
    case KIND_DROPOUT:
        /* Keras 2's Identity and Dropout call tf.identity. */
        return call_dialect(call) == KERAS_3 || call_is(call, LAYER_ActivityRegularization);
    case KIND_NOISE:
        return true;
    case KIND_AUGMENTATION:
    case KIND_RANDOM_CROP:
        /* Keras 3 takes a tensor of rank 3 for one image, and gives it a batch axis meanwhile. */
        return dtype_of(call->outputs.items[0]->value) == dtype_of(call_input(call, 0)) &&
               (call_dialect(call) == KERAS_2 ? !call_is(call, LAYER_RandomCrop)
                                              : rank_of(call_input(call, 0)) == 4);
    case KIND_ACTIVATION:
        return streq(call->activation.name, "linear");
    case KIND_FUNCTION:
        return is_one_of(function_name(call->layer), "Cast ConvertToTensor cast convert_to_tensor");
    default:
        return false;
    }
}

void alias_unchanged_output(struct layer_call *call)
{
    if (call_dialect(call) != TFJS_LAYERS && call->inputs.count == 1 && call->outputs.count == 1 &&
        call->outputs.items[0]->dtype == call->inputs.items[0]->dtype && returns_its_input(call))
        alias_tensor(call->outputs.items[0], call->inputs.items[0]);
}

static const struct value *skip_casts(const struct value *value)
{
    while (value->def->op == OP_Identity || value->def->op == OP_Cast)
        value = input(value->def, 0);
    return value;
}

/* Whether two masks are computed alike. Those of Embedding and Masking are a few nodes deep. */
static bool computed_alike(const struct value *a, const struct value *b, int depth)
{
    a = skip_casts(a);
    b = skip_casts(b);
    if (a == b)
        return true;
    if (a->type.value && b->type.value)
        return a->type.value->count == 1 && b->type.value->count == 1 &&
               tensor_get(a->type.value, 0) == tensor_get(b->type.value, 0);
    if (depth == 0 || a->def->op != b->def->op ||
        (a->def->op != OP_NotEqual && a->def->op != OP_Any))
        return false;
    return computed_alike(input(a->def, 0), input(b->def, 0), depth - 1) &&
           computed_alike(input(a->def, 1), input(b->def, 1), depth - 1);
}

bool call_has_mask_argument(const struct layer_call *call)
{
    /* Keras 3 saves `mask=None` for every call without a mask, and fills it in when it runs. */
    return call_argument(call, "mask") || (call_dialect(call) == KERAS_2 &&
                                           cJSON_HasObjectItem(node_keywords(call->node), "mask"));
}

struct mask call_given_mask(struct layer_call *call, const cJSON *item, struct mask own)
{
    if (!item || cJSON_IsNull(item))
        return NO_MASK;

    struct value *given = call_value(call, item, DT_UNKNOWN);

    /* Keras 3 saves the input's own mask as op layers. */
    return own.value && computed_alike(given, own.value, 2) ? own : (struct mask){given, call};
}

struct mask call_input_mask(struct layer_call *call)
{
    const cJSON *argument = call_argument(call, "mask");
    const cJSON *first = json_first(argument, cJSON_Array);
    struct mask own = call->inputs.items[0]->mask;

    if (call_dialect(call) == TFJS_LAYERS || !call_has_mask_argument(call))
        return own;
    /* A recurrent layer may get a list, with one mask for the input and one for each state. */
    if (cJSON_IsNull(first) || config_reference(first, NULL))
        argument = first;
    return call_given_mask(call, argument, own);
}

struct mask call_use_mask(struct layer_call *call)
{
    call->used_mask = call_dialect(call) == TFJS_LAYERS ? call->network->leaked_kwargs.mask
                                                        : call_input_mask(call);
    return call->used_mask;
}

struct mask call_passed_mask(struct layer_call *call)
{
    bool is_by_position =
        call_argument(call, "mask") && !json_member(node_keywords(call->node), "mask");

    /* Keras 3 looks for the mask only among the keywords. */
    return is_by_position ? call->inputs.items[0]->mask : call_input_mask(call);
}
