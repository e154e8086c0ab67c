/* The graphs of a GraphDef: the main one and the library's functions, and the edges in them. */
#include "readers/tensorflow/graph_def.h"

#include <ctype.h>

struct library_function {
    const Tf__Function *message; /* without its nodes */
    struct span bytes;
    struct graph *graph; /* NULL until a node names it */
    bool has_body;
};

/* An input as the file spells it. Nodes come in any order, so these wait until all exist. */
struct edge {
    struct node *user;
    int index; /* or CONTROL_PORT */
    const char *source;
    enum dtype declared; /* the user's attribute T */
};

struct body_reader {
    struct graph_def *def;
    struct graph *graph;
    struct strmap *nodes;
    VEC(struct edge) edges;
    struct strmap first_readers; /* for each node of an unknown op, an edge that reads it */
    struct arena spellings;
};

/* "node" or "node:2", and inside a function also "node:output" or "node:output:2". */
struct output_name {
    char output[64];
    int index;
};

/* Returns the attribute if it is of this kind and has an item for this output, else NULL. */
static const struct attr *describing(const struct value *value, const char *name,
                                     enum attr_kind kind)
{
    const struct attr *attr = attrs_find(value->def->attrs, name);

    return attr && attr->kind == kind && value->index < attr->count ? attr : NULL;
}

void guess_output_type(struct value *value)
{
    static const char *const dtype_attrs[] = {"output_types", "Tout",         "dtypes", "out_type",
                                              "output_type",  "output_dtype", "dtype",  "T"};
    const struct attr *attr = NULL;
    struct type type = {.shape.rank = UNKNOWN};

    for (size_t i = 0; !attr && i < COUNT_OF(dtype_attrs); i++)
        attr = describing(value, dtype_attrs[i], ATTR_TYPE);
    if (attr)
        type.dtype = dtype_from_number(attr->ints[value->index]);
    attr = describing(value, "_output_shapes", ATTR_SHAPE);
    if (attr)
        type.shape = attr->shapes[value->index];
    value_set_type(value, &type);
}

static enum dtype dtype_wanted(const struct node *user, int index, enum dtype declared)
{
    int letter = (unsigned char)op_input_letter(user->op, user->input_count, index);

    switch (tolower(letter)) {
    case 'b':
        return DT_BOOL;
    case 's':
        return DT_STRING;
    case 'h':
        return dtype_of(input(user, index)) == DT_VARIANT ? DT_VARIANT : DT_RESOURCE;
    case 'i':
        return isupper(letter) ? declared : DT_UNKNOWN;
    default:
        return isupper(letter) || index == 0 ? declared : DT_UNKNOWN;
    }
}

/* Refines that guess from a known op that takes the output, whose attribute T is `declared`. */
static void guess_input_dtype(const struct node *user, int index, enum dtype declared)
{
    struct value *value = input(user, index);

    if (value->def->op != OP_Unknown || user->op == OP_Unknown)
        return;

    struct type type = value->type;

    type.dtype = dtype_wanted(user, index, declared);
    if (type.dtype != DT_UNKNOWN)
        value_set_type(value, &type);
}

/* Gives a dequeue the shapes that its queue declares. Leaves other nodes alone. */
static void copy_queue_shapes(struct node *node)
{
    if (!op_has(node->op, READS_DATASET) ||
        op_among(node->op, OP_IteratorGetNext, OP_IteratorGetNextSync))
        return;

    const struct attr *shapes = attrs_find(input(node, 0)->def->attrs, "shapes");

    if (shapes && shapes->kind == ATTR_SHAPE && shapes->is_list)
        node_set_attr(node, *shapes);
}

static bool parse_reference(const char *text, struct output_name *reference)
{
    const char *rest = text + strcspn(text, ":");

    *reference = (struct output_name){0};
    if (*rest == ':' && !isdigit((unsigned char)rest[1])) {
        size_t length = strcspn(++rest, ":");

        if (length == 0 || length >= sizeof reference->output)
            return false;
        memcpy(reference->output, rest, length);
        rest += length;
    }
    for (rest += *rest == ':'; isdigit((unsigned char)*rest); rest++) {
        reference->index = reference->index * 10 + (*rest - '0');
        if (reference->index >= MAX_OUTPUTS)
            return false;
    }
    return *rest == '\0';
}

static struct node *find_node(const struct strmap *nodes, const char *text)
{
    struct node *node = strmap_get_bytes(nodes, text, strcspn(text, ":"));

    return node && !node->removed ? node : NULL;
}

static struct value *find_value(const struct strmap *nodes, const char *text)
{
    struct node *node = find_node(nodes, text);
    struct output_name reference;

    if (!node || !parse_reference(text, &reference))
        return NULL;

    int index = reference.index;

    if (node->op == OP_Unknown) {
        for (int known = node->output_count; known <= index; known++) {
            node_grow_outputs(node, known + 1);
            guess_output_type(output(node, known));
        }
    } else if (reference.output[0]) {
        index = node_find_output(node, reference.output, index);
        /* A call that was spelled with the function's name uses the function's output names. */
        if (index == UNKNOWN && node->op == OP_StatefulPartitionedCall) {
            const name_vec *names = &attr_graph(node, "f")->result_names;

            for (int i = 0; i < names->count; i++)
                if (streq(names->items[i], reference.output))
                    index = i;
        }
    }
    return index != UNKNOWN && index < node->output_count ? output(node, index) : NULL;
}

struct node *graph_def_node(const struct graph_def *def, const char *name)
{
    return find_node(&def->nodes, name);
}

struct value *graph_def_value(const struct graph_def *def, const char *name)
{
    return find_value(&def->nodes, name);
}

/* A few bytes can ask for thousands of outputs, and each takes as much memory as a node. */
static bool count_outputs(struct graph_def *def, int count, struct diagnostic *err)
{
    def->extra_outputs += MAX(count, 0);
    return limit_check(def->module->limits, LIMIT_NODES, (uint64_t)def->extra_outputs, err) ||
           with_context(err, "with each output counted as a node");
}

/* Adds a flawed node for an edge that leads nowhere. It is reported only if it is needed. */
static struct node *add_missing_node(struct body_reader *reader, const struct edge *edge)
{
    struct node *node = node_new(reader->graph, OP_Unknown, edge->source, NO_VALUES, NO_ATTRS);

    node->flaw = arena_format(
        &reader->graph->module->arena, "%s needs this input, but it is missing from the graph",
        edge->user->op == OP_Results ? reader->graph->name : edge->user->name);
    node_grow_outputs(node, 1);
    return node;
}

/* Whether edges name two outputs of an unknown op, whose order only its definition gives. */
static bool is_ambiguous(struct body_reader *reader, const struct node *source,
                         const struct edge *edge)
{
    const struct edge *first = strmap_get(&reader->first_readers, source->name);
    struct output_name mine, theirs;

    if (!first)
        strmap_put(&reader->first_readers, source->name, (void *)edge);
    return first && parse_reference(edge->source, &mine) &&
           parse_reference(first->source, &theirs) && !streq(mine.output, theirs.output);
}

static bool link_edge(struct body_reader *reader, const struct edge *edge, struct diagnostic *err)
{
    struct node *source = find_node(reader->nodes, edge->source);

    if (edge->index == CONTROL_PORT) {
        node_add_control(edge->user, source ? source : add_missing_node(reader, edge));
        return true;
    }

    int known_outputs = source ? source->output_count : 0;
    struct value *value = find_value(reader->nodes, edge->source);

    if (source && value && source->op == OP_Unknown && is_ambiguous(reader, source, edge)) {
        value = output(add_missing_node(reader, edge), 0);
        node_add_input(value->def, output(source, 0));
        value->def->flaw = arena_format(
            &reader->graph->module->arena,
            "tf2js does not know the op %s, so it cannot tell its outputs apart", source->op_name);
    }
    node_set_input(edge->user, edge->index,
                   value ? value : output(add_missing_node(reader, edge), 0));
    guess_input_dtype(edge->user, edge->index, edge->declared);
    if (edge->index == 0)
        copy_queue_shapes(edge->user);
    return !source || count_outputs(reader->def, source->output_count - known_outputs, err);
}

static void add_edge(struct body_reader *reader, struct node *user, int index, const char *source,
                     enum dtype declared)
{
    vec_push(&reader->edges,
             (struct edge){user, index, arena_strdup(&reader->spellings, source), declared});
}

static enum dtype declared_dtype(const Tf__Node *message)
{
    for (size_t i = 0; i < message->n_attr; i++)
        if (message->attr[i]->value && is_one_of(message->attr[i]->key, "T SrcT"))
            return dtype_from_number(message->attr[i]->value->type);
    return DT_UNKNOWN;
}

static bool enter_name(struct body_reader *reader, struct node *node, struct diagnostic *err)
{
    if (!strmap_put(reader->nodes, node->name, node))
        return true;
    error_set(err, CAUSE_INPUT, "%s: duplicate name: two nodes are called this", node->name);
    return with_remedy(err, "TensorFlow would refuse this graph too. Export it again.");
}

static bool read_node(struct body_reader *reader, struct span bytes, struct diagnostic *err)
{
    struct graph_def *def = reader->def;
    int input_count = 0;

    arena_reset(&def->node.arena);

    const Tf__Node *message = message_unpack(&def->node, &tf__node__descriptor, bytes, err);

    if (!message)
        return false;
    if (!message->name[0])
        return bad_input(err, "a node has no name");
    if (!message->op[0])
        return bad_input(err, "%s: the node has no op", message->name);
    for (size_t i = 0; i < message->n_input; i++)
        input_count += message->input[i][0] != '^';

    struct node *node = node_from_message(def, reader->graph, message, input_count);
    enum dtype declared = declared_dtype(message);
    int next = 0;

    for (size_t i = 0; i < message->n_input; i++) {
        bool is_control = message->input[i][0] == '^';

        add_edge(reader, node, is_control ? CONTROL_PORT : next++, message->input[i] + is_control,
                 declared);
    }
    return count_outputs(def, node->output_count - 1, err) && enter_name(reader, node, err);
}

/* Also links the edges that were added beforehand, and frees the reader's memory. */
static bool read_body(struct body_reader *reader, const ProtobufCMessageDescriptor *type,
                      struct span bytes, const char *field, struct diagnostic *err)
{
    const struct module *module = reader->def->module;
    span_vec nodes = {0};

    message_find(type, bytes, field, &nodes);

    bool ok =
        limit_check(module->limits, LIMIT_NODES, (uint64_t)(module->node_count + nodes.count), err);

    for (int i = 0; ok && i < reader->graph->args.count; i++)
        ok = enter_name(reader, reader->graph->args.items[i], err);
    for (int i = 0; ok && i < nodes.count; i++)
        ok = read_node(reader, nodes.items[i], err);
    for (int i = 0; ok && i < reader->edges.count; i++)
        ok = link_edge(reader, &reader->edges.items[i], err);
    vec_free(&nodes);
    vec_free(&reader->edges);
    strmap_free(&reader->first_readers);
    arena_free(&reader->spellings);
    return ok;
}

struct graph *graph_def_declare_function(struct graph_def *def, const char *name)
{
    struct library_function *function = strmap_get(&def->functions, name);

    if (!function || function->graph)
        return function ? function->graph : NULL;

    const Tf__FunctionSignature *signature = function->message->signature;

    function->graph = graph_new(def->module, name);
    for (size_t i = 0; i < signature->n_input_arg; i++)
        graph_add_arg(function->graph, signature->input_arg[i]->name,
                      dtype_from_number(signature->input_arg[i]->type), &UNKNOWN_SHAPE);
    for (size_t i = 0; i < signature->n_output_arg; i++)
        graph_add_result(function->graph, signature->output_arg[i]->name, NULL);
    return function->graph;
}

static void add_result_edges(struct body_reader *reader, const Tf__Function *message)
{
    struct graph *graph = reader->graph;
    struct strmap sources = {0};

    for (size_t i = 0; i < message->n_ret; i++)
        strmap_put(&sources, message->ret[i]->key, message->ret[i]->value);
    for (int i = 0; i < graph->result_names.count; i++) {
        const char *name = graph->result_names.items[i], *source = strmap_get(&sources, name);

        add_edge(reader, graph->sink, i,
                 source ? source : arena_format(&reader->spellings, "the result %s", name),
                 DT_UNKNOWN);
    }
    for (size_t i = 0; i < message->n_control_ret; i++)
        add_edge(reader, graph->sink, CONTROL_PORT, message->control_ret[i]->value, DT_UNKNOWN);
    strmap_free(&sources);
}

bool graph_def_read_function(struct graph_def *def, struct graph *graph, struct diagnostic *err)
{
    struct library_function *function = strmap_get(&def->functions, graph->name);
    struct strmap nodes = {0};
    struct body_reader reader = {.def = def, .graph = graph, .nodes = &nodes};

    if (function->has_body)
        return true;
    function->has_body = true;
    add_result_edges(&reader, function->message);

    bool ok = read_body(&reader, &tf__function__descriptor, function->bytes, "node_def", err);

    strmap_free(&nodes);
    return ok || with_context(err, "%s", graph->name);
}

static bool index_function(struct graph_def *def, struct span bytes, struct diagnostic *err)
{
    struct library_function *function = arena_alloc(&def->library.arena, 1, sizeof *function);

    function->bytes = bytes;
    function->message = message_unpack(&def->library, &tf__function__descriptor, bytes, err);
    if (function->message && function->message->signature)
        strmap_put(&def->functions, function->message->signature->name, function);
    return function->message != NULL;
}

static bool index_library(struct graph_def *def, struct span graph, struct diagnostic *err)
{
    span_vec libraries = {0}, functions = {0};
    bool ok = true;

    message_find(&tf__graph__descriptor, graph, "library", &libraries);
    for (int i = 0; i < libraries.count; i++)
        message_find(&tf__library__descriptor, libraries.items[i], "function", &functions);
    for (int i = 0; ok && i < functions.count; i++)
        ok = index_function(def, functions.items[i], err);
    vec_free(&libraries);
    vec_free(&functions);
    return ok;
}

bool graph_def_open(struct graph_def *def, struct module *module, struct buffer *file,
                    struct span bytes, struct diagnostic *err)
{
    *def = (struct graph_def){.module = module, .file = file};

    struct body_reader reader = {.def = def, .graph = module->main, .nodes = &def->nodes};
    const Tf__Graph *graph = message_unpack(&def->library, &tf__graph__descriptor, bytes, err);

    if (!graph)
        return false;
    def->producer = graph->versions ? graph->versions->producer : graph->version;
    return index_library(def, bytes, err) &&
           read_body(&reader, &tf__graph__descriptor, bytes, "node", err) &&
           (module->main->first || bad_input(err, "the graph has no nodes"));
}

bool graph_def_finish(struct graph_def *def, struct diagnostic *err)
{
    struct strmap seen = {0};
    graph_vec pending = {0};
    bool ok = true;

    for_each_node (node, def->module->main)
        node_list_functions(node, &pending);
    while (ok && pending.count > 0) {
        struct graph *function = vec_pop(&pending);

        if (strmap_put(&seen, function->name, function))
            continue;
        ok = graph_def_read_function(def, function, err);
        for_each_node (node, function)
            node_list_functions(node, &pending);
    }
    if (ok)
        module_drop_unused_graphs(def->module);
    strmap_free(&seen);
    vec_free(&pending);
    return ok;
}

void graph_def_close(struct graph_def *def)
{
    if (def->file)
        buffer_drop_pages(def->file, 0, def->file->size);
    strmap_free(&def->nodes);
    strmap_free(&def->functions);
    messages_free(&def->library);
    messages_free(&def->node);
    vec_free(&def->held);
}
