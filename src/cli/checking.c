#include "cli/checking.h"

#include <inttypes.h>
#include <math.h>

#include "passes/pipeline.h"
#include "verify/evaluate.h"

static const char HOW_TO_VERIFY[] = "Give real inputs with --feed NAME=FILE or --data PATH.";

bool checking_open(struct cli *cli, struct checking *checking)
{
    struct verify_options *chosen = &checking->options;

    *chosen = (struct verify_options){.budget = -1, .diagnostics = &cli->diagnostics};
    if (!option_seed(&cli->args, &chosen->seed, &cli->err) ||

        !read_tensor_option(cli, OPT_FEED, &chosen->feeds) ||
        !read_tensor_option(cli, OPT_EXPECT, &chosen->expected) ||
        !executor_open(cli, &checking->executor))
        return false;
    if (chosen->expected.count > 0 && has_option(&cli->args, OPT_DATA))
        return bad_usage(&cli->err, "--expect goes with the inputs of --feed, not with --data");
    chosen->exec = checking->executor.options;
    chosen->in_half_floats = checking->executor.kind == EXECUTOR_GL16;
    return true;
}

static bool is_pinned(const struct pass *stripped, const char *name)
{
    for (int i = 0; i < stripped->pinned_inputs.count; i++)
        if (same_tensor_name(stripped->pinned_inputs.items[i].name, name))
            return true;
    return false;
}

static bool refuse_name(const char *name, const char *side, const name_vec *known,
                        struct diagnostic *err)
{
    struct text list = {0};

    for (int i = 0; i < known->count; i++)
        text_addf(&list, "%s%s", i ? ", " : "", known->items[i]);
    error_set(err, CAUSE_USAGE, "%s: the model has no such %s", name, side);
    set_remedy(err, "Its %ss are: %s.", side, text_string(&list));
    text_free(&list);
    return false;
}

static bool check_names(const struct checking *checking, const struct pass *stripped,
                        struct diagnostic *err)
{
    const struct verify_options *chosen = &checking->options;
    const struct graph *graph = checking->reference->main, *result = stripped->module->main;

    for (int i = 0; i < chosen->feeds.count; i++) {
        const char *name = chosen->feeds.items[i].name;

        if (find_tensor_name(&graph->arg_names, name) == UNKNOWN && !is_pinned(stripped, name))
            return refuse_name(name, "input", &graph->arg_names, err);
    }
    for (int i = 0; i < chosen->expected.count; i++)
        if (find_tensor_name(&result->result_names, chosen->expected.items[i].name) == UNKNOWN)
            return refuse_name(chosen->expected.items[i].name, "output", &result->result_names,
                               err);
    for (int i = 0; chosen->expected.count > 0 && i < graph->args.count; i++) {
        if (node_is_used(graph->args.items[i]) &&
            !named_find(&chosen->feeds, graph->arg_names.items[i])) {
            error_set(err, CAUSE_USAGE,
                      "--expect needs the inputs that the outputs were recorded for");
            return with_remedy(err, "Add --feed %s=FILE.", graph->arg_names.items[i]);
        }
    }
    return true;
}

bool checking_pin_reference(struct cli *cli, struct checking *checking, const struct source *source,
                            const struct pass *stripped)
{
    checking->reference = module_clone(source->module);

    bool ok = pin_reference(checking->reference, stripped, &cli->err) &&
              check_names(checking, stripped, &cli->err);

    for (int i = 0; ok && i < stripped->fixed_inputs.count; i++) {
        struct tensor *saved = constant_load(stripped->fixed_inputs.items[i].value, &cli->err);

        ok = saved != NULL;
        if (ok)
            named_add(&checking->options.feeds, stripped->fixed_inputs.items[i].name, saved);
    }
    return source_conclude(cli, source, ok) &&
           data_open(cli, &checking->data, checking->reference, &checking->options.feeds);
}

bool checking_read_back(struct cli *cli, struct checking *checking, const char *path)
{
    source_close(&checking->converted);
    checking->converted = (struct source){0};
    return source_open(cli, &checking->converted, path);
}

/* A value that half floats lose is the cause of any mismatch, and a fault even without one. */
static bool conclude(struct cli *cli, struct checking *checking, bool ok)
{
    if ((ok || cli->err.cause == CAUSE_CHECK) &&
        !executor_check_halves(&checking->executor, &cli->err))
        ok = false;
    checking->result.verified = checking->result.verified && ok;
    return ok;
}

bool checking_measure(struct cli *cli, struct checking *checking, const struct samples *samples,
                      double budget)
{
    struct verify_options chosen = checking->options;

    chosen.budget = budget;
    score_free(&checking->score);
    return conclude(cli, checking,
                    verify_on_samples(checking->reference, checking->converted.module, samples,
                                      &chosen, &checking->result, &checking->score, &cli->err));
}

bool checking_run(struct cli *cli, struct checking *checking)
{
    if (checking->data.samples.dataset)
        return checking_measure(cli, checking, &checking->data.samples, checking->options.budget);
    return conclude(cli, checking,
                    verify_conversion(checking->reference, checking->converted.module,
                                      &checking->options, &checking->result, &cli->err));
}

void checking_describe(struct cli *cli, const struct checking *checking)
{
    const struct verification *result = &checking->result;
    bool measured = result->samples > 0 && isfinite(result->max_error);

    cJSON_AddBoolToObject(cli->json, "verified", result->verified);
    cJSON_AddItemToObject(cli->json, "max_error",
                          measured ? cJSON_CreateNumber(result->max_error) : cJSON_CreateNull());
    cJSON_AddNumberToObject(cli->json, "samples", (double)result->samples);
    if (result->why_not) {
        cJSON_AddItemToObject(cli->json, "not_verified_because", json_text(result->why_not));
        say(cli, "NOT VERIFIED: %s", result->why_not);
    } else if (result->verified) {
        say(cli, "Verified  largest error %.2g on %" PRId64 " %ssample%s", result->max_error,
            result->samples, result->made_up_inputs ? "made-up " : "", plural(result->samples));
    }
    if (measured && checking->score.samples > 0)
        describe_score(cli, &checking->score);
    if (measured && checking->data.samples.dataset)
        describe_times(cli, &checking->score.times);
    if (checking->executor.gl && checking->converted.module)
        executor_report(cli, &checking->executor, checking->converted.module);
}

bool checking_require(const struct checking *checking, struct diagnostic *err)
{
    if (checking->result.verified)
        return true;
    error_set(err, CAUSE_CHECK, "NOT VERIFIED: %s", checking->result.why_not);
    return with_remedy(err, "%s", checking->result.made_up_inputs ? HOW_TO_VERIFY : "");
}

void checking_close(struct checking *checking)
{
    verification_free(&checking->result);
    score_free(&checking->score);
    data_close(&checking->data);
    named_free(&checking->options.feeds);
    named_free(&checking->options.expected);
    source_close(&checking->converted);
    module_free(checking->reference);
    executor_close(&checking->executor);
}
