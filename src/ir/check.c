#include "ir/check.h"

#include "ir/calls.h"

static bool check_use(const struct use *use, const struct node *user, struct diagnostic *err)
{
    if (!use->value || use->user != user || *use->prev != use ||
        (use->next && use->next->prev != &use->next))
        return failed_check(err, "an input is not linked to its value");
    if (use->value->def->removed || use->value->def->graph != user->graph)
        return failed_check(err, "it uses %s, which is not in its graph", use->value->def->name);
    return true;
}

static bool check_node(struct module *module, const struct node *node, struct diagnostic *err)
{
    for (int i = 0; i < node->input_count; i++)
        if (!check_use(&node->inputs[i], node, err))
            return false;
    for (int i = 0; i < node->control_count; i++)
        if (!check_use(&node->controls[i], node, err))
            return false;
    for (int i = 0; i < node->output_count; i++) {
        for_each_use (use, output(node, i))
            if (use->value != output(node, i) || use->user->removed)
                return failed_check(err, "output %d lists a use that is none", i);
    }
    if (node->op == OP_Unknown || node->op == OP_Results)
        return true;
    if (op_output_count(module, node->op, node->input_count, node->attrs) != node->output_count)
        return failed_check(err, "it has %d outputs, which its attributes do not give",
                            node->output_count);
    return node_check_form(module, node->op, node->input_count, node->attrs, err) &&
           node_check_functions(node, err);
}

static bool check_graph(const struct graph *graph, struct diagnostic *err)
{
    node_vec order = {0};
    int count = 0;

    for_each_node (node, graph) {
        if (!check_node(graph->module, node, err))
            return with_context(err, "%s", node->name);
        count++;
    }
    for (int i = 0; i < graph->args.count; i++)
        if (graph->args.items[i]->removed || graph->args.items[i]->op != OP_Placeholder)
            return failed_check(err, "argument %d is no Placeholder of the graph", i);
    if (count != graph->node_count)
        return failed_check(err, "it counts %d nodes but has %d", graph->node_count, count);

    bool ok = check_node(graph->module, graph->sink, err) && graph_order(graph, &order, err);

    vec_free(&order);
    return ok;
}

bool ir_check(const struct module *module, struct diagnostic *err)
{
    for_each_graph (graph, module)
        if (!check_graph(graph, err))
            return with_context(err, "%s", graph->name);
    return true;
}
