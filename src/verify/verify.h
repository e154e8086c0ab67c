/* Runs a source model and its conversion on the same inputs, and compares the results. */
#ifndef VERIFY_VERIFY_H
#define VERIFY_VERIFY_H

#include "base/diagnostic_list.h"
#include "verify/inputs/synthetic.h"
#include "verify/nodes/coverage.h"
#include "verify/runner.h"

struct verify_options {
    struct exec_options exec; /* with a backend, the converted model runs on that as well */
    named_tensors feeds;      /* inputs that are not among them are synthetic */
    named_tensors expected;   /* tensors recorded from TensorFlow for the feeds */
    uint64_t seed;
    uint64_t most_bytes;        /* of memory for a run, or 0; a larger model is not verified */
    bool in_half_floats;        /* the backend computes in them */
    bool has_quantized_weights; /* so only the outputs can be expected to agree */
    bool has_loose_names;       /* as in a layers model: a node may differ from its namesake */
    bool skips_probes;          /* they have been done on another batch */
    bool is_one_of_many;        /* batches, so this one's outputs need not vary */
    /* If not negative, an output passes when its max_error is within this instead. */
    double budget;
    struct diagnostics *diagnostics;
};

/* What would help a model that is not verified. */
enum obstacle { OBSTACLE_OTHER, OBSTACLE_INPUTS, OBSTACLE_MEMORY, OBSTACLE_PRECISION };

struct verification {
    bool verified;
    char *why_not; /* if nothing failed, but nothing was shown either */
    enum obstacle obstacle;
    uint64_t bytes_needed; /* under OBSTACLE_MEMORY */
    double max_error;
    int64_t samples;
    bool synthetic_inputs;
    bool has_run;         /* the source has, on `inputs` */
    bool misses_expected; /* the two models agree, but not with the expected tensors */
    struct guess guess;   /* gave the synthetic inputs */
    named_tensors inputs; /* one batch: the one that failed, or else the first */
    /* For compare_strictly, by the source's outputs. Infinite for one that is random. */
    VEC(double) tolerances;
    struct coverage coverage;
};

/*
 * Returns false, with CAUSE_CHECK and the first node that diverges, if the two disagree. A source
 * that cannot be run is no failure: `why_not` says so. The caller frees `result` either way.
 */
MUST_CHECK bool verify_conversion(const struct module *source, const struct module *converted,
                                  const struct verify_options *options, struct verification *result,
                                  struct diagnostic *err);
void verification_free(struct verification *result);
/* Takes over `why`, and keeps it unless there is an earlier reason. */
void withhold_verdict(struct verification *result, enum obstacle obstacle, char *why);
/* A sentence for `why_not` if either has a node that cannot be executed, else NULL. */
char *why_unrunnable(const struct module *source, const struct module *converted);
/* Turns the error of a run into a failed check, and returns false. */
bool blame_converted_model(struct diagnostic *err);

#endif
