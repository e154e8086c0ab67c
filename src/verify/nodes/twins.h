/*
 * Twins: the values that a source and its conversion have in common. They are the inputs, the
 * outputs, and the outputs of the nodes that have kept their names. Comparing them shows a fault
 * that later nodes would hide, and tells where it is.
 */
#ifndef VERIFY_NODES_TWINS_H
#define VERIFY_NODES_TWINS_H

#include "ir/graph.h"

enum side { SIDE_SOURCE, SIDE_CONVERTED, SIDE_COUNT };

/* What came of comparing a twin in the latest run of both models. */
enum twin_state { TWIN_UNSEEN, TWIN_AGREES, TWIN_DIFFERS, TWIN_DIFFERS_IN_SHAPE };

struct twin {
    const struct value *values[SIDE_COUNT];
    int index;
    enum twin_state state;
    bool is_dropped; /* the two only share a name */
};

/* A float that is a constant of the same name in both: an epsilon, a bound or a threshold. */
struct twin_scalar {
    const struct node *nodes[SIDE_COUNT];
};

struct twins {
    const struct module *modules[SIDE_COUNT];
    VEC(struct twin *) all;
    VEC(struct twin_scalar) scalars;
    int number_limit; /* see node_number */

    /* Private. */
    int *result_positions;
    int *first_numbers[SIDE_COUNT];
    const struct node **callers[SIDE_COUNT];
    struct site *sites;
    struct arena arena;
};

/* Without `inner`, only inputs and outputs are paired. Both modules must outlive `twins`. */
void twins_find(struct twins *twins, const struct module *source, const struct module *converted,
                bool inner);
void twins_free(struct twins *twins);
/* Undoes a pairing that turned out to be false. */
void twins_drop(struct twins *twins, struct twin *twin);
/* The twin that a value of either module belongs to, or NULL. */
struct twin *twin_of(const struct twins *twins, const struct value *value);
/* The converted model's value for the source's output at this position, or NULL. */
const struct value *converted_result(const struct twins *twins, int position);
/* The name to show for a twin. */
const char *twin_name(const struct twin *twin);

/* A number below `number_limit` that no other node of either module has, for side arrays. */
int node_number(const struct twins *twins, const struct node *node);
/* The one node that runs a function. NULL for the main graph, and where several do. */
const struct node *sole_caller(const struct twins *twins, const struct graph *function);
/* The position of a Placeholder among its graph's arguments, or UNKNOWN. */
int arg_position(const struct twins *twins, const struct node *node);
/* Looks back through what only hands a value on: Identity, Switch, the argument of a branch. */
const struct value *origin_of(const struct twins *twins, const struct value *value);

/* Whether the value depends on a random op. */
bool follows_random(const struct twins *twins, const struct value *value);
/* Whether both of its values do, so that they need not agree. */
bool twin_is_random(const struct twins *twins, const struct twin *twin);
/* Whether the value depends on arithmetic in half floats. */
bool follows_halves(const struct twins *twins, const struct value *value);
bool computes_in_halves(const struct node *node);

#endif
