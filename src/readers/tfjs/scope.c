/* Lists of nodes, the edges between them, and functions. */
#include "formats/tfjs/node_names.h"
#include "readers/tfjs/reader.h"

struct tfjs_function {
    const cJSON *entry;
    struct graph *graph; /* NULL until it is called */
    bool is_read;
    int height;
    uint64_t size;
};

/* "node", "node:2" or "node:output:2". */
struct js_reference {
    char output[64];
    int index; /* UNKNOWN if it is malformed */
};

static struct js_reference parse_reference(const char *text)
{
    const char *first = strchr(text, ':'), *last = strrchr(text, ':');
    struct js_reference reference = {0};
    char *end;

    if (!first)
        return reference;

    long index = strtol(last + 1, &end, 10);

    reference.index = *end || index < 0 || index >= MAX_OUTPUTS ? UNKNOWN : (int)index;
    if (last > first && (size_t)(last - first) < sizeof reference.output)
        memcpy(reference.output, first + 1, (size_t)(last - first) - 1);
    return reference;
}

struct node *find_source(const struct js_scope *scope, const char *reference)
{
    return strmap_get_bytes(&scope->nodes, reference, strcspn(reference, ":"));
}

/* Resolves a reference as TF.js does: it ignores output names, except in inputs from two ops. */
static int output_index(struct js_scope *scope, const char *user, const struct node *node,
                        const char *text, bool is_input)
{
    struct js_reference reference = parse_reference(text);
    int meant = reference.output[0] && reference.index != UNKNOWN
                    ? node_find_output(node, reference.output, reference.index)
                    : UNKNOWN;

    if (meant == UNKNOWN || meant == reference.index)
        return reference.index;
    if (is_input && (node->op == OP_StringSplit || node->op == OP_StringNGrams))
        return meant;
    add_trap(scope->reader, SEVERITY_ERROR, user, "TF.js takes %s for output %d, not %d", text,
             reference.index, meant);
    return reference.index;
}

/* A few bytes can ask for thousands of outputs, and each takes as much memory as a node. */
static bool count_outputs(struct js_scope *scope, int count)
{
    struct tfjs_reader *reader = scope->reader;
    const struct limits *limits = reader->module->limits;
    struct diagnostic err;

    if (reader->extra_outputs > limits->most[LIMIT_NODES])
        return false;
    reader->extra_outputs += (uint64_t)MAX(count, 0);
    if (limit_check(limits, LIMIT_NODES, reader->extra_outputs, &err))
        return true;
    error_add_context(&err, "with each output counted as a node");
    diagnostics_add(&reader->found->faults, &err);
    return false;
}

static struct value *find_value(struct js_scope *scope, const char *user, const char *text,
                                bool is_input)
{
    struct node *node = find_source(scope, text);
    int index = node ? output_index(scope, user, node, text, is_input) : UNKNOWN;

    if (index != UNKNOWN && node->op == OP_Unknown) {
        if (!count_outputs(scope, index + 1 - MAX(node->output_count, 1)))
            return NULL;
        node_grow_outputs(node, index + 1);
    }
    if (index != UNKNOWN && index < node->output_count)
        return output(node, index);
    if (node)
        add_fault(scope->reader, user, "it needs %s, an output that %s does not have", text,
                  node->op_name);
    else
        add_fault(scope->reader, user, "it needs %s, which is missing from the graph", text);
    return NULL;
}

struct value *find_result(struct js_scope *scope, const char *user, const char *reference)
{
    return find_value(scope, user, reference, false);
}

/* TF.js drops the caret. That is harmless after a fixed number of inputs, or with a NoOp. */
static void link_control(struct js_scope *scope, struct node *node, const char *text)
{
    struct node *source = find_source(scope, text);

    if (!source)
        add_fault(scope->reader, node->name, "it waits for %s, which is missing from the graph",
                  text);
    if (!source || node->op == OP_Const || node->op == OP_Placeholder)
        return;
    node_add_control(node, source);
    if (node->op != OP_Unknown && node->op != OP_Print &&
        strpbrk(op_info(node->op)->inputs, "*+") &&
        (source->op != OP_NoOp || node->op == OP_ConcatV2))
        add_trap(scope->reader, SEVERITY_ERROR, node->name,
                 "TF.js takes the control input ^%s for data", text);
}

static void link_node(struct js_scope *scope, struct node *node, const cJSON *entry)
{
    int faults = scope->reader->found->faults.count, next = 0;
    bool is_linked = true;

    json_for_each_item (item, json_member(entry, "input")) {
        if (item->valuestring[0] == '^') {
            link_control(scope, node, item->valuestring + 1);
            continue;
        }

        struct value *value = find_value(scope, node->name, item->valuestring, true);

        is_linked = is_linked && value;
        if (next < node->input_count)
            node_set_input(node, next++, value);
    }
    if (is_linked && scope->reader->found->faults.count == faults)
        finish_node(scope, node, entry);
}

/* Returns the number of data inputs, or UNKNOWN after adding a fault if the entry is no node. */
static int count_inputs(struct js_scope *scope, const cJSON *entry)
{
    const cJSON *inputs = json_member(entry, "input");
    const char *name = json_string(entry, "name");
    bool is_list = !inputs || cJSON_IsArray(inputs);
    int count = 0;

    json_for_each_item (item, inputs) {
        is_list = is_list && cJSON_IsString(item);
        count += is_list && item->valuestring[0] != '^';
    }
    if (!name)
        add_fault(scope->reader, NULL, "a node has no name");
    else if (!json_string(entry, "op"))
        add_fault(scope->reader, name, "the node has no op");
    else if (!is_list)
        add_fault(scope->reader, name, "its inputs are not a list of names");
    else if (is_inherited_key(name))
        add_fault(scope->reader, name, "TF.js cannot run a node of this name");
    else
        return count;
    return UNKNOWN;
}

void read_nodes(struct js_scope *scope, const cJSON *entries)
{
    struct module *module = scope->graph->module;
    int count = cJSON_GetArraySize(entries), position = 0;
    struct strmap seen = {0};
    struct diagnostic err;

    scope->size += (uint64_t)count;
    if (!limit_check(module->limits, LIMIT_NODES, (uint64_t)(module->node_count + count), &err)) {
        diagnostics_add(&scope->reader->found->faults, &err);
        return;
    }

    struct node **nodes = xcalloc((size_t)count, sizeof(struct node *));

    json_for_each_item (entry, entries) {
        const char *name = json_string(entry, "name");
        int input_count = count_inputs(scope, entry);

        if (input_count != UNKNOWN && strmap_put(&seen, name, (void *)entry)) {
            add_fault(scope->reader, name, "duplicate name: two nodes are called this");
        } else if (input_count != UNKNOWN && !strmap_get(&scope->nodes, name)) {
            nodes[position] = read_node(scope, entry, input_count);
            strmap_put(&scope->nodes, name, nodes[position]);
            if (!count_outputs(scope, nodes[position]->output_count - 1))
                break;
        }
        position++;
    }
    position = 0;
    json_for_each_item (entry, entries)
        if (nodes[position++])
            link_node(scope, nodes[position - 1], entry);
    strmap_free(&seen);
    free(nodes);
}

void index_functions(struct tfjs_reader *reader, const cJSON *library)
{
    json_for_each_item (entry, json_member(library, "function")) {
        const cJSON *signature = json_member(entry, "signature");
        const char *name = json_string(signature, "name");
        struct tfjs_function *function = arena_alloc(&reader->arena, 1, sizeof *function);

        function->entry = entry;
        if (name)
            strmap_put(&reader->functions, name, function);
        if (!name || !cJSON_IsArray(json_member(signature, "inputArg")) ||
            !cJSON_IsArray(json_member(signature, "outputArg")))
            add_fault(reader, name,
                      "TF.js cannot load a function whose signature lacks its name, "
                      "inputArg or outputArg");
    }
}

static void read_args(struct js_scope *scope, const cJSON *args)
{
    json_for_each_item (arg, args) {
        const char *name = json_string(arg, "name") ? json_string(arg, "name") : "";
        struct value *value =
            graph_add_arg(scope->graph, name, read_dtype(json_member(arg, "type")), &UNKNOWN_SHAPE);

        strmap_put(&scope->nodes, name, value->def);
    }
}

/* Where a function returns two outputs of one node, TF.js gives the last for both. */
static void keep_last_outputs(struct js_scope *scope)
{
    struct graph *graph = scope->graph;
    struct value **last = xcalloc((size_t)graph->id_limit, sizeof(struct value *));

    for (int i = graph_result_count(graph); i-- > 0;) {
        struct value *result = graph_result(graph, i);

        if (result && !last[result->def->id])
            last[result->def->id] = result;
        if (!result || last[result->def->id] == result)
            continue;
        add_trap(scope->reader, SEVERITY_ERROR, result->def->name,
                 "%s returns two of its outputs, and TF.js gives the last for both", graph->name);
        node_set_input(graph->sink, i, last[result->def->id]);
    }
    free(last);
}

static void read_results(struct js_scope *scope, const cJSON *args, const cJSON *ret)
{
    struct strmap sources = {0};

    json_for_each_member (member, ret)
        strmap_put(&sources, member->string, cJSON_GetStringValue(member));
    json_for_each_item (arg, args) {
        const char *name = json_string(arg, "name") ? json_string(arg, "name") : "";
        const char *source = strmap_get(&sources, name);

        if (!source)
            add_fault(scope->reader, scope->graph->name, "nothing is returned for %s", name);
        graph_add_result(scope->graph, name,
                         source ? find_result(scope, scope->graph->name, source) : NULL);
    }
    keep_last_outputs(scope);
    strmap_free(&sources);
}

static void read_function(struct js_scope *caller, struct tfjs_function *function, const char *name)
{
    const cJSON *signature = json_member(function->entry, "signature");
    struct js_scope scope = {.reader = caller->reader,
                             .graph = graph_new(caller->graph->module, name),
                             .depth = caller->depth + 1};

    function->graph = scope.graph;
    read_args(&scope, json_member(signature, "inputArg"));
    read_nodes(&scope, json_member(function->entry, "nodeDef"));
    read_results(&scope, json_member(signature, "outputArg"), json_member(function->entry, "ret"));
    function->is_read = true;
    function->height = scope.height + 1;
    function->size = scope.size + 1;
    strmap_free(&scope.nodes);
}

static bool check_call(struct js_scope *caller, struct tfjs_function *function, const char *name,
                       struct diagnostic *err)
{
    if (!function)
        return bad_input(err, "the function %s is missing from the library", name);
    if (function->graph && !function->is_read)
        return bad_input(err, "the function %s is recursive", name);
    if (!function->graph && caller->depth < MAX_NESTING)
        read_function(caller, function, name);
    if (!function->graph || caller->depth + function->height > MAX_NESTING)
        return bad_input(err, "functions are nested more than %d deep", MAX_NESTING);
    return limit_check(caller->graph->module->limits, LIMIT_NODES, caller->size + function->size,
                       err);
}

struct graph *call_function(struct js_scope *caller, const char *name, struct diagnostic *err)
{
    struct tfjs_function *function = strmap_get(&caller->reader->functions, name);

    if (!check_call(caller, function, name, err))
        return NULL;
    caller->height = MAX(caller->height, function->height);
    caller->size += function->size;
    return function->graph;
}
