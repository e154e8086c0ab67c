/* Runs a source model and its conversion on the same inputs, and compares the results. */
#ifndef VERIFY_VERIFY_H
#define VERIFY_VERIFY_H

#include "base/diagnostic_list.h"
#include "verify/runner.h"
#include "verify/synthetic.h"

struct verify_options {
    struct exec_options exec; /* its backend runs the converted model; the source runs on the CPU */
    named_tensors feeds;      /* inputs that are not among them are synthetic */
    named_tensors expected;   /* outputs recorded from TensorFlow for the feeds */
    uint64_t seed;
    bool in_half_floats; /* the backend computes in them */
    /* If not negative, an output passes when its max_error is within this instead. */
    double budget;
    struct diagnostics *diagnostics;
};

struct verification {
    bool verified;
    char *why_not; /* if nothing failed, but nothing was shown either */
    double max_error;
    int64_t samples;
    bool synthetic_inputs;
    struct guess guess; /* gave the synthetic inputs */
    /* One batch, the one that failed or else the first, and the source's results for it. */
    named_tensors inputs, reference;
};

/*
 * Returns false, with CAUSE_CHECK and the first node that diverges, if the two disagree. A source
 * that cannot be run is no failure: `why_not` says so. The caller frees `result` either way.
 */
MUST_CHECK bool verify_conversion(const struct module *source, const struct module *converted,
                                  const struct verify_options *options, struct verification *result,
                                  struct diagnostic *err);
void verification_free(struct verification *result);
/* The tolerance for compare_tensors that verify_conversion uses. */
double verify_tolerance(const struct module *source, const struct verify_options *options);
/* A sentence for `why_not` if either has a node that cannot be executed, else NULL. */
char *why_unrunnable(const struct module *source, const struct module *converted);
/* Turns the error of a run into a failed check, and returns false. */
bool blame_converted_model(struct diagnostic *err);

#endif
