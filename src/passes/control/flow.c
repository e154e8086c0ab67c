#include "passes/control/flow.h"

#include "ir/calls.h"
#include "passes/control/loops.h"
#include "passes/control/switches.h"

static int depth_of(const struct node *node, const int *depths)
{
    bool heads_loop = false;
    int depth = 0;

    for (int i = 0; i < node_source_count(node); i++) {
        const struct node *source = node_source(node, i);

        if (source->op == OP_NextIteration)
            heads_loop = true;
        else
            depth = MAX(depth, depths[source->id]);
    }
    if (node->op == OP_Enter || (node->op == OP_Switch && !is_loop_switch(node)))
        return depth + 1;
    if (node->op == OP_Exit || (node->op == OP_Merge && !heads_loop))
        return MAX(depth - 1, 0);
    return depth;
}

int *flow_depths(const struct graph *graph)
{
    int *depths = xcalloc((size_t)graph->id_limit, sizeof *depths);

    for_each_node (node, graph)
        depths[node->id] = depth_of(node, depths);
    return depths;
}

struct node **function_owners(const struct module *module)
{
    struct node **owners = xcalloc((size_t)module->graphs.count, sizeof(struct node *));
    graph_vec functions = {0};

    for_each_graph (graph, module) {
        for_each_node (node, graph) {
            node_list_functions(node, &functions);
            while (functions.count > 0)
                owners[vec_pop(&functions)->index] = node;
        }
    }
    vec_free(&functions);
    return owners;
}

static void push_loop_variable(value_vec *copies, const struct node *loop, int index)
{
    vec_push(copies, function_arg(loop_cond(loop), index));
    vec_push(copies, function_arg(loop_body(loop), index));
    vec_push(copies, output(loop, index));
}

static void push_result(value_vec *copies, const struct node *owner, const struct graph *function,
                        int index)
{
    if (!node_is_while(owner))
        vec_push(copies, output(owner, index));
    else if (function == loop_body(owner))
        push_loop_variable(copies, owner, index);
}

bool forward_use(struct node *const *owners, const struct use *use, value_vec *copies)
{
    const struct node *user = use->user;
    int index = (int)(use - user->inputs), before = copies->count;

    switch (user->op) {
    case OP_Switch:
        for (int port = 0; index == 0 && port < 2; port++)
            vec_push(copies, output(user, port));
        break;
    case OP_IdentityN:
        vec_push(copies, output(user, index));
        break;
    case OP_Identity:
    case OP_StopGradient:
    case OP_Snapshot:
    case OP_Enter:
    case OP_Exit:
    case OP_NextIteration:
    case OP_Merge:
        vec_push(copies, output(user, 0));
        break;
    case OP_While:
        push_loop_variable(copies, user, index);
        break;
    case OP_Results:
        if (owners[user->graph->index])
            push_result(copies, owners[user->graph->index], user->graph, index);
        break;
    default:
        for (int i = 0; index > 0 && i < node_branch_count(user); i++)
            vec_push(copies, function_arg(node_branch(user, i), index - 1));
    }
    return copies->count > before;
}
