/* The options profile and trace of `run`: time by op and node, and a file of trace events. */
#include <inttypes.h>

#include "base/json.h"
#include "base/path.h"
#include "driver/executor.h"
#include "exec/profile.h"

static const double MILLI = 1e3, MICRO = 1e6;

static void put_rows(cJSON *list, const profile_row_vec *rows, int runs)
{
    for (int i = 0; i < rows->count; i++) {
        const struct profile_row *row = &rows->items[i];
        cJSON *object = put_object(list, NULL);

        put_text(object, "name", row->name);
        put_text(object, "op", row->op_name);
        put_number(object, "ms", row->seconds * MILLI / runs);
        put_number(object, "calls", (double)row->calls / runs);
        put_number(object, "output_bytes", row->output_bytes);
    }
}

static void put_profile(tf2js_job *job, const struct profile *profile)
{
    profile_row_vec ops = profile_by_op(profile), nodes = profile_by_node(profile);
    cJSON *json = put_object(job->report, "profile");
    int runs = MAX(profile->runs, 1);

    put_text(json, "peak_node", profile->peak_node);
    put_number(json, "peak_bytes", profile->peak_bytes);
    put_number(json, "peak_device_bytes", profile->peak_device_bytes);
    put_rows(put_array(json, "ops"), &ops, runs);
    put_rows(put_array(json, "nodes"), &nodes, runs);
    vec_free(&ops);
    vec_free(&nodes);
}

/* Adds a complete event for the call, and a counter event for the memory after it. */
static void add_span(struct text *out, const struct profile_row *row,
                     const struct profile_span *span)
{
    text_add(out, "{\"ph\":\"X\",\"pid\":1,\"tid\":1,\"name\":");
    json_add_string(out, row->op_name);
    text_addf(out, ",\"ts\":%.3f,\"dur\":%.3f,\"args\":{\"node\":", span->start * MICRO,
              span->seconds * MICRO);
    json_add_string(out, row->name);
    text_addf(
        out,
        "}},\n{\"ph\":\"C\",\"pid\":1,\"name\":\"tensors\",\"ts\":%.3f,\"args\":{\"bytes\":%zu}}",
        (span->start + span->seconds) * MICRO, span->live_bytes);
}

static bool write_trace(tf2js_job *job, const struct profile *profile, const char *path)
{
    struct text out = {0};

    text_add(&out, "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[");
    for (int i = 0; i < profile->spans.count; i++) {
        text_add(&out, i > 0 ? ",\n" : "\n");
        add_span(&out, &profile->nodes.items[profile->spans.items[i].row],
                 &profile->spans.items[i]);
    }
    text_add(&out, "\n]}\n");

    bool ok = path_write(path, out.data, out.size, &job->err);

    put_text(job->report, "trace", ok ? path : NULL);
    if (profile->calls > profile->spans.count)
        add_note(&job->diagnostics, path, "this holds the first %d of %" PRId64 " calls",
                 profile->spans.count, profile->calls);
    text_free(&out);
    return ok;
}

bool report_profile(tf2js_job *job, const struct profile *profile)
{
    if (has_option(job, OPT_TRACE) && !write_trace(job, profile, option_text(job, OPT_TRACE)))
        return false;
    if (has_option(job, OPT_PROFILE))
        put_profile(job, profile);
    return true;
}
