/* The state of the command `convert`, for the files that share its work. */
#ifndef DRIVER_CONVERSION_H
#define DRIVER_CONVERSION_H

#include "driver/verifier.h"
#include "loader/loader.h"
#include "quantize/weights.h"
#include "writers/layers_model.h"

enum model_kind { TO_GRAPH, TO_LAYERS };

struct quantize_rule {
    enum precision kind;
    const char *glob; /* NULL for every weight that no glob matches */
};

/* What the options quantize and max-error ask for. A zeroed struct quantizes nothing. */
struct quantizer {
    VEC(struct quantize_rule) rules;
    double budget; /* infinite without max-error */
    bool searches; /* for the smallest weights within the budget */
    weight_vec weights;
    struct module *by_channel; /* what is written in place of the module, if it has such weights */
    bool has_plan;             /* the weights are listed, and the rules applied */
};

struct conversion {
    enum model_kind kind;
    bool verifies;
    uint64_t max_bytes;
    name_vec dumped_passes;
    struct source source;
    struct pass pass;  /* its module becomes what is written */
    unsigned backends; /* on which the result runs */
    struct write_options writing;
    struct staging *staging;
    struct write_summary written;
    struct verifier verifier;
    struct quantizer quantizer;
    struct loader_request loader;
    struct layers_model *layers; /* of a layers model, once it has been translated */
};

static inline struct module *written_module(const struct conversion *c)
{
    return c->quantizer.by_channel ? c->quantizer.by_channel : c->pass.module;
}

/* Writing and publishing the output folder (output.c). */

MUST_CHECK bool output_take_options(tf2js_job *job, struct write_options *writing);
/* Opens the staging area, once the passes have run. */
MUST_CHECK bool output_open(tf2js_job *job, struct conversion *c);
/* Fills the staging area, in place of what it held. */
MUST_CHECK bool output_write(tf2js_job *job, struct conversion *c);
/* Publishes the staged model: with its loader if one is asked for, else without an older one. */
MUST_CHECK bool output_publish(tf2js_job *job, struct conversion *c);
void output_close(tf2js_job *job, struct conversion *c);

/* Telling the loader and tf2js/runtime about the inputs and outputs (interface.c). */

MUST_CHECK bool interface_take_options(tf2js_job *job, struct loader_request *request);
/* Reads the labels and decides the roles of the outputs, once the passes have run. */
MUST_CHECK bool interface_describe(tf2js_job *job, struct conversion *c);
/* For a loader, records a run of the verified model, and stages the model again with that. */
MUST_CHECK bool interface_add_self_test(tf2js_job *job, struct conversion *c);
void report_roles(tf2js_job *job, const struct conversion *c);

/* Storing weights in fewer bytes (quantizer.c). */

MUST_CHECK bool quantizer_take_options(tf2js_job *job, struct quantizer *quantizer);
void quantizer_free(struct quantizer *quantizer);
/* Lets the source's own precisions go, if the user has chosen one for all weights. */
void quantizer_prepare(const struct quantizer *quantizer, const struct module *source);
bool quantizer_is_asked(const struct quantizer *quantizer);
bool quantizer_may_use_8_bits(const struct quantizer *quantizer);
/* Once the float model is written: the fewest bytes that quantizing can leave of its weights. */
MUST_CHECK bool quantizer_least_bytes(tf2js_job *job, struct conversion *c, uint64_t *bytes);
/* Chooses each weight's precision, writes the model again, and measures what that costs. */
MUST_CHECK bool quantize_conversion(tf2js_job *job, struct conversion *c);
void report_quantization(tf2js_job *job, const struct conversion *c);

#endif
