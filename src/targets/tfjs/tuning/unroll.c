/* Unrolls short loops, since a model without any runs under TF.js's faster `execute`. */
#include "ir/calls.h"
#include "passes/control/loops.h"
#include "passes/prepare/inline.h"
#include "targets/targets.h"
#include "targets/tfjs/passes.h"

/*
 * The most nodes that a model's loops may become together. `execute` runs an unrolled GRU 2.4 times
 * as fast as `executeAsync` runs the loop, but each node adds about 120 bytes to model.json.
 */
enum { MOST_UNROLLED_NODES = 800, FEW_NODES = 16 };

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

static const struct rule rules[] = {RULE(While, unroll_loop)};

const struct rule_set unroll_rules = RULE_SET(rules);
