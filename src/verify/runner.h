/* Runs a module on inputs given by name. */
#ifndef VERIFY_RUNNER_H
#define VERIFY_RUNNER_H

#include "exec/exec.h"
#include "tensor/named.h"

/*
 * Converts each input to its argument's dtype, gives zeros to an unused argument that has none, and
 * appends the results to `outputs` under the module's names.
 */
MUST_CHECK bool run_session_by_name(struct session *session, const struct module *module,
                                    const named_tensors *inputs, named_tensors *outputs,
                                    struct diagnostic *err);
/* The same in a session of its own. */
MUST_CHECK bool run_by_name(const struct module *module, const struct exec_options *options,
                            const named_tensors *inputs, named_tensors *outputs,
                            struct diagnostic *err);

#endif
