/* Keeping the order of effects, for the passes that run before strip_debugging. */
#ifndef PASSES_CONTROL_EDGES_H
#define PASSES_CONTROL_EDGES_H

#include "ir/graph.h"

/* Makes `node` wait for whatever `model` waits for. */
void copy_controls(struct node *node, const struct node *model);
/* Stops the node waiting for those that are marked, by id. */
void drop_controls_from(struct node *node, const bool *marked);

#endif
