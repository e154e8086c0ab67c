/* Translates the calls that the outputs need, and reads the result as TF.js would. */
#include "writers/layers_model.h"

#include "base/mention.h"
#include "keras/stored_forms.h"
#include "writers/layers/translation.h"

struct layers_model {
    struct model_files files;
    int layer_count;
    unsigned backends;
    struct arena arena;
};

/* A kind that is not listed is refused. Models and wrappers are flattened, and need none. */
static translator *const translators[KIND_TOTAL] = {
    [KIND_IDENTITY] = translate_identity,
    [KIND_AUGMENTATION] = translate_identity,
    [KIND_DENSE] = translate_dense,
    [KIND_EMBEDDING] = translate_embedding,
    [KIND_MASKING] = translate_unchanged,
    [KIND_PERMUTE] = translate_unchanged,
    [KIND_REPEAT_VECTOR] = translate_unchanged,
    [KIND_DROPOUT] = translate_dropout,
    [KIND_NOISE] = translate_noise,
    [KIND_ACTIVATION] = translate_activation,
    [KIND_PRELU] = translate_prelu,
    [KIND_SOFTMAX] = translate_softmax,
    [KIND_CONV] = translate_conv,
    [KIND_CONV_TRANSPOSE] = translate_conv,
    [KIND_DEPTHWISE_CONV] = translate_conv,
    [KIND_SEPARABLE_CONV] = translate_conv,
    [KIND_POOL] = translate_pool,
    [KIND_GLOBAL_POOL] = translate_global_pool,
    [KIND_BATCH_NORM] = translate_batch_norm,
    [KIND_LAYER_NORM] = translate_layer_norm,
    [KIND_MERGE] = translate_merge,
    [KIND_CONCATENATE] = translate_concatenate,
    [KIND_DOT] = translate_dot,
    [KIND_RESHAPE] = translate_reshape,
    [KIND_FLATTEN] = translate_reshape,
    [KIND_ZERO_PADDING] = translate_margins,
    [KIND_CROPPING] = translate_margins,
    [KIND_UP_SAMPLING] = translate_up_sampling,
    [KIND_RESIZING] = translate_resizing,
    [KIND_CENTER_CROP] = translate_resizing,
    [KIND_RANDOM_CROP] = translate_resizing,
    [KIND_RECURRENT] = translate_recurrent,
    [KIND_BIDIRECTIONAL] = translate_bidirectional,
    [KIND_FUNCTION] = translate_from_graph,
    [KIND_OP_LAYER] = translate_from_graph,
    [KIND_RESCALING] = translate_from_graph,
    [KIND_NORMALIZATION] = translate_from_graph,
    [KIND_LAYER_SCALE] = translate_from_graph,
    [KIND_SCALED_SUM] = translate_from_graph,
};

static void mark_needed(bool *needed, const layer_tensor_vec *tensors)
{
    for (int i = 0; i < tensors->count; i++)
        needed[original_tensor(tensors->items[i])->id] = true;
}

static bool is_needed(const bool *needed, const struct layer_call *call)
{
    for (int i = 0; i < call->outputs.count; i++)
        if (needed[call->outputs.items[i]->id])
            return true;
    return false;
}

/* Marks by id the tensors that the outputs need, which leaves out those that only compute masks. */
static bool *find_needed(const struct network *network)
{
    bool *needed = xcalloc((size_t)network->tensor_count, sizeof *needed);

    mark_needed(needed, &network->outputs);
    for (int i = network->calls.count - 1; i >= 0; i--) {
        const struct layer_call *call = network->calls.items[i];

        if (is_needed(needed, call))
            mark_needed(needed, call->layer->type->kind == KIND_FUNCTION ? &call->arguments
                                                                         : &call->inputs);
    }
    return needed;
}

/* Whether an input can stay an integer. Of TF.js's layers, only Embedding surely takes those. */
static bool is_only_embedded(const struct value *value)
{
    for_each_use (use, value)
        if (!op_among(use->user->op, OP_GatherV2, OP_NotEqual) &&
            !(use->user->op == OP_Cast && dtype_of(output(use->user, 0)) == DT_INT32))
            return false;
    return dtype_is_integer(dtype_of(value));
}

static bool add_input(struct translation *t, const struct network *network, int index)
{
    const struct layer_tensor *tensor = network->inputs.items[index];
    const char *name = network->module->main->arg_names.items[index];
    struct draft_node *node = draft_add(&t->draft, LAYER_InputLayer, NULL, 0);
    cJSON *shape = cJSON_AddArrayToObject(node->layer->config, "batch_input_shape");

    if (!draft_name_is_free(&t->draft, name) || dtype_of(tensor->value) == DT_STRING)
        return unsupported(network->err, "%s: TF.js layers take no input of this name or dtype",
                           name);
    for (int axis = 0; axis < rank_of(tensor->value); axis++) {
        int64_t size = dim_of(tensor->value, axis);

        cJSON_AddItemToArray(shape, size == UNKNOWN ? cJSON_CreateNull()
                                                    : cJSON_CreateNumber((double)size));
    }
    cJSON_AddStringToObject(node->layer->config, "dtype",
                            is_only_embedded(tensor->value) ? "int32" : "float32");
    draft_name(&t->draft, node->layer, name);
    t->ports[tensor->id] = (struct draft_port){node, 0};
    vec_push(&t->draft.inputs, t->ports[tensor->id]);
    return true;
}

/* Names the layers from `first` on. The end of the chain takes the source layer's name. */
static void name_layers(struct translation *t, int first, const struct strmap *outermost)
{
    const struct layer_call *call = t->call;
    const struct layer *owner = strmap_get(outermost, call->layer->name);
    bool keeps_name =
        (!owner || owner == call->layer) && draft_name_is_free(&t->draft, call->layer->name);
    const char *name = keeps_name ? call->layer->name : call->name;

    for (int i = first; i < t->draft.layers.count; i++) {
        struct draft_layer *layer = t->draft.layers.items[i];
        char *kind = snake_case(layer_types[layer->class].class_name);

        draft_name(&t->draft, layer,
                   layer == t->x.node->layer ? name
                                             : arena_format(&t->draft.arena, "%s/%s", name, kind));
        free(kind);
    }
}

static void check_softmax(struct translation *t, const struct value *y)
{
    enum { MOST_WEBGPU_ROWS = 65535 };

    if (y->def->op == OP_Softmax &&
        shape_product(shape_of(y), 1, rank_of(y) - 1) > MOST_WEBGPU_ROWS)
        exclude_backends(t, "webgpu", "a softmax of over 65,535 rows", "it spoils the last value");
}

static void translate_call(struct translation *t, struct layer_call *call,
                           const struct strmap *outermost)
{
    const struct layer_type *type = call->layer->type;
    int first = t->draft.layers.count;

    t->call = call;
    if (!translators[type->kind]) {
        refuse_layer(t, "%s", call->layer->class_name);
        return;
    }
    if (computes_in_bfloat16(call->layer)) {
        refuse_layer(t, "%s that computes in bfloat16", call->layer->class_name);
        return;
    }
    if (call->inputs.count > 0)
        t->x = port_of(t, call->inputs.items[0]);
    if (type->tfjs_wrong_on)
        exclude_backends(t, type->tfjs_wrong_on, type->class_name, "it computes other numbers");
    if (call->outputs.count > 0)
        check_softmax(t, call->outputs.items[0]->value);
    translators[type->kind](t);
    if (call_is_sound(call))
        follow_masks(t);
    if (!call_is_sound(call))
        return;
    draft_share(&t->draft, first);
    name_layers(t, first, outermost);
    for (int i = 0; i < call->outputs.count; i++)
        t->ports[call->outputs.items[i]->id] = (struct draft_port){t->x.node, i};
}

/* The layers inside take a nested model's inputs as they are, which is right for floats and ids. */
static void check_converted_inputs(struct layer_call *call)
{
    for (int i = 0; i < call->converted.count; i++) {
        const struct value *value = call->converted.items[i]->value;

        if (value->def->op != OP_Cast ||
            !(dtype_is_float(dtype_of(value)) || is_only_embedded(value)))
            call_unsupported(call, "TF.js layers cannot cast or reshape a nested model's input");
    }
}

/* Takes a name from the layer that has it, such as one for another call of the same source. */
static void take_name(struct draft *draft, struct draft_layer *layer, const char *name)
{
    struct draft_layer *holder = strmap_get(&draft->by_name, name);

    if (holder)
        draft_name(draft, holder, name);
    layer->name = arena_strdup(&draft->arena, name);
    strmap_put(&draft->by_name, layer->name, layer);
}

/* An output is known by its layer's name. If that is another, it gets a layer of its own. */
static bool add_output(struct translation *t, const struct network *network, int index)
{
    const char *name = network->module->main->result_names.items[index];
    const struct layer_tensor *tensor = network->outputs.items[index];
    const struct draft_layer *holder = strmap_get(&t->draft.by_name, name);
    struct draft_port port = port_of(t, tensor);

    if (!port.node->origin)
        return unsupported(network->err, "%s: TF.js layers cannot have an input as an output",
                           name);
    if (!dtype_is_float(dtype_of(tensor->value)))
        return unsupported(network->err, "%s: TF.js layers give no output of this dtype", name);
    if (holder ? holder->class == LAYER_InputLayer : !draft_name_is_free(&t->draft, name))
        return unsupported(network->err, "%s: TF.js layers take no output of this name", name);
    if (holder != port.node->layer) {
        struct draft_node *node = draft_add(&t->draft, LAYER_Activation, &port, 1);

        cJSON_AddStringToObject(node->layer->config, "activation", "linear");
        take_name(&t->draft, node->layer, name);
        node->origin = port.node->origin;
        port = (struct draft_port){node, 0};
    }
    vec_push(&t->draft.outputs, port);
    return true;
}

static bool translate_network(struct translation *t, struct network *network)
{
    const struct layer *root = &network->model->root;
    bool *needed = find_needed(network), ok = true;
    struct strmap outermost = {0};

    t->ports = arena_alloc(&t->draft.arena, (size_t)network->tensor_count, sizeof *t->ports);
    t->differs_under = arena_alloc(&t->draft.arena, (size_t)network->tensor_count, sizeof(void *));
    for (int i = 0; i < network->calls.count; i++)
        if (network->calls.items[i]->used_mask.value)
            t->last_mask_user = network->calls.items[i];
    for (int i = 0; i < root->child_count; i++)
        strmap_put(&outermost, root->children[i].name, &root->children[i]);
    for (int i = 0; ok && i < network->inputs.count; i++)
        ok = add_input(t, network, i);
    for (int i = 0; ok && i < network->calls.count; i++) {
        check_converted_inputs(network->calls.items[i]);
        if (is_needed(needed, network->calls.items[i]))
            translate_call(t, network->calls.items[i], &outermost);
        ok = !network->failed;
    }
    for (int i = 0; ok && i < network->outputs.count; i++)
        ok = add_output(t, network, i);
    strmap_free(&outermost);
    free(needed);
    return ok;
}

static void list_weights(struct layers_model *model, const struct draft *draft,
                         struct strmap *by_name)
{
    for (int i = 0; i < draft->layers.count; i++) {
        const struct draft_layer *layer = draft->layers.items[i];

        for (int k = 0; k < layer->weights.count; k++) {
            struct constant *constant =
                constant_retain((struct constant *)layer->weights.items[k].constant);
            const char *name =
                arena_format(&model->arena, "%s/%s", layer->name, layer->weights.items[k].name);

            vec_push(&model->files.weights, (struct named_weight){name, constant});
            strmap_put(by_name, name, constant);
        }
    }
}

/* Judges the ops for which TF.js's layers call the same kernels as a graph model does. */
static void judge_kernels(struct translation *t, const struct network *written)
{
    const struct target *target = t->options->target;

    for_each_node (node, written->module->main) {
        const struct draft_layer *layer =
            strmap_get_bytes(&t->draft.by_name, node->name, strcspn(node->name, GENERATED_MARK));

        if (!op_among(node->op, OP_Conv2D, OP_Conv3D, OP_DepthwiseConv2dNative, OP_MaxPool3D,
                      OP_AvgPool3D, OP_Prelu))
            continue;

        struct verdict verdict = target->judge(node);

        if (layer && layer->nodes.items[0]->origin)
            t->call = (struct layer_call *)layer->nodes.items[0]->origin;
        for (int backend = 0; backend < target->backend_count; backend++)
            if (verdict.on[backend].outcome >= OUTCOME_WRONG)
                exclude_backends(t, target->backend_names[backend], node->op_name,
                                 verdict.on[backend].why);
    }
}

/* Fills the model, and reads it back in TF.js's dialect to refuse what TF.js would throw on. */
static bool finish(struct layers_model *model, struct translation *t, const struct network *source)
{
    const struct layer *root = &source->model->root;
    cJSON *topology = draft_topology(&t->draft, root->name, !layer_is(root, LAYER_Functional));
    char *text = json_print(topology, false);
    struct strmap weights = {0};

    list_weights(model, &t->draft, &weights);
    model->files.format = "layers-model";
    model->files.members =
        arena_format(&model->arena, "\"modelTopology\":{\"model_config\":%s}", text);
    model->layer_count = t->draft.layers.count;

    struct keras_model *written = keras_from_topology(topology, &weights, source->err);
    struct network *network =
        written ? network_new(written, t->options->limits, source->diagnostics, source->err) : NULL;

    if (network) {
        compare_masks(t, source, network);
        judge_kernels(t, network);
    } else if (source->err->cause == CAUSE_INPUT) {
        source->err->cause = CAUSE_UNSUPPORTED;
    }

    bool ok = network && !source->failed;

    network_free(network);
    keras_close(written);
    strmap_free(&weights);
    cJSON_Delete(topology);
    free(text);
    return ok;
}

struct layers_model *layers_model_from_keras(const struct keras_model *source,
                                             const struct layers_options *options,
                                             struct diagnostic *err)
{
    /* Reading the model for its graph has given these warnings already. */
    struct diagnostics repeated = {0};
    struct network *network = network_new(source, options->limits, &repeated, err);
    struct layers_model *model = xcalloc(1, sizeof *model);
    struct translation t = {options, .backends = all_backends(options->target)};
    bool ok = network && translate_network(&t, network) && finish(model, &t, network);

    if (network && !ok && !is_fatal(err))
        set_remedy(err,
                   "Convert with " OPTION_IS(
                       "to", "graph") ", which gives a model that predicts but cannot be trained.");
    model->backends = t.backends;
    draft_free(&t.draft);
    strmap_free(&t.warned);
    network_free(network);
    diagnostics_free(&repeated);
    if (ok)
        return model;
    layers_model_free(model);
    return NULL;
}

void layers_model_free(struct layers_model *model)
{
    if (!model)
        return;
    for (int i = 0; i < model->files.weights.count; i++)
        constant_release((struct constant *)model->files.weights.items[i].constant);
    vec_free(&model->files.weights);
    arena_free(&model->arena);
    free(model);
}

unsigned layers_model_backends(const struct layers_model *model)
{
    return model->backends;
}

struct constant *layers_model_weight(const struct layers_model *model, int index, const char **name)
{
    if (index >= model->files.weights.count)
        return NULL;
    *name = model->files.weights.items[index].name;
    return (struct constant *)model->files.weights.items[index].constant;
}

bool write_layers_model(struct staging *staging, const struct layers_model *model,
                        struct write_summary *summary, struct diagnostic *err)
{
    bool ok = write_model_files(staging, &model->files, summary, err);

    summary->node_count = model->layer_count;
    return ok;
}
