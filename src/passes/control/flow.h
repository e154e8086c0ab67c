/* Where control flow takes a value: into functions, and out of them again. */
#ifndef PASSES_CONTROL_FLOW_H
#define PASSES_CONTROL_FLOW_H

#include "ir/graph.h"

/* By graph index, the If, Case or While that runs each function. The caller frees the array. */
struct node **function_owners(const struct module *module) NEVER_NULL;
/* Appends the values that the user passes this one on as, unchanged. Returns whether it does. */
bool forward_use(struct node *const *owners, const struct use *use, value_vec *copies);

#endif
