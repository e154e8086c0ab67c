#include "passes/prepare.h"

#include "ops/graph/table.h"
#include "passes/passes.h"
#include "passes/roles.h"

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

enum op_fate fate_on_preparing(enum op op)
{
    if (op_has(op, RESOLVED | READS_DATASET) || is_example_parser(op) || op_fills_table(op))
        return FATE_GONE;
    return op == OP_PlaceholderWithDefault ? FATE_MAY_GO : FATE_KEPT;
}

bool may_change_state(const struct node *node)
{
    if (node->op != OP_Unknown || strstr(node->op_name, "Summary"))
        return false;
    for (int i = 0; i < node->input_count; i++)
        if (dtype_of(input(node, i)) == DT_RESOURCE ||
            op_among(input(node, i)->def->op, OP_Variable, OP_VariableV2, OP_HashTable))
            return true;
    return false;
}

bool drop_unrunnable_extras(struct module *module, struct diagnostic *err)
{
    for_each_graph (graph, module) {
        if (!graph_sort(graph, err))
            return false;

        bool *tainted = xcalloc((size_t)graph->id_limit, sizeof *tainted);

        for_each_node (node, graph) {
            bool cannot_run = !op_has_kernel(node->op) && !op_has(node->op, CONTROL);

            for (int i = 0; i < node->input_count; i++)
                cannot_run |= tainted[input(node, i)->def->id];
            tainted[node->id] =
                cannot_run && !may_change_state(node) && node->op != OP_AssignVariableOp;
            drop_controls_from(node, tainted);
        }
        drop_controls_from(graph->sink, tainted);
        free(tainted);
        graph_prune(graph);
    }
    module_drop_unused_graphs(module);
    return true;
}
