/* Finds the pass that changed the results or broke the IR. */
#ifndef VERIFY_BLAME_H
#define VERIFY_BLAME_H

#include "passes/pass.h"
#include "verify/verify.h"

/*
 * Converts a copy of `prepared->module` again, and after each pass verifies it against the
 * reference on these inputs. Gives the first pass after which that fails, or NULL if it never does.
 */
const char *blame_pass(const struct pass *prepared, const struct module *reference,
                       const struct verify_options *options, const named_tensors *inputs);

#endif
