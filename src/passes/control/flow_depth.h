/* Which nodes of a graph in TF1's flat form run conditionally or repeatedly. */
#ifndef PASSES_CONTROL_FLOW_DEPTH_H
#define PASSES_CONTROL_FLOW_DEPTH_H

#include "ir/graph.h"

/*
 * By node id, how many branches and loops lie around each node's outputs: those at 0 are computed
 * once on every run. The graph must be sorted. The caller frees the array.
 */
int *flow_depths(const struct graph *graph) NEVER_NULL;

#endif
