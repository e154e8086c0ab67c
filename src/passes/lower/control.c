/* Lowers the control flow and list ops that TF.js lacks or gets wrong. */
#include "ir/calls.h"
#include "passes/control/loops.h"
#include "passes/passes.h"

static struct node *emit_case(struct builder *b, struct values inputs,
                              struct graph *const *branches, int count)
{
    return emit_node(b, OP_Case, inputs, ATTRS(LIST_ATTR("branches", ATTR_FUNC, count, branches)));
}

/* A function of the Case's inputs that chooses among the branches [first, end). */
static struct graph *choice_among(const struct node *node, int first, int end)
{
    struct graph *function = graph_new(node->graph->module, "branches");
    struct builder b = {function, node->name};
    value_vec inputs = {0};

    for (int i = 0; i < node->input_count; i++)
        vec_push(&inputs, graph_add_arg(function, "arg", dtype_of(input(node, i)), &UNKNOWN_SHAPE));
    if (inputs.count > 0 && first > 0)
        inputs.items[0] = emit_with_scalar(&b, OP_Sub, inputs.items[0], first);

    const struct node *choice =
        emit_case(&b, VALUES_OF(inputs), attr_get(node, "branches")->graphs + first, end - first);

    for (int i = 0; i < choice->output_count; i++)
        graph_add_result(function, "result", output(choice, i));
    vec_free(&inputs);
    return function;
}

/* Case => If, by halves. Any index out of range takes the last branch. */
static struct value *case_as_if(struct builder *b, struct node *node)
{
    int count = node_branch_count(node), half = count / 2;
    struct value *index = emit_reshape(b, input(node, 0), &SCALAR_SHAPE);
    value_vec inputs = {0};

    if (half == 0)
        return NULL;
    vec_push(&inputs, half == 1
                          ? emit_with_scalar(b, OP_Equal, index, 0)
                          : emit2(b, OP_LogicalAnd, emit_with_scalar(b, OP_GreaterEqual, index, 0),
                                  emit_with_scalar(b, OP_Less, index, half)));
    for (int i = 0; i < node->input_count; i++)
        vec_push(&inputs, input(node, i));

    const struct node *choice =
        emit_node(b, OP_If, VALUES_OF(inputs),
                  ATTRS(FUNC_ATTR("then_branch", choice_among(node, 0, half)),
                        FUNC_ATTR("else_branch", choice_among(node, half, count))));

    vec_free(&inputs);
    return replace_by_values(node, (struct values){choice->outputs, choice->output_count});
}

static struct value *has_elements(struct builder *b, struct value *x)
{
    return emit_with_scalar(b, OP_Greater, emit1(b, OP_Size, x), 0);
}

/* A condition that is no scalar holds if it has any elements. */
static struct value *scalar_condition(struct builder *b, struct node *node)
{
    struct node *holder = node_is_while(node) ? loop_cond(node)->sink : node;

    if (rank_of(input(holder, 0)) <= 0)
        return NULL;
    node_set_input(holder, 0,
                   has_elements(&(struct builder){holder->graph, b->scope}, input(holder, 0)));
    return output(node, 0);
}

static const struct rule control_lowerings[] = {
    RULE(Case, case_as_if),
    RULE(If, scalar_condition),
    RULE(While, scalar_condition),
};

const struct rule_set lower_control_rules = RULE_SET(control_lowerings);

/* An element that the body would return only as a copy gets a node of its own. */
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

static const struct rule list_lowerings[] = {RULE(TensorListPushBack, return_item_itself)};

const struct rule_set lower_list_rules = RULE_SET(list_lowerings);
