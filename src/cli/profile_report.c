/* What --profile and --trace show: tables, their JSON, and a file of trace events. */
#include <inttypes.h>

#include "base/path.h"
#include "cli/cli.h"
#include "exec/profile.h"
#include "formats/json.h"

enum { ROWS_SHOWN = 15, OP_WIDTH = 28 };

static const double MILLI = 1e3, MICRO = 1e6;

static double total_seconds(const profile_row_vec *rows)
{
    double total = 0;

    for (int i = 0; i < rows->count; i++)
        total += rows->items[i].seconds;
    return total;
}

static void show_table(struct cli *cli, const profile_row_vec *rows, int runs,
                       const char *last_column)
{
    double total = total_seconds(rows);

    say(cli, "%s", "");
    say(cli, "%10s %6s %7s %10s  %-*s%s", "ms a run", "share", "calls", "output",
        *last_column ? OP_WIDTH : 0, "op", last_column);
    for (int i = 0; i < MIN(rows->count, ROWS_SHOWN); i++) {
        const struct profile_row *row = &rows->items[i];

        say(cli, "%10.3f %5.1f%% %7" PRId64 " %10s  %-*s%s%s", row->seconds * MILLI / runs,
            total > 0 ? 100 * row->seconds / total : 0, row->calls / runs,
            size_label(row->output_bytes).text, row->name ? OP_WIDTH - 1 : 0, row->op_name,
            row->name ? " " : "", row->name ? row->name : "");
    }
    if (rows->count > ROWS_SHOWN)
        say(cli, "%38sand %d more, which --json lists", "", rows->count - ROWS_SHOWN);
}

static cJSON *rows_json(const profile_row_vec *rows, int runs)
{
    cJSON *list = cJSON_CreateArray();

    for (int i = 0; i < rows->count; i++) {
        const struct profile_row *row = &rows->items[i];
        cJSON *object = cJSON_CreateObject();

        if (row->name)
            cJSON_AddItemToObject(object, "name", json_text(row->name));
        cJSON_AddItemToObject(object, "op", json_text(row->op_name));
        cJSON_AddNumberToObject(object, "ms", row->seconds * MILLI / runs);
        cJSON_AddNumberToObject(object, "calls", (double)row->calls / runs);
        cJSON_AddNumberToObject(object, "output_bytes", (double)row->output_bytes);
        cJSON_AddItemToArray(list, object);
    }
    return list;
}

static void show_profile(struct cli *cli, const struct profile *profile)
{
    profile_row_vec ops = profile_by_op(profile), nodes = profile_by_node(profile);
    cJSON *json = cJSON_AddObjectToObject(cli->json, "profile");
    int runs = MAX(profile->runs, 1);

    if (profile->peak_node)
        say(cli, "Memory    %s of tensors at the peak, in %s", size_label(profile->peak_bytes).text,
            profile->peak_node);
    if (profile->peak_device_bytes > 0)
        say(cli, "Textures  %s at the peak", size_label(profile->peak_device_bytes).text);
    show_table(cli, &ops, runs, "");
    show_table(cli, &nodes, runs, "node");
    cJSON_AddNumberToObject(json, "peak_bytes", (double)profile->peak_bytes);
    cJSON_AddNumberToObject(json, "peak_device_bytes", (double)profile->peak_device_bytes);
    cJSON_AddItemToObject(json, "ops", rows_json(&ops, runs));
    cJSON_AddItemToObject(json, "nodes", rows_json(&nodes, runs));
    vec_free(&ops);
    vec_free(&nodes);
}

/* A complete event for the call, and a counter event for the memory after it. */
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

static bool write_trace(struct cli *cli, const struct profile *profile, const char *path)
{
    struct text out = {0};

    text_add(&out, "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[");
    for (int i = 0; i < profile->spans.count; i++) {
        text_add(&out, i > 0 ? ",\n" : "\n");
        add_span(&out, &profile->nodes.items[profile->spans.items[i].row],
                 &profile->spans.items[i]);
    }
    text_add(&out, "\n]}\n");

    bool ok = path_write(path, out.data, out.size, &cli->err);

    if (ok)
        say(cli, "Trace     %s, for ui.perfetto.dev or chrome://tracing", path);
    if (profile->calls > profile->spans.count)
        add_note(&cli->diagnostics, path, "this holds the first %d of %" PRId64 " calls",
                 profile->spans.count, profile->calls);
    text_free(&out);
    return ok;
}

bool report_profile(struct cli *cli, const struct profile *profile)
{
    if (has_option(&cli->args, OPT_TRACE) &&
        !write_trace(cli, profile, option_text(&cli->args, OPT_TRACE)))
        return false;
    if (has_option(&cli->args, OPT_PROFILE))
        show_profile(cli, profile);
    return true;
}
