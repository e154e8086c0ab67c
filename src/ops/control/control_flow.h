/* Type inference through control flow. */
#ifndef OPS_CONTROL_CONTROL_FLOW_H
#define OPS_CONTROL_CONTROL_FLOW_H

#include "ir/graph.h"

/* Whether the body of a While returns that variable as it got it. */
bool loop_keeps(const struct node *loop, int variable);

/*
 * A graph with TF1 loops is inferred in rounds, of which the first knows only the initial values.
 * widen_back_edges returns whether a Merge's type had to be widened, so that another is needed.
 */
bool forget_back_edges(struct graph *graph); /* returns whether there are any */
bool widen_back_edges(struct graph *graph, int round);

#endif
