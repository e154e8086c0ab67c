/* Finds where two runs part ways, by comparing the nodes that have kept their names. */
#ifndef VERIFY_DIVERGE_H
#define VERIFY_DIVERGE_H

#include "verify/runner.h"

struct divergence {
    const struct node *node; /* of the converted model: the first that differs, or NULL */
    struct label difference;
    int nodes_compared;
    /*
     * The converted model's results when each node that agrees is given the source's very numbers,
     * so that rounding cannot build up or tip a later comparison.
     */
    named_tensors outputs;
};

/* The caller frees `found->outputs`. */
MUST_CHECK bool find_divergence(const struct module *source, const struct module *converted,
                                const named_tensors *inputs, const struct exec_options *options,
                                double tolerance, struct divergence *found, struct diagnostic *err);

#endif
