/* A job as the commands see it: its options, its resources, and where results go. */
#ifndef DRIVER_JOB_H
#define DRIVER_JOB_H

#include <locale.h>

#include "base/mention.h"
#include "base/pool.h"
#include "base/progress.h"
#include "base/report.h"
#include "driver/options.h"
#include "passes/target.h"

struct tf2js_job {
    struct progress progress;      /* first, so that its callback finds the job */
    name_vec values[OPTION_COUNT]; /* one for each time that the option was set */

    /* These last for one command. */
    const char *const *operands;
    int operand_count;
    const struct target *target;
    struct support_policy support;
    struct limits limits;
    uint64_t seed;
    struct pool *pool;
    struct arena arena;
    cJSON *report;
    struct diagnostics diagnostics;              /* pending, until report_diagnostics */
    struct diagnostic err;                       /* why the command returned false */
    _Atomic(struct staging *) unpublished;       /* for tf2js_abandon */
    _Atomic(const struct stage_failure *) stage; /* for tf2js_out_of_memory */
    bool has_published;                          /* so it is too late to cancel */

    /* Private. */
    name_vec allowed_ops;
    struct arena settings; /* holds the values */
    const char *unknown_option;
    atomic_bool cancelled;
    locale_t host_locale;
    char *report_text;
    tf2js_diagnostic failure;
    tf2js_diagnostic_callback *on_diagnostic;
    tf2js_progress_callback *on_progress;
    tf2js_spelling_callback *on_spelling;
    void *diagnostic_context, *progress_context, *spelling_context;
};

/* Each command adds its results to the report, or fails with the job's error. */
typedef bool command_function(tf2js_job *job);
command_function command_convert, command_check, command_verify, command_run, command_inspect,
    command_diff, command_ops;

/* Talking to the host (host.c). */

/* Passes the pending diagnostics to the host and the report. Returns how many were errors.
 * `file` is the one that their places lie in, or NULL. */
int report_diagnostics(tf2js_job *job, const char *file);
/* Passes a dump of the IR to the host. */
void report_dump(tf2js_job *job, const char *pass, const char *ir);
/* Adds the job's error to the report, and keeps it for tf2js_error. */
void report_failure(tf2js_job *job);
/* Returns an error with its place in its message. The strings live in the job's arena. */
tf2js_diagnostic public_error(tf2js_job *job, const struct diagnostic *err);
void put_diagnostic(cJSON *object, const tf2js_diagnostic *found);
void report_progress(struct progress *self, const char *task, uint64_t done, uint64_t total);
/* Returns the text with its options spelled for the host. It lives in the job's arena. */
const char *spelled(tf2js_job *job, const char *text);
tf2js_status status_of(enum cause cause);

/* Knowing what to say if memory runs out (stage.c). */

enum job_stage {
    STAGE_STARTING,
    STAGE_READING,
    STAGE_READING_SAMPLES,
    STAGE_CONVERTING,
    STAGE_WRITING,
    STAGE_VERIFYING,
    STAGE_QUANTIZING,
    STAGE_RUNNING,
    STAGE_CHECKING,
    STAGE_REPORTING,
};

/* A stage lasts until the next. `file` is what it works on, or NULL for the command's model. */
void enter_stage(tf2js_job *job, enum job_stage stage, const char *file);
/* Adds the file, the stage and a way out to an error of CAUSE_MEMORY. */
void describe_lack_of_memory(const tf2js_job *job, struct diagnostic *err);

#endif
