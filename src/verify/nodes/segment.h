/*
 * A segment: the nodes that compute one twin from the twins before it, in each model. It can run
 * on its own, on any values.
 *
 *     source:     x -> Conv2D -> BiasAdd -> Relu "y"
 *     converted:  x -> _FusedConv2D "y"                  (x is the inlet)
 */
#ifndef VERIFY_NODES_SEGMENT_H
#define VERIFY_NODES_SEGMENT_H

#include "exec/exec.h"
#include "verify/compare.h"
#include "verify/nodes/twins.h"

struct inlet {
    const struct twin *twin;
    bool is_read[SIDE_COUNT]; /* its elements are, and not only its shape */
    struct tensor *tensor;    /* the value to run on, which the segment owns */
};

struct member {
    const struct node *node;
    bool is_read; /* as for an inlet */
};

struct segment {
    const struct twins *twins;
    const struct twin *twin;
    VEC(struct member) members[SIDE_COUNT]; /* each after its inputs */
    VEC(struct inlet) inlets;
};

/*
 * Returns false if it cannot run on its own, as when it has control flow or state, or is too large.
 * The caller frees it either way.
 */
bool segment_find(struct segment *segment, const struct twins *twins, const struct twin *twin);
/*
 * Makes the segment compute each inlet that follows from the others, and returns whether there was
 * one. Such an inlet cannot take just any values: conversion may have merged it with a duplicate,
 * which the source still computes.
 */
bool segment_absorb_dependent_inlets(struct segment *segment);
void segment_free(struct segment *segment);
/* Returns the twin's value on one side, or NULL if an op rejects the inlets. */
MUST_CHECK struct tensor *segment_run(const struct segment *segment, enum side side,
                                      const struct exec_options *options);
/*
 * Compares what the two sides made of the inlets. Each element may also be off by as much as it
 * moves when the inlets are disturbed a little, so that a near tie or a cancellation is no fault.
 */
struct comparison segment_compare(struct segment *segment, const struct tensor *got,
                                  const struct tensor *reference, double tolerance,
                                  struct pool *pool);

#endif
