/* Resolves Switches whose predicates are constant, by following dead values as a run would. */
#include "passes/control/switches.h"

#include "passes/control_edges.h"

/* Which output of the node is dead, if it is a Switch that can be resolved. */
static int untaken_side(const struct node *node)
{
    const struct tensor *predicate = node->op == OP_Switch ? input(node, 1)->type.value : NULL;

    if (!predicate || predicate->dtype != DT_BOOL || predicate->count != 1)
        return UNKNOWN;
    return !predicate->u8[0];
}

static bool is_dead(const struct value *value, const bool *dead)
{
    return dead[value->def->id] || value->index == untaken_side(value->def);
}

static bool never_runs(const struct node *node, const bool *dead)
{
    bool any = false, all = true;

    for (int i = 0; i < node->input_count; i++) {
        any = any || is_dead(input(node, i), dead);
        all = all && (is_dead(input(node, i), dead) || input(node, i)->def->op == OP_NextIteration);
    }
    for (int i = 0; i < node->control_count; i++)
        any = any || dead[control_input(node, i)->id];
    return node->op == OP_Merge ? all : any && node->op != OP_ControlTrigger;
}

/* An Identity that takes over the node's place in the order of things. */
static struct node *stand_in(struct node *node, struct value *value)
{
    struct node *identity = node_new(node->graph, OP_Identity, node->name, VALUES(value), NO_ATTRS);

    infer_node(identity);
    copy_controls(identity, node);
    node_move_waiters(node, identity);
    return identity;
}

static void resolve_switch(struct node *node)
{
    struct node *identity = stand_in(node, input(node, 0));

    /* The predicate may be all that ties it to an outer branch or loop. */
    node_add_control(identity, input(node, 1)->def);
    value_replace(output(node, !untaken_side(node)), output(identity, 0));
}

static void resolve_merge(struct node *node, const bool *dead)
{
    int live = 0, last = 0;

    for (int i = 0; i < node->input_count; i++) {
        if (!is_dead(input(node, i), dead)) {
            live++;
            last = i;
        }
    }
    if (live != 1)
        return;

    struct node *identity = stand_in(node, input(node, last));
    struct value *index = emit_int(&(struct builder){node->graph, node->name}, last);

    node_add_control(index->def, identity);
    value_replace(output(node, 0), output(identity, 0));
    value_replace(output(node, 1), index);
}

bool resolve_constant_switches(struct graph *graph, struct diagnostic *err)
{
    if (!graph_has_flat_control_flow(graph))
        return true;

    /* Each node gives rise to at most two more. */
    bool *dead = xcalloc(3 * (size_t)graph->id_limit, sizeof *dead);
    node_vec order = {0};
    bool ok = graph_order(graph, &order, err);

    for (int i = 0; ok && i < order.count; i++)
        dead[order.items[i]->id] = never_runs(order.items[i], dead);
    for (int i = 0; ok && i < order.count; i++) {
        struct node *node = order.items[i];

        if (dead[node->id])
            continue;
        drop_controls_from(node, dead);
        if (untaken_side(node) != UNKNOWN)
            resolve_switch(node);
        else if (node->op == OP_Merge)
            resolve_merge(node, dead);
    }
    drop_controls_from(graph->sink, dead);
    graph_prune(graph);
    vec_free(&order);
    free(dead);
    return ok;
}
