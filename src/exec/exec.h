/* Runs a module: scheduling, control flow, and freeing each tensor at its last use. */
#ifndef EXEC_EXEC_H
#define EXEC_EXEC_H

#include "base/progress.h"
#include "ops/core/kernel.h"

/* Computes nodes in place of the CPU kernels. Its tensors may have `device` but no `data`. */
struct backend {
    /* Gets every node that is not control flow, Const included, with kernel_run's contract. */
    bool (*run)(struct backend *self, struct kernel_call *call);
    /* Gives the tensor its `data`. Called for results, predicates and what the observer sees. */
    bool (*download)(struct backend *self, struct tensor *tensor, struct diagnostic *err);
    /* Waits for queued work. Called around each node while profiling. */
    void (*finish)(struct backend *self);
    /* Bytes held on the device now. */
    size_t (*device_bytes)(const struct backend *self);
};

/*
 * Sees the outputs of every node that runs, in any graph. An output that is dead is NULL. It may
 * release an output and put another tensor of the same type in its place.
 */
struct observer {
    void (*see)(struct observer *self, const struct node *node, struct tensor **outputs);
};

struct profile;

/* Every pointer may be NULL. */
struct exec_options {
    struct pool *pool;
    struct backend *backend;
    struct observer *observer;
    struct profile *profile;
    struct progress *progress; /* counts the main graph's nodes, under the name `task` */
    const char *task;
    /* Keep constants, and their packed forms, between runs. Else each is read just before its
     * first use and freed after its last, so that one run needs little more than the largest.
     * Unless something watches the nodes, this also tunes the plan for running often. */
    bool keep_weights;
    bool is_portable; /* use only the kernels that give the same bytes on every machine */
};

struct session;

/* The module must be pruned, have its calls inlined, and stay as it is while the session lives. */
MUST_CHECK struct session *session_new(const struct module *module,
                                       const struct exec_options *options, struct diagnostic *err);
void session_free(struct session *session);
/*
 * Borrows a tensor for each argument of the main graph, and gives a new reference for each of its
 * results. Variables keep what a run wrote. An error's place is the node at fault. The run can be
 * cancelled between nodes, through the module's limits.
 */
MUST_CHECK bool session_run(struct session *session, struct tensor *const *args,
                            struct tensor **results, struct diagnostic *err);
/* The first node that cannot be executed, or NULL. */
const struct node *first_unrunnable_node(const struct module *module);

#endif
