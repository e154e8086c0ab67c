/* What the twins held in one run of the source. Of a twin in a loop, the first value counts. */
#ifndef VERIFY_NODES_TRACE_H
#define VERIFY_NODES_TRACE_H

#include "exec/exec.h"
#include "verify/nodes/twins.h"

struct snapshot {
    struct shape shape;
    /* The tensor itself if it is small, else a vector of elements from all over it. NULL if the
     * twin was not computed, or did not fit. */
    struct tensor *sample;
};

struct trace {
    struct observer observer; /* records into the trace */
    const struct twins *twins;
    struct snapshot *snapshots; /* by twin index */
    int64_t sample_size;
    uint64_t bytes_left;
};

/* Keeps samples, which cost next to nothing. */
struct trace trace_of_samples(const struct twins *twins);
/* Keeps whole tensors, as many as fit into a fixed amount of memory. */
struct trace trace_of_tensors(const struct twins *twins);
/* Accepts a zeroed struct. */
void trace_free(struct trace *trace);
bool snapshot_is_whole(const struct snapshot *snapshot);
/* Returns a new reference to at most `size` elements. Equal counts give equal positions. */
struct tensor *take_sample(const struct tensor *tensor, int64_t size) NEVER_NULL;

#endif
