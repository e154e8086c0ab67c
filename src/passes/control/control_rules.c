/* Simplifies If, Case and While: resolves known branches, and drops needless inputs and outputs. */
#include "ir/calls.h"
#include "passes/control/lists.h"
#include "passes/control/loops.h"
#include "passes/passes.h"
#include "passes/prepare/inline.h"

/* An argument is compared with at most this many others. */
enum { MOST_COMPARED = 256 };

/* If(true, args) => then(args) */
static struct value *take_known_branch(struct builder *b, struct node *node)
{
    const struct tensor *selector = input(node, 0)->type.value;
    value_vec inputs = {0}, results = {0};
    int taken = 0;

    if (node_branch_count(node) > 1 &&
        (!selector || !node_choose_branch(node, selector, &taken, NULL)))
        return NULL;
    node_list_inputs(node, &inputs);
    inline_function(b->graph, node_branch(node, taken), node->name,
                    (struct values){inputs.items + 1, inputs.count - 1}, NULL, &results, NULL);
    discard_function(node_branch(node, taken));

    struct value *result = replace_by_values(node, VALUES_OF(results));

    vec_free(&inputs);
    vec_free(&results);
    return result;
}

static int returned_arg(const struct graph *function, int result)
{
    return graph_arg_index(function, graph_result(function, result)->def);
}

/* An argument that every branch returns need not go through the node. */
static struct value *forward_branch_results(struct builder *b, struct node *node)
{
    bool changed = false;

    (void)b;
    for (int i = 0; i < node->output_count; i++) {
        int arg = output(node, i)->uses ? returned_arg(node_branch(node, 0), i) : UNKNOWN;

        for (int k = 1; k < node_branch_count(node); k++)
            if (returned_arg(node_branch(node, k), i) != arg)
                arg = UNKNOWN;
        if (arg != UNKNOWN)
            value_replace(output(node, i), input(node, arg + 1));
        changed = changed || arg != UNKNOWN;
    }
    return changed ? output(node, 0) : NULL;
}

static bool is_self_contained(const struct value *value)
{
    return value->def->op == OP_Const ||
           (value->def->op == OP_HashTableV2 && attr_get(value->def, "keys")->count > 0);
}

/* Replaces an argument by the earlier argument `twin`, or if that is UNKNOWN by a copy of the
 * constant `given`. Returns whether it had any uses. */
static bool bypass_arg(const struct node *node, int arg, const struct value *given, int twin)
{
    graph_vec functions = {0};
    bool changed = false;

    node_list_functions(node, &functions);
    for (int i = 0; i < functions.count; i++) {
        struct graph *function = functions.items[i];

        if (!function_arg(function, arg)->uses)
            continue;
        value_replace(
            function_arg(function, arg),
            twin != UNKNOWN
                ? function_arg(function, twin)
                : output(node_copy(function, given->def, given->def->name, NO_VALUES), 0));
        changed = true;
    }
    vec_free(&functions);
    return changed;
}

/* Constants move into the branches, where rules can see them, and no value is passed twice. */
static struct value *share_branch_args(struct builder *b, struct node *node)
{
    bool changed = false;

    (void)b;
    for (int i = 1; i < node->input_count; i++) {
        int twin = UNKNOWN;

        for (int k = MIN(i - 1, MOST_COMPARED); k >= 1 && !is_self_contained(input(node, i)); k--)
            if (input(node, k) == input(node, i))
                twin = k - 1;
        if (twin != UNKNOWN || is_self_contained(input(node, i)))
            changed |= bypass_arg(node, i - 1, input(node, i), twin);
    }
    return changed ? output(node, 0) : NULL;
}

static void keep_results(struct graph *function, const bool *kept)
{
    for (int i = graph_result_count(function) - 1; i >= 0; i--)
        if (!kept[i])
            graph_remove_result(function, i);
    graph_prune(function);
}

static void keep_args(struct graph *function, const bool *kept)
{
    for (int i = function->args.count - 1; i >= 0; i--)
        if (!kept[i])
            graph_remove_arg(function, i);
    graph_prune(function);
}

static bool all_of(const bool *flags, int count)
{
    for (int i = 0; i < count; i++)
        if (!flags[i])
            return false;
    return true;
}

/* Rebuilds the node with only the marked inputs and outputs, to match its trimmed functions. */
static struct value *rebuild(struct builder *b, struct node *node, const bool *inputs,
                             const bool *outputs)
{
    value_vec operands = {0};

    for (int i = 0; i < node->input_count; i++)
        if (inputs[i])
            vec_push(&operands, input(node, i));

    struct node *smaller = emit_node(b, node->op, VALUES_OF(operands), node->attrs);

    for (int i = 0, next = 0; i < node->output_count; i++)
        if (outputs[i])
            value_replace(output(node, i), output(smaller, next++));
    vec_free(&operands);
    return output(node, 0);
}

/* Drops the results that nothing uses, and then the arguments that no branch does. */
static struct value *trim_branches(struct builder *b, struct node *node)
{
    bool *inputs = xcalloc((size_t)node->input_count + (size_t)node->output_count, sizeof *inputs);
    bool *outputs = inputs + node->input_count;
    struct value *result = NULL;

    inputs[0] = true;
    for (int i = 0; i < node->output_count; i++)
        outputs[i] = output(node, i)->uses != NULL;
    for (int k = 0; k < node_branch_count(node); k++) {
        keep_results(node_branch(node, k), outputs);
        for (int i = 1; i < node->input_count; i++)
            inputs[i] = inputs[i] || function_arg(node_branch(node, k), i - 1)->uses;
    }
    if (!all_of(inputs, node->input_count + node->output_count)) {
        for (int k = 0; k < node_branch_count(node); k++)
            keep_args(node_branch(node, k), inputs + 1);
        result = rebuild(b, node, inputs, outputs);
    }
    free(inputs);
    return result;
}

/* A variable that the loop never changes need not go through it. */
static struct value *forward_kept_variables(struct builder *b, struct node *node)
{
    bool changed = false;

    (void)b;
    for (int i = 0; i < node->output_count; i++) {
        if (output(node, i)->uses && loop_keeps(node, i)) {
            value_replace(output(node, i), input(node, i));
            changed = true;
        }
    }
    return changed ? output(node, 0) : NULL;
}

static bool are_twins(const struct node *loop, int one, int other)
{
    struct counter a, b;

    if (!same_value(input(loop, one), input(loop, other)))
        return false;
    if (graph_result(loop_body(loop), one) == graph_result(loop_body(loop), other) ||
        (loop_keeps(loop, one) && loop_keeps(loop, other)))
        return true;
    return as_counter(loop, function_arg(loop_body(loop), one), &a) &&
           as_counter(loop, function_arg(loop_body(loop), other), &b) && a.step == b.step;
}

/* Unchanging constants move into the loop, and of variables that are always equal one will do. */
static struct value *share_loop_variables(struct builder *b, struct node *node)
{
    bool changed = false;

    (void)b;
    for (int i = 0; i < node->input_count; i++) {
        int twin = UNKNOWN;

        if (loop_keeps(node, i) && is_self_contained(input(node, i))) {
            value_replace(output(node, i), input(node, i));
            changed |= bypass_arg(node, i, input(node, i), UNKNOWN);
            continue;
        }
        for (int k = 0; twin == UNKNOWN && k < MIN(i, MOST_COMPARED); k++)
            if (!is_self_contained(graph_result(loop_body(node), k)) && are_twins(node, k, i))
                twin = k;
        if (twin == UNKNOWN)
            continue;
        changed |= output(node, i)->uses != NULL;
        value_replace(output(node, i), output(node, twin));
        changed |= bypass_arg(node, i, input(node, i), twin);
    }
    return changed ? output(node, 0) : NULL;
}

struct needs {
    const struct graph *body;
    bool *variables, *nodes; /* the latter by id */
};

static void need_variable(struct needs *needs, int variable)
{
    node_vec pending = {0};

    needs->variables[variable] = true;
    vec_push(&pending, graph_result(needs->body, variable)->def);
    while (pending.count > 0) {
        const struct node *node = vec_pop(&pending);

        if (needs->nodes[node->id])
            continue;
        needs->nodes[node->id] = true;
        for (int i = 0; i < node->input_count; i++)
            vec_push(&pending, input(node, i)->def);

        int arg = graph_arg_index(needs->body, node);

        if (arg != UNKNOWN) {
            needs->variables[arg] = true;
            vec_push(&pending, graph_result(needs->body, arg)->def);
        }
    }
    vec_free(&pending);
}

/* Keeps a variable that returns a pushed item: a runtime may free what the body does not return. */
static void need_carrier(struct needs *needs, const struct value *item)
{
    int carrier = UNKNOWN;

    for (int i = 0; i < graph_result_count(needs->body); i++)
        if (graph_result(needs->body, i) == item && (carrier == UNKNOWN || needs->variables[i]))
            carrier = i;
    if (carrier != UNKNOWN)
        need_variable(needs, carrier);
}

/* Drops the variables that neither the condition nor a result that is used depends on. */
static struct value *trim_loop(struct builder *b, struct node *node)
{
    struct graph *body = loop_body(node), *cond = loop_cond(node);
    bool *kept = xcalloc((size_t)node->input_count + (size_t)body->id_limit, sizeof *kept);
    struct needs needs = {body, kept, kept + node->input_count};
    struct value *result = NULL;

    graph_prune(cond);
    for (int i = 0; i < node->input_count; i++)
        if (output(node, i)->uses || function_arg(cond, i)->uses)
            need_variable(&needs, i);
    for_each_node (inner, body)
        if (inner->op == OP_TensorListPushBack && needs.nodes[inner->id])
            need_carrier(&needs, input(inner, 1));
    if (!all_of(kept, node->input_count)) {
        keep_results(body, kept);
        keep_args(body, kept);
        keep_args(cond, kept);
        result = rebuild(b, node, kept, kept);
    }
    free(kept);
    return result;
}

/* i < a && i < b => i < min(a, b), which tf.while_loop makes of maximum_iterations */
static struct value *join_bounds(struct builder *b, struct node *node)
{
    const struct node *one = made_by(input(node, 0), OP_Less),
                      *other = made_by(input(node, 1), OP_Less);

    if (!one || !other || input(one, 0) != input(other, 0) || rank_of(output(node, 0)) != 0 ||
        !dtype_is_integer(dtype_of(input(one, 0))))
        return NULL;
    if (same_value(input(one, 1), input(other, 1)))
        return output(one, 0);
    return emit2(b, OP_Less, input(one, 0), emit2(b, OP_Minimum, input(one, 1), input(other, 1)));
}

static const struct rule rules[] = {
    RULE(If, take_known_branch),
    RULE(If, forward_branch_results),
    RULE(If, share_branch_args),
    RULE(If, trim_branches),
    RULE(Case, take_known_branch),
    RULE(Case, forward_branch_results),
    RULE(Case, share_branch_args),
    RULE(Case, trim_branches),
    RULE(While, forward_kept_variables),
    RULE(While, share_loop_variables),
    RULE(While, trim_loop),
    RULE(LogicalAnd, join_bounds),
    RULE(TensorListStack, read_known_items),
    RULE(TensorListConcat, read_known_items),
    RULE(TensorListConcatV2, read_known_items),
    RULE(TensorListGetItem, read_known_items),
    RULE(TensorListFromTensor, read_known_rows),
    RULE(TensorListLength, known_list_length),
    RULE(TensorListElementShape, known_element_shape),
    RULE(TensorListScatterIntoExistingList, scatter_in_order),
    REMOVING_RULE(OptionalGetValue, read_optional),
};

const struct rule_set control_rules = RULE_SET(rules);
