/* Translates the calls that the outputs need, and reads the result as TF.js would. */
#include "writers/layers_model.h"

#include "writers/layers/masks.h"

struct layers_model {
    struct model_files files;
    int layer_count;
    unsigned backends;
    struct arena arena;
};

/* By the reader's builder, or where that is not enough, by class. The first match counts. */
static const struct {
    layer_builder *builder;
    const char *class_names;
    translator *translate;
} translators[] = {
    {keras_dense, NULL, translate_dense},
    {keras_embedding, NULL, translate_embedding},
    {NULL, "Masking AlphaDropout GaussianDropout GaussianNoise Permute RepeatVector",
     translate_unchanged},
    {NULL, "Dropout SpatialDropout1D SpatialDropout2D SpatialDropout3D", translate_dropout},
    {keras_identity, NULL, translate_nothing},
    {keras_noise, NULL, translate_nothing},
    {keras_augmentation, NULL, translate_nothing},
    {keras_activation, NULL, translate_activation},
    {keras_prelu, NULL, translate_prelu},
    {keras_softmax, NULL, translate_softmax},
    {keras_conv, NULL, translate_conv},
    {keras_conv_transpose, NULL, translate_conv},
    {keras_depthwise_conv, NULL, translate_conv},
    {keras_pool, NULL, translate_pool},
    {keras_global_pool, NULL, translate_global_pool},
    {keras_batch_norm, NULL, translate_batch_norm},
    {keras_layer_norm, NULL, translate_layer_norm},
    {keras_merge, NULL, translate_merge},
    {keras_concatenate, NULL, translate_concatenate},
    {keras_dot, NULL, translate_dot},
    {NULL, "Reshape Flatten", translate_reshape},
    {keras_zero_padding, NULL, translate_margins},
    {keras_cropping, NULL, translate_margins},
    {keras_up_sampling, NULL, translate_up_sampling},
    {NULL, "Resizing CenterCrop RandomCrop", translate_resizing},
    {keras_recurrent, NULL, translate_recurrent},
    {keras_bidirectional, NULL, translate_bidirectional},
    {keras_function, NULL, translate_from_graph},
    {NULL, "TensorFlowOpLayer Rescaling Normalization LayerScale CustomScaleLayer",
     translate_from_graph},
};

static translator *translator_for(const struct layer *layer)
{
    for (size_t i = 0; i < COUNT_OF(translators); i++)
        if (translators[i].builder ? translators[i].builder == layer->type->build
                                   : layer_is(layer, translators[i].class_names))
            return translators[i].translate;
    return NULL;
}

static void mark_needed(bool *needed, const layer_tensor_vec *tensors)
{
    for (int i = 0; i < tensors->count; i++)
        needed[made_tensor(tensors->items[i])->id] = true;
}

static bool is_needed(const bool *needed, const struct layer_call *call)
{
    for (int i = 0; i < call->outputs.count; i++)
        if (needed[call->outputs.items[i]->id])
            return true;
    return false;
}

/* By tensor id. This leaves out models and wrappers, and the op layers that compute masks. */
static bool *find_needed(const struct network *network)
{
    bool *needed = xcalloc((size_t)network->tensor_count, sizeof *needed);

    mark_needed(needed, &network->outputs);
    for (int i = network->calls.count - 1; i >= 0; i--) {
        const struct layer_call *call = network->calls.items[i];

        if (is_needed(needed, call))
            mark_needed(needed, call->layer->type->build == keras_function ? &call->arguments
                                                                           : &call->inputs);
    }
    return needed;
}

/* TF.js casts what it is fed. Of its layers, only Embedding is sure to cope with integers. */
static bool is_only_embedded(const struct value *value)
{
    for_each_use (use, value)
        if (!is_one_of(op_name(use->user->op), "GatherV2 NotEqual") &&
            !(use->user->op == OP_Cast && dtype_of(output(use->user, 0)) == DT_INT32))
            return false;
    return dtype_is_integer(dtype_of(value));
}

static bool add_input(struct translation *t, const struct network *network, int index)
{
    const struct layer_tensor *tensor = network->inputs.items[index];
    const char *name = network->module->main->arg_names.items[index];
    struct draft_node *node = draft_add(&t->draft, "InputLayer", NULL, 0);
    cJSON *shape = cJSON_AddArrayToObject(node->layer->config, "batch_input_shape");

    if (!draft_name_is_free(&t->draft, name) || dtype_of(tensor->value) == DT_STRING)
        return bad_input(network->err, "%s: TF.js layers take no input of this name or dtype",
                         name);
    for (int axis = 0; axis < rank_of(tensor->value); axis++) {
        int64_t size = dim_of(tensor->value, axis);

        cJSON_AddItemToArray(shape, size == UNKNOWN ? cJSON_CreateNull()
                                                    : cJSON_CreateNumber((double)size));
    }
    cJSON_AddStringToObject(node->layer->config, "dtype",
                            is_only_embedded(tensor->value) ? "int32" : "float32");
    draft_name(&t->draft, node->layer, name);
    t->ports[tensor->id] = (struct port){node, 0};
    vec_push(&t->draft.inputs, t->ports[tensor->id]);
    return true;
}

/* The last layer of a chain has the source layer's name, as it has its output. */
static void name_layers(struct translation *t, int first, const struct strmap *outermost)
{
    const struct layer_call *call = t->call;
    const struct layer *owner = strmap_get(outermost, call->layer->name);
    bool keeps_name =
        (!owner || owner == call->layer) && draft_name_is_free(&t->draft, call->layer->name);
    const char *name = keeps_name ? call->layer->name : call->name;

    for (int i = first; i < t->draft.layers.count; i++) {
        struct draft_layer *layer = t->draft.layers.items[i];
        char *kind = snake_case(layer->class_name);

        draft_name(&t->draft, layer,
                   layer == t->x.node->layer ? name
                                             : arena_format(&t->draft.arena, "%s/%s", name, kind));
        free(kind);
    }
}

static void translate_call(struct translation *t, struct layer_call *call, struct mask_watch *watch,
                           const struct strmap *outermost)
{
    translator *translate = translator_for(call->layer);
    int first = t->draft.layers.count;

    t->call = call;
    if (!translate) {
        refuse_layer(t, call->layer->class_name);
        return;
    }
    if (call->inputs.count > 0)
        t->x = port_of(t, call->inputs.items[0]);
    translate(t);
    if (call_is_sound(call))
        mask_watch_call(watch, t);
    if (!call_is_sound(call))
        return;
    draft_share(&t->draft, first);
    name_layers(t, first, outermost);
    for (int i = 0; i < call->outputs.count; i++)
        t->ports[call->outputs.items[i]->id] = (struct port){t->x.node, i};
}

/* An output of a nested model gets a layer of its own, to carry that model's name. */
static bool add_output(struct translation *t, const struct network *network, int index)
{
    const char *name = network->module->main->result_names.items[index];
    struct port port = port_of(t, network->outputs.items[index]);

    if (!port.node->origin)
        return bad_input(network->err, "%s: TF.js layers cannot have an input as an output", name);
    if (draft_name_is_free(&t->draft, name)) {
        struct draft_node *node = draft_add(&t->draft, "Activation", &port, 1);

        cJSON_AddStringToObject(node->layer->config, "activation", "linear");
        draft_name(&t->draft, node->layer, name);
        node->origin = port.node->origin;
        port = (struct port){node, 0};
    } else if (!strmap_get(&t->draft.by_name, name)) {
        return bad_input(network->err, "%s: TF.js layers take no output of this name", name);
    }
    vec_push(&t->draft.outputs, port);
    return true;
}

static bool translate_network(struct translation *t, struct network *network,
                              struct mask_watch *watch)
{
    const struct layer *root = &network->model->root;
    bool *needed = find_needed(network), ok = true;
    struct strmap outermost = {0};

    for (int i = 0; i < root->child_count; i++)
        strmap_put(&outermost, root->children[i].name, &root->children[i]);
    for (int i = 0; ok && i < network->inputs.count; i++)
        ok = add_input(t, network, i);
    for (int i = 0; ok && i < network->calls.count; i++) {
        if (is_needed(needed, network->calls.items[i]))
            translate_call(t, network->calls.items[i], watch, &outermost);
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

/* For these ops the layers call the very kernels that a graph model does, faults and all. */
static void judge_kernels(struct translation *t, const struct network *written)
{
    const struct target *target = t->options->target;

    for_each_node (node, written->module->main) {
        const struct draft_layer *layer =
            strmap_get_bytes(&t->draft.by_name, node->name, strcspn(node->name, GENERATED_MARK));

        if (!is_one_of(op_name(node->op),
                       "Conv2D Conv3D DepthwiseConv2dNative MaxPool3D AvgPool3D Prelu"))
            continue;

        struct verdict verdict = target->judge(node);

        if (layer && layer->nodes.items[0]->origin)
            t->call = (struct layer_call *)layer->nodes.items[0]->origin;
        for (int backend = 0; backend < target->backend_count; backend++)
            if (verdict.on[backend].outcome >= OUTCOME_THROWS)
                exclude_backends(t, 1U << backend,
                                 arena_format(&t->draft.arena, "%s on %s: %s", node->op_name,
                                              target->backend_names[backend],
                                              verdict.on[backend].why));
    }
}

/* Whatever the reader finds wrong with the draft, TF.js would have thrown on. */
static bool finish(struct layers_model *model, struct translation *t, const struct network *source,
                   const struct mask_watch *watch, const struct read_options *options)
{
    const struct layer *root = &source->model->root;
    cJSON *topology = draft_topology(&t->draft, root->name, !layer_is(root, "Functional"));
    char *text = cJSON_PrintUnformatted(topology);
    struct strmap weights = {0};

    list_weights(model, &t->draft, &weights);
    model->files.format = "layers-model";
    model->files.members =
        arena_format(&model->arena, "\"modelTopology\":{\"model_config\":%s}", text);
    model->layer_count = t->draft.layers.count;

    struct keras_model *written = keras_from_topology(topology, &weights, source->err);
    struct network *network = written ? network_build(written, options, source->err) : NULL;

    if (network) {
        mask_watch_compare(watch, t, source, network);
        judge_kernels(t, network);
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
    struct read_options quiet = {options->limits, .diagnostics = &repeated};
    struct network *network = network_build(source, &quiet, err);
    struct layers_model *model = xcalloc(1, sizeof *model);
    struct translation t = {.options = options, .backends = all_backends(options->target)};
    struct mask_watch watch = {0};
    bool ok = network != NULL;

    if (ok) {
        network->diagnostics = options->diagnostics;
        t.ports = xcalloc((size_t)network->tensor_count, sizeof *t.ports);
        mask_watch_begin(&watch, network);
        ok = (translate_network(&t, network, &watch) &&
              finish(model, &t, network, &watch, &quiet)) ||
             with_remedy(err, "Convert with --to graph, which gives a model that predicts but "
                              "cannot be trained.");
    }
    model->backends = t.backends;
    mask_watch_free(&watch);
    draft_free(&t.draft);
    strmap_free(&t.warned);
    free(t.ports);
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
