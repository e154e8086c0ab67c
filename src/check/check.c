#include <inttypes.h>

#include "check/parts.h"
#include "formats/file_facts.h"
#include "ops/core/infer.h"
#include "readers/keras/keras.h"
#include "readers/tfjs/tfjs.h"
#include "targets/targets.h"

struct model_check {
    const struct check_options *options;
    struct check_report *report;
    struct model_json *json;
    struct stored_weights weights;
    bool has_weights;
};

static void move_diagnostics(struct diagnostics *to, struct diagnostics *from)
{
    for (int i = 0; i < from->count; i++)
        diagnostics_add(to, &from->items[i]);
    diagnostics_free(from);
}

/* Turns the error from reading model.json into a finding, unless the file is missing. */
static bool explain_unparsed(struct model_check *check, const struct diagnostic *err)
{
    const char *path = check->report->json_path;
    struct diagnostics *found = &check->report->of_files;
    struct file_facts facts = survey_file(path, SURVEY_HEAD, 0, check->options->limits);

    if (is_fatal(err) || facts.failure)
        return false;
    if (facts.stand_in || facts.size == 0) {
        add_error(found, CAUSE_INPUT, path, "invalid JSON: this is %s",
                  facts.stand_in ? facts.stand_in->what : "an empty file");
        diagnose_remedy(found, "%s", facts.stand_in ? facts.stand_in->remedy : "Copy it again.");
    } else {
        diagnostics_add(found, err);
        diagnose_remedy(found, "It may have been cut short or edited. Copy it again.");
    }
    return true;
}

static void check_weight_names(struct model_check *check)
{
    const struct manifest *manifest = &check->json->manifest;
    struct strmap seen = {0};

    for (int i = 0; i < manifest->weights.count; i++) {
        const char *name = manifest->weights.items[i].name;

        if (strmap_put(&seen, name, (void *)name))
            add_warning(&check->report->of_topology, name,
                        "the manifest has two weights of this name, and TF.js uses only the last");
    }
    strmap_free(&seen);
}

/* Opens the weights if the shards are sound. Strings' lengths can be checked only by reading. */
static bool open_weights(struct model_check *check, struct diagnostic *err)
{
    const struct model_json *json = check->json;
    struct diagnostics *found = &check->report->of_files;
    const struct stored_weights *weights = &check->weights;

    if (found->totals[SEVERITY_ERROR] > 0)
        return true;
    check->has_weights = stored_weights_open(&check->weights, json, check->options->limits, err);
    if (!check->has_weights && is_fatal(err))
        return false;
    if (!check->has_weights)
        diagnostics_add(found, err);
    else if (weights->used_bytes < weights->shard_bytes)
        add_error(found, CAUSE_INPUT, json->path,
                  "the shards are too long: they hold %" PRIu64
                  " bytes, and the weights take %" PRIu64,
                  weights->shard_bytes, weights->used_bytes);
    return true;
}

static void review(struct model_check *check, struct module *module)
{
    struct check_report *report = check->report;
    struct diagnostic err;

    if (!infer_graph(module->main, &err)) {
        diagnostics_add(&report->of_topology, &err);
        return;
    }
    report->backends = tfjs_target.review(module, &check->options->policy, &report->of_topology);
    report->is_reviewed = true;
}

static void check_graph(struct model_check *check)
{
    struct check_report *report = check->report;
    struct read_options options = {.limits = check->options->limits,
                                   .diagnostics = &report->of_topology};
    struct topology_findings found = {0};
    struct module *module = read_tfjs_topology(
        check->json, check->has_weights ? &check->weights.by_name : NULL, &options, &found);
    bool is_trapped = found.traps.totals[SEVERITY_ERROR] > 0;

    move_diagnostics(&report->of_topology, &found.faults);
    move_diagnostics(&report->of_topology, &found.traps);
    if (module && check->has_weights)
        review(check, module);
    if (is_trapped)
        report->backends = 0;
    module_free(module);
}

/*
 * Building the model shows unknown layers and settings that TF.js throws on. That is only worth a
 * warning: the page may register layers of its own, and the reader lacks a few that TF.js has.
 */
static void check_layers_model(struct model_check *check)
{
    struct diagnostics *found = &check->report->of_topology;
    struct read_options options = {.limits = check->options->limits, .diagnostics = found};
    struct model_info info = {0};
    struct diagnostic err;

    check_layers(check->json, found);
    if (!check->has_weights || found->totals[SEVERITY_ERROR] > 0)
        return;

    struct module *module = read_tfjs_layers(check->json, &options, &info, &err);

    if (!module) {
        /* The place starts with the file, which the report names already. */
        const char *layer = starts_with(err.place, check->json->path)
                                ? err.place + strlen(check->json->path)
                                : err.place;

        add_warning(found, layer + strspn(layer, ": "), "stock TF.js may fail to load it: %s",
                    err.message);
    }
    model_info_free(&info);
    module_free(module);
}

static void say_what_was_not_checked(struct model_check *check)
{
    struct check_report *report = check->report;

    if (!report->has_digests && report->shard_count > 0) {
        add_note(
            &report->of_files, report->json_path,
            "it has no digests to go by, so the shards' contents could not be checked: one of the "
            "right size may still be swapped, stale or corrupted");
        diagnose_remedy(&report->of_files, "A model that tf2js converts has digests.");
    }
    if (!report->is_layers && !report->is_reviewed)
        add_note(&report->of_topology, NULL,
                 "whether TF.js computes it correctly cannot be checked until the rest is mended");
}

static bool check_parsed(struct model_check *check, struct diagnostic *err)
{
    struct model_json *json = check->json;
    struct check_report *report = check->report;

    report->is_parsed = true;
    report->is_layers = json->is_layers;
    report->weight_count = json->manifest.weights.count;
    report->shard_count = json->manifest.shards.count;
    report->has_digests = json->manifest.has_record;
    report->bytes = json->size;
    move_diagnostics(&report->of_files, &json->problems);
    manifest_review_sizes(&json->manifest, json->path, &report->of_files);
    if (!check_shards(json, check->options, report, err) || !open_weights(check, err))
        return false;
    check_weight_names(check);
    if (json->is_layers)
        check_layers_model(check);
    else
        check_graph(check);
    say_what_was_not_checked(check);
    return true;
}

bool check_model(const char *path, const struct check_options *options, struct check_report *report,
                 struct diagnostic *err)
{
    *report = (struct check_report){.json_path = model_json_path(path)};

    struct model_check check = {
        .options = options, .report = report, .json = model_json_read(path, options->limits, err)};
    bool ok = check.json ? check_parsed(&check, err) : explain_unparsed(&check, err);

    stored_weights_free(&check.weights);
    model_json_free(check.json);
    return ok && check_not_cancelled(options->limits, err);
}

void check_report_free(struct check_report *report)
{
    diagnostics_free(&report->of_files);
    diagnostics_free(&report->of_topology);
    free(report->json_path);
}
