/* Function inlining. */
#ifndef PASSES_PREPARE_INLINE_H
#define PASSES_PREPARE_INLINE_H

#include "passes/pass.h"

/*
 * Copies `function` into another graph, with "scope/" before each name, and appends its
 * results to `results`. Its stateful nodes wait for `start`, and the nodes that its results do not
 * cover but that must run are appended to `effects`; both may be NULL once control edges are gone.
 * The copies share the functions that the originals name.
 */
void inline_function(struct graph *into, const struct graph *function, const char *scope,
                     struct values args, struct node *start, value_vec *results, node_vec *effects);

/* Fails if functions recur, nest deeper than MAX_NESTING, or would expand to too many nodes. */
MUST_CHECK bool check_expansion(const struct pass *pass);

/* Gives an If, While or Case copies of its functions, and of all those within them. */
void node_copy_functions(struct node *node);

#endif
