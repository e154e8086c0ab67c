/* The text of `run`, with the tables of --profile. */
#include "cli/summary.h"

enum { ROWS_SHOWN = 15, OP_WIDTH = 28 };

static void print_output(const cJSON *tensor, const char *title)
{
    const cJSON *first = member(tensor, "first_values");
    bool has_strings = streq(text_of(tensor, "dtype"), "string");
    struct text values = {0};
    double count = 1;

    json_for_each_item (size, member(tensor, "shape"))
        count *= size->valuedouble;
    json_for_each_item (value, first) {
        if (cJSON_IsString(value))
            text_addf(&values, has_strings ? " \"%.40s\"" : " %s", value->valuestring);
        else
            text_addf(&values, " %.7g", value->valuedouble);
    }
    say("%-9s %s  %s %s%s", title, text_of(tensor, "name"), type_label(tensor).text,
        text_string(&values), cJSON_GetArraySize(first) < count ? " ..." : "");
    text_free(&values);
}

static void print_time(const cJSON *report)
{
    double median = number_of(report, "median_ms");
    long long repeats = count_of(report, "repeats");

    if (member(report, "samples"))
        say("Samples   %lld, at a median of %.3f ms a batch", count_of(report, "samples"), median);
    else if (repeats > 0)
        say("Time      %.3f ms, the median of %lld warm run%s", median, repeats, plural(repeats));
    else if (member(report, "median_ms"))
        say("Time      %.3f ms, with loading the weights", median);
}

static void print_table(const cJSON *rows, const char *last_column)
{
    int width = *last_column ? OP_WIDTH : 0, count = 0;
    double total = 0;

    json_for_each_item (row, rows)
        total += number_of(row, "ms");
    say("%s", "");
    say("%10s %6s %7s %10s  %-*s%s", "ms a run", "share", "calls", "output", width, "op",
        last_column);
    json_for_each_item (row, rows)
        if (count++ < ROWS_SHOWN)
            say("%10.3f %5.1f%% %7lld %10s  %-*s%s%s", number_of(row, "ms"),
                total > 0 ? 100 * number_of(row, "ms") / total : 0, count_of(row, "calls"),
                size_of(row, "output_bytes").text, MAX(width - 1, 0), text_of(row, "op"),
                width ? " " : "", text_of(row, "name"));
    if (count > ROWS_SHOWN)
        say("%38sand %d more, which --json lists", "", count - ROWS_SHOWN);
}

static void print_profile(const cJSON *profile)
{
    if (member(profile, "peak_node"))
        say("Memory    %s of tensors at the peak, in %s", size_of(profile, "peak_bytes").text,
            text_of(profile, "peak_node"));
    if (number_of(profile, "peak_device_bytes") > 0)
        say("Textures  %s at the peak", size_of(profile, "peak_device_bytes").text);
    print_table(member(profile, "ops"), "");
    print_table(member(profile, "nodes"), "node");
}

void print_run(const struct cli *cli, const cJSON *report)
{
    const cJSON *outputs = member(report, "outputs");

    (void)cli;
    print_images(report);
    json_for_each_item (tensor, outputs)
        print_output(tensor, tensor == outputs->child ? "Outputs" : "");
    print_time(report);
    print_accuracy(report, "Accuracy", "accuracy");
    print_execution(report);
    if (member(report, "trace"))
        say("Trace     %s, for ui.perfetto.dev or chrome://tracing", text_of(report, "trace"));
    if (member(report, "profile"))
        print_profile(member(report, "profile"));
}
