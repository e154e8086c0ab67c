/* Removes control edges, and the ops that only check, print or pass a value on. */
#include "passes/passes.h"
#include "passes/prepare.h"

static const char CHECKS[] = "assertions and debugging ops";

/* What the summary calls the node, or NULL if it does not simply pass its inputs on. */
static const char *pass_through_kind(const struct node *node)
{
    switch (node->op) {
    case OP_Identity:
    case OP_IdentityN:
    case OP_RefIdentity:
    case OP_Snapshot:
    case OP_StopGradient:
    case OP_PreventGradient:
    case OP_GuaranteeConst:
    case OP_DeepCopy:
        return "Identity and StopGradient nodes";
    case OP_CheckNumerics:
    case OP_CheckNumericsV2:
    case OP_Print:
        return CHECKS;
    default:
        return NULL;
    }
}

static void bypass(struct node *node)
{
    for (int i = 0; i < node->output_count; i++)
        value_replace(output(node, i), input(node, i));
}

static void strip_graph(struct pass *pass, struct graph *graph)
{
    int edges = graph->sink->control_count;

    node_clear_controls(graph->sink);
    for_each_node (node, graph) {
        const char *kind = pass_through_kind(node);

        edges += node->control_count;
        node_clear_controls(node);
        if (kind)
            bypass(node);
        if (kind || node->op == OP_Assert || node->op == OP_PrintV2)
            pass_count_removed(pass, kind ? kind : CHECKS, 1);
    }
    pass_count_removed(pass, "control edges", edges);
}

/* Dropping a write to a variable or a table would change the results without a word. */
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
