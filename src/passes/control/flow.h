/* Where control flow takes values, for the passes that run before it is raised. */
#ifndef PASSES_CONTROL_FLOW_H
#define PASSES_CONTROL_FLOW_H

#include "ir/graph.h"

/* Returns, by node id, how many TF1 branches and loops enclose each node's outputs. Those at 0 are
 * computed once on every run. The graph must be sorted. The caller frees the array. */
int *flow_depths(const struct graph *graph) NEVER_NULL;
/* Returns the If, Case or While that runs each function, by graph index. The caller frees it. */
struct node **function_owners(const struct module *module) NEVER_NULL;
/* Appends the values that the user forwards this one to unchanged. Returns whether there are any.
 */
bool forward_use(struct node *const *owners, const struct use *use, value_vec *copies);

#endif
