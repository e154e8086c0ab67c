/* The passes of a conversion, in order. */
#ifndef PASSES_PIPELINE_H
#define PASSES_PIPELINE_H

#include "passes/pass.h"

/* Told of the module after each pass. Returning false ends the pipeline with `pass->err`. */
struct pipeline_watcher {
    bool (*after)(struct pipeline_watcher *self, struct pass *pass, const char *name);
};

/*
 * Turns the prepared module into one for TF.js. What cannot be converted is reported as error
 * diagnostics; it returns false only where it cannot go on. `backends` gets the ON_ bits of those
 * that run the result.
 */
MUST_CHECK bool run_pipeline(struct pass *pass, struct pipeline_watcher *watcher,
                             unsigned *backends);
/* Only as far as decides what the source must be fed to agree with the result. */
MUST_CHECK bool run_stripping(struct pass *pass);
/* Gives a copy of the prepared module the training switches that `stripped` found and pinned. */
MUST_CHECK bool pin_reference(struct module *reference, const struct pass *stripped,
                              struct diagnostic *err);

/* Whether the pass is one of those that run_stripping runs. */
bool pass_strips(const char *name);
/* Whether preparing turns the op into others, so that it runs without a kernel. */
bool is_resolved_on_reading(enum op op);
/* Whether some rule rewrites the op where TF.js lacks it or gets it wrong. */
bool has_lowering(enum op op);
/* Wrong usage, with the names that there are, unless --dump-after or --disable-pass takes it. */
MUST_CHECK bool check_pass_name(const char *name, bool to_disable, struct diagnostic *err);

#endif
