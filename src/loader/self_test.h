/*
 * A small run of the converted model, against which web/loader/backends.mjs judges the back ends of
 * a visitor's device. It holds none of the user's data.
 */
#ifndef LOADER_SELF_TEST_H
#define LOADER_SELF_TEST_H

#include "exec/exec.h"
#include "loader/loader.h"
#include "verify/inputs/synthetic.h"

/*
 * Returns JSON that the caller frees, or NULL if no synthetic input gives steady results.
 * `converted` is the model as it was read back, and `guess` is where the search for inputs begins.
 */
char *record_self_test(const struct loader_request *request, const struct module *converted,
                       const struct exec_options *options, struct guess guess);

#endif
