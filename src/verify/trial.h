/* A trial: one run of the converted model, held to the source's run on the same inputs. */
#ifndef VERIFY_TRIAL_H
#define VERIFY_TRIAL_H

#include "verify/nodes/coverage.h"
#include "verify/reference.h"

struct trial {
    struct twins *twins;
    struct evidence *evidence; /* NULL to compare only the outputs, as on the GL executor */
    const struct verify_options *options;
    const struct reference *reference;
    struct diagnostic *err;

    /* What came of it. The caller frees `outputs`. */
    named_tensors outputs;
    double max_error;
    const char *random_output; /* one that differs, and is random in both models */
    bool reaches_inputs;       /* some output was seen to depend on an input */
    /* Set if the outputs differ only because the model magnifies rounding, as at a near tie. */
    struct error_line magnified;
    int twins_compared;
};

/* Fails a check if the two disagree, and names the first node that diverges. */
MUST_CHECK bool run_trial(struct trial *trial);
/* The tolerance for the source's output at this position. */
double output_tolerance(const struct twins *twins, int position, bool in_half_floats);

#endif
