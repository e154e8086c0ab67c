#include "ir/calls.h"

bool node_is_call(const struct node *node)
{
    return node->op == OP_PartitionedCall || node->op == OP_StatefulPartitionedCall;
}

bool node_is_while(const struct node *node)
{
    return node->op == OP_While || node->op == OP_StatelessWhile;
}

static bool is_if(const struct node *node)
{
    return node->op == OP_If || node->op == OP_StatelessIf;
}

static bool is_case(const struct node *node)
{
    return node->op == OP_Case || node->op == OP_StatelessCase;
}

int node_branch_count(const struct node *node)
{
    if (is_case(node))
        return attr_get(node, "branches")->count;
    return is_if(node) ? 2 : 0;
}

struct graph *node_branch(const struct node *node, int index)
{
    if (is_case(node))
        return attr_get(node, "branches")->graphs[index];
    return attr_graph(node, index == 0 ? "then_branch" : "else_branch");
}

bool tensor_is_true(const struct tensor *tensor)
{
    if (tensor->shape.rank > 0 || dtype_is_handle(tensor->dtype))
        return tensor->count > 0;
    return tensor->dtype == DT_STRING ? tensor->strings[0].size > 0 : tensor_get(tensor, 0) != 0;
}

bool node_choose_branch(const struct node *node, const struct tensor *selector, int *index,
                        struct diagnostic *err)
{
    if (is_if(node)) {
        *index = tensor_is_true(selector) ? 0 : 1;
        return true;
    }
    if (selector->count != 1 || !dtype_is_integer(selector->dtype))
        return bad_input(err, "the branch index is %s%s, not one integer",
                         dtype_name(selector->dtype), shape_label(&selector->shape).text);

    int64_t wanted = tensor_get_int(selector, 0), last = node_branch_count(node) - 1;

    *index = (int)(wanted < 0 || wanted > last ? last : wanted);
    return true;
}

static bool check_function(const struct graph *function, int args, int results,
                           struct diagnostic *err)
{
    if (function->args.count != args)
        return bad_input(err, "the function %s takes %d arguments, but is given %d", function->name,
                         function->args.count, args);
    if (graph_result_count(function) != results)
        return bad_input(err, "the function %s has %d results, where %d are needed", function->name,
                         graph_result_count(function), results);
    return true;
}

bool node_check_functions(const struct node *node, struct diagnostic *err)
{
    int inputs = node->input_count;

    if (node_is_call(node))
        return check_function(attr_graph(node, "f"), inputs, node->output_count, err);
    if (node_is_while(node))
        return check_function(attr_graph(node, "cond"), inputs, 1, err) &&
               check_function(attr_graph(node, "body"), inputs, inputs, err);
    if (is_case(node) && node_branch_count(node) == 0)
        return bad_input(err, "Case has no branches");
    for (int i = 0; i < node_branch_count(node); i++)
        if (!check_function(node_branch(node, i), inputs - 1, node->output_count, err))
            return false;
    return true;
}
