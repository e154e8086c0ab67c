/*
 * Runs consecutive element-wise steps together, a block of elements at a time, so that the values
 * between them stay in the first-level cache and are never allocated.
 *
 *     s = Sigmoid(x); y = Mul(x, s)   =>   for each block of x: y = x * sigmoid(x)
 */
#ifndef EXEC_CHAIN_H
#define EXEC_CHAIN_H

#include "exec/plan.h"
#include "ops/core/kernel.h"

/* Gives each step from `first` on that starts such a run its `chain`. */
void find_chains(struct plan *plan, int first);
int chain_length(const struct chain *chain);
/*
 * Computes the chain, and leaves the slots as its steps would. Returns false, having done nothing,
 * unless each input is shaped like the results, like their last axis or their others, or is one
 * number.
 */
bool chain_run(const struct chain *chain, struct plan *plan, const struct runtime *runtime);

#endif
