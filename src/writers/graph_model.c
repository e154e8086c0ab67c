/* The topology of a graph model: its nodes, functions, signature, and the filling of its tables. */
#include "formats/tfjs/node_names.h"
#include "ir/build/build.h"
#include "ir/calls.h"
#include "targets/targets.h"
#include "writers/attr_json.h"
#include "writers/model_files.h"
#include "writers/staging.h"

/* The GraphDef version of TensorFlow 2.19, whose meanings the IR has. */
#define VERSIONS_MEMBER "\"versions\":{\"producer\":2129,\"minConsumer\":0}"

/* TF.js has one namespace for the nodes and weights of all graphs, where the IR has only labels. */
struct unique_names {
    struct strmap taken; /* maps each name to how often it was asked for */
    struct arena arena;
};

/* Nodes that hold the same constant share one weight, also across functions. */
struct shared_weight {
    const struct constant *constant;
    const char *name;
    const struct graph *declared_in; /* the last graph that got a Const for it */
};

struct graph_writer {
    const struct module *module;
    struct text out, initializer;
    struct model_files files;
    struct unique_names names;
    struct strmap weights; /* struct shared_weight by the constant's address */
    struct arena arena;
    int node_count;

    /* By graph index. */
    const char **function_names;
    bool *runs_in_loop;

    /* Of the graph that is being written. */
    const char **node_names; /* by id */
    const char **results;    /* as tensor names */
};

/* TF.js splits names at colons, and takes a leading caret for a control input. */
static char *usable_spelling(struct arena *arena, const char *label)
{
    char *name = !*label || is_inherited_key(label)
                     ? arena_format(arena, "%s" GENERATED_MARK, label)
                     : arena_strdup(arena, label);
    size_t size = strlen(name);

    for (size_t i = 0, length; i < size; i += MAX(length, 1)) {
        length = utf8_length(name + i, size - i);
        if (length == 0 || name[i] == ':' || name[i] == '^')
            name[i] = GENERATED_MARK[0];
    }
    return name;
}

/* Returns `label` if it is free and TF.js can use it, else something like it. */
static const char *unique_name(struct unique_names *names, const char *label)
{
    const char *stem = usable_spelling(&names->arena, label), *name = stem;
    int *repeats = strmap_get(&names->taken, stem);

    while (repeats && strmap_get(&names->taken, name))
        name = arena_format(&names->arena, "%s" GENERATED_MARK "%d", stem, ++*repeats);
    strmap_put(&names->taken, name, arena_alloc(&names->arena, 1, sizeof *repeats));
    return name;
}

static void unique_names_free(struct unique_names *names)
{
    strmap_free(&names->taken);
    arena_free(&names->arena);
}

static void open_node(struct text *out, const char *name, const char *op)
{
    json_add_raw(out, "{");
    json_add_member(out, "name", name);
    json_add_member(out, "op", op);
}

static const char *reference(struct graph_writer *writer, const struct value *value)
{
    const char *name = writer->node_names[value->def->id];

    return value->index == 0 ? name : arena_format(&writer->arena, "%s:%d", name, value->index);
}

static void add_inputs(struct text *out, const char *const *references, int count)
{
    json_add_raw(out, "\"input\":[");
    for (int i = 0; i < count; i++)
        json_add_string(out, references[i]);
    text_add(out, "]");
}

static const char *declare_constant(struct graph_writer *writer, struct text *out,
                                    const struct graph *graph, const char *label,
                                    const struct constant *constant)
{
    struct shared_weight *weight =
        strmap_get_bytes(&writer->weights, (const void *)&constant, sizeof(void *));

    if (weight && weight->declared_in == graph)
        return weight->name;
    if (!weight) {
        weight = arena_alloc(&writer->arena, 1, sizeof *weight);
        weight->constant = constant;
        weight->name = unique_name(&writer->names, label);
        strmap_put_bytes(&writer->weights, (const void *)&weight->constant, sizeof(void *), weight);
        vec_push(&writer->files.weights, (struct named_weight){weight->name, constant});
    }
    weight->declared_in = graph;
    open_node(out, weight->name, "Const");
    add_constant_attrs(out, constant);
    text_add(out, "}");
    return weight->name;
}

static const char *generated_label(struct graph_writer *writer, const char *scope, const char *role)
{
    return arena_format(&writer->arena, "%s" GENERATED_MARK "%s", scope, role);
}

/* The initializer runs once, before the model, and its table is found again by name. */
static void fill_table(struct graph_writer *writer, const struct node *table)
{
    struct text *out = &writer->initializer;
    const char *name = writer->node_names[table->id], *inputs[] = {name, "keys", "values"};

    if (attr_get(table, "keys")->count == 0 || attr_get(table, "values")->count == 0)
        return;
    for (size_t i = 1; i < COUNT_OF(inputs); i++)
        inputs[i] = declare_constant(writer, out, NULL, generated_label(writer, name, inputs[i]),
                                     attr_constant(table, inputs[i]));
    open_node(out, name, table->op_name);
    add_node_attrs(out, table, NULL);
    text_add(out, "}");
    open_node(out, unique_name(&writer->names, generated_label(writer, name, "import")),
              op_name(OP_LookupTableImportV2));
    add_inputs(out, inputs, (int)COUNT_OF(inputs));
    text_add(out, "}");
}

static void write_operation(struct graph_writer *writer, const struct node *node)
{
    const char **inputs = arena_alloc(&writer->arena, (size_t)node->input_count, sizeof *inputs);

    /* TF.js does not count a plain If as control flow, and frees tensors that pass through it. */
    open_node(&writer->out, writer->node_names[node->id],
              node->op == OP_If ? op_name(OP_StatelessIf) : node->op_name);
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = reference(writer, input(node, i));
    if (node->input_count > 0)
        add_inputs(&writer->out, inputs, node->input_count);
    add_node_attrs(&writer->out, node, writer->function_names);
    text_add(&writer->out, "}");
    writer->node_count++;
    if (node->op == OP_HashTable || node->op == OP_HashTableV2)
        fill_table(writer, node);
}

static void write_input_with_default(struct graph_writer *writer, const struct node *node)
{
    const char *name = writer->node_names[node->id];
    const char *fallback =
        declare_constant(writer, &writer->out, node->graph,
                         generated_label(writer, name, "default"), attr_constant(node, "default"));

    open_node(&writer->out, name, op_name(OP_PlaceholderWithDefault));
    add_inputs(&writer->out, &fallback, 1);
    add_node_attrs(&writer->out, node, NULL);
    text_add(&writer->out, "}");
    writer->node_count++;
}

static void write_node(struct graph_writer *writer, const struct node *node)
{
    const char **name = &writer->node_names[node->id];
    bool is_argument = *name != NULL;

    if (node->op == OP_Const) {
        *name = declare_constant(writer, &writer->out, node->graph, node->name,
                                 attr_constant(node, "value"));
        return;
    }
    if (!is_argument)
        *name = unique_name(&writer->names, node->name);
    if (is_argument && node->graph != writer->module->main)
        return;
    if (node->op == OP_Placeholder && attr_get(node, "default")->count > 0)
        write_input_with_default(writer, node);
    else
        write_operation(writer, node);
}

/*
 * Whether a result must go through an Identity. TF.js remembers one result for each node, and
 * `claimed` is the one that this node gives so far. The caller and a While free the tensors that
 * they receive, so a result must not be one that could be a weight.
 */
static bool needs_identity(const struct graph_writer *writer, const struct value *result,
                           const struct value *claimed)
{
    const struct node *node = result->def;
    bool may_be_weight = node->op == OP_Const || node_is_while(node) || node_branch_count(node) > 0;

    if (node->graph == writer->module->main)
        return claimed || may_be_weight ||
               op_among(node->op, OP_Placeholder, OP_PlaceholderWithDefault);
    return (claimed && claimed != result) ||
           (may_be_weight && writer->runs_in_loop[node->graph->index]);
}

static const char *write_identity(struct graph_writer *writer, const struct value *value)
{
    const char *source = reference(writer, value);
    const char *name = unique_name(&writer->names, generated_label(writer, source, "Identity"));

    open_node(&writer->out, name, op_name(OP_Identity));
    add_inputs(&writer->out, &source, 1);
    text_add(&writer->out, "}");
    writer->node_count++;
    return name;
}

static void name_results(struct graph_writer *writer, const struct graph *graph)
{
    int count = graph_result_count(graph);
    const struct value **claimed = xcalloc((size_t)graph->id_limit, sizeof(struct value *));

    writer->results = arena_alloc(&writer->arena, (size_t)count, sizeof *writer->results);
    for (int i = 0; i < count; i++) {
        const struct value *result = graph_result(graph, i);

        if (needs_identity(writer, result, claimed[result->def->id])) {
            writer->results[i] = write_identity(writer, result);
        } else {
            writer->results[i] = reference(writer, result);
            claimed[result->def->id] = result;
        }
    }
    free((void *)claimed);
}

/* Refuses what the passes should have removed, and TF.js would run with wrong results. */
static bool check_writable(const struct node *node, struct diagnostic *err)
{
    if (node->control_count > 0)
        return unsupported(err, "%s: TF.js would take its control inputs for data", node->name);
    if (node->op == OP_Const && !tfjs_target.has_dtype(attr_constant(node, "value")->dtype))
        return unsupported(err, "%s: TF.js cannot load a weight of %s", node->name,
                           dtype_name(attr_constant(node, "value")->dtype));
    return true;
}

/* Adds the member `key`, a list of the graph's nodes. */
static bool write_nodes(struct graph_writer *writer, const struct graph *graph, const char *key,
                        struct diagnostic *err)
{
    node_vec order = {0};
    bool ok = graph_order(graph, &order, err);

    writer->node_names = arena_alloc(&writer->arena, (size_t)graph->id_limit, sizeof(char *));
    for (int i = 0; i < graph->args.count; i++)
        writer->node_names[graph->args.items[i]->id] =
            unique_name(&writer->names, graph->args.items[i]->name);
    json_add_key(&writer->out, key);
    text_add(&writer->out, "[");
    for (int i = 0; ok && i < order.count; i++) {
        const struct node *node = order.items[i];

        for (int k = 0; ok && k < node->input_count; k++)
            ok = writer->node_names[input(node, k)->def->id] ||
                 unsupported(err, "%s: the loop that it belongs to cannot be written", node->name);
        ok = ok && check_writable(node, err);
        if (ok)
            write_node(writer, node);
    }
    if (ok)
        name_results(writer, graph);
    text_add(&writer->out, "]");
    vec_free(&order);
    return ok;
}

/* A tensor's ":0" is always written, since JavaScript would reorder names that are numbers. */
static void add_signature_entry(struct graph_writer *writer, struct text *out, const char *key,
                                const char *tensor, const struct value *value)
{
    json_add_key(out, key);
    text_add(out, "{");
    json_add_member(out, "name",
                    strchr(tensor, ':') ? tensor : arena_format(&writer->arena, "%s:0", tensor));
    add_tensor_type(out, dtype_of(value), shape_of(value));
    text_add(out, "}");
}

static void write_signature(struct graph_writer *writer, struct text *out)
{
    const struct graph *graph = writer->module->main;

    json_add_raw(out, "\"signature\":{\"inputs\":{");
    for (int i = 0; i < graph->args.count; i++) {
        const struct value *arg = output(graph->args.items[i], 0);

        add_signature_entry(writer, out, graph->arg_names.items[i], reference(writer, arg), arg);
    }
    text_add(out, "},\"outputs\":{");
    for (int i = 0; i < graph_result_count(graph); i++)
        add_signature_entry(writer, out, graph->result_names.items[i], writer->results[i],
                            graph_result(graph, i));
    text_add(out, "}}");
}

static void add_function_arg(struct text *out, const char *name, const struct value *value)
{
    json_add_raw(out, "{");
    json_add_member(out, "name", name);
    if (dtype_of(value) != DT_UNKNOWN)
        json_add_member(out, "type", dtype_enum_name(dtype_of(value)));
    text_add(out, "}");
}

static const char *result_key(struct graph_writer *writer, int index)
{
    return arena_format(&writer->arena, "r%d", index);
}

static bool write_function(struct graph_writer *writer, const struct graph *graph,
                           struct diagnostic *err)
{
    struct text *out = &writer->out;

    json_add_raw(out, "{");
    if (!write_nodes(writer, graph, "nodeDef", err))
        return with_context(err, "%s", graph->name);
    json_add_raw(out, "\"signature\":{");
    json_add_member(out, "name", writer->function_names[graph->index]);
    json_add_raw(out, "\"inputArg\":[");
    for (int i = 0; i < graph->args.count; i++) {
        const struct value *arg = output(graph->args.items[i], 0);

        add_function_arg(out, reference(writer, arg), arg);
    }
    text_add(out, "],\"outputArg\":[");
    for (int i = 0; i < graph_result_count(graph); i++)
        add_function_arg(out, result_key(writer, i), graph_result(graph, i));
    text_add(out, "]},\"ret\":{");
    for (int i = 0; i < graph_result_count(graph); i++)
        json_add_member(out, result_key(writer, i), writer->results[i]);
    text_add(out, "}}");
    return true;
}

/* Lists and names the functions that the main graph reaches, which need not be all there are. */
static void find_functions(struct graph_writer *writer, struct unique_names *names,
                           graph_vec *reached)
{
    size_t count = (size_t)writer->module->graphs.count;
    graph_vec called = {0};

    writer->function_names = arena_alloc(&writer->arena, count, sizeof(char *));
    writer->runs_in_loop = arena_alloc(&writer->arena, count, sizeof(bool));
    for (int next = -1; next < reached->count; next++) {
        for_each_node (node, next < 0 ? writer->module->main : reached->items[next]) {
            called.count = 0;
            node_list_functions(node, &called);
            for (int i = 0; i < called.count; i++) {
                struct graph *function = called.items[i];

                writer->runs_in_loop[function->index] |= node_is_while(node);
                if (writer->function_names[function->index])
                    continue;
                writer->function_names[function->index] = unique_name(names, function->name);
                vec_push(reached, function);
            }
        }
    }
    vec_free(&called);
}

static bool write_library(struct graph_writer *writer, const graph_vec *functions,
                          struct diagnostic *err)
{
    if (functions->count == 0)
        return true;
    json_add_raw(&writer->out, "\"library\":{\"function\":[");
    for (int i = 0; i < functions->count; i++)
        if (!write_function(writer, functions->items[i], err))
            return false;
    text_add(&writer->out, "]}");
    return true;
}

static bool write_members(struct graph_writer *writer, const graph_vec *functions,
                          struct diagnostic *err)
{
    struct text *out = &writer->out, signature = {0};

    text_add(out, "\"modelTopology\":{");
    if (!write_nodes(writer, writer->module->main, "node", err))
        return false;
    write_signature(writer, &signature);

    bool ok = write_library(writer, functions, err);

    text_addf(out, "," VERSIONS_MEMBER "},%s", text_string(&signature));
    if (writer->initializer.size > 0)
        text_addf(out, ",\"modelInitializer\":{\"node\":[%s]," VERSIONS_MEMBER "}",
                  text_string(&writer->initializer));
    text_free(&signature);
    return ok;
}

static void warn_of_sorted_keys(const name_vec *keys, const char *kind, struct diagnostics *found)
{
    for (int i = 1; found && i < keys->count; i++) {
        const char *key = keys->items[i], *before = keys->items[i - 1];

        if (is_index_key(key) &&
            (!is_index_key(before) || strtoull(before, NULL, 10) > strtoull(key, NULL, 10))) {
            add_warning(found, key, "TF.js puts this %s before %s, because its name is a number",
                        kind, before);
            diagnose_remedy(found, "Refer to the %ss by name, not by position.", kind);
            return;
        }
    }
}

static bool check_metadata(const struct write_options *options, struct diagnostic *err)
{
    for (int i = 0; i < options->metadata.count; i++)
        if (streq(options->metadata.items[i].name, "signature"))
            return bad_usage(err, "TF.js would take the metadata key \"signature\" for the model's "
                                  "own signature: give it another name");
    return true;
}

bool write_graph_model(struct staging *staging, const struct module *module,
                       struct write_summary *summary, struct diagnostic *err)
{
    struct graph_writer writer = {.module = module, .files.format = "graph-model"};
    struct unique_names function_names = {0};
    graph_vec functions = {0};

    find_functions(&writer, &function_names, &functions);

    bool ok = check_metadata(staging->options, err) && write_members(&writer, &functions, err);

    writer.files.members = text_string(&writer.out);
    ok = ok && write_model_files(staging, &writer.files, summary, err);
    summary->node_count = writer.node_count;
    warn_of_sorted_keys(&module->main->arg_names, "input", staging->options->diagnostics);
    warn_of_sorted_keys(&module->main->result_names, "output", staging->options->diagnostics);
    vec_free(&functions);
    vec_free(&writer.files.weights);
    unique_names_free(&function_names);
    unique_names_free(&writer.names);
    strmap_free(&writer.weights);
    text_free(&writer.out);
    text_free(&writer.initializer);
    arena_free(&writer.arena);
    return ok;
}
