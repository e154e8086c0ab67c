/* Loop-invariant code motion. */
#include "passes/control/loops.h"
#include "passes/passes.h"

/* Whether the op works on any values, so that it may run even if the loop would not have. */
static bool cannot_fail(const struct node *node)
{
    return op_has(node->op, ELEMENTWISE) ||
           op_among(node->op, OP_Shape, OP_Size, OP_Rank, OP_Cast, OP_Transpose, OP_ExpandDims,
                    OP_Pack, OP_ZerosLike, OP_OnesLike, OP_MatMul);
}

struct hoister {
    struct node *loop;
    struct graph *function;
    bool is_sure_to_run;
    /* By node id. For a kept argument, the loop's own input stands in. */
    bool *is_invariant;
    struct node **copies;
};

static bool can_hoist(const struct hoister *h, const struct node *node)
{
    for (int i = 0; i < node->input_count; i++)
        if (!h->is_invariant[input(node, i)->def->id])
            return false;
    return can_evaluate(node) && (node->op == OP_Const || h->is_sure_to_run || cannot_fail(node));
}

static struct value *outer_value(struct hoister *h, const struct value *value)
{
    const struct node *node = value->def;

    if (node->op == OP_Placeholder)
        return input(h->loop, graph_arg_index(h->function, node));
    if (!h->copies[node->id])
        h->copies[node->id] = node_copy(h->loop->graph, node, node->name, NO_VALUES);
    return output(h->copies[node->id], value->index);
}

static void hoist_node(struct hoister *h, struct node *node)
{
    value_vec inputs = {0};

    for (int i = 0; i < node->input_count; i++)
        vec_push(&inputs, outer_value(h, input(node, i)));
    h->copies[node->id] = node_copy(h->loop->graph, node, node->name, VALUES_OF(inputs));
    vec_free(&inputs);
}

static bool hoist_from(struct node *loop, struct graph *function, bool is_sure_to_run)
{
    struct hoister h = {loop, function, is_sure_to_run,
                        xcalloc((size_t)function->id_limit, sizeof(bool)),
                        xcalloc((size_t)function->id_limit, sizeof(struct node *))};
    node_vec hoisted = {0};

    for (int i = 0; i < loop->input_count; i++)
        h.is_invariant[function->args.items[i]->id] = loop_keeps(loop, i);
    /* Inference has just sorted the function. */
    for_each_node (node, function) {
        if (!can_hoist(&h, node))
            continue;
        h.is_invariant[node->id] = true;
        if (node->op != OP_Const) {
            hoist_node(&h, node);
            vec_push(&hoisted, node);
        }
    }
    /* Users first, so that only what the rest of the function needs becomes a variable. */
    for (int i = hoisted.count - 1; i >= 0; i--) {
        struct node *node = hoisted.items[i];

        for (int k = 0; k < node->output_count; k++)
            if (output(node, k)->uses)
                value_replace(
                    output(node, k),
                    function_arg(function, loop_add_variable(loop, output(h.copies[node->id], k))));
        node_remove(node);
    }

    bool changed = hoisted.count > 0;

    vec_free(&hoisted);
    free(h.is_invariant);
    free((void *)h.copies);
    return changed;
}

/* What is the same in every iteration is computed once, before the loop. */
static struct value *hoist_invariants(struct builder *b, struct node *node)
{
    (void)b;
    if (hoist_from(node, loop_cond(node), true) ||
        hoist_from(node, loop_body(node), loop_trips(node) > 0))
        return output(node, 0);
    return NULL;
}

static const struct rule rules[] = {RULE(While, hoist_invariants)};

const struct rule_set hoist_rules = RULE_SET(rules);
