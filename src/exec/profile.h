/* Where a run's time and memory go. The executor fills it; it must not outlive the module. */
#ifndef EXEC_PROFILE_H
#define EXEC_PROFILE_H

#include "ir/graph.h"

/* Sums over all runs. Control flow itself is not listed, only the nodes that it runs. */
struct profile_row {
    const char *name, *op_name; /* `name` is NULL in a row for a whole op */
    int64_t calls;
    double seconds;
    size_t output_bytes; /* of the largest call */
};

typedef VEC(struct profile_row) profile_row_vec;

/* One call of one node. */
struct profile_span {
    int row;
    double start, seconds; /* counted from the first call */
    size_t live_bytes;     /* as it ended */
};

/* A zeroed struct is empty. */
struct profile {
    int runs;
    profile_row_vec nodes;          /* in the order in which they first ran */
    VEC(struct profile_span) spans; /* the first MOST_SPANS calls */
    int64_t calls;
    /* Of the tensors that the executor holds, with kept weights; lists' contents are left out. */
    size_t peak_bytes;
    size_t peak_device_bytes;
    const char *peak_node;

    /* Private. */
    double origin;
    size_t live_bytes;
    struct strmap row_by_node, holders_by_storage;
    struct arena arena;
};

enum { MOST_SPANS = 200000 };

/* The slowest first. The caller frees the vectors. */
profile_row_vec profile_by_node(const struct profile *profile);
profile_row_vec profile_by_op(const struct profile *profile);
/* Leaves the profile empty. */
void profile_free(struct profile *profile);

/* For the executor. Tensors that share storage count once, however often they are held. */
void profile_hold(struct profile *profile, const struct tensor *tensor);
void profile_let_go(struct profile *profile, const struct tensor *tensor);
/* Records a call that began at os_seconds() `start` and has just ended. */
void profile_call(struct profile *profile, const struct node *node, double start,
                  struct tensor *const *in, struct tensor *const *out, size_t device_bytes);

#endif
