#include "passes/prepare.h"

#include "passes/control_edges.h"
#include "passes/passes.h"

bool tidy_module(struct module *module, struct diagnostic *err)
{
    for_each_graph (graph, module)
        graph_prune(graph);
    module_drop_unused_graphs(module);
    return infer_graph(module->main, err);
}

bool expand_module(struct pass *pass)
{
    return inline_calls(pass) && bind_tables(pass);
}

bool may_change_state(const struct node *node)
{
    if (node->op != OP_Unknown || strstr(node->op_name, "Summary"))
        return false;
    for (int i = 0; i < node->input_count; i++) {
        enum op maker = input(node, i)->def->op;

        if (dtype_of(input(node, i)) == DT_RESOURCE || maker == OP_Variable ||
            maker == OP_VariableV2 || maker == OP_HashTable)
            return true;
    }
    return false;
}

static bool changes_state(const struct node *node)
{
    return may_change_state(node) || node->op == OP_AssignVariableOp;
}

static bool is_unrunnable(const struct node *node)
{
    return !op_has_kernel(node->op) && !op_has(node->op, CONTROL);
}

bool drop_unrunnable_extras(struct module *module, struct diagnostic *err)
{
    for_each_graph (graph, module) {
        if (!graph_sort(graph, err))
            return false;

        bool *tainted = xcalloc((size_t)graph->id_limit, sizeof *tainted);

        for_each_node (node, graph) {
            tainted[node->id] = is_unrunnable(node);
            for (int i = 0; i < node->input_count; i++)
                tainted[node->id] = tainted[node->id] || tainted[input(node, i)->def->id];
            tainted[node->id] = tainted[node->id] && !changes_state(node);
            drop_controls_from(node, tainted);
        }
        drop_controls_from(graph->sink, tainted);
        free(tainted);
        graph_prune(graph);
    }
    module_drop_unused_graphs(module);
    return true;
}
