/* The shape rules of control flow. Those of If, Case and While infer their functions too. */
#include "ops/control/control_flow.h"

#include "ir/calls.h"
#include "ops/control/list_types.h"
#include "ops/core/infer.h"
#include "ops/core/ops.h"

enum {
    MOST_ROUNDS = 8,       /* after these, a loop's variables may have any shape */
    MOST_LOOPS_WITHIN = 3, /* rounds multiply with nesting, so loops around more get just one */
};

/* Widens `type` until it describes `other` too. Returns whether that changed it. */
static bool widen(struct module *module, struct type *type, const struct type *other)
{
    struct shape shape = shape_relax(&type->shape, &other->shape);
    const struct shape *contents = relax_contents(module, type, other);
    bool changed = !shape_equal(&shape, &type->shape) || contents != type->element_shape;

    type->shape = shape;
    type->element_shape = contents;
    type->value = type->partial = NULL;
    if (type->dtype == DT_UNKNOWN)
        type->dtype = other->dtype;
    return changed;
}

static void forget_shapes(struct type *type)
{
    *type = (struct type){
        .dtype = type->dtype, .shape = UNKNOWN_SHAPE, .element_dtype = type->element_dtype};
}

/* Every output is input 0. Unlike shape_forward, this keeps a known value. */
bool shape_pass_on(struct shape_call *call)
{
    for (int i = 0; i < call->out_count; i++)
        call->out[i] = call->in[0];
    return true;
}

static bool is_back_edge(const struct value *value)
{
    return value->def->op == OP_NextIteration;
}

bool shape_merge_op(struct shape_call *call)
{
    bool is_first = true;

    call->out[1] = (struct type){.dtype = DT_INT32};
    for (int i = 0; i < call->in_count; i++) {
        if (call->in[i].dtype == DT_UNKNOWN && is_back_edge(input(call->node, i)))
            continue;
        if (is_first)
            call->out[0] = call->in[i];
        is_first = false;
        widen(call->node->graph->module, &call->out[0], &call->in[i]);
    }
    return true;
}

bool forget_back_edges(struct graph *graph)
{
    bool found = false;

    if (!graph->has_had_back_edges)
        return false;
    for_each_node (node, graph) {
        if (node->op == OP_NextIteration) {
            value_set_type(output(node, 0), &(struct type){.shape = UNKNOWN_SHAPE});
            found = true;
        }
    }
    return found;
}

bool widen_back_edges(struct graph *graph, int round)
{
    bool changed = false;

    for_each_node (node, graph) {
        for (int i = 0; node->op == OP_Merge && round <= MOST_ROUNDS && i < node->input_count;
             i++) {
            struct value *edge = input(node, i);
            struct type merged = output(node, 0)->type;

            if (!is_back_edge(edge))
                continue;
            changed |= widen(graph->module, &merged, &edge->type);
            if (round == MOST_ROUNDS)
                forget_shapes(&merged);
            value_set_type(edge, &merged);
        }
    }
    return changed;
}

static bool infer_function(struct graph *function, const struct type *args, struct diagnostic *err)
{
    for (int i = 0; i < function->args.count; i++) {
        struct value *arg = output(function->args.items[i], 0);
        struct type type = args[i];

        if (type.dtype == DT_UNKNOWN)
            type.dtype = dtype_of(arg);
        value_set_type(arg, &type);
    }
    return infer_graph(function, err);
}

static bool take_results(struct shape_call *call, const struct graph *branch, bool is_first)
{
    for (int i = 0; i < call->out_count; i++) {
        const struct type *result = &graph_result(branch, i)->type;
        struct type *out = &call->out[i];

        if (is_first)
            *out = *result;
        widen(branch->module, out, result);
        if (result->dtype != DT_UNKNOWN && result->dtype != out->dtype)
            return bad_input(call->err, "result %d is %s in one branch and %s in another", i,
                             dtype_name(out->dtype), dtype_name(result->dtype));
    }
    return true;
}

bool shape_branches(struct shape_call *call)
{
    const struct node *node = call->node;
    int taken = UNKNOWN;

    if (!node_check_functions(node, call->err) ||
        (call->in[0].value && !node_choose_branch(node, call->in[0].value, &taken, call->err)))
        return false;
    for (int i = 0; i < node_branch_count(node); i++) {
        if (!infer_function(node_branch(node, i), call->in + 1, call->err))
            return false;
        if ((taken == UNKNOWN || taken == i) &&
            !take_results(call, node_branch(node, i), i == MAX(taken, 0)))
            return false;
    }
    return true;
}

bool loop_keeps(const struct node *loop, int variable)
{
    const struct graph *body = attr_graph(loop, "body");
    const struct value *result = graph_result(body, variable);

    /* The bound is for bodies that have yet to be checked for cycles. */
    for (int i = 0; i < MAX_NESTING && result->def->op == OP_Identity; i++)
        result = input(result->def, 0);
    return result->def == body->args.items[variable];
}

/* How deep loops nest in and under the node. */
static int loop_height(const struct node *node)
{
    graph_vec functions = {0};
    int height = 0;

    node_list_functions(node, &functions);
    for (int i = 0; i < functions.count; i++) {
        for_each_node (inner, functions.items[i]) {
            int inner_height = op_has(inner->op, CONTROL) ? loop_height(inner) : 0;

            height = MAX(height, inner_height);
        }
    }
    vec_free(&functions);
    return height + node_is_while(node);
}

static bool check_variables(struct shape_call *call, const struct graph *body)
{
    for (int i = 0; i < call->out_count; i++) {
        enum dtype before = call->out[i].dtype, after = dtype_of(graph_result(body, i));

        if (after != DT_UNKNOWN && after != before)
            return bad_input(call->err, "loop variable %d starts as %s and becomes %s", i,
                             dtype_name(before), dtype_name(after));
    }
    return true;
}

bool shape_while(struct shape_call *call)
{
    const struct node *loop = call->node;
    struct graph *body = attr_graph(loop, "body");
    bool changed = true;

    if (!node_check_functions(loop, call->err))
        return false;
    for (int i = 0; i < call->out_count; i++) {
        call->out[i] = call->in[i];
        if (!loop_keeps(loop, i))
            call->out[i].value = call->out[i].partial = NULL;
    }
    for (int round = loop_height(loop) > MOST_LOOPS_WITHIN + 1 ? MOST_ROUNDS : 0;
         changed && round <= MOST_ROUNDS; round++) {
        for (int i = 0; round == MOST_ROUNDS && i < call->out_count; i++)
            if (!loop_keeps(loop, i))
                forget_shapes(&call->out[i]);
        if (!infer_function(body, call->out, call->err))
            return false;
        changed = false;
        for (int i = 0; i < call->out_count; i++)
            if (!loop_keeps(loop, i))
                changed |= widen(body->module, &call->out[i], &graph_result(body, i)->type);
    }
    return infer_function(attr_graph(loop, "cond"), call->out, call->err) &&
           check_variables(call, body);
}
