/* Unrolls short loops, since a model without any runs under TF.js's faster `execute`. */
#include "ir/calls.h"
#include "passes/control/loops.h"
#include "passes/prepare/inline.h"
#include "targets/targets.h"
#include "targets/tfjs/passes.h"

/*
 * The most nodes that a model's loops may become together, by default and where the user asks for
 * speed. `execute` runs an unrolled GRU about 3 times as fast as `executeAsync` runs the loop, but
 * each node adds about 170 bytes to model.json, or 10 once it is compressed.
 */
enum { USUAL_UNROLLED_NODES = 1500, MOST_UNROLLED_NODES = 6000, FEW_NODES = 16 };

/* Returns how many nodes the graph's loops would become, plus its other nodes if it is a function.
 * The result exceeds MOST_UNROLLED_NODES if anything but a list would still need executeAsync. */
static int64_t unrolled_size(const struct graph *graph)
{
    int64_t size = 0;

    for (const struct node *node = graph->first; node && size <= MOST_UNROLLED_NODES;
         node = node->next) {
        if (node_is_while(node) && !node->flaw && loop_trips(node) != UNKNOWN)
            size += loop_trips(node) * MAX(unrolled_size(loop_body(node)), 1);
        else if (tfjs_target.is_async(node->op) && !op_has(node->op, LIST_OP))
            return MOST_UNROLLED_NODES + 1;
        else if (graph != graph->module->main)
            size += node->op != OP_Const && node->op != OP_Placeholder;
    }
    return MIN(size, MOST_UNROLLED_NODES + 1);
}

static bool is_worth_unrolling(const struct graph *body, int64_t trips, int64_t most_nodes)
{
    if (trips <= 1)
        return true;
    /* The copies would share an inner loop's functions, so that one goes first. */
    for_each_node (node, body)
        if (node_is_while(node) || node_branch_count(node) > 0)
            return false;
    return trips * MAX(unrolled_size(body), 1) <= FEW_NODES ||
           unrolled_size(body->module->main) <= most_nodes;
}

/* While(i < n, body) => body(body(...)), which also spares the model executeAsync */
static struct value *unroll_within(struct builder *b, struct node *node, int64_t most_nodes)
{
    int64_t trips = loop_trips(node);
    value_vec state = {0};

    if (trips == UNKNOWN || !is_worth_unrolling(loop_body(node), trips, most_nodes))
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

static struct value *unroll_loop(struct builder *b, struct node *node)
{
    return unroll_within(b, node, USUAL_UNROLLED_NODES);
}

static struct value *unroll_long_loop(struct builder *b, struct node *node)
{
    return unroll_within(b, node, MOST_UNROLLED_NODES);
}

static const struct rule rules[] = {RULE(While, unroll_loop)},
                         long_rules[] = {RULE(While, unroll_long_loop)};

const struct rule_set unroll_rules = RULE_SET(rules), unroll_long_rules = RULE_SET(long_rules);
