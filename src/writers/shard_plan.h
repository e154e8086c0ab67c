/* Decides in which order weights are stored and where shards end, from their sizes alone. */
#ifndef WRITERS_SHARD_PLAN_H
#define WRITERS_SHARD_PLAN_H

#include "writers/writers.h"

struct planned_weight {
    const char *name;
    uint64_t size; /* as stored */
    int index;     /* the caller's own */
    int group;     /* set by the plan */
};

struct planned_shard {
    uint64_t size;
    int group;
};

typedef VEC(struct planned_shard) planned_shard_vec;

/* Puts `weights` in the order in which to store them. Fails if the shards would be too many. */
MUST_CHECK bool plan_shards(struct planned_weight *weights, int count,
                            const struct write_options *options, planned_shard_vec *shards,
                            struct diagnostic *err);

#endif
