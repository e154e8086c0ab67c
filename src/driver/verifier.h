/* Verification as `convert` and `verify` do it: options, the reference, and the verdict. */
#ifndef DRIVER_VERIFIER_H
#define DRIVER_VERIFIER_H

#include "driver/data.h"
#include "driver/executor.h"
#include "driver/source.h"
#include "verify/verify.h"

/* A zeroed struct is a verification that was skipped. */
struct verifier {
    bool is_lossless; /* any quantized weights of the result are the source's own */
    bool is_required;
    struct executor executor;
    struct verify_options options;
    struct data data;
    struct verification result;
    struct score score;       /* where there were several samples */
    struct module *reference; /* the source, with its training switches pinned */
    struct source converted;  /* as read back from its files */
};

/* `is_required` says that the command fails unless the model is verified. */
MUST_CHECK bool verifier_open(tf2js_job *job, struct verifier *verifier, bool is_required);
/* Makes the reference. `stripped` has run at least the stripping passes on a copy of the source. */
MUST_CHECK bool verifier_pin_reference(tf2js_job *job, struct verifier *verifier,
                                       const struct source *source, const struct pass *stripped);
/* Opens `verifier->converted`, in place of any that was open. */
MUST_CHECK bool verifier_read_back(tf2js_job *job, struct verifier *verifier, const char *path);
/* Compares it with the reference, on the user's data and feeds, else on synthetic inputs. */
MUST_CHECK bool verifier_run(tf2js_job *job, struct verifier *verifier);
/* Compares them on these samples, within a budget. */
MUST_CHECK bool verifier_measure(tf2js_job *job, struct verifier *verifier,
                                 const struct samples *samples, double budget);
/* Reports the verdict, and the errors that were measured. */
void report_verification(tf2js_job *job, const struct verifier *verifier);
/* Fails a check unless the model was verified. */
MUST_CHECK bool verifier_require(const struct verifier *verifier, struct diagnostic *err);
/* Call this before the source is closed, since the reference is a copy of its module. */
void verifier_close(struct verifier *verifier);

#endif
