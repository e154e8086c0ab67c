/*
 * Says what a job was doing when memory ran out. Nothing can be allocated by then, so each stage
 * begins by preparing the error and the report of its own failure.
 */
#include "base/os.h"
#include "driver/job.h"

#define SMALLER_INPUTS                                                                             \
    "If the inputs have open sizes, fix small ones, as with " OPTION_IS("inputs",                  \
                                                                        "NAME[1,224,224,3]")

static const struct {
    const char *doing, *way_out;
} stages[] = {
    [STAGE_STARTING] = {"starting", NULL},
    [STAGE_READING] = {"reading", NULL},
    [STAGE_READING_SAMPLES] = {"reading samples",
                               "Use fewer " OPTION("samples") ", a smaller " OPTION(
                                   "batch") " or a smaller " OPTION("data-cache") "."},
    [STAGE_CONVERTING] = {"converting", "Convert a part of the model, with " OPTION(
                                            "inputs") " and " OPTION("outputs") "."},
    [STAGE_WRITING] = {"writing", NULL},
    [STAGE_VERIFYING] = {"verifying", SMALLER_INPUTS "."},
    [STAGE_QUANTIZING] = {"quantizing", "Give " OPTION("quantize") " and " OPTION(
                                            "no-verify") " without " OPTION("max-error") "."},
    [STAGE_RUNNING] = {"running",
                       SMALLER_INPUTS ". With samples, use a smaller " OPTION("batch") "."},
    [STAGE_CHECKING] = {"checking", NULL},
    [STAGE_REPORTING] = {"reporting", NULL},
};

struct stage_failure {
    enum job_stage stage;
    const char *file;
    tf2js_diagnostic error;
    const char *report;
};

/* Rewrites an error of CAUSE_MEMORY, whose message may be empty. */
static void describe(const tf2js_job *job, enum job_stage stage, const char *file,
                     struct diagnostic *err)
{
    struct diagnostic found = *err;

    error_set(err, CAUSE_MEMORY, "out of memory while %s%s%s", stages[stage].doing,
              *found.message ? ": " : "", found.message);
    error_add_context(err, "%s", *found.place ? found.place : file);
    if (*found.remedy) {
        memcpy(err->remedy, found.remedy, sizeof err->remedy);
        return;
    }
    if (stages[stage].way_out)
        add_remedy(err, "%s", stages[stage].way_out);
    if (stage == STAGE_VERIFYING && job->unpublished)
        add_remedy(err, "To go without verification, pass " OPTION("no-verify") ".");
    if (OS_IS_WEBASSEMBLY)
        add_remedy(err, "WebAssembly has at most 4 GiB. " USE_NATIVE_PROGRAM);
    else
        add_remedy(err,
                   "Give tf2js more memory: raise the limit of `ulimit -v` or of the container, "
                   "or use a larger machine. " OPTION_IS("threads", "1") " needs a little less.");
}

static const char *report_of(tf2js_job *job, const tf2js_diagnostic *error)
{
    cJSON *report = cJSON_CreateObject();

    put_array(report, "diagnostics");
    put_diagnostic(put_object(report, "error"), error);
    put_bool(report, "ok", false);
    put_number(report, "exit_status", status_of(CAUSE_MEMORY));

    char *text = report_print(report);
    const char *kept = arena_strdup(&job->arena, text);

    free(text);
    cJSON_Delete(report);
    return kept;
}

void enter_stage(tf2js_job *job, enum job_stage stage, const char *file)
{
    struct stage_failure *failure = arena_alloc(&job->arena, 1, sizeof *failure);
    struct diagnostic err = {0};

    failure->stage = stage;
    failure->file = file ? file : job->operand_count > 0 ? job->operands[0] : "";
    describe(job, stage, failure->file, &err);
    failure->error = public_error(job, &err);
    failure->report = report_of(job, &failure->error);
    job->stage = failure;
}

void describe_lack_of_memory(const tf2js_job *job, struct diagnostic *err)
{
    const struct stage_failure *current = job->stage;

    describe(job, current->stage, current->file, err);
}

const tf2js_diagnostic *tf2js_out_of_memory(const tf2js_job *job, const char **report)
{
    const struct stage_failure *current = job->stage;

    *report = current ? current->report : NULL;
    return current ? &current->error : NULL;
}
