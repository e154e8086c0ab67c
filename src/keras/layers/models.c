/* Sequential and Functional models, at the top or inside another. */
#include "keras/layers/builders.h"

/* One call of a layer, as a Functional model's description lists it. */
struct inbound_node {
    const cJSON *json;
    struct model_member *member;
    bool is_input;
    struct layer_call *call;
    layer_tensor_vec outputs; /* borrowed; empty until the call has run */

    enum { UNSEEN, WAITING, LISTED } state; /* for list_needed */
    int depth, arrival;                     /* for sort_by_depth */
};

typedef VEC(struct inbound_node *) inbound_vec;

struct model_member {
    const struct layer *layer;
    struct inbound_node *nodes;
    int node_count;
    bool has_node_zero; /* some reference uses that number */
    int depth;          /* the greatest of its nodes so far */
};

struct model_scope {
    struct layer_call *call;
    struct strmap members;
    layer_tensor_vec inputs;
    struct arena arena;
};

/*
 * A nested model's own graph counts as its node 0, which the file does not list: in Keras 2 for
 * most kinds of model, and in Keras 3 only in the outer model's list of outputs.
 */
static int hidden_nodes(const struct model_scope *scope, const struct model_member *member,
                        bool is_output)
{
    if (call_dialect(scope->call) == KERAS_3)
        return is_output && layer_is(member->layer, LAYER_Functional);
    return layer_is_model(member->layer) && !member->has_node_zero;
}

static struct inbound_node *find_node(struct model_scope *scope, const cJSON *item, bool is_output)
{
    struct tensor_reference reference = {.layer = ""};
    const struct model_member *member =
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

static void find_nodes(struct model_scope *scope, const json_vec *references, bool is_output,
                       inbound_vec *nodes)
{
    for (int i = 0; i < references->count; i++) {
        struct inbound_node *node = find_node(scope, references->items[i], is_output);

        if (node)
            vec_push(nodes, node);
    }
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
        if (node && reference.output < node->outputs.count)
            vec_push(tensors, node->outputs.items[reference.output]);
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
    struct model_member *member = arena_alloc(&scope->arena, 1, sizeof *member);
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

        struct model_member *member = strmap_get(&scope->members, reference.layer);

        if (member && reference.node == 0)
            member->has_node_zero = true;
    }
    vec_free(&references);
}

static bool feed_inputs(struct model_scope *scope)
{
    struct layer_call *call = scope->call;
    json_vec references = {0};
    inbound_vec nodes = {0};
    layer_vec layers = {0};

    config_flatten(json_member(call->layer->config, "input_layers"), &references);
    find_nodes(scope, &references, false, &nodes);
    for (int i = 0; i < nodes.count; i++)
        vec_push(&layers, nodes.items[i]->member->layer);
    enter_model(call, &layers, &scope->inputs);
    for (int i = 0; i < scope->inputs.count; i++) {
        nodes.items[i]->is_input = true;
        nodes.items[i]->outputs = (layer_tensor_vec){.items = &scope->inputs.items[i], .count = 1};
    }
    vec_free(&layers);
    vec_free(&nodes);
    vec_free(&references);
    return call_is_sound(call);
}

/* Replaces `parents` with the nodes whose outputs the node takes, in the order of its arguments. */
static void list_parents(struct model_scope *scope, const struct inbound_node *node,
                         inbound_vec *parents)
{
    json_vec references = {0};

    parents->count = 0;
    config_flatten(node->json, &references);
    config_flatten(node_keywords(node->json), &references);
    find_nodes(scope, &references, false, parents);
    vec_free(&references);
}

/* Lists the nodes that `outputs` need, depth first, each after its parents. Leaves out inputs. */
static void list_needed(struct model_scope *scope, const inbound_vec *outputs,
                        bool last_parent_first, inbound_vec *needed)
{
    inbound_vec stack = {0}, parents = {0};

    for (int i = outputs->count - 1; i >= 0; i--)
        vec_push(&stack, outputs->items[i]);
    while (stack.count > 0 && call_is_sound(scope->call)) {
        struct inbound_node *node = vec_last(&stack);

        if (node->is_input || node->state != UNSEEN) {
            if (node->state == WAITING) {
                vec_push(needed, node);
                node->state = LISTED;
            }
            stack.count--;
            continue;
        }
        node->state = WAITING;
        list_parents(scope, node, &parents);
        for (int i = 0; i < parents.count; i++) {
            struct inbound_node *parent =
                parents.items[last_parent_first ? i : parents.count - 1 - i];

            if (parent->state == WAITING)
                call_fail(scope->call, "the layer %s depends on itself", node->member->layer->name);
            vec_push(&stack, parent);
        }
    }
    for (int i = 0; i < needed->count; i++)
        needed->items[i]->state = UNSEEN;
    vec_free(&parents);
    vec_free(&stack);
}

static int compare_depths(const void *a, const void *b)
{
    const struct inbound_node *x = *(struct inbound_node *const *)a;
    const struct inbound_node *y = *(struct inbound_node *const *)b;

    return x->depth != y->depth ? y->depth - x->depth : x->arrival - y->arrival;
}

/*
 * Sorts the nodes as Keras runs them: by falling distance from the outputs, and then as a walk from
 * there meets them. The order matters where a layer changes the mask of a tensor that others take.
 */
static void sort_by_depth(struct model_scope *scope, inbound_vec *nodes)
{
    inbound_vec parents = {0};
    int arrivals = 0;

    for (int i = nodes->count - 1; i >= 0; i--) {
        struct inbound_node *node = nodes->items[i];

        node->depth = node->member->depth = MAX(node->depth, node->member->depth);
        node->arrival = node->arrival ? node->arrival : ++arrivals;
        list_parents(scope, node, &parents);
        for (int k = 0; k < parents.count; k++) {
            struct inbound_node *parent = parents.items[k];

            parent->depth = MAX(parent->depth, node->depth + 1);
            parent->arrival = parent->arrival ? parent->arrival : ++arrivals;
        }
    }
    if (nodes->count > 1)
        qsort((void *)nodes->items, (size_t)nodes->count, sizeof(void *), compare_depths);
    vec_free(&parents);
}

static bool may_change_masks(const struct layer *model)
{
    for (int i = 0; i < model->child_count; i++)
        if (layer_is_model(&model->children[i]) ||
            layer_is(&model->children[i], LAYER_MultiHeadAttention))
            return true;
    return false;
}

static void list_all_nodes(const struct model_scope *scope, inbound_vec *nodes)
{
    const struct layer *model = scope->call->layer;

    for (int i = 0; i < model->child_count; i++) {
        struct model_member *member = strmap_get(&scope->members, model->children[i].name);

        for (int k = 0; k < member->node_count && !member->layer->is_unused; k++)
            vec_push(nodes, &member->nodes[k]);
    }
}

/*
 * Begins the calls, which numbers those of a shared layer: as Keras 3 lists them, and else as TF.js
 * runs them. Fills `order` with the order to run them in.
 */
static void plan_calls(struct model_scope *scope, const inbound_vec *outputs, inbound_vec *order)
{
    enum dialect dialect = call_dialect(scope->call);
    inbound_vec all = {0};

    list_all_nodes(scope, &all);
    list_needed(scope, dialect == KERAS_3 ? &all : outputs, true, order);
    vec_free(&all);
    for (int i = 0; i < order->count; i++) {
        struct inbound_node *node = order->items[i];

        node->call = call_begin(scope->call, node->member->layer);
        node->call->node = node->json;
        node->call->node_index = (int)(node - node->member->nodes);
        node->call->scope = scope;
    }
    if (dialect == TFJS_LAYERS || !may_change_masks(scope->call->layer))
        return;
    order->count = 0;
    list_needed(scope, outputs, false, order);
    sort_by_depth(scope, order);
}

/* The file does not say whether a subclass overrides call(). */
static void warn_of_subclass(struct layer_call *call)
{
    if (layer_is_subclass(call->layer))
        call_warn(call,
                  arena_format(&call->network->arena,
                               "the model is of the custom class %.60s, and is converted as its "
                               "graph of layers, without any call() of that class",
                               call->layer->class_name),
                  "If the class overrides call(), export a SavedModel and convert that.");
}

bool keras_functional(struct layer_call *call)
{
    const cJSON *wanted = json_member(call->layer->config, "output_layers");
    struct leaked_kwargs before = call->network->leaked_kwargs;
    struct model_scope scope = {.call = call};
    inbound_vec output_nodes = {0}, order = {0};
    layer_tensor_vec outputs = {0};
    json_vec references = {0};

    warn_of_subclass(call);
    list_members(&scope, call->layer);
    config_flatten(wanted, &references);
    find_nodes(&scope, &references, true, &output_nodes);
    if (feed_inputs(&scope))
        plan_calls(&scope, &output_nodes, &order);
    for (int i = 0; i < order.count && call_is_sound(call); i++)
        if (call_run(order.items[i]->call))
            order.items[i]->outputs = order.items[i]->call->outputs;

    bool ok = resolve(&scope, wanted, true, &outputs) && leave_model(call, &outputs, before);

    vec_free(&references);
    vec_free(&outputs);
    vec_free(&order);
    vec_free(&output_nodes);
    vec_free(&scope.inputs);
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
    layer_vec first_layers = {0};

    for (int i = 0; i < call->inputs.count; i++)
        vec_push(&first_layers, model->child_count > 0 ? model->children : model);
    enter_model(call, &first_layers, &entered);
    for (int i = 0; i < model->child_count && call_is_sound(call); i++) {
        if (layer_is(&model->children[i], LAYER_InputLayer))
            continue;

        struct layer_call *inner = call_begin(call, &model->children[i]);

        for (int k = 0; k < latest->count; k++)
            vec_push(&inner->inputs, latest->items[k]);
        if (call_run(inner))
            latest = &inner->outputs;
    }

    bool ok = call_is_sound(call) && leave_model(call, latest, before);

    vec_free(&first_layers);
    vec_free(&entered);
    return ok;
}
