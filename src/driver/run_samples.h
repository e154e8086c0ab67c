/* Runs a model over many samples, for the command `run`. */
#ifndef DRIVER_RUN_SAMPLES_H
#define DRIVER_RUN_SAMPLES_H

#include "driver/data.h"
#include "exec/exec.h"

struct sample_run {
    struct session *session;
    const struct module *module;
    bool keeps_all; /* else only the first batch's outputs are kept, and memory stays flat */

    VEC(named_tensors) kept;
    VEC(double) milliseconds; /* for each batch */
    struct accuracy accuracy;
    struct sample_times times;
};

/* Gives the kept outputs, joined along their first axis. */
MUST_CHECK bool run_samples(struct sample_run *run, const struct samples *samples,
                            struct progress *progress, named_tensors *outputs,
                            struct diagnostic *err);
void sample_run_free(struct sample_run *run);

#endif
