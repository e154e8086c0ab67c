/* Finds the tensors that users name: public names first, then "node" or "node:1". */
#ifndef PASSES_TENSOR_NAMES_H
#define PASSES_TENSOR_NAMES_H

#include "ir/graph.h"
#include "tensor/named.h"

struct name_index {
    struct graph *graph;
    struct strmap nodes;
    struct name_positions arg_names, result_names;
    value_vec args, results;
};

/* The index shows the graph as it was. Nodes may be removed later; callers look at `removed`. */
void name_index_build(struct name_index *index, struct graph *graph);
void name_index_free(struct name_index *index);

/* Which of a signature's two lists wins when both have the name. */
enum name_side { PREFER_INPUTS, PREFER_OUTPUTS };

/* Returns NULL with a usage error, which suggests the nearest names, if there is no such tensor. */
MUST_CHECK struct value *find_tensor(const struct name_index *index, const char *name,
                                     enum name_side side, struct diagnostic *err);

#endif
