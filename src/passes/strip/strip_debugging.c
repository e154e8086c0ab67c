/*
 * Removes control edges, and the ops that only check, print or forward values.
 *
 *     y = f(CheckNumerics(Identity(x))), after Assert(c)   =>   y = f(x)
 */
#include "passes/passes.h"
#include "passes/prepare.h"

static void strip_graph(struct pass *pass, struct graph *graph)
{
    int edges = graph->sink->control_count;

    node_clear_controls(graph->sink);
    for_each_node (node, graph) {
        edges += node->control_count;
        node_clear_controls(node);
        if (!op_has(node->op, FORWARDS | DEBUGS))
            continue;
        for (int i = 0; i < node->output_count; i++)
            value_replace(output(node, i), input(node, i));
        pass_count_removed(pass,
                           op_has(node->op, DEBUGS) ? "assertions and debugging ops"
                                                    : "Identity and StopGradient nodes",
                           1);
    }
    pass_count_removed(pass, "control edges", edges);
}

/* Refuses the unknown ops that were pruned although they may write a variable or a table. */
static void refuse_lost_effects(struct pass *pass, const node_vec *effects)
{
    for (int i = 0; i < effects->count; i++) {
        if (effects->items[i]->removed) {
            add_error(
                pass->diagnostics, CAUSE_UNSUPPORTED, effects->items[i]->name,
                "%s may change a variable or a table while the model runs, and tf2js does not "
                "know the op",
                effects->items[i]->op_name);
            diagnose_remedy(pass->diagnostics, "Export the model without it.");
        }
    }
}

/* Without control edges, nothing needs an op that has no outputs. */
enum op_fate fate_of_effects(enum op op)
{
    return *op_info(op)->outputs ? FATE_KEPT : FATE_GONE;
}

bool strip_debugging(struct pass *pass)
{
    node_vec effects = {0};

    for_each_graph (graph, pass->module) {
        for_each_node (node, graph)
            if (may_change_state(node))
                vec_push(&effects, node);
        if (!graph_sort(graph, pass->err)) {
            vec_free(&effects);
            return false;
        }
        strip_graph(pass, graph);
        graph_prune(graph);
    }
    refuse_lost_effects(pass, &effects);
    vec_free(&effects);
    return true;
}
