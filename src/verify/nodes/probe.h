/*
 * Tests what a run of the whole model leaves open. Each segment that conversion has changed is run
 * alone in both models, on fresh values that are wide enough to wake dead ReLUs and to reach
 * clamps.
 */
#ifndef VERIFY_NODES_PROBE_H
#define VERIFY_NODES_PROBE_H

#include "verify/nodes/coverage.h"
#include "verify/nodes/trace.h"

struct probing {
    struct evidence *evidence; /* of the whole run; it gets the probes' too */
    const struct trace *trace; /* of that run, which tells the shapes */
    struct pool *pool;
    uint64_t seed;
    struct diagnostic *err;
};

/* Fails a check at the first segment whose two sides disagree. */
MUST_CHECK bool probe_segments(const struct probing *probing);

#endif
