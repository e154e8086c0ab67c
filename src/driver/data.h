/* The samples that options name, and the report on a pass over them. */
#ifndef DRIVER_DATA_H
#define DRIVER_DATA_H

#include "driver/images.h"
#include "verify/score.h"

/* A zeroed struct is no data. */
struct data {
    struct data_options options;
    struct samples samples; /* all of them */
};

/* Opens any data for the inputs of `module` that are used and not among `feeds`. */
MUST_CHECK bool data_open(tf2js_job *job, struct data *data, const struct module *module,
                          const image_input_vec *images, const named_tensors *feeds,
                          bool keeps_order);
void data_close(struct data *data);

/* Reports the mean error, top-1 agreement, and accuracy where there are labels. */
void report_score(tf2js_job *job, const struct score *score);
void report_accuracy(tf2js_job *job, const char *key, const struct accuracy *accuracy);
/* Reports whether data or computing was the bottleneck. */
void report_times(tf2js_job *job, const struct sample_times *times);

#endif
