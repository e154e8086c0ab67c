/* Finds the inference outputs of a graph that does not say what they are. */
#ifndef PASSES_PREPARE_PICK_OUTPUTS_H
#define PASSES_PREPARE_PICK_OUTPUTS_H

#include "ir/graph.h"

/* Adds them as results if the choice is clear. Else it is a usage error that ranks candidates. */
MUST_CHECK bool pick_outputs(struct graph *graph, struct diagnostic *err);
/* Gives the outputs if `*clear`, else candidates, the likeliest first. Infers the graph's types. */
MUST_CHECK bool rank_outputs(struct graph *graph, value_vec *ranked, bool *clear,
                             struct diagnostic *err);

#endif
