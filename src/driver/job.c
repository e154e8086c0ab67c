/* The functions of tf2js.h, and what happens before and after every command. */
#include "driver/job.h"

#include "targets/targets.h"
#include "writers/writers.h"

const char *tf2js_version(void)
{
    return TF2JS_VERSION;
}

const tf2js_option *tf2js_option_at(int index)
{
    return index >= 0 && index < OPTION_COUNT ? &options[index] : NULL;
}

tf2js_job *tf2js_new(void)
{
    tf2js_job *job = xcalloc(1, sizeof *job);

    job->progress.update = report_progress;
    job->target = &tfjs_target;
    return job;
}

static void forget_last_command(tf2js_job *job)
{
    job->stage = NULL;
    free(job->report_text);
    arena_free(&job->arena);
    vec_free(&job->allowed_ops);
    job->report_text = NULL;
    job->failure = (tf2js_diagnostic){0};
    job->has_published = false;
}

void tf2js_free(tf2js_job *job)
{
    if (!job)
        return;
    forget_last_command(job);
    for (int i = 0; i < OPTION_COUNT; i++)
        vec_free(&job->values[i]);
    arena_free(&job->settings);
    free(job);
}

void tf2js_set(tf2js_job *job, const char *name, const char *value)
{
    enum option option = option_named(name);

    if (option == OPTION_COUNT)
        job->unknown_option = arena_strdup(&job->settings, name);
    else
        vec_push(&job->values[option], value ? arena_strdup(&job->settings, value) : NULL);
}

static void begin_report(tf2js_job *job)
{
    cJSON_Delete(job->report);
    job->report = cJSON_CreateObject();
    put_array(job->report, "diagnostics");
}

static tf2js_status end_report(tf2js_job *job, bool ok)
{
    /* A cancelled step can look like a fault of the model, so none of its results are kept. */
    if (!job->has_published && !check_not_cancelled(&job->limits, &job->err)) {
        begin_report(job);
        ok = false;
    }

    tf2js_status status = ok ? TF2JS_OK : status_of(job->err.cause);

    report_diagnostics(job, NULL);
    if (!ok)
        report_failure(job);
    put_bool(job->report, "ok", ok);
    put_number(job->report, "exit_status", status);
    enter_stage(job, STAGE_REPORTING, NULL);
    job->report_text = report_print(job->report);
    cJSON_Delete(job->report);
    job->report = NULL;
    return status;
}

static tf2js_status run_command(tf2js_job *job, const char *name, command_function *command,
                                const char *const *operands, int count)
{
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);

    if (!c_locale)
        out_of_memory(sizeof c_locale);
    job->host_locale = uselocale(c_locale);
    forget_last_command(job);
    job->operands = operands;
    job->operand_count = count;
    enter_stage(job, STAGE_STARTING, NULL);
    begin_report(job);

    tf2js_status status = end_report(job, take_common_options(job, name) && command(job));

    pool_free(job->pool);
    job->pool = NULL;
    uselocale(job->host_locale);
    freelocale(c_locale);
    return status;
}

tf2js_status tf2js_convert(tf2js_job *job, const char *model, const char *out_dir)
{
    return run_command(job, "convert", command_convert, (const char *[]){model, out_dir}, 2);
}

tf2js_status tf2js_check(tf2js_job *job, const char *const *paths, int count)
{
    return run_command(job, "check", command_check, paths, count);
}

tf2js_status tf2js_verify(tf2js_job *job, const char *model, const char *converted)
{
    return run_command(job, "verify", command_verify, (const char *[]){model, converted}, 2);
}

tf2js_status tf2js_run(tf2js_job *job, const char *model)
{
    return run_command(job, "run", command_run, &model, 1);
}

tf2js_status tf2js_inspect(tf2js_job *job, const char *model)
{
    return run_command(job, "inspect", command_inspect, &model, 1);
}

tf2js_status tf2js_diff(tf2js_job *job, const char *old_dir, const char *new_dir)
{
    return run_command(job, "diff", command_diff, (const char *[]){old_dir, new_dir}, 2);
}

tf2js_status tf2js_ops(tf2js_job *job, const char *const *names, int count)
{
    return run_command(job, "ops", command_ops, names, count);
}

const char *tf2js_report(const tf2js_job *job)
{
    return job->report_text;
}

const tf2js_diagnostic *tf2js_error(const tf2js_job *job)
{
    return job->failure.message ? &job->failure : NULL;
}

void tf2js_on_diagnostic(tf2js_job *job, tf2js_diagnostic_callback *call, void *context)
{
    job->on_diagnostic = call;
    job->diagnostic_context = context;
}

void tf2js_on_progress(tf2js_job *job, tf2js_progress_callback *call, void *context)
{
    job->on_progress = call;
    job->progress_context = context;
}

void tf2js_on_spelling(tf2js_job *job, tf2js_spelling_callback *call, void *context)
{
    job->on_spelling = call;
    job->spelling_context = context;
}

void tf2js_cancel(tf2js_job *job)
{
    job->cancelled = true;
}

void tf2js_abandon(tf2js_job *job)
{
    struct staging *staging = atomic_exchange(&job->unpublished, NULL);

    tf2js_cancel(job);
    if (staging)
        staging_abort(staging);
}

void tf2js_on_out_of_memory(void (*handler)(size_t bytes))
{
    out_of_memory_handler = handler;
}
