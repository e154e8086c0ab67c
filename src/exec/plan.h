/* A graph laid out for the executor: steps in order, each knowing which tensors it uses last. */
#ifndef EXEC_PLAN_H
#define EXEC_PLAN_H

#include "ir/frames.h"
#include "ops/core/kernel.h"

struct step {
    enum event_kind kind;
    const struct node *node;
    const char *loop_name; /* at the end of a loop */
    /* Indices of slots. NextIteration has a second output, which holds its value until the
     * iteration ends. */
    const int *inputs;
    int first_output;
    /* The slots that no later step reads. At the end of a loop, they go once it has finished. */
    VEC(int) last_uses;
    int arg;           /* of a Placeholder: which argument it is, or UNKNOWN */
    bool is_in_loop;   /* of this graph */
    bool has_weight;   /* input 1 is a constant */
    bool holds;        /* of a LoopCond: its latest value */
    int64_t iteration; /* at the beginning of a loop: the current one */
    int loop_begin;    /* within a loop, and at its end: the index of its first step */
    /* A constant's value, or the packed form of input 1, while weights are kept. */
    struct tensor *kept;
    /* Only in a tuned plan, and each may be NULL. */
    struct call_memo *memo;
    const struct chain *chain; /* that starts here */
};

/* No function runs within itself, so a plan also holds the state of its one run. */
struct plan {
    const struct graph *graph;
    struct step *steps; /* the last is the sink */
    int step_count, slot_count;
    /* A tuned plan starts with the steps that depend only on constants. Their slots stay filled,
     * so later runs skip them. */
    int fixed_count;
    bool has_run_fixed;
    struct tensor **slots; /* NULL where a value is dead, or not needed now */
    bool *is_read;         /* by slot: whether any step reads it */
    bool *is_live;         /* by node id: whether it ran, for the nodes that wait for it */
    /* Room for the inputs and outputs of any step. */
    struct tensor **in, **out;
    struct arena arena;
};

/* A tuned plan is for running often, and hides some nodes' outputs and some nodes' runs. */
MUST_CHECK struct plan *plan_new(const struct graph *graph, bool is_tuned, struct diagnostic *err);
void plan_free(struct plan *plan);

#endif
