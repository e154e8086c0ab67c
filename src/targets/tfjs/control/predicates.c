/* What TF.js gets wrong of control flow and lists, which run alike on every back end. */
#include "targets/tfjs/predicates.h"
#include "ir/calls.h"

static const char USE_TENSORS[] =
    "Convert the model with tf2js, which turns such lists into tensors.";

void tfjs_first_output_only(const struct node *node, struct verdict *verdict)
{
    if (output(node, 1)->uses)
        throws_on(verdict, ON_ALL, "TF.js gives only its first output", NULL);
}

static void judge_condition(const struct value *condition, struct verdict *verdict)
{
    if (rank_of(condition) > 0)
        wrong_on(verdict, ON_ALL, "TF.js tests a condition's first element, not whether it has any",
                 NULL);
}

void tfjs_if(const struct node *node, struct verdict *verdict)
{
    judge_condition(input(node, 0), verdict);
}

void tfjs_while(const struct node *node, struct verdict *verdict)
{
    judge_condition(graph_result(attr_graph(node, "cond"), 0), verdict);
}

static bool is_returned(const struct value *value)
{
    for_each_use (use, value)
        if (use->user->op == OP_Results ||
            (use->user->op == OP_Identity && output(use->user, 0)->uses &&
             output(use->user, 0)->uses->user->op == OP_Results))
            return true;
    return false;
}

/* When a function ends, TF.js frees what it computed and does not return, even inside a list. */
static bool outlives_function(const struct value *item)
{
    const struct node *maker = item->def;

    /* TF.js would return only a copy of these nodes' outputs. */
    if (maker->output_count > 1 || node_branch_count(maker) > 0 || node_is_while(maker))
        return false;
    return maker->op == OP_Placeholder || maker->op == OP_Const || is_returned(item);
}

static bool changes_list(const struct node *node)
{
    return op_among(node->op, OP_TensorListSetItem, OP_TensorListPushBack, OP_TensorListPopBack);
}

void tfjs_list_write(const struct node *node, struct verdict *verdict)
{
    const struct value *item = input(node, node->op == OP_TensorListPushBack ? 1 : 2);

    if (is_in_function(node) && !outlives_function(item))
        throws_on(verdict, ON_ALL, "TF.js frees the element when its function ends", USE_TENSORS);
    if (!changes_list(node))
        return;
    for_each_use (use, input(node, 0)) {
        if (use->user != node && changes_list(use->user))
            wrong_on(verdict, ON_ALL, "TF.js changes the list in place, and so does another node",
                     USE_TENSORS);
        else if (use->user != node)
            risky_on(verdict, ON_ALL, "TF.js changes the list in place while another node reads it",
                     USE_TENSORS);
    }
}

static bool is_freshly_reserved(const struct node *reader)
{
    return input(reader, 0)->def->op == OP_TensorListReserve;
}

void tfjs_list_get(const struct node *node, struct verdict *verdict)
{
    if (is_freshly_reserved(node))
        throws_on(verdict, ON_ALL, "TF.js cannot read an element that was never written",
                  USE_TENSORS);
}

void tfjs_list_gather(const struct node *node, struct verdict *verdict)
{
    const struct node *maker = input(node, 0)->def;
    int64_t length = maker->op == OP_TensorListFromTensor ? dim_of(input(maker, 0), 0) : UNKNOWN;

    if (length != UNKNOWN && dim_of(input(node, 1), 0) > length)
        wrong_on(verdict, ON_ALL, "TF.js takes no more indices than the list has elements",
                 USE_TENSORS);
}

void tfjs_list_length(const struct node *node, struct verdict *verdict)
{
    if (is_freshly_reserved(node))
        wrong_on(verdict, ON_ALL, "TF.js does not count elements that are only reserved",
                 USE_TENSORS);
}

void tfjs_list_split(const struct node *node, struct verdict *verdict)
{
    (void)node;
    throws_on(verdict, ON_ALL, "TF.js drops the first axis of each piece", USE_TENSORS);
}

void tfjs_list_concat(const struct node *node, struct verdict *verdict)
{
    tfjs_first_output_only(node, verdict);
    if (node->op == OP_TensorListConcatV2)
        throws_on(verdict, ON_ALL, "TF.js looks for the element shape in an attribute",
                  USE_TENSORS);
    else if (shape_dim(attr_shape(node, "element_shape"), 0) == UNKNOWN)
        risky_on(verdict, ON_ALL, "TF.js joins only elements of one size", USE_TENSORS);
}

void tfjs_list_pop(const struct node *node, struct verdict *verdict)
{
    (void)node;
    throws_on(verdict, ON_ALL, "TF.js gives the element in place of the list", USE_TENSORS);
}
