/* Lowers control flow and list ops for TF.js. */
#include "targets/tfjs/lowering.h"
#include "ir/calls.h"
#include "passes/control/loops.h"

static struct value *has_elements(struct builder *b, struct value *x)
{
    return emit_with_scalar(b, OP_Greater, emit1(b, OP_Size, x), 0);
}

/* if(x) => if(size(x) > 0), as TensorFlow reads a condition that is not a scalar */
static struct value *scalar_condition(struct builder *b, struct node *node)
{
    struct node *holder = node_is_while(node) ? loop_cond(node)->sink : node;

    if (rank_of(input(holder, 0)) <= 0)
        return NULL;
    node_set_input(holder, 0,
                   has_elements(&(struct builder){holder->graph, b->scope}, input(holder, 0)));
    return output(node, 0);
}

/* Gives a pushed element a Snapshot that the function returns, so that TF.js does not free it. */
static struct value *return_item_itself(struct builder *b, struct node *node)
{
    struct value *item = input(node, 1);
    struct node *sink = node->graph->sink;

    for (int i = 0; item->def->op != OP_Snapshot && i < sink->input_count; i++) {
        if (input(sink, i) == item) {
            node_set_input(sink, i, emit1(b, OP_Snapshot, item));
            node_set_input(node, 1, input(sink, i));
            return output(node, 0);
        }
    }
    return NULL;
}

static const struct rule rules[] = {
    RULE(Case, case_as_if),
    RULE(If, scalar_condition),
    RULE(While, scalar_condition),
    RULE(TensorListPushBack, return_item_itself),
};

const struct rule_set lower_control_rules = RULE_SET(rules);
