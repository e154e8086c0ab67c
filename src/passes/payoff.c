#include "passes/payoff.h"

#include "passes/match.h"

enum { MOST_NODES_REPLACED = 32 };

/* A smaller share of the time is within the cost model's error. */
static const double NOISE = 0.01;

typedef VEC(const struct node *) const_node_vec;

static bool is_listed(const const_node_vec *list, const struct node *node)
{
    for (int i = 0; i < list->count; i++)
        if (list->items[i] == node)
            return true;
    return false;
}

static bool is_used_only_by(const struct node *node, const const_node_vec *users)
{
    for (int i = 0; i < node->output_count; i++)
        for_each_use (use, output(node, i))
            if (!is_listed(users, use->user))
                return false;
    return true;
}

/* Lists the node, and those that go with it. The new nodes' uses keep their own inputs alive. */
static void list_replaced(const struct node *node, const_node_vec *replaced)
{
    vec_push(replaced, node);
    for (int i = 0; i < replaced->count && replaced->count < MOST_NODES_REPLACED; i++) {
        for (int k = 0; k < replaced->items[i]->input_count; k++) {
            const struct node *source = input(replaced->items[i], k)->def;

            if (!is_listed(replaced, source) && is_used_only_by(source, replaced))
                vec_push(replaced, source);
        }
    }
}

static void add_cost(const struct target *target, const struct node *node, struct cost *total)
{
    if (node->op == OP_Placeholder || is_constant(output(node, 0)))
        return;

    struct cost cost = target->cost(node);

    for (int i = 0; i < target->backend_count; i++)
        total->on[i] += cost.on[i];
}

bool pays_off(const struct pass *pass, const struct node *node, int first_new)
{
    const_node_vec replaced = {0};
    struct cost before = {0}, after = {0};
    unsigned faster = 0, slower = 0;

    list_replaced(node, &replaced);
    for (int i = 0; i < replaced.count; i++)
        add_cost(pass->target, replaced.items[i], &before);
    vec_free(&replaced);
    for (const struct node *added = node->graph->last; added && added->id >= first_new;
         added = added->prev)
        add_cost(pass->target, added, &after);
    for (int i = 0; i < pass->target->backend_count; i++) {
        faster |= (unsigned)(after.on[i] < before.on[i] * (1 - NOISE)) << i;
        slower |= (unsigned)(after.on[i] > before.on[i]) << i;
    }
    return (faster & pass->options->favoured_backends) || (faster && !slower);
}
