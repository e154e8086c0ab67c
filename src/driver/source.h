/* Opening a model for a command: reading it, and settling its inputs and outputs. */
#ifndef DRIVER_SOURCE_H
#define DRIVER_SOURCE_H

#include "driver/job.h"
#include "loader/image_inputs.h"
#include "passes/pass.h"
#include "readers/readers.h"

/* A zeroed struct has no options. */
struct source {
    const char *path;
    struct read_options reading;
    struct pass_options options;
    struct model_info info;
    struct module *module;
    image_input_vec images;    /* empty until settle_images */
    bool keeps_refused_layers; /* preparing does not fail for them, so that they can be shown */
    int64_t nodes_read;        /* with calls expanded */
    struct pass preparation;   /* for its record of what was removed */
};

/* Takes the options that select a part of the model: outputs, inputs, set, signature and so on. */
MUST_CHECK bool source_take_options(tf2js_job *job, struct source *source);
/* Reads the model and expands its calls. Error messages name the file. */
MUST_CHECK bool source_read(tf2js_job *job, struct source *source, const char *path);
/* Goes on to choose its inputs and outputs, which leaves it ready to run or to convert. */
MUST_CHECK bool source_prepare(tf2js_job *job, struct source *source);
/* Reads and prepares. */
MUST_CHECK bool source_open(tf2js_job *job, struct source *source, const char *path);
void source_close(struct source *source);

/* Returns the context for passes on `module`, which is the source's own or a copy of it. */
struct pass source_pass(tf2js_job *job, const struct source *source, struct module *module);
/* Ends a step on the model: reports its diagnostics, and fails if it did or if any is an error. */
MUST_CHECK bool source_conclude(tf2js_job *job, const struct source *source, bool ok);

#endif
