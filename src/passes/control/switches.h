/* The parts of raise_control_flow, which work on TF1's flat form. */
#ifndef PASSES_CONTROL_SWITCHES_H
#define PASSES_CONTROL_SWITCHES_H

#include "ir/frames.h"
#include "passes/pass.h"

/* Rewrites each _SwitchN, which is what freezing makes of a Case, as a chain of Switches. */
void expand_wide_switches(struct graph *graph);
/* Rewrites each Merge of more than two branches as a chain of Merges, to match. */
void expand_wide_merges(struct graph *graph);

/* Removes the side that is never taken of each Switch whose predicate inference knows. */
MUST_CHECK bool resolve_constant_switches(struct graph *graph, struct diagnostic *err);

/* Turns TensorArrays into TensorLists, which travel where their flows did. */
MUST_CHECK bool arrays_to_lists(struct graph *graph, struct diagnostic *err);

/* The nodes that run under the same conditions: the whole graph, a branch, or a loop. */
struct flow_region {
    struct region_key {
        struct flow_region *parent;
        const struct value *predicate; /* of a branch */
        intptr_t side;                 /* the output of its Switches that the branch gets */
    } key;
    int depth;
    struct node *opener;       /* of a branch: its first Switch */
    const struct frame *frame; /* of a loop */
    node_vec variables, exits; /* of a loop: its Merges and its Exits */
};

struct regions {
    struct frames frames;
    VEC(struct flow_region *) of;     /* by node id: where the node runs */
    struct flow_region *root, *loops; /* the latter by frame index */
    node_vec joins;                   /* the Merges that end branches */

    /* Private. */
    struct strmap branches;
    struct arena arena;
};

/* Fails unless branches and loops nest properly. Call regions_free whatever the result. */
MUST_CHECK bool regions_find(struct regions *regions, struct graph *graph, struct diagnostic *err);
void regions_free(struct regions *regions);
/* Returns where the value can be used: for a Switch, Enter or Exit, not where its node runs. */
struct flow_region *live_region(struct regions *regions, const struct value *value);

/* Whether the node is a Switch on a loop's condition. */
bool is_loop_switch(const struct node *node);
/* Returns the index of a Merge's input that comes from NextIteration, or UNKNOWN. */
int back_edge_of(const struct node *merge);

#endif
