/* Sequential and Functional models, at the top or inside another. */
#include "keras/layers/builders.h"

/* One call of a layer, as a Functional model's description lists it. */
struct inbound_node {
    const cJSON *json;
    struct member *member;
    enum { UNSEEN, WAITING, BUILT } state;
    const layer_tensor_vec *outputs;
};

struct member {
    const struct layer *layer;
    struct inbound_node *nodes;
    int node_count;
    bool has_node_zero; /* some reference uses that number */
};

struct model_scope {
    struct layer_call *call;
    struct strmap members;
    struct arena arena;
};

/*
 * A nested model's own graph counts as its node 0, which the file does not list: in Keras 2 for
 * most kinds of model, and in Keras 3 only in the outer model's list of outputs.
 */
static int hidden_nodes(const struct model_scope *scope, const struct member *member,
                        bool is_output)
{
    if (call_dialect(scope->call) == KERAS_3)
        return is_output && layer_is(member->layer, LAYER_Functional);
    return layer_is_model(member->layer) && !member->has_node_zero;
}

static struct inbound_node *find_node(struct model_scope *scope, const cJSON *item, bool is_output)
{
    struct tensor_reference reference = {.layer = ""};
    const struct member *member =
        config_reference(item, &reference) ? strmap_get(&scope->members, reference.layer) : NULL;
    /* Some versions also counted a layer's calls in other models. One call leaves no doubt. */
    int index = !member || member->node_count == 1
                    ? 0
                    : reference.node - hidden_nodes(scope, member, is_output);

    if (member && index >= 0 && index < member->node_count)
        return &member->nodes[index];
    call_fail(scope->call, "it refers to call %d of the layer %s, which it does not describe",
              reference.node, reference.layer);
    return NULL;
}

static bool resolve(struct model_scope *scope, const cJSON *item, bool is_output,
                    layer_tensor_vec *tensors)
{
    json_vec references = {0};

    config_flatten(item, &references);
    for (int i = 0; i < references.count && call_is_sound(scope->call); i++) {
        const struct inbound_node *node = find_node(scope, references.items[i], is_output);
        struct tensor_reference reference = {0};

        config_reference(references.items[i], &reference);
        if (node && node->outputs && reference.output < node->outputs->count)
            vec_push(tensors, node->outputs->items[reference.output]);
        else
            call_fail(scope->call, "the layer %s has no output %d", reference.layer,
                      reference.output);
    }
    vec_free(&references);
    return call_is_sound(scope->call);
}

bool call_resolve(struct layer_call *call, const cJSON *item, layer_tensor_vec *tensors)
{
    int first = tensors->count;

    if (call->scope)
        resolve(call->scope, item, false, tensors);
    for (int i = first; i < tensors->count; i++)
        vec_push(&call->arguments, tensors->items[i]);
    return call_is_sound(call);
}

static void add_member(struct model_scope *scope, const struct layer *layer)
{
    const cJSON *list = json_member(layer->entry, "inbound_nodes");
    struct member *member = arena_alloc(&scope->arena, 1, sizeof *member);
    const cJSON *json = json_first(list, cJSON_Array);

    member->layer = layer;
    member->node_count = layer_is(layer, LAYER_InputLayer) ? 1
                         : json                            ? cJSON_GetArraySize(list)
                                                           : 0;
    member->nodes = arena_alloc(&scope->arena, (size_t)member->node_count, sizeof *member->nodes);
    for (int i = 0; i < member->node_count; i++, json = json ? json->next : NULL)
        member->nodes[i] = (struct inbound_node){.json = json, .member = member};
    if (strmap_put(&scope->members, layer->name, member))
        call_fail(scope->call, "two of its layers are named %s", layer->name);
}

static void list_members(struct model_scope *scope, const struct layer *model)
{
    json_vec references = {0};

    for (int i = 0; i < model->child_count; i++) {
        add_member(scope, &model->children[i]);
        config_find_references(json_member(model->children[i].entry, "inbound_nodes"), &references);
    }
    config_find_references(json_member(model->config, "output_layers"), &references);
    for (int i = 0; i < references.count; i++) {
        struct tensor_reference reference = {0};

        config_reference(references.items[i], &reference);

        struct member *member = strmap_get(&scope->members, reference.layer);

        if (member && reference.node == 0)
            member->has_node_zero = true;
    }
    vec_free(&references);
}

/* A nested model casts what it is given to the dtype of its input. In TF.js it drops the mask. */
static struct layer_tensor *enter_model(struct layer_call *call, const struct layer *input_layer,
                                        struct layer_tensor *tensor)
{
    enum dtype dtype = config_dtype(json_member(input_layer->config, "dtype"));
    struct value *value = tensor->value;

    if (layer_is(input_layer, LAYER_InputLayer) && dtype_is_plain(dtype))
        value = emit_cast(&call->b, value, dtype);
    return network_add_tensor(call->network, value,
                              call_dialect(call) == TFJS_LAYERS ? NO_MASK : tensor->mask, tensor);
}

static bool leave_model(struct layer_call *call, const layer_tensor_vec *outputs,
                        struct leaked_kwargs before)
{
    call_forward(call, outputs);
    if (call_dialect(call) == TFJS_LAYERS) {
        for (int i = 0; i < call->outputs.count; i++)
            call->outputs.items[i]->mask = NO_MASK;
        if (!before.exist)
            call->network->leaked_kwargs = before;
    }
    return call_is_sound(call);
}

static bool feed_inputs(struct model_scope *scope)
{
    struct layer_call *call = scope->call;
    json_vec references = {0};

    config_flatten(json_member(call->layer->config, "input_layers"), &references);
    if (references.count != call->inputs.count)
        call_fail(call, "it takes %d inputs, and is given %d", references.count,
                  call->inputs.count);
    for (int i = 0; i < references.count && call_is_sound(call); i++) {
        struct inbound_node *node = find_node(scope, references.items[i], false);
        layer_tensor_vec *outputs = arena_alloc(&scope->arena, 1, sizeof *outputs);

        if (!node)
            break;
        outputs->items = arena_alloc(&scope->arena, 1, sizeof(struct layer_tensor *));
        outputs->items[outputs->count++] =
            enter_model(call, node->member->layer, call->inputs.items[i]);
        node->outputs = outputs;
        node->state = BUILT;
    }
    vec_free(&references);
    return call_is_sound(call);
}

static void build_node(struct model_scope *scope, struct inbound_node *node)
{
    struct layer_call *call = call_begin(scope->call, node->member->layer);

    call->node = node->json;
    call->node_index = (int)(node - node->member->nodes);
    call->scope = scope;
    call_resolve(call, call_first_argument(call), &call->inputs);
    if (call_run(call))
        node->outputs = &call->outputs;
    node->state = BUILT;
}

/* Builds a node after all that it needs: depth first and last input first, as TF.js runs them. */
static void build_needed(struct model_scope *scope, struct inbound_node *wanted)
{
    VEC(struct inbound_node *) stack = {0};
    json_vec references = {0};

    vec_push(&stack, wanted);
    while (stack.count > 0 && call_is_sound(scope->call)) {
        struct inbound_node *node = vec_last(&stack);

        if (node->state != UNSEEN) {
            if (node->state == WAITING)
                build_node(scope, node);
            stack.count--;
            continue;
        }
        node->state = WAITING;
        references.count = 0;
        config_find_references(node->json, &references);
        for (int i = 0; i < references.count; i++) {
            struct inbound_node *needed = find_node(scope, references.items[i], false);

            if (needed && needed->state == WAITING)
                call_fail(scope->call, "the layer %s depends on itself", node->member->layer->name);
            else if (needed)
                vec_push(&stack, needed);
        }
    }
    vec_free(&references);
    vec_free(&stack);
}

/* Keras 3 runs its layers in the order listed, which matters where one takes a mask away. */
static void build_as_listed(struct model_scope *scope, const struct layer *model)
{
    for (int i = 0; i < model->child_count && call_is_sound(scope->call); i++) {
        struct member *member = strmap_get(&scope->members, model->children[i].name);

        for (int k = 0; k < member->node_count && !member->layer->is_unused; k++)
            build_needed(scope, &member->nodes[k]);
    }
}

bool keras_functional(struct layer_call *call)
{
    const cJSON *wanted = json_member(call->layer->config, "output_layers");
    struct leaked_kwargs before = call->network->leaked_kwargs;
    struct model_scope scope = {.call = call};
    layer_tensor_vec outputs = {0};
    json_vec references = {0};

    call_argument(call, "mask");
    list_members(&scope, call->layer);
    config_flatten(wanted, &references);
    if (feed_inputs(&scope) && call_dialect(call) == KERAS_3)
        build_as_listed(&scope, call->layer);
    for (int i = 0; i < references.count && call_is_sound(call); i++) {
        struct inbound_node *node = find_node(&scope, references.items[i], true);

        if (node)
            build_needed(&scope, node);
    }

    bool ok = resolve(&scope, wanted, true, &outputs) && leave_model(call, &outputs, before);

    vec_free(&references);
    vec_free(&outputs);
    strmap_free(&scope.members);
    arena_free(&scope.arena);
    return ok;
}

bool keras_sequential(struct layer_call *call)
{
    const struct layer *model = call->layer;
    struct leaked_kwargs before = call->network->leaked_kwargs;
    layer_tensor_vec entered = {0};
    const layer_tensor_vec *latest = &entered;

    call_argument(call, "mask");
    for (int i = 0; i < call->inputs.count; i++)
        vec_push(&entered, enter_model(call, model->child_count > 0 ? model->children : model,
                                       call->inputs.items[i]));
    for (int i = 0; i < model->child_count; i++) {
        if (layer_is(&model->children[i], LAYER_InputLayer))
            continue;

        struct layer_call *inner = call_begin(call, &model->children[i]);

        for (int k = 0; k < latest->count; k++)
            vec_push(&inner->inputs, latest->items[k]);
        if (!call_run(inner))
            break;
        latest = &inner->outputs;
    }

    bool ok = call_is_sound(call) && leave_model(call, latest, before);

    vec_free(&entered);
    return ok;
}
