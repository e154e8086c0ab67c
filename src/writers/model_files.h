/* What graph and layers models share: shards, and all of model.json but the topology. */
#ifndef WRITERS_MODEL_FILES_H
#define WRITERS_MODEL_FILES_H

#include "writers/writers.h"

struct named_weight {
    const char *name;
    const struct constant *constant; /* of a dtype that TF.js has */
};

struct model_files {
    const char *format; /* "graph-model" or "layers-model" */
    /* The format's own members of model.json, as JSON text: "\"modelTopology\":{...}". */
    const char *members;
    VEC(struct named_weight) weights; /* in the order in which they are stored */
};

/* Replaces any model that is staged. Fills all of the summary but `node_count`. */
MUST_CHECK bool write_model_files(struct staging *staging, const struct model_files *model,
                                  struct write_summary *summary, struct diagnostic *err);

#endif
