/* The text of the commands that only look: `inspect`, `check`, `diff` and `ops`. */
#include <stdio.h>

#include "cli/summary.h"

enum { LINE_WIDTH = 88 };

static const char LEGEND[] = "yes: written as it is. checked: written where that is right, else "
                             "rewritten or refused by name. rewritten: replaced by other ops, or "
                             "removed. no: refused unless its inputs are constant.";

static void print_origin(const cJSON *report)
{
    const cJSON *source = member(report, "source"), *signatures = member(report, "signatures");

    if (member(source, "producer"))
        say("Made by   %s", text_of(source, "producer"));
    if (member(source, "tags"))
        say("Tags      %s", text_of(source, "tags"));
    json_for_each_item (name, signatures)
        say("%-9s %s", name == signatures->child ? "Signature" : "", name->valuestring);
}

static void print_op_counts(const cJSON *ops)
{
    const char *title = "Ops";
    struct text line = {0};

    json_for_each_member (op, ops) {
        text_addf(&line, " %d %s%s", op->valueint, op->string, op->next ? "," : "");
        if (!op->next || line.size + strlen(op->next->string) > LINE_WIDTH) {
            say("%-9s%s", title, text_string(&line));
            text_clear(&line);
            title = "";
        }
    }
    text_free(&line);
}

static struct label flops_label(const cJSON *object)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T"};
    double flops = number_of(object, "flops");
    struct label label;
    size_t power = 0;

    for (; flops >= 999.5 && power + 1 < COUNT_OF(prefixes); power++)
        flops /= 1000;
    snprintf(label.text, sizeof label.text, "%.3g %sFLOPs", flops, prefixes[power]);
    return label;
}

static bool has_open_size_besides_batch(const cJSON *inputs)
{
    bool is_open = false;

    json_for_each_item (tensor, inputs)
        json_for_each_item (size, member(tensor, "shape"))
            is_open = is_open || (size->valuedouble < 0 && size != member(tensor, "shape")->child);
    return is_open;
}

static void print_costs(const cJSON *report)
{
    const cJSON *costliest = member(report, "costliest");

    if (!costliest)
        return;
    say("Computes  %s for a batch of 1%s", flops_label(report).text,
        has_open_size_besides_batch(member(report, "inputs"))
            ? ", with other open sizes at 256; --inputs sets them"
            : "");
    json_for_each_item (layer, costliest)
        say("%-9s about %2.0f%% of the time on %s: %s (%s, %s)",
            layer == costliest->child ? "Costliest" : "", 100 * number_of(layer, "share"),
            text_of(report, "costed_on"), text_of(layer, "name"), text_of(layer, "op"),
            flops_label(layer).text);
}

/* Prints a member of the configuration that `tfjs-custom-module` takes. */
static void print_kernels(const cJSON *kernels)
{
    struct text names = {0};

    json_for_each_item (name, kernels)
        text_addf(&names, "\"%s\"%s", name->valuestring, name->next ? ", " : "");
    if (kernels)
        say("Bundle    \"kernels\": [%s]", text_string(&names));
    text_free(&names);
}

void print_inspection(const struct cli *cli, const cJSON *report)
{
    const cJSON *candidates = member(report, "output_candidate_types");

    fputs(text_of(report, member(report, "dot") ? "dot" : "ir"), stdout);
    print_source(cli, report);
    print_origin(report);
    print_op_counts(member(report, "ops"));
    json_for_each_item (tensor, candidates)
        say("%-9s %s  %s, %s", tensor == candidates->child ? "Likeliest" : "",
            text_of(tensor, "name"), text_of(tensor, "op"), type_label(tensor).text);
    print_interface(report);
    print_stripping(report);
    if (is_true(report, "convertible"))
        say("Converts  to %lld nodes and %lld weight values, %s",
            count_of(report, "converted_nodes"), count_of(report, "weight_values"),
            size_of(report, "weight_bytes").text);
    else if (member(report, "convertible"))
        say("Blocked   the model cannot be converted as it stands");
    print_costs(report);
    print_runtime(report);
    print_kernels(member(report, "kernels"));
}

void print_check(const struct cli *cli, const cJSON *report)
{
    const char *const *path = cli->operands.items;

    json_for_each_item (model, member(report, "models")) {
        long long problems = count_of(model, "problems"), weights = count_of(model, "weights"),
                  shards = count_of(model, "shards");
        bool is_reviewed = member(model, "backends") != NULL;

        if (problems > 0)
            say("%s: FAILED: %lld problem%s", *path++, problems, plural(problems));
        else
            say("%s: OK: %s model of %s, %lld weight%s in %lld shard%s, %s%s%s", *path++,
                text_of(model, "kind"), size_of(model, "bytes").text, weights, plural(weights),
                shards, plural(shards), is_true(model, "digests") ? "digests match" : "no digests",
                is_reviewed ? "; right on " : "", is_reviewed ? backends_label(model).text : "");
    }
}

void print_diff(const struct cli *cli, const cJSON *report)
{
    const cJSON *changed = member(report, "changed_shards");

    (void)cli;
    if (number_of(report, "json_bytes") > 0)
        say("Changed   model.json, %s", size_of(report, "json_bytes").text);
    json_for_each_item (shard, changed)
        say("%-9s %s, %s", is_true(shard, "keeps_name") ? "Changed" : "New", text_of(shard, "path"),
            size_of(shard, "bytes").text);
    if (changed)
        say("Download  %s of %s; %d of %lld shard%s", size_of(report, "download_bytes").text,
            size_of(report, "total_bytes").text, cJSON_GetArraySize(changed),
            count_of(report, "shards"), plural(count_of(report, "shards")));
}

/* Prints an op's row, or the header. Its members after "executed" are the back ends. */
static void print_op_row(const cJSON *op, bool is_header, bool as_markdown)
{
    const char *executed = is_true(op, "executed") ? "yes" : "no";
    struct text line = {0};

    text_addf(&line,
              !as_markdown ? "%-40s %-9s"
              : is_header  ? "| %s | %s |"
                           : "| `%s` | %s |",
              is_header ? "Op" : text_of(op, "op"), is_header ? "Executed" : executed);
    for (const cJSON *on = member(op, "executed")->next; on; on = on->next)
        text_addf(&line,
                  as_markdown ? " %s |"
                  : on->next  ? " %-10s"
                              : " %s",
                  is_header ? on->string : on->valuestring);
    say("%s", text_string(&line));
    text_free(&line);
}

void print_ops(const struct cli *cli, const cJSON *report)
{
    const cJSON *ops = member(report, "ops");
    bool as_markdown = has_flag_named(cli, "markdown");

    if (!ops)
        return;
    print_op_row(ops->child, true, as_markdown);
    for (const cJSON *column = ops->child->child; as_markdown && column; column = column->next)
        fputs(column->next ? "|---" : "|---|\n", stdout);
    json_for_each_item (op, ops)
        print_op_row(op, false, as_markdown);
    printf("\n%s\n", LEGEND);
}
