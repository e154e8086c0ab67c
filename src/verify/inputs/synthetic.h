/* Synthetic inputs that suit a graph: shapes that its layers take, and ids within its tables. */
#ifndef VERIFY_INPUTS_SYNTHETIC_H
#define VERIFY_INPUTS_SYNTHETIC_H

#include "ir/graph.h"
#include "tensor/named.h"

/* No graph tells all that it needs, so there are several ways to guess, the likeliest first. */
enum { SHAPE_GUESSES = 70, VALUE_GUESSES = 7 };

struct guess {
    int shape, values;
    uint64_t seed;
    int64_t batch;    /* where the model leaves it open */
    bool is_opposite; /* signs and truth values are flipped, to take a condition's other branch */
};

/*
 * Appends a tensor to `inputs` for each argument that has none. It fails, and appends nothing, if
 * this guess repeats an earlier one's shapes or inference shows that they cannot work.
 */
MUST_CHECK bool synthesize_inputs(const struct module *module, struct guess guess,
                                  named_tensors *inputs, struct diagnostic *err);
/* The same, but the tensors get no elements yet. */
MUST_CHECK bool synthesize_shapes(const struct module *module, struct guess guess,
                                  named_tensors *inputs, struct diagnostic *err);
/* Returns a copy of the module with the types that these inputs give it, or NULL if none can. */
MUST_CHECK struct module *infer_for_inputs(const struct module *module, const named_tensors *inputs,
                                           struct diagnostic *err);

#endif
