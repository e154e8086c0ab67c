/* The executor that the option `executor` picks. */
#ifndef DRIVER_EXECUTOR_H
#define DRIVER_EXECUTOR_H

#include "driver/job.h"
#include "gl/gl.h"

enum executor_kind { EXECUTOR_CPU, EXECUTOR_GL, EXECUTOR_GL16 };

struct executor {
    enum executor_kind kind;
    struct gl *gl; /* NULL on the CPU */
    struct exec_options options;
};

MUST_CHECK bool executor_open(tf2js_job *job, struct executor *executor);
/* Reports where the nodes of `module` ran. */
void report_executor(tf2js_job *job, const struct executor *executor, const struct module *module);
/* Fails a check, naming the node, if a value did not fit a half float. */
MUST_CHECK bool executor_check_halves(const struct executor *executor, struct diagnostic *err);
/* Reports the profile, and saves the trace, where the options ask for them (profile.c). */
MUST_CHECK bool report_profile(tf2js_job *job, const struct profile *profile);
void executor_close(struct executor *executor);

#endif
