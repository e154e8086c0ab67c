/*
 * A SavedModel does not say which layers it had, but each layer's nodes share a name scope, such as
 * "sequential_1/random_flip_1/". This finds what goes into and comes out of one.
 */
#ifndef PASSES_STRIP_LAYER_SCOPE_H
#define PASSES_STRIP_LAYER_SCOPE_H

#include "ir/graph.h"

/* A value that is used outside the scope. */
struct scope_output {
    struct value *value;
    /* The one tensor from outside whose elements it depends on; NULL if there are none or more. */
    struct value *source;
};

struct layer_scope {
    const char *name; /* without the last slash */
    node_vec nodes;   /* each after its inputs */
    VEC(struct scope_output) outputs;
};

/* Lists the graph's nodes by name, for layer_scope_find. The graph must be sorted. */
struct scope_index {
    struct ranked_node *by_name;
    int count;
};

void scope_index_build(struct scope_index *index, const struct graph *graph);
void scope_index_free(struct scope_index *index);

/* Borrows `name`. The states of random generators do not count as sources. */
void layer_scope_find(struct layer_scope *scope, const struct scope_index *index, const char *name);
void layer_scope_free(struct layer_scope *scope);
bool layer_scope_has(const struct layer_scope *scope, const struct node *node);

#endif
