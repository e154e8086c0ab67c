/* Decomposes Case into nested Ifs. */
#include "ir/calls.h"
#include "passes/control/loops.h"
#include "passes/decompose/decompose.h"

static struct node *emit_case(struct builder *b, struct values inputs,
                              struct graph *const *branches, int count)
{
    return emit_node(b, OP_Case, inputs, ATTRS(LIST_ATTR("branches", ATTR_FUNC, count, branches)));
}

/* Returns a new function of the Case's inputs that chooses among the branches [first, end). */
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
struct value *case_as_if(struct builder *b, struct node *node)
{
    int count = node_branch_count(node), half = count / 2;
    struct value *index = emit_reshape(b, input(node, 0), &SCALAR_SHAPE);
    value_vec inputs = {0};

    if (half == 0)
        return NULL;
    vec_push(&inputs, half == 1 ? emit_is_zero(b, index)
                                : emit_and(b, emit_with_scalar(b, OP_GreaterEqual, index, 0),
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
