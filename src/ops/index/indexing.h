/* What the ops that gather, scatter and group by index share. */
#ifndef OPS_INDEX_INDEXING_H
#define OPS_INDEX_INDEXING_H

#include "ops/core/kernel.h"

/* The slices of a tensor that the last axis of a tensor of indices picks, as in GatherNd. */
struct slices {
    int64_t count, size;
    int64_t *starts; /* UNKNOWN for a bad index that the node ignores; the caller frees it */
};

bool ignores_bad_indices(const struct node *node);
MUST_CHECK bool shape_of_slices(struct shape_call *call, const struct shape *whole,
                                const struct shape *indices, struct shape *picked);
MUST_CHECK bool locate_slices(const struct kernel_call *call, const struct shape *whole,
                              const struct tensor *indices, struct slices *slices);
/* Sets `rest` to the axes of `whole` after `prefix`. Fails unless `whole` begins with it. */
MUST_CHECK bool shape_after_prefix(struct shape_call *call, const struct shape *whole,
                                   const struct shape *prefix, struct shape *rest);

#endif
