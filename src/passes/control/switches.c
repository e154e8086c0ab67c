/* Simplifies Switches and Merges: resolves constant ones, and splits those of many branches. */
#include "passes/control/switches.h"

/* Returns which output is dead if the node is a Switch on a constant, else UNKNOWN. */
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

/* Returns an Identity of `value` that takes over the node's control edges. */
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

/* All Switches on one branch index must share their predicates, to be raised as one Case. */
struct test_cache {
    struct strmap by_index; /* for each index, a value_vec of `index == branch` */
    VEC(value_vec *) all;
};

static struct value *test_for(struct builder *b, struct test_cache *cache, struct value *index,
                              int branch)
{
    value_vec *tests = value_map_get(&cache->by_index, index);

    if (!tests) {
        tests = xcalloc(1, sizeof *tests);
        value_map_put(&cache->by_index, index, tests);
        vec_push(&cache->all, tests);
    }
    if (branch == tests->count) {
        struct value *equal = emit2(b, OP_Equal, index, emit_int(b, branch));

        vec_push(tests, equal);
    }
    return tests->items[branch];
}

/* The last branch takes whatever the others leave, as with a Case. */
static void expand_switch(struct node *node, struct test_cache *cache)
{
    struct builder b = {node->graph, node->name};
    struct value *rest = emit1(&b, OP_Identity, input(node, 0));

    copy_controls(rest->def, node);
    node_move_waiters(node, rest->def);
    for (int i = 0; i + 1 < node->output_count; i++) {
        rest = emit2(&b, OP_Switch, rest, test_for(&b, cache, input(node, 1), i));
        value_replace(output(node, i), output(rest->def, 1));
    }
    if (node->output_count > 0)
        value_replace(output(node, node->output_count - 1), rest);
    node_remove(node);
}

void expand_wide_switches(struct graph *graph)
{
    struct test_cache cache = {0};

    for_each_node (node, graph)
        if (node->op == OP__SwitchN)
            expand_switch(node, &cache);
    for (int i = 0; i < cache.all.count; i++) {
        vec_free(cache.all.items[i]);
        free(cache.all.items[i]);
    }
    vec_free(&cache.all);
    strmap_free(&cache.by_index);
}

void expand_wide_merges(struct graph *graph)
{
    for_each_node (node, graph) {
        if (node->op != OP_Merge || node->input_count <= 2 || output(node, 1)->uses ||
            back_edge_of(node) != UNKNOWN)
            continue;

        struct value *rest = input(node, node->input_count - 1);

        for (int i = node->input_count - 2; i > 0; i--)
            rest = emit2(&(struct builder){graph, node->name}, OP_Merge, input(node, i), rest);
        node_set_inputs(node, VALUES(input(node, 0), rest));
    }
}
