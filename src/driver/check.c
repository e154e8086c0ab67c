/* The command `check`. */
#include "check/check.h"

#include "driver/report.h"

/* Reports and empties `found`. Returns how many were errors. */
static int report_list(tf2js_job *job, const char *file, struct diagnostics *found)
{
    job->diagnostics = *found;
    *found = (struct diagnostics){0};
    return report_diagnostics(job, file);
}

static void put_model(tf2js_job *job, cJSON *list, const char *path,
                      const struct check_report *report, int problems)
{
    cJSON *object = put_object(list, NULL);

    put_text(object, "path", path);
    put_bool(object, "ok", problems == 0);
    put_number(object, "problems", problems);
    if (!report->is_parsed)
        return;
    put_text(object, "kind", report->is_layers ? "layers" : "graph");
    put_number(object, "weights", report->weight_count);
    put_number(object, "shards", report->shard_count);
    put_bool(object, "digests", report->has_digests);
    put_number(object, "bytes", report->bytes);
    if (report->is_reviewed)
        put_backends(job, object, report->backends);
}

/* Returns the cause for which this model fails, or CAUSE_NONE. */
static enum cause check_one(tf2js_job *job, const char *path, cJSON *models)
{
    struct check_options chosen = {.limits = &job->limits,
                                   .policy = job->support,
                                   .pool = job->pool,
                                   .progress = &job->progress};
    struct check_report report;
    struct diagnostic err;

    enter_stage(job, STAGE_CHECKING, path);

    bool is_read = check_model(path, &chosen, &report, &err);

    if (!is_read && err.cause == CAUSE_MEMORY)
        describe_lack_of_memory(job, &err);
    if (!is_read && err.cause == CAUSE_INPUT)
        set_remedy(&err, "Name a model.json, or the folder that holds one.");
    if (!is_read)
        diagnostics_add(&report.of_files, &err);

    int problems = report_list(job, NULL, &report.of_files);

    problems += report_list(job, report.json_path, &report.of_topology);
    put_model(job, models, path, &report, problems);
    check_report_free(&report);
    return !is_read ? err.cause : problems > 0 ? CAUSE_CHECK : CAUSE_NONE;
}

bool command_check(tf2js_job *job)
{
    cJSON *models = put_array(job->report, "models");
    enum cause worst = CAUSE_NONE;
    int failed = 0;

    if (job->operand_count < 1)
        return bad_usage(&job->err, "there is no model to check");
    for (int i = 0; i < job->operand_count; i++) {
        enum cause cause = check_one(job, job->operands[i], models);

        failed += cause != CAUSE_NONE;
        worst = status_of(cause) > status_of(worst) ? cause : worst;
    }
    worst = worst == CAUSE_MEMORY ? CAUSE_SYSTEM : worst; /* its own diagnostic has said so */
    if (failed > 0 && job->operand_count == 1)
        error_set(&job->err, worst, "%s: the check failed", job->operands[0]);
    else if (failed > 0)
        error_set(&job->err, worst, "%d of %d models failed the check", failed, job->operand_count);
    return failed == 0;
}
