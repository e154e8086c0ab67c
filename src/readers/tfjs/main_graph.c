/* The main graph's inputs and outputs, and the initializer, whose nodes join the main graph. */
#include "formats/tfjs/node_names.h"
#include "readers/tfjs/reader.h"

typedef VEC(const cJSON *) entry_vec;

static int compare_index_keys(const void *a, const void *b)
{
    uint64_t x = strtoull((*(const cJSON *const *)a)->string, NULL, 10),
             y = strtoull((*(const cJSON *const *)b)->string, NULL, 10);

    return (x > y) - (x < y);
}

/* The signature's inputs or outputs, in JavaScript's order. */
static entry_vec list_entries(struct tfjs_reader *reader, const char *kind)
{
    const cJSON *root = reader->json->root;
    const cJSON *override = json_member(json_member(root, "userDefinedMetadata"), "signature");
    const cJSON *members = json_member(override ? override : json_member(root, "signature"), kind);
    entry_vec entries = {0};

    json_for_each_member (entry, members)
        if (is_index_key(entry->string) && json_string(entry, "name"))
            vec_push(&entries, entry);
    if (entries.count > 1)
        qsort((void *)entries.items, (size_t)entries.count, sizeof(cJSON *), compare_index_keys);
    json_for_each_member (entry, members) {
        if (!json_string(entry, "name"))
            add_fault(reader, NULL, "the signature's entry %s names no tensor", entry->string);
        else if (!is_index_key(entry->string))
            vec_push(&entries, entry);
    }
    return entries;
}

static bool is_table(const struct node *node)
{
    return node->op == OP_HashTable || node->op == OP_HashTableV2;
}

static bool fills_table(const struct node *node)
{
    return node->op == OP_LookupTableImport || node->op == OP_LookupTableImportV2 ||
           node->op == OP_InitializeTable || node->op == OP_InitializeTableV2;
}

/* Moves constant keys and values into the table's attributes. Other fills join the setup. */
static void take_over_filling(struct node *fill)
{
    struct module *module = fill->graph->module;
    struct node *table = input(fill, 0)->def;
    struct constant *keys = constant_of(input(fill, 1)), *values = constant_of(input(fill, 2));

    if (is_table(table) && keys && values) {
        node_set_attr(table, TENSOR_ATTR("keys", keys));
        node_set_attr(table, TENSOR_ATTR("values", values));
        return;
    }
    if (!module->setup)
        module->setup = node_new(module->main, OP_NoOp, "modelInitializer", NO_VALUES, NO_ATTRS);
    node_add_control(module->setup, fill);
}

/* Reads modelInitializer. Each of its tables replaces the topology's node of the same name. */
static void read_initializer(struct js_scope *initializer, struct js_scope *topology)
{
    struct tfjs_reader *reader = initializer->reader;

    read_nodes(initializer,
               json_member(json_member(reader->json->root, "modelInitializer"), "node"));
    for_each_node (node, initializer->graph) {
        if (is_table(node))
            strmap_put(&topology->nodes, node->name, node);
        else if (fills_table(node) && reader->found->faults.count == 0)
            take_over_filling(node);
    }
}

/* In TF.js, the op that fills a table returns it. */
static struct value *find_resource(struct js_scope *initializer, const char *name)
{
    const struct node *node = find_source(initializer, name);

    if (node && fills_table(node))
        return input(node, 0);
    return find_result(initializer, "initializerSignature", name);
}

/* Maps each resourceId to the initializer's result that feeds the input with that id. */
static void index_resources(struct js_scope *initializer, struct strmap *by_id)
{
    struct tfjs_reader *reader = initializer->reader;
    const cJSON *signature = json_member(reader->json->root, "initializerSignature");

    json_for_each_member (entry, json_member(signature, "outputs")) {
        int64_t *id = arena_alloc(&reader->arena, 1, sizeof *id);

        if (json_to_int(json_member(entry, "resourceId"), id))
            strmap_put_bytes(by_id, id, sizeof *id, find_resource(initializer, entry->string));
    }
}

/* TF.js lets the signature feed any tensor, not only a Placeholder. */
static void add_input(struct js_scope *scope, const cJSON *entry, struct value *value)
{
    enum dtype dtype = read_dtype(json_member(entry, "dtype"));
    struct shape shape;
    struct diagnostic err;

    if (value->def->op == OP_Placeholder) {
        graph_adopt_arg(scope->graph, entry->string, value->def);
        return;
    }
    if (!read_tensor_shape(json_member(entry, "tensorShape"), &shape, &err))
        add_fault(scope->reader, entry->string, "%s", error_line(&err).text);
    else
        value_replace(value, graph_add_arg(scope->graph, entry->string,
                                           dtype == DT_UNKNOWN ? DT_FLOAT : dtype, &shape));
}

static void bind_input(struct js_scope *scope, const cJSON *entry, const struct strmap *resources,
                       struct strmap *bound)
{
    const char *name = json_string(entry, "name");
    int64_t id;

    /* Converters leave inputs in the signature that they have pruned, and TF.js skips them. */
    if (!find_source(scope, name))
        return;

    struct value *value = find_result(scope, entry->string, name);

    if (!value || strmap_put(bound, value_name(value), value))
        return;
    if (!json_to_int(json_member(entry, "resourceId"), &id)) {
        add_input(scope, entry, value);
        return;
    }

    struct value *resource = strmap_get_bytes(resources, &id, sizeof id);

    if (!resource)
        add_fault(scope->reader, entry->string, "the initializer gives nothing for its resourceId");
    else if (resource != value)
        value_replace(value, resource);
}

/* Without inputs in the signature, they are the Placeholders from `first` on. */
static void bind_inputs(struct js_scope *scope, struct js_scope *initializer, struct node *first)
{
    entry_vec entries = list_entries(scope->reader, "inputs");
    struct strmap resources = {0}, bound = {0};

    index_resources(initializer, &resources);
    for (int i = 0; i < entries.count; i++)
        bind_input(scope, entries.items[i], &resources, &bound);
    for (struct node *node = first; node && entries.count == 0; node = node_after(node))
        if (node->op == OP_Placeholder)
            graph_adopt_arg(scope->graph, node->name, node);
    strmap_free(&resources);
    strmap_free(&bound);
    vec_free(&entries);
}

static void add_output(struct js_scope *scope, const cJSON *entry, struct strmap *keys)
{
    struct value *value = find_result(scope, entry->string, json_string(entry, "name"));
    const char *other = value ? strmap_put(keys, value->def->name, entry->string) : NULL;

    graph_add_result(scope->graph, entry->string, value);
    if (!other)
        return;
    add_trap(scope->reader, SEVERITY_WARNING, value->def->name,
             "it gives both the outputs %s and %s, which predict() cannot tell apart", other,
             entry->string);
    diagnose_remedy(&scope->reader->found->traps, "Ask execute() for the outputs by name.");
}

/* Without outputs in the signature, they are the unused nodes from `first` on. */
static void bind_outputs(struct js_scope *scope, struct node *first)
{
    entry_vec entries = list_entries(scope->reader, "outputs");
    struct strmap keys = {0};

    for (int i = 0; i < entries.count; i++)
        add_output(scope, entries.items[i], &keys);
    for (struct node *node = first; node && entries.count == 0; node = node_after(node)) {
        if (node->op == OP_Unknown)
            node_grow_outputs(node, 1);
        if (!node_is_used(node) && node->output_count > 0)
            graph_add_result(scope->graph, node->name, output(node, 0));
    }
    strmap_free(&keys);
    vec_free(&entries);
}

void read_main_graph(struct tfjs_reader *reader)
{
    struct graph *graph = reader->module->main;
    struct js_scope initializer = {.reader = reader, .graph = graph}, topology = initializer;
    const cJSON *nodes = json_member(reader->json->topology, "node");

    if (!json_first(nodes, cJSON_Array)) {
        add_fault(reader, NULL, "modelTopology has no list of nodes");
        return;
    }
    if (!json_member(reader->json->topology, "versions"))
        add_fault(reader, NULL,
                  "modelTopology has no versions, without which TF.js cannot load it");
    if (!json_member(reader->json->root, "weightsManifest"))
        add_fault(reader, NULL, "there is no weightsManifest, without which TF.js cannot load it");
    read_initializer(&initializer, &topology);

    const struct node *before = graph->last;

    read_nodes(&topology, nodes);

    struct node *first = before ? node_after(before) : graph->first;

    bind_outputs(&topology, first);
    bind_inputs(&topology, &initializer, first);
    strmap_free(&initializer.nodes);
    strmap_free(&topology.nodes);
}
