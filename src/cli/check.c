/* tf2js check PATH... */
#include "check/check.h"

#include "cli/cli.h"

/* Prints and empties `found`. Returns how many were errors. */
static int report_list(struct cli *cli, const char *file, struct diagnostics *found)
{
    cli->diagnostics = *found;
    *found = (struct diagnostics){0};
    return report_diagnostics(cli, file);
}

static cJSON *model_json(const char *path, const struct check_report *report, int problems)
{
    cJSON *object = cJSON_CreateObject();

    cJSON_AddItemToObject(object, "path", json_text(path));
    cJSON_AddBoolToObject(object, "ok", problems == 0);
    cJSON_AddNumberToObject(object, "problems", problems);
    if (!report->is_parsed)
        return object;
    cJSON_AddStringToObject(object, "kind", report->is_layers ? "layers" : "graph");
    cJSON_AddNumberToObject(object, "weights", report->weight_count);
    cJSON_AddNumberToObject(object, "shards", report->shard_count);
    cJSON_AddBoolToObject(object, "digests", report->has_digests);
    cJSON_AddNumberToObject(object, "bytes", (double)report->bytes);

    if (report->is_reviewed)
        cJSON_AddItemToObject(object, "backends", backends_json(report->backends));
    return object;
}

static void say_verdict(struct cli *cli, const char *path, const struct check_report *report,
                        int problems)
{
    if (problems > 0) {
        say(cli, "%s: FAILED: %d problem%s", path, problems, plural(problems));
        return;
    }
    say(cli, "%s: OK: %s model of %s, %d weight%s in %d shard%s, %s%s%s", path,
        report->is_layers ? "layers" : "graph", size_label(report->bytes).text,
        report->weight_count, plural(report->weight_count), report->shard_count,
        plural(report->shard_count), report->has_digests ? "digests match" : "no digests",
        report->is_reviewed ? "; right on " : "",
        report->is_reviewed ? backends_label(report->backends).text : "");
}

/* Returns the exit status that this model calls for. */
static int check_one(struct cli *cli, const char *path, const struct check_options *check_options,
                     cJSON *models)
{
    struct check_report report;
    struct diagnostic err;
    bool is_read = check_model(path, check_options, &report, &err);

    if (!is_read) {
        add_error(&report.of_files, CAUSE_INPUT, NULL, "%s", error_line(&err).text);
        diagnose_remedy(&report.of_files, "%s",
                        err.cause == CAUSE_INPUT
                            ? "Name a model.json, or the folder that holds one."
                            : err.remedy);
    }

    int problems = report_list(cli, NULL, &report.of_files);

    problems += report_list(cli, report.json_path, &report.of_topology);
    cJSON_AddItemToArray(models, model_json(path, &report, problems));
    say_verdict(cli, path, &report, problems);
    check_report_free(&report);
    if (!is_read)
        return (int)err.cause;
    return problems > 0 ? CAUSE_CHECK : 0;
}

bool command_check(struct cli *cli)
{
    const name_vec *paths = &cli->args.operands;
    struct check_options check_options = {
        .limits = &cli->limits, .pool = cli->pool, .progress = &cli->progress};
    int worst = 0, failed = 0;

    if (!support_policy_from_options(cli, &check_options.policy))
        return false;
    report_diagnostics(cli, NULL);

    cJSON *models = cJSON_AddArrayToObject(cli->json, "models");

    for (int i = 0; i < paths->count; i++) {
        int status = check_one(cli, paths->items[i], &check_options, models);

        failed += status != 0;
        worst = MAX(worst, status);
    }
    if (failed > 0 && paths->count == 1)
        error_set(&cli->err, worst, "%s: the check failed", paths->items[0]);
    else if (failed > 0)
        error_set(&cli->err, worst, "%d of %d models failed the check", failed, paths->count);
    return failed == 0;
}
