/* Finds the pass that changed the results or broke the IR. */
#ifndef VERIFY_BLAME_H
#define VERIFY_BLAME_H

#include "passes/pass.h"
#include "verify/verify.h"

/*
 * Converts a copy of the prepared module again, running it after each pass on the inputs of
 * `failed`. Gives the first pass after which it disagrees, or NULL if none does.
 */
const char *blame_pass(const struct module *prepared, const struct target *target,
                       const struct pass_options *pass_options,
                       const struct verify_options *options, const struct verification *failed);

#endif
