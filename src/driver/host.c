/* What a job tells its host: diagnostics, progress and the status. */
#include "base/shell.h"
#include "driver/job.h"

/* The one place where a cause gets its public name and its exit status. */
static const struct {
    const char *name;
    tf2js_status status;
} causes[] = {
    [CAUSE_NONE] = {"", TF2JS_OK},
    [CAUSE_CHECK] = {"check", TF2JS_CHECK_FAILED},
    [CAUSE_USAGE] = {"usage", TF2JS_BAD_USAGE},
    [CAUSE_INPUT] = {"input", TF2JS_BAD_INPUT},
    [CAUSE_UNSUPPORTED] = {"unsupported", TF2JS_BAD_INPUT},
    [CAUSE_LIMIT] = {"limit", TF2JS_BAD_INPUT},
    [CAUSE_ENDLESS_LOOP] = {"limit", TF2JS_BAD_INPUT},
    [CAUSE_SYSTEM] = {"system", TF2JS_SYSTEM_FAILED},
    [CAUSE_MEMORY] = {"system", TF2JS_SYSTEM_FAILED},
    [CAUSE_CANCELLED] = {"cancelled", TF2JS_CANCELLED},
};

static const char *const severities[] = {"note", "warning", "error"};

/* Runs a statement that calls the host, under the host's own locale. */
#define IN_HOST_LOCALE(job, statement)                                                             \
    do {                                                                                           \
        locale_t ours = uselocale((job)->host_locale);                                             \
        statement;                                                                                 \
        uselocale(ours);                                                                           \
    } while (0)

tf2js_status status_of(enum cause cause)
{
    return causes[cause].status;
}

static bool spell_option(void *context, const char *name, const char *value, struct text *out)
{
    tf2js_job *job = context;

    if (streq(name, MODEL_PATH_NAME) && job->operand_count > 0) {
        add_python_string(out, job->operands[0]);
        return true;
    }
    if (*name && option_named(name) == OPTION_COUNT)
        return false;
    if (job->on_spelling) {
        IN_HOST_LOCALE(job, text_add(out, job->on_spelling(job->spelling_context, name, value)));
    } else if (value) {
        text_addf(out, "`%s` = \"", name);
        text_add_printable(out, value, strlen(value));
        text_add(out, "\"");
    } else {
        text_addf(out, *name ? "`%s`" : "the same call, with", name);
    }
    return true;
}

const char *spelled(tf2js_job *job, const char *text)
{
    struct text out = {0};

    text_add_spelled(&out, text, spell_option, job);
    text = arena_strdup(&job->arena, text_string(&out));
    text_free(&out);
    return text;
}

void put_diagnostic(cJSON *object, const tf2js_diagnostic *found)
{
    const char *keys[] = {"severity", "cause", "file", "place", "message", "remedy"};
    const char *values[] = {found->severity, found->cause,   found->file,
                            found->place,    found->message, found->remedy};

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (*values[i])
            put_text(object, keys[i], values[i]);
}

static void tell_host(tf2js_job *job, const tf2js_diagnostic *diagnostic)
{
    if (job->on_diagnostic)
        IN_HOST_LOCALE(job, job->on_diagnostic(job->diagnostic_context, diagnostic));
}

static void report_one(tf2js_job *job, const char *file, const struct diagnostic *found)
{
    cJSON *list = cJSON_GetObjectItemCaseSensitive(job->report, "diagnostics");
    tf2js_diagnostic public = {
        severities[found->severity], causes[found->cause].name,    file ? file : "",
        spelled(job, found->place),  spelled(job, found->message), spelled(job, found->remedy)};

    put_diagnostic(put_object(list, NULL), &public);
    tell_host(job, &public);
}

int report_diagnostics(tf2js_job *job, const char *file)
{
    const struct diagnostics *pending = &job->diagnostics;
    int errors = pending->totals[SEVERITY_ERROR], kept = pending->count;
    int total = errors + pending->totals[SEVERITY_WARNING] + pending->totals[SEVERITY_NOTE];

    /* Cancelling fails whatever step is running, so what was found since may not be the model's. */
    for (int i = 0; i < kept && !job->cancelled; i++)
        report_one(job, file, &pending->items[i]);
    diagnostics_free(&job->diagnostics);
    if (total > kept) {
        add_warning(&job->diagnostics, NULL, "%d more diagnostics are not shown", total - kept);
        report_diagnostics(job, file);
    }
    return errors;
}

void report_dump(tf2js_job *job, const char *pass, const char *ir)
{
    tell_host(job, &(tf2js_diagnostic){"dump", "", "", pass, ir, ""});
}

tf2js_diagnostic public_error(tf2js_job *job, const struct diagnostic *err)
{
    const char *message = spelled(job, error_line(err).text);

    return (tf2js_diagnostic){"error", causes[err->cause].name,  "", "",
                              message, spelled(job, err->remedy)};
}

void report_failure(tf2js_job *job)
{
    if (job->err.cause == CAUSE_MEMORY)
        describe_lack_of_memory(job, &job->err);
    job->failure = public_error(job, &job->err);
    put_diagnostic(put_object(job->report, "error"), &job->failure);
}

void report_progress(struct progress *self, const char *task, uint64_t done, uint64_t total)
{
    tf2js_job *job = (tf2js_job *)self;

    if (job->on_progress)
        IN_HOST_LOCALE(
            job, job->on_progress(job->progress_context, task ? task : "working", done, total));
}
