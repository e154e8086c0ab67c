/* Runs the source, to get what the converted model is held to. */
#ifndef VERIFY_REFERENCE_H
#define VERIFY_REFERENCE_H

#include "verify/nodes/trace.h"
#include "verify/verify.h"

/* A zeroed struct is empty. */
struct reference {
    struct guess guess;
    named_tensors inputs, outputs;
    int64_t samples; /* in the batch, where that is open and the inputs are synthetic; else 0 */
    bool is_synthetic;
    struct trace trace;
};

/*
 * Tries shapes and ranges of values for the inputs that are not fed, and keeps those whose outputs
 * tell most. If none runs, the error is that of the likeliest. `too_large` then gets the bytes that
 * it would take, if they are the reason. The caller frees `best` either way.
 */
MUST_CHECK bool find_reference(const struct twins *twins, const struct verify_options *options,
                               struct reference *best, uint64_t *too_large, struct diagnostic *err);
/* Runs the source on one guess. The caller frees `reference` either way. */
MUST_CHECK bool run_reference(const struct twins *twins, const struct verify_options *options,
                              struct guess guess, struct reference *reference,
                              struct diagnostic *err);
void reference_free(struct reference *reference);

#endif
