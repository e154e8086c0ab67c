/* The passes of a conversion, in order. */
#ifndef PASSES_PIPELINE_H
#define PASSES_PIPELINE_H

#include "passes/rewrite.h"

/* The passes that strip come first. They decide what the source must be fed to match the result. */
enum stage_trait {
    REQUIRED = 0,
    STRIPS = 1,
    OPTIONAL = 2,
    FOR_SPEED = 4, /* runs only where the user favours some back end */
};

/* A pass is a function, or rule sets for the rewrite driver. */
struct stage {
    const char *name;
    unsigned traits;
    pass_function *run;
    const struct rule_set *const *general, *const *lowering;
    unsigned removes;    /* the traits of the ops that do not outlast it */
    fate_function *fate; /* for other ops that its rule tables do not name; may be NULL */
};

/* Is shown the module after each pass. Returning false ends the pipeline with `pass->err`. */
struct pipeline_watcher {
    bool (*after)(struct pipeline_watcher *self, struct pass *pass, const char *name);
};

/*
 * Turns the prepared module into one for the target. Each thing that cannot be converted is added
 * to the diagnostics as an error, and then it fails. `backends` gets those that run the result.
 */
MUST_CHECK bool run_pipeline(struct pass *pass, struct pipeline_watcher *watcher,
                             unsigned *backends);
/* Runs only the passes that strip, and fails likewise. */
MUST_CHECK bool run_stripping(struct pass *pass);
/* Gives a copy of the prepared module the training switches that `stripped` found and pinned. */
MUST_CHECK bool pin_reference(struct module *reference, const struct pass *stripped,
                              struct diagnostic *err);

/* Whether the pass is one of those that run_stripping runs. */
bool pass_strips(const struct target *target, const char *name);
/* Returns what preparing and the target's required passes together do to the op. */
enum op_fate pipeline_fate(const struct target *target, enum op op);
/* Fails with a list of the passes unless `name` is one that can be dumped after, or disabled. */
MUST_CHECK bool check_pass_name(const struct target *target, const char *name, bool to_disable,
                                struct diagnostic *err);

#endif
