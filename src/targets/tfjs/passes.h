/* The passes that suit a model to TF.js, besides those of lowering.h. */
#ifndef TARGETS_TFJS_PASSES_H
#define TARGETS_TFJS_PASSES_H

#include "passes/rewrite.h"

extern const struct rule_set fuse_rules, unroll_rules, unroll_long_rules, step_rules,
    tune_elementwise_rules, tune_index_rules, tune_matmul_rules, tune_nn_rules;

struct cost tfjs_cost(const struct node *node);

/* Leaves only the lists that TF.js handles correctly. The others become tensors. */
pass_function dissolve_lists;
fate_function fate_of_lists;
/* Rewrites the lists that a loop only fills, in order. Those that are stacked take the one form
 * that TF.js is correct and fast for, and their first nodes are appended to `kept`. */
void rewrite_accumulators(struct node *loop, const struct support_policy *policy, node_vec *kept);

#endif
