/* The nodes that run functions: calls, If, Case and While. */
#ifndef IR_CALLS_H
#define IR_CALLS_H

#include "ir/graph.h"

bool node_is_call(const struct node *node);
bool node_is_while(const struct node *node);
/* Returns 2 for an If, whose branch 0 is `then`, the count for a Case, and 0 for other nodes. */
int node_branch_count(const struct node *node);
struct graph *node_branch(const struct node *node, int index);
/* Which branch an If or a Case takes, given its input 0. */
MUST_CHECK bool node_choose_branch(const struct node *node, const struct tensor *selector,
                                   int *index, struct diagnostic *err);
/* Whether a condition holds: a scalar does unless it is 0 or "", and others unless empty. */
bool tensor_is_true(const struct tensor *tensor);
/* Whether the node's functions take its inputs and give its outputs. Passes for other nodes. */
MUST_CHECK bool node_check_functions(const struct node *node, struct diagnostic *err);

#endif
