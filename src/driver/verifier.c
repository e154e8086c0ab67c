#include "driver/verifier.h"

#include <math.h>

#include "passes/pipeline.h"
#include "verify/evaluate.h"

static const char HOW_TO_VERIFY[] =
    "Give real inputs with " OPTION_IS("feed", "NAME=FILE") " or " OPTION_IS("data", "PATH") ".";

bool verifier_open(tf2js_job *job, struct verifier *verifier)
{
    struct verify_options *chosen = &verifier->options;

    *chosen =
        (struct verify_options){.seed = job->seed, .budget = -1, .diagnostics = &job->diagnostics};
    if (!read_tensor_option(job, OPT_FEED, &chosen->feeds) ||
        !read_tensor_option(job, OPT_EXPECT, &chosen->expected) ||
        !executor_open(job, &verifier->executor))
        return false;
    if (chosen->expected.count > 0 && has_option(job, OPT_DATA))
        return bad_usage(&job->err, OPTION("expect") " goes with the inputs of " OPTION(
                                        "feed") ", not with " OPTION("data"));
    chosen->exec = verifier->executor.options;
    chosen->in_half_floats = verifier->executor.kind == EXECUTOR_GL16;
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
        text_add_item(&list, known->items[i]);
    error_set(err, CAUSE_USAGE, "%s: the model has no such %s", name, side);
    set_remedy(err, "Its %ss are: %s.", side, text_string(&list));
    text_free(&list);
    return false;
}

static bool check_names(const struct verifier *verifier, const struct pass *stripped,
                        struct diagnostic *err)
{
    const struct verify_options *chosen = &verifier->options;
    const struct graph *graph = verifier->reference->main, *result = stripped->module->main;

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
                      OPTION("expect") " needs the inputs that the outputs were recorded for");
            return with_remedy(err, "Add %s.",
                               option_is("feed", "%s=FILE", graph->arg_names.items[i]).text);
        }
    }
    return true;
}

bool verifier_pin_reference(tf2js_job *job, struct verifier *verifier, const struct source *source,
                            const struct pass *stripped)
{
    verifier->reference = module_clone(source->module);

    bool ok = pin_reference(verifier->reference, stripped, &job->err) &&
              check_names(verifier, stripped, &job->err);

    for (int i = 0; ok && i < stripped->fixed_inputs.count; i++) {
        struct tensor *saved = constant_load(stripped->fixed_inputs.items[i].value, &job->err);

        ok = saved != NULL;
        if (ok)
            named_add(&verifier->options.feeds, stripped->fixed_inputs.items[i].name, saved);
    }
    return source_conclude(job, source, ok) &&
           data_open(job, &verifier->data, verifier->reference, &verifier->options.feeds, false);
}

bool verifier_read_back(tf2js_job *job, struct verifier *verifier, const char *path)
{
    source_close(&verifier->converted);
    verifier->converted =
        (struct source){.reading.digests = job->unpublished ? DIGESTS_TRUSTED : DIGESTS_JUDGED};
    enter_stage(job, STAGE_VERIFYING, NULL);
    return source_open(job, &verifier->converted, path);
}

/* A value that half floats lose is the cause of any mismatch, and a fault even without one. */
static bool conclude(tf2js_job *job, struct verifier *verifier, bool ok)
{
    if ((ok || job->err.cause == CAUSE_CHECK) &&
        !executor_check_halves(&verifier->executor, &job->err))
        ok = false;
    verifier->result.verified = verifier->result.verified && ok;
    return ok;
}

bool verifier_measure(tf2js_job *job, struct verifier *verifier, const struct samples *samples,
                      double budget)
{
    struct verify_options chosen = verifier->options;

    chosen.budget = budget;
    score_free(&verifier->score);
    return conclude(job, verifier,
                    verify_on_samples(verifier->reference, verifier->converted.module, samples,
                                      &chosen, &verifier->result, &verifier->score, &job->err));
}

bool verifier_run(tf2js_job *job, struct verifier *verifier)
{
    enter_stage(job, STAGE_VERIFYING, NULL);
    if (verifier->data.samples.dataset)
        return verifier_measure(job, verifier, &verifier->data.samples, verifier->options.budget);
    return conclude(job, verifier,
                    verify_conversion(verifier->reference, verifier->converted.module,
                                      &verifier->options, &verifier->result, &job->err));
}

void report_verification(tf2js_job *job, const struct verifier *verifier)
{
    const struct verification *result = &verifier->result;
    bool measured = result->samples > 0 && isfinite(result->max_error);

    put_bool(job->report, "verified", result->verified);
    put_number(job->report, "max_error", measured ? result->max_error : NAN);
    put_number(job->report, "samples", result->samples);
    put_bool(job->report, "synthetic_inputs", result->synthetic_inputs);
    if (result->why_not)
        put_text(job->report, "not_verified_because", spelled(job, result->why_not));
    if (measured && verifier->score.samples > 0)
        report_score(job, &verifier->score);
    if (measured && verifier->data.samples.dataset)
        report_times(job, &verifier->score.times);
    if (verifier->executor.gl && verifier->converted.module)
        report_executor(job, &verifier->executor, verifier->converted.module);
}

bool verifier_require(const struct verifier *verifier, struct diagnostic *err)
{
    if (verifier->result.verified)
        return true;
    error_set(err, CAUSE_CHECK, "NOT VERIFIED: %s", verifier->result.why_not);
    return with_remedy(err, "%s", verifier->result.synthetic_inputs ? HOW_TO_VERIFY : "");
}

void verifier_close(struct verifier *verifier)
{
    verification_free(&verifier->result);
    score_free(&verifier->score);
    data_close(&verifier->data);
    named_free(&verifier->options.feeds);
    named_free(&verifier->options.expected);
    source_close(&verifier->converted);
    module_free(verifier->reference);
    executor_close(&verifier->executor);
}
