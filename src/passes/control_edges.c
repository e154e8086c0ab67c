#include "passes/control_edges.h"

void copy_controls(struct node *node, const struct node *model)
{
    for (int i = 0; i < model->control_count; i++)
        node_add_control(node, control_input(model, i));
}

void drop_controls_from(struct node *node, const bool *marked)
{
    for (int i = node->control_count - 1; i >= 0; i--)
        if (marked[control_input(node, i)->id])
            node_remove_control(node, i);
}
