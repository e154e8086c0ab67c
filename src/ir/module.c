#include "ir/graph.h"

struct module *module_new(const struct limits *limits)
{
    struct module *module = xcalloc(1, sizeof *module);

    module->limits = limits;
    module->main = graph_new(module, "main");
    return module;
}

struct graph *graph_new(struct module *module, const char *name)
{
    struct graph *graph = arena_alloc(&module->arena, 1, sizeof *graph);

    graph->name = arena_strdup(&module->arena, name);
    graph->module = module;
    graph->index = module->graphs.count;
    graph->sink = node_new(graph, OP_Results, "results", NO_VALUES, NO_ATTRS);
    vec_push(&module->graphs, graph);
    return graph;
}

struct graph *graph_after(const struct graph *graph)
{
    const struct module *module = graph->module;

    return graph->index + 1 < module->graphs.count ? module->graphs.items[graph->index + 1] : NULL;
}

static void graph_free(struct graph *graph)
{
    for_each_node (node, graph)
        for (int i = 0; i < node->output_count; i++)
            value_set_type(output(node, i), &(struct type){0});
    graph->module->node_count -= graph->node_count;
    graph->first = graph->last = NULL;
    vec_free(&graph->args);
    vec_free(&graph->arg_names);
    vec_free(&graph->result_names);
}

void module_free(struct module *module)
{
    if (!module)
        return;
    for_each_graph (graph, module)
        graph_free(graph);
    /* Newest first, so that no release cascades down a chain of folded constants. */
    while (module->constants.count > 0)
        constant_release(vec_pop(&module->constants));
    vec_free(&module->constants);
    vec_free(&module->graphs);
    strmap_free(&module->interned);
    strmap_free(&module->op_by_name);
    arena_free(&module->arena);
    free(module);
}

void node_list_functions(const struct node *node, graph_vec *list)
{
    for (int i = 0; i < node->attrs.count; i++) {
        const struct attr *attr = &node->attrs.items[i];

        for (int k = 0; attr->kind == ATTR_FUNC && k < attr->count; k++)
            vec_push(list, attr->graphs[k]);
    }
}

void module_drop_unused_graphs(struct module *module)
{
    if (module->graphs.count == 1)
        return;

    bool *reached = xcalloc((size_t)module->graphs.count, sizeof *reached);
    graph_vec pending = {0};
    int kept = 0;

    vec_push(&pending, module->main);
    while (pending.count > 0) {
        struct graph *graph = vec_pop(&pending);

        if (reached[graph->index])
            continue;
        reached[graph->index] = true;
        for_each_node (node, graph)
            node_list_functions(node, &pending);
    }
    for (int i = 0; i < module->graphs.count; i++) {
        struct graph *graph = module->graphs.items[i];

        if (reached[i]) {
            graph->index = kept;
            module->graphs.items[kept++] = graph;
        } else {
            graph_free(graph);
        }
    }
    module->graphs.count = kept;
    vec_free(&pending);
    free(reached);
}

const char *module_intern(struct module *module, const char *string)
{
    char *copy = strmap_get(&module->interned, string);

    if (!copy) {
        copy = arena_strdup(&module->arena, string);
        strmap_put(&module->interned, copy, copy);
    }
    return copy;
}

enum op module_find_op(struct module *module, const char *name)
{
    if (module->op_by_name.count == 0)
        for (enum op op = OP_Results + 1; op < OP_COUNT; op++)
            strmap_put(&module->op_by_name, op_name(op), (void *)op_info(op));

    const struct op_info *info = strmap_get(&module->op_by_name, name);

    return info ? (enum op)(info - op_info(OP_Unknown)) : OP_Unknown;
}
