#include "keras/stand_ins.h"

#include <stdio.h>

#include "base/mention.h"

/* A stand-in's attributes. It has REFUSAL if its own layer is at fault, and else BLOCKAGE. */
#define REFUSAL "refusal"
#define BLOCKAGE "blockage"
#define REMEDY "remedy"

/* Lists every tensor that the call takes, also by keyword. */
static void list_tensors(struct layer_call *call, layer_tensor_vec *tensors)
{
    json_vec references = {0};

    config_find_references(call->node, &references);
    for (int i = 0; i < references.count; i++)
        call_resolve(call, references.items[i], tensors);
    for (int i = 0; references.count == 0 && i < call->inputs.count; i++)
        vec_push(tensors, call->inputs.items[i]);
    vec_free(&references);
}

static bool takes_unknown_rank(struct layer_call *call)
{
    layer_tensor_vec tensors = {0};
    bool found = false;

    list_tensors(call, &tensors);
    for (int i = 0; i < tensors.count; i++)
        found |= rank_of(tensors.items[i]->value) == UNKNOWN;
    vec_free(&tensors);
    return found;
}

bool call_is_buildable(struct layer_call *call)
{
    if (call->layer->refusal && call_is_sound(call)) {
        call_unsupported(call, "it %s", call->layer->refusal);
        if (call->layer->is_refused_as_quantized)
            return with_remedy(
                call->network->err,
                "Save the model before quantizing it, and make the download smaller with " OPTION(
                    "quantize") ".");
        return suggest_saved_model(call_dialect(call), call->network->err);
    }
    if (call->network->has_stand_ins && !layer_is_model(call->layer) && takes_unknown_rank(call))
        return call_fail(call, "the shape of its input is not known");
    return call_is_sound(call);
}

static const char *output_key(struct layer_call *call, const char *layer, int node, int output)
{
    return arena_format(&call->network->arena, "%p %d %d %s", (const void *)call->parent, node,
                        output, layer);
}

/* Indexes the references in the call's model by the output that they name, and by its layer. */
static void index_references(struct layer_call *call)
{
    const struct layer *model = call->parent;
    struct strmap *index = &call->network->references;
    json_vec references = {0};

    if (strmap_put(index, output_key(call, "", UNKNOWN, UNKNOWN), (void *)model))
        return;
    config_find_references(json_member(model->config, "output_layers"), &references);
    for (int i = 0; i < model->child_count; i++)
        config_find_references(json_member(model->children[i].entry, "inbound_nodes"), &references);
    for (int i = 0; i < references.count; i++) {
        struct tensor_reference to = {.layer = ""}, highest = {0};
        void *item = (void *)references.items[i];

        config_reference(item, &to);

        const char *layer_key = output_key(call, to.layer, UNKNOWN, 0);

        strmap_put(index, output_key(call, to.layer, to.node, to.output), item);
        if (!config_reference(strmap_get(index, layer_key), &highest) || to.output > highest.output)
            strmap_put(index, layer_key, item);
    }
    vec_free(&references);
}

/* Only what the other layers take tells how many outputs a layer has. */
static int count_outputs(struct layer_call *call)
{
    const char *key = output_key(call, call->layer->name, UNKNOWN, 0);
    struct tensor_reference highest = {0};

    index_references(call);
    config_reference(strmap_get(&call->network->references, key), &highest);
    return MIN(highest.output, MAX_OUTPUTS - 1) + 1;
}

static bool is_at_fault(const struct layer_call *call)
{
    return call->network->err->cause == CAUSE_UNSUPPORTED;
}

static bool can_stand_in(const struct layer_call *call)
{
    const struct network *network = call->network;
    /* What a stand-in gives is partly guessed, so later layers may not fit it. */
    bool may_be_blocked = network->has_stand_ins && network->err->cause == CAUSE_INPUT;

    return network->model->allows_stand_ins && layer_is_model(call->parent) &&
           call->time_distributions == 0 && (is_at_fault(call) || may_be_blocked);
}

bool put_stand_in(struct layer_call *call, struct node *first_emitted)
{
    struct network *network = call->network;
    const struct layer *layer = call->layer;
    layer_tensor_vec tensors = {0};
    value_vec inputs = {0};

    if (!can_stand_in(call))
        return false;

    const char *problem =
        layer->refusal
            ? arena_format(&network->arena, "%.100s %s", layer->name, layer->refusal)
            : arena_format(&network->arena, "%.100s: %s", layer->name, network->err->message);
    const char *remedy = arena_strdup(&network->arena, network->err->remedy);
    const char *kind = is_at_fault(call) ? REFUSAL : BLOCKAGE;

    /* What the builder has emitted is left unused. */
    for (struct node *node = first_emitted; node; node = node->next)
        node->flaw = NULL;
    network->failed = false;
    network->has_stand_ins = true;
    list_tensors(call, &tensors);
    for (int i = 0; i < tensors.count; i++)
        vec_push(&inputs, tensors.items[i]->value);

    struct node *node = node_new(call->b.graph, OP_Unknown, call->name, VALUES_OF(inputs),
                                 ATTRS(STRING_ATTR(kind, problem), STRING_ATTR(REMEDY, remedy)));

    node->op_name = module_intern(network->module, layer->class_name);
    node_grow_outputs(node, count_outputs(call));
    call->outputs.count = 0;
    for (int i = 0; i < node->output_count; i++)
        vec_push(&call->outputs, network_add_tensor(network, output(node, i), NO_MASK, NULL));
    vec_free(&tensors);
    vec_free(&inputs);
    return call_is_sound(call);
}

/* Keras 3 saves each argument's type, but in a Sequential model just the next layer's shape. */
static struct type saved_type(struct layer_call *call, int output)
{
    const struct layer *model = call->parent, *next = call->layer + 1;
    const char *mode = json_string(call->layer->config, "output_mode");
    const cJSON *reference = strmap_get(
        &call->network->references, output_key(call, call->layer->name, call->node_index, output));
    const cJSON *sizes = config_saved_shape(reference);
    struct type type = {.dtype = config_saved_dtype(reference)};

    if (model->type->kind == KIND_SEQUENTIAL && next < model->children + model->child_count)
        sizes = json_member(json_member(next->entry, "build_config"), "input_shape");
    if (!config_shape(sizes, &type.shape, NULL))
        type.shape = UNKNOWN_SHAPE;
    if (type.shape.rank > 0 && !call->network->model->relies_on_batch_size)
        type.shape.dims[0] = UNKNOWN;
    if (dtype_size(type.dtype) == 0 || dtype_is_float(type.dtype))
        type.dtype = mode && streq(mode, "int") ? DT_INT32 : DT_FLOAT;
    return type;
}

/* Returns whether the user cuts the model at this tensor, and merges in any shape given there. */
static bool merge_given_shape(const struct keras_model *model, const char *name,
                              struct shape *shape)
{
    for (int i = 0; i < model->cut_inputs.count; i++) {
        const char *rest = model->cut_inputs.items[i];
        struct shape given, checked;

        if (!starts_with(rest, name) || !strchr("[", *(rest += strlen(name))))
            continue;
        if (shape_parse(&rest, &given) && given.rank != UNKNOWN &&
            shape_from_dims(&checked, given.dims, given.rank, NULL))
            shape_merge(shape, &checked);
        return true;
    }
    return false;
}

void type_stand_in(struct layer_call *call)
{
    for (int i = 0; call->network->has_stand_ins && i < call->outputs.count; i++) {
        struct value *value = call->outputs.items[i]->value;

        if (rank_of(value) != UNKNOWN)
            continue;
        index_references(call);

        struct type type = saved_type(call, i);

        if (merge_given_shape(call->network->model, value->def->name, &type.shape) &&
            call->inputs.count > 0 && call->inputs.items[0]->mask.value)
            call_warn(call, "the layers after this cut get no mask, though this layer got one",
                      NULL);
        value_set_type(value, &type);
        /* Inference copies an Identity's type from its input. */
        while (value->def->op == OP_Identity)
            value_set_type(value = input(value->def, 0), &type);
    }
}

/* Returns NULL unless the node is a stand-in with this attribute. */
static const char *stand_in_text(const struct node *node, const char *name)
{
    const struct attr *attr = node->op == OP_Unknown ? attrs_find(node->attrs, name) : NULL;

    return attr ? attr->strings[0].bytes : NULL;
}

static void add_new_lines(struct diagnostic *err, const char *remedy)
{
    while (*remedy) {
        size_t length = strcspn(remedy, "\n"), used = strlen(err->remedy);
        char *line = xformat("%.*s", (int)length, remedy);

        if (!strstr(err->remedy, line) && used + length + 1 < sizeof err->remedy)
            snprintf(err->remedy + used, sizeof err->remedy - used, "%s%s", used ? "\n" : "", line);
        free(line);
        remedy += length + (remedy[length] != '\0');
    }
}

static bool is_result(const struct value *value)
{
    while (has_one_use(value) && value->uses->user->op == OP_Identity)
        value = output(value->uses->user, 0);
    for_each_use (use, value)
        if (use->user->op == OP_Results)
            return true;
    return false;
}

/* Names the very cut where a lone refused call leaves no doubt about it. */
static void suggest_cut(const node_vec *refused, struct diagnostic *err)
{
    const struct node *node = refused->items[0];
    bool is_simple = refused->count == 1 && node->input_count == 1 && node->output_count == 1;

    if (is_simple && !is_result(output(node, 0)))
        add_remedy(err, "Or do that step in JavaScript, and convert what comes after it with %s.",
                   option_is("inputs", "%s%s", node->name,
                             rank_of(output(node, 0)) == UNKNOWN ? "[SHAPE]" : "")
                       .text);
    else if (is_simple && input(node, 0)->def->op != OP_Placeholder)
        add_remedy(err, "Or do that step in JavaScript, and convert what comes before it with %s.",
                   option_is("outputs", "%s", value_name(input(node, 0))).text);
    else if (!is_simple)
        add_remedy(err,
                   "Or cut the model at a layer's name: %s keeps what comes before, and %s what "
                   "comes after.",
                   OPTION("outputs"), OPTION("inputs"));
}

static bool report_refusals(const node_vec *refused, struct diagnostic *err)
{
    struct strmap seen = {0};
    struct text list = {0};
    int count = 0;

    error_set(err, CAUSE_UNSUPPORTED, "%s", "");
    for (int i = 0; i < refused->count; i++) {
        const char *refusal = stand_in_text(refused->items[i], REFUSAL);

        if (strmap_put(&seen, refusal, (void *)refusal) || count++ >= MOST_REFUSALS_SHOWN)
            continue;
        text_addf(&list, "%s%s", count > 1 ? "; " : "", refusal);
        add_new_lines(err, stand_in_text(refused->items[i], REMEDY));
    }
    if (count > MOST_REFUSALS_SHOWN)
        text_addf(&list, "; and %d more", count - MOST_REFUSALS_SHOWN);
    snprintf(err->message, sizeof err->message, "%s", text_string(&list));
    suggest_cut(refused, err);
    strmap_free(&seen);
    text_free(&list);
    return false;
}

/* The refused layers are cut away, but what follows them could not be built. */
static bool report_blockage(const struct node *node, struct diagnostic *err)
{
    const struct graph *graph = node->graph;

    for (int i = 0; i < graph->args.count; i++) {
        const char *name = graph->arg_names.items[i];

        if (rank_of(output(graph->args.items[i], 0)) == UNKNOWN) {
            error_set(err, CAUSE_USAGE, "%s: the file does not give the shape of this input", name);
            return with_remedy(err, "Give it, with ? for the batch, as in %s.",
                               option_is("inputs", "%s[?,28,28,3]", name).text);
        }
    }
    return bad_input(err, "%s", stand_in_text(node, BLOCKAGE));
}

bool check_no_stand_ins(const struct module *module, struct diagnostic *err)
{
    const struct node *blocked = NULL;
    node_vec refused = {0};

    for_each_node (node, module->main) {
        if (stand_in_text(node, REFUSAL))
            vec_push(&refused, node);
        if (!blocked && stand_in_text(node, BLOCKAGE))
            blocked = node;
    }

    bool ok = refused.count > 0 ? report_refusals(&refused, err)
                                : !blocked || report_blockage(blocked, err);

    vec_free(&refused);
    return ok;
}
