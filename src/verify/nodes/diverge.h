/*
 * Explains a disagreement. The converted model runs again, and each twin is compared and then given
 * the source's very numbers. So every segment is judged on its own, and rounding can neither build
 * up nor tip a later comparison.
 */
#ifndef VERIFY_NODES_DIVERGE_H
#define VERIFY_NODES_DIVERGE_H

#include "verify/nodes/twins.h"
#include "verify/runner.h"

struct divergence {
    const struct twin *twin; /* the first that is wrong, or NULL */
    struct label difference;
    int twins_compared;
    /* Whether the errors of the segments, each within the tolerance, add up to more than rounding
     * could; and the twin with the largest. */
    bool drifts;
    const struct twin *drifter;
    named_tensors outputs; /* of that run */
};

/*
 * The twins' states must be those of a plain run on the same inputs. Twins that turn out to share
 * only a name are dropped. The caller frees `found->outputs`.
 */
MUST_CHECK bool find_divergence(struct twins *twins, const named_tensors *inputs,
                                const struct exec_options *options, bool in_half_floats,
                                struct divergence *found, struct diagnostic *err);

#endif
