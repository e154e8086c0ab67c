#include "keras/network.h"

#include "keras/layers/builders.h"
#include "keras/stand_ins.h"

const struct kind_row layer_kinds[KIND_TOTAL] = {
#define KIND(name, builder, ...) {builder, .inputs = __VA_ARGS__},
#include "keras/kinds.def"
};

struct layer_tensor *network_add_tensor(struct network *network, struct value *value,
                                        struct mask mask, const struct layer_tensor *source)
{
    struct layer_tensor *tensor = arena_alloc(&network->arena, 1, sizeof *tensor);

    *tensor = (struct layer_tensor){
        network->tensor_count++, value, mask, source && source->source ? source->source : source,
        dtype_of(value),         tensor};
    if (source && dtype_of(source->value) == dtype_of(value))
        tensor->dtype = source->dtype;
    return tensor;
}

/* Returns `name`, with a number if it is taken. `taken` maps each name to its last number. */
static const char *numbered_name(struct arena *arena, struct strmap *taken, const char *name,
                                 const char *separator)
{
    int *last = strmap_get(taken, name);
    const char *unique = name;

    while (strmap_get(taken, unique))
        unique = arena_format(arena, "%s%s%d", name, separator, ++*last);
    strmap_put(taken, unique, arena_alloc(arena, 1, sizeof *last));
    return unique;
}

struct layer_call *call_begin(const struct layer_call *caller, const struct layer *layer)
{
    struct network *network = caller->network;
    struct layer_call *call = arena_alloc(&network->arena, 1, sizeof *call);
    const char *name = caller->layer == &network->model->root
                           ? layer->name
                           : arena_format(&network->arena, "%s/%s", caller->name, layer->name);

    name = numbered_name(&network->arena, &network->names, name, "/call_");
    *call = (struct layer_call){{caller->b.graph, name},
                                network,
                                layer,
                                name,
                                .parent = caller->layer,
                                .training = caller->training,
                                .time_distributions = caller->time_distributions};
    return call;
}

bool call_forward(struct layer_call *call, const layer_tensor_vec *outputs)
{
    for (int i = 0; i < outputs->count; i++) {
        struct layer_tensor *inner = outputs->items[i];

        vec_push(&call->outputs, network_add_tensor(call->network, inner->value, NO_MASK, inner));
        alias_tensor(vec_last(&call->outputs), inner);
    }
    return call_is_sound(call);
}

/* Names each output after the layer, so that users can ask for it and verification can find it. */
static bool name_outputs(struct layer_call *call, int first_new_id)
{
    for (int i = 0; i < call->outputs.count; i++) {
        struct value **value = &call->outputs.items[i]->value;
        const struct node *def = (*value)->def;

        if (def->op == OP_Unknown && def->output_count == 1 && streq(def->name, call->name))
            continue;
        /* A model may end in a stand-in. */
        if (rank_of(*value) == UNKNOWN && def->op != OP_Unknown && !layer_is_model(call->layer))
            return call_unsupported(call, "the rank of its output cannot be told");
        if (def->id < first_new_id || def->output_count > 1 || !strstr(def->name, GENERATED_MARK))
            *value = emit1(&call->b, OP_Identity, *value);
        node_set_name((*value)->def,
                      i == 0 ? call->name
                             : arena_format(&call->network->arena, "%s/output_%d", call->name, i));
    }
    return true;
}

static void apply_arguments(struct layer_call *call)
{
    struct network *network = call->network;
    const cJSON *training = call_argument(call, "training");

    /* Keras 3 overrides this argument when it predicts. */
    if (call_dialect(call) == KERAS_2 && config_reference(training, NULL))
        call_refuse_unknown(call, "tensor for its argument", "training");
    else if (call_dialect(call) == KERAS_2 && training)
        call->training = config_is_true(training);
    if (call->inputs.count > 0 && (call->layer->type->keeps_mask & call_dialect(call)))
        call->output_mask = call->inputs.items[0]->mask;
    for (int i = 0; i < call->inputs.count; i++) {
        if (call->inputs.items[i]->mask.value) {
            network->leaked_kwargs.exist = true;
            network->leaked_kwargs.mask = call->inputs.items[0]->mask;
        }
    }
}

static bool takes_its_inputs(struct layer_call *call)
{
    int wanted = layer_kinds[call->layer->type->kind].inputs, count = call->inputs.count;

    if (wanted == ANY || count == 1 || (wanted == SOME && count > 1))
        return true;
    return call_fail(call, "it cannot take %d inputs", count);
}

static bool build_checked(struct layer_call *call)
{
    bool ok = layer_kinds[call->layer->type->kind].build(call) && call_check_settings(call) &&
              call_check_arguments(call) && call_check_policy(call);

    call->network->read_items.count = call->first_read_item;
    return ok;
}

bool call_run(struct layer_call *call)
{
    struct network *network = call->network;
    struct graph *graph = call->b.graph;
    const struct node *before = graph->last;
    int first_new_id = graph->id_limit;
    bool was_sound = call_is_sound(call);

    call->first_read_item = network->read_items.count;
    call_resolve(call, call_first_argument(call), &call->inputs);
    apply_arguments(call);

    bool ok = call_is_buildable(call) && takes_its_inputs(call) && build_checked(call) &&
              call_check_nodes(call, before ? before->next : graph->first) &&
              name_outputs(call, first_new_id);

    for (int i = 0; ok && i < call->outputs.count; i++)
        call->outputs.items[i]->dtype = call_output_dtype(call, call->outputs.items[i]);
    if (ok)
        alias_unchanged_output(call);
    else if (was_sound)
        ok = put_stand_in(call, before ? before->next : graph->first) &&
             name_outputs(call, first_new_id);
    if (ok)
        type_stand_in(call);
    vec_push(&network->calls, call);
    if (ok && !limit_check(network->module->limits, LIMIT_NODES,
                           (uint64_t)network->module->node_count, network->err))
        network->failed = true;
    return ok && call_is_sound(call);
}

/* Descends through first children to a layer that gives an input shape. Returns NULL for none. */
static const struct layer *first_shaped_layer(const struct layer *layer, const cJSON **shape)
{
    for (;; layer = layer->children) {
        if ((*shape = json_member(layer->config, "batch_shape")) ||
            (*shape = json_member(layer->config, "batch_input_shape")))
            return layer;
        if (layer->child_count == 0 || layer_is(layer, LAYER_TimeDistributed))
            return NULL;
    }
}

static bool read_input_shape(const cJSON *sizes, struct shape *shape, struct diagnostic *err)
{
    if (cJSON_IsArray(sizes))
        return config_shape(sizes, shape, err);
    error_set(err, CAUSE_INPUT, "the file does not give its shape");
    return with_remedy(err, "Start the model with keras.Input(shape), and save it again.");
}

static bool add_input(struct network *network, const char *name, const cJSON *config,
                      const cJSON *sizes)
{
    enum dtype dtype = config_dtype(json_member(config, "dtype"));
    struct shape shape;

    if (config_is_true(json_member(config, "ragged")))
        return unsupported(network->err, "%s: TF.js has no ragged tensors", name);
    if (!read_input_shape(sizes, &shape, network->err))
        return with_context(network->err, "%s", name);
    if (strmap_put(&network->names, name, arena_alloc(&network->arena, 1, sizeof(int))))
        return bad_input(network->err, "%s: two inputs have this name", name);
    /* Keras records the size of the first batch that a model saw, but takes any other too. */
    if (shape.rank > 0 && !network->model->relies_on_batch_size &&
        network->model->dialect != TFJS_LAYERS)
        shape.dims[0] = UNKNOWN;

    struct value *value = graph_add_arg(network->module->main, name,
                                        dtype_size(dtype) > 0 ? dtype : DT_FLOAT, &shape);

    vec_push(&network->inputs, network_add_tensor(network, value, NO_MASK, NULL));
    return true;
}

static bool add_sequential_input(struct network *network, const struct layer *model)
{
    const cJSON *shape;

    if (model->child_count == 0)
        return bad_input(network->err, "the model has no layers");

    const struct layer *first = model->children, *shaped = first_shaped_layer(first, &shape);
    const char *name = layer_is(first, LAYER_InputLayer)
                           ? first->name
                           : arena_format(&network->arena, "%s_input", first->name);

    if (!shaped)
        shape = json_member(model->config, "build_input_shape");
    if (!shape)
        shape = json_member(json_member(model->entry, "build_config"), "input_shape");
    return add_input(network, name, shaped ? shaped->config : NULL, shape);
}

static bool add_functional_inputs(struct network *network, const struct layer *model)
{
    struct strmap layers = {0};
    json_vec references = {0};
    bool ok = true;

    for (int i = 0; i < model->child_count; i++)
        strmap_put(&layers, model->children[i].name, &model->children[i]);
    config_flatten(json_member(model->config, "input_layers"), &references);
    for (int i = 0; ok && i < references.count; i++) {
        const char *name = references.items[i]->child->valuestring;
        const struct layer *layer = strmap_get(&layers, name);
        const cJSON *shape = NULL;

        if (layer)
            first_shaped_layer(layer, &shape);
        ok = add_input(network, name, layer ? layer->config : NULL, shape);
    }
    vec_free(&references);
    strmap_free(&layers);
    return ok;
}

/* Several outputs of one layer are told apart as Keras does it: lstm, lstm_1, lstm_2. */
static void add_results(struct network *network, const struct layer_call *root)
{
    const struct layer *model = root->layer;
    struct strmap taken = {0};
    json_vec references = {0};

    if (layer_is(model, LAYER_Functional))
        config_flatten(json_member(model->config, "output_layers"), &references);
    for (int i = 0; i < root->outputs.count; i++) {
        const char *name = i < references.count ? references.items[i]->child->valuestring
                                                : model->children[model->child_count - 1].name;

        graph_add_result(network->module->main, numbered_name(&network->arena, &taken, name, "_"),
                         root->outputs.items[i]->value);
        vec_push(&network->outputs, root->outputs.items[i]);
    }
    vec_free(&references);
    strmap_free(&taken);
}

struct network *network_new(const struct keras_model *model, const struct limits *limits,
                            struct diagnostics *warnings, struct diagnostic *err)
{
    struct network *network = xcalloc(1, sizeof *network);
    const struct layer *top = &model->root;

    *network = (struct network){model, module_new(limits), .diagnostics = warnings, .err = err};
    network->module->has_signature = true;

    struct layer_call root = {{network->module->main, top->name}, network, top, .name = top->name};
    bool ok = layer_is(top, LAYER_Functional) ? add_functional_inputs(network, top)
                                              : add_sequential_input(network, top);

    root.inputs = network->inputs;
    ok = ok && build_checked(&root) &&
         (root.outputs.count > 0 || bad_input(err, "the model has no outputs"));
    if (ok)
        add_results(network, &root);
    vec_free(&root.outputs);
    if (ok)
        return network;
    network_free(network);
    return NULL;
}

struct module *network_take_module(struct network *network)
{
    struct module *module = network->module;

    network->module = NULL;
    return module;
}

void network_free(struct network *network)
{
    if (!network)
        return;
    for (int i = 0; i < network->calls.count; i++) {
        vec_free(&network->calls.items[i]->inputs);
        vec_free(&network->calls.items[i]->outputs);
        vec_free(&network->calls.items[i]->arguments);
        vec_free(&network->calls.items[i]->converted);
    }
    vec_free(&network->calls);
    vec_free(&network->inputs);
    vec_free(&network->outputs);
    vec_free(&network->read_items);
    strmap_free(&network->names);
    strmap_free(&network->references);
    module_free(network->module);
    arena_free(&network->arena);
    free(network);
}
