/* Whether a rewrite makes the model faster, by the target's cost model. */
#ifndef PASSES_PAYOFF_H
#define PASSES_PAYOFF_H

#include "passes/pass.h"

/*
 * Weighs the nodes from id `first_new` on against `node` and all that only it needs. They pay off
 * if they are faster on a favoured back end, or faster on some back end and slower on none.
 */
bool pays_off(const struct pass *pass, const struct node *node, int first_new);

#endif
