/* Type inference, and the values that are known before the graph runs. */
#ifndef OPS_CORE_INFER_H
#define OPS_CORE_INFER_H

#include "ops/core/kernel.h"

/*
 * Sets the types of the node's outputs from those of its inputs, with their values if they are
 * small and constant. It cannot fail: a rule's complaint is kept in `node->flaw`, since the node
 * may lie on a branch that is never taken. Arguments and unknown ops keep the types they have.
 */
void infer_node(struct node *node);
/* Sorts the graph and infers all of it, with the functions that it runs. Fails only on a cycle. */
MUST_CHECK bool infer_graph(struct graph *graph, struct diagnostic *err);

/* Runs one node on the portable kernels, so that the result is the same on every machine. */
MUST_CHECK bool evaluate_node(const struct node *node, struct tensor *const *in,
                              struct tensor **out, struct diagnostic *err);
/* Whether evaluating the node ahead of time gives what running it would. */
bool can_evaluate(const struct node *node);

/* For infer_node: works out single elements of small integer outputs. */
void infer_partial_values(struct node *node);

#endif
