/* Takes work out of loops, and short loops out of the model. */
#include "ir/calls.h"
#include "ops/control/list_types.h"
#include "passes/control/loops.h"
#include "passes/passes.h"
#include "passes/prepare/inline.h"
#include "targets/tfjs/tfjs.h"

/*
 * The most nodes that a model's loops may become together. `execute` runs an unrolled GRU 2.4 times
 * as fast as `executeAsync` runs the loop, but each node adds about 120 bytes to model.json.
 */
enum { MOST_UNROLLED_NODES = 800, FEW_NODES = 16 };

/* Whether the op works on any values, so that it may run even if the loop would not have. */
static bool cannot_fail(const struct node *node)
{
    return op_has(node->op, ELEMENTWISE) ||
           is_one_of(op_name(node->op),
                     "Shape Size Rank Cast Transpose ExpandDims Pack ZerosLike OnesLike MatMul");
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

/*
 * How many nodes the graph's loops would become, with its other nodes if it is a function. More
 * than MOST_UNROLLED_NODES if anything would still need executeAsync. Lists go when their loops do.
 */
static int64_t unrolled_size(const struct graph *graph)
{
    int64_t size = 0;

    for (const struct node *node = graph->first; node && size <= MOST_UNROLLED_NODES;
         node = node->next) {
        if (node_is_while(node) && !node->flaw && loop_trips(node) != UNKNOWN)
            size += loop_trips(node) * MAX(unrolled_size(loop_body(node)), 1);
        else if (tfjs_is_async(node->op) && !op_is_list(node->op))
            return MOST_UNROLLED_NODES + 1;
        else if (graph != graph->module->main)
            size += node->op != OP_Const && node->op != OP_Placeholder;
    }
    return MIN(size, MOST_UNROLLED_NODES + 1);
}

static bool is_worth_unrolling(const struct graph *body, int64_t trips)
{
    if (trips <= 1)
        return true;
    /* The copies would share an inner loop's functions, so that one goes first. */
    for_each_node (node, body)
        if (node_is_while(node) || node_branch_count(node) > 0)
            return false;
    return trips * MAX(unrolled_size(body), 1) <= FEW_NODES ||
           unrolled_size(body->module->main) <= MOST_UNROLLED_NODES;
}

/* While(i < n, body) => body(body(...)), which also spares the model executeAsync */
static struct value *unroll_loop(struct builder *b, struct node *node)
{
    int64_t trips = loop_trips(node);
    value_vec state = {0};

    if (trips == UNKNOWN || !is_worth_unrolling(loop_body(node), trips))
        return NULL;
    node_list_inputs(node, &state);
    for (int i = 0; i < trips; i++) {
        char *scope = xformat(GENERATED_MARK "%d", i);
        value_vec next = {0};

        inline_function(b->graph, loop_body(node), scope, VALUES_OF(state), NULL, &next, NULL);
        vec_free(&state);
        state = next;
        free(scope);
    }
    discard_function(loop_body(node));

    struct value *result = replace_by_values(node, VALUES_OF(state));

    vec_free(&state);
    return result;
}

static const struct rule rules[] = {
    RULE(While, hoist_invariants),
    RULE(While, unroll_loop),
};

const struct rule_set loop_rules = RULE_SET(rules);
