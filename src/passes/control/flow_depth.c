#include "passes/control/flow_depth.h"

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
