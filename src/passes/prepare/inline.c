/*
 * Inlines calls from the main graph down, and gives each If, While and Case functions that no other
 * node shares.
 *
 *     y = PartitionedCall(x; f(a) = Relu(a))   =>   y = IdentityN(y/Relu(x))
 */
#include "passes/prepare/inline.h"

#include "ir/calls.h"
#include "ir/frames.h"
#include "passes/control/switches.h"
#include "passes/passes.h"

/* The size of a function once all its calls are inlined. */
struct expansion {
    enum { UNMEASURED, MEASURING, MEASURED } state;
    int64_t nodes;
    int depth;
};

static bool measure(struct expansion *sizes, const struct graph *graph, int depth,
                    const struct pass *pass);

static bool measure_node(struct expansion *sizes, const struct node *node, int depth,
                         const struct pass *pass)
{
    struct expansion *size = &sizes[node->graph->index];
    struct diagnostic *err = pass->err;
    graph_vec functions = {0};
    bool ok = node_check_functions(node, err) || with_context(err, "%s", node->name);

    if (node->op == OP__SwitchN)
        size->nodes = dim_add(size->nodes, node->output_count);
    node_list_functions(node, &functions);
    for (int i = 0; ok && i < functions.count; i++) {
        const struct graph *function = functions.items[i];
        const struct expansion *inner = &sizes[function->index];

        if (inner->state == MEASURING)
            ok = unsupported(err, "%s: the function %s calls itself, which %s cannot do",
                             node->name, function->name, pass->target->name);
        else if (depth + 1 + inner->depth > MAX_NESTING)
            ok = unsupported(err, "%s: functions nest more than %d deep", node->name, MAX_NESTING);
        else if (inner->state == UNMEASURED)
            ok = measure(sizes, function, depth + 1, pass);
        size->nodes = dim_add(size->nodes, inner->nodes + 1);
        size->depth = MAX(size->depth, inner->depth + 1);
    }
    vec_free(&functions);
    return ok;
}

static bool measure(struct expansion *sizes, const struct graph *graph, int depth,
                    const struct pass *pass)
{
    sizes[graph->index] = (struct expansion){MEASURING, graph->node_count, 0};
    for_each_node (node, graph)
        if (op_has(node->op, CONTROL) && !measure_node(sizes, node, depth, pass))
            return false;
    sizes[graph->index].state = MEASURED;
    return true;
}

bool check_expansion(const struct pass *pass)
{
    const struct module *module = pass->module;
    struct expansion *sizes = xcalloc((size_t)module->graphs.count, sizeof *sizes);
    bool ok = measure(sizes, module->main, 0, pass) &&
              (limit_check(module->limits, LIMIT_NODES, (uint64_t)sizes[0].nodes, pass->err) ||
               with_context(pass->err, "with its functions expanded"));

    free(sizes);
    return ok;
}

/* Each copy of a TF1 loop needs a frame of its own. */
static void rename_frame(struct node *enter, const char *prefix)
{
    char *name = xformat("%s%s", prefix, attr_string(enter, "frame_name"));

    node_set_attr(enter, STRING_ATTR("frame_name", name));
    free(name);
}

void inline_function(struct graph *into, const struct graph *function, const char *scope,
                     struct values args, struct node *start, value_vec *results, node_vec *effects)
{
    char *prefix = xformat("%s/", scope);
    struct node **copies = graph_copy_nodes(into, function, prefix, args);
    const struct node *sink = function->sink;

    for_each_node (node, function) {
        struct node *copy = copies[node->id];

        if (copy && (copy->op == OP_Enter || copy->op == OP_RefEnter))
            rename_frame(copy, prefix);
        if (copy && start &&
            (op_has(copy->op, STATEFUL) || node_is_call(copy) || node_is_while(copy) ||
             node_branch_count(copy) > 0))
            node_add_control(copy, start);
    }
    for (int i = 0; i < sink->input_count; i++)
        vec_push(results, copied_value(copies, args, input(sink, i)));
    for (int i = 0; effects && i < sink->control_count; i++)
        if (copies[control_input(sink, i)->id])
            vec_push(effects, copies[control_input(sink, i)->id]);
    free(copies);
    free(prefix);
}

/* Returns a node for the callee's effects to wait for, or NULL if they need none. In a graph with
 * Switches it also reads the arguments, so that a call on an untaken branch has no effects. */
static struct node *start_of(const struct node *call, struct values args, bool may_be_dead)
{
    bool reads_args = may_be_dead && args.count > 0;

    if (call->control_count == 0 && !reads_args)
        return NULL;

    char *name = xformat("%s" GENERATED_MARK "start", call->name);
    struct node *start = node_new(call->graph, reads_args ? OP_IdentityN : OP_NoOp, name,
                                  reads_args ? args : NO_VALUES, NO_ATTRS);

    copy_controls(start, call);
    free(name);
    return start;
}

static void expand_call(struct node *call, bool may_be_dead)
{
    struct graph *graph = call->graph;
    value_vec args = {0}, results = {0};
    node_vec effects = {0};

    node_list_inputs(call, &args);

    struct node *start = start_of(call, VALUES_OF(args), may_be_dead);

    inline_function(graph, attr_graph(call, "f"), call->name, VALUES_OF(args), start, &results,
                    &effects);

    struct node *end = node_new(graph, results.count > 0 ? OP_IdentityN : OP_NoOp, call->name,
                                VALUES_OF(results), NO_ATTRS);

    if (start)
        vec_push(&effects, start);
    for (int i = 0; i < effects.count; i++)
        node_add_control(end, effects.items[i]);
    for (int i = 0; i < call->output_count; i++)
        value_replace(output(call, i), output(end, i));
    node_move_waiters(call, end);
    if (graph->module->setup == call)
        graph->module->setup = end;
    node_remove(call);
    vec_free(&args);
    vec_free(&results);
    vec_free(&effects);
}

/* Gives the node its own copy of each function. Nested functions stay shared. */
static void unshare_functions(struct node *node)
{
    struct attrs shared = node->attrs;

    for (int i = 0; i < shared.count; i++) {
        struct attr attr = shared.items[i];
        graph_vec copies = {0};

        if (attr.kind != ATTR_FUNC)
            continue;
        for (int k = 0; k < attr.count; k++)
            vec_push(&copies, graph_clone(attr.graphs[k], attr.graphs[k]->name));
        attr.graphs = copies.items;
        node_set_attr(node, attr);
        vec_free(&copies);
    }
}

void node_copy_functions(struct node *node)
{
    struct module *module = node->graph->module;
    int first_copy = module->graphs.count;

    unshare_functions(node);
    for (int i = first_copy; i < module->graphs.count; i++)
        for_each_node (inner, module->graphs.items[i])
            if (op_has(inner->op, CONTROL))
                unshare_functions(inner);
}

/* Renames an op to its synonym, which has the same row, so that later passes handle only one. */
static void canonicalize(struct node *node)
{
    static const enum op synonyms[][2] = {
        {OP_StatelessIf, OP_If},
        {OP_StatelessWhile, OP_While},
        {OP_StatelessCase, OP_Case},
        {OP_RefSwitch, OP_Switch},
        {OP_RefMerge, OP_Merge},
        {OP_RefEnter, OP_Enter},
        {OP_HashTable, OP_HashTableV2},
        {OP_MutableHashTableV2, OP_HashTableV2},
        {OP_LookupTableFind, OP_LookupTableFindV2},
        {OP_LookupTableSize, OP_LookupTableSizeV2},
    };

    for (size_t i = 0; i < COUNT_OF(synonyms); i++) {
        if (node->op == synonyms[i][0]) {
            node->op = synonyms[i][1];
            node->op_name = op_name(node->op);
        }
    }
}

static void expand_graph(struct graph *graph)
{
    bool has_switches = graph_has_flat_control_flow(graph);

    for_each_node (node, graph) {
        canonicalize(node);
        if (!op_has(node->op, CONTROL))
            continue;
        has_switches = has_switches || node->op == OP_Switch || node->op == OP__SwitchN;
        if (node_is_call(node))
            expand_call(node, has_switches);
        else
            unshare_functions(node);
    }
    expand_wide_switches(graph);
}

bool inline_calls(struct pass *pass)
{
    struct module *module = pass->module;
    int first_copy = module->graphs.count;

    if (!check_expansion(pass))
        return false;
    expand_graph(module->main);
    for (int i = first_copy; i < module->graphs.count; i++) {
        expand_graph(module->graphs.items[i]);
        graph_prune(module->graphs.items[i]);
    }
    module_drop_unused_graphs(module);
    return true;
}
