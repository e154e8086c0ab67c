#include "driver/verifier.h"

#include <math.h>

#include "base/os.h"
#include "driver/feeds.h"
#include "passes/pipeline.h"
#include "passes/tensor_names.h"
#include "verify/evaluate.h"

/* Unless the user insists, verification takes no more memory than this, nor half of all. */
#define USUAL_MOST_BYTES (UINT64_C(2) << 30)

static uint64_t most_bytes(bool is_required)
{
    uint64_t limit = os_memory_limit();

    return is_required ? limit / 4 * 3 : MIN(limit / 2, USUAL_MOST_BYTES);
}

bool verifier_open(tf2js_job *job, struct verifier *verifier, bool is_required)
{
    struct verify_options *chosen = &verifier->options;

    verifier->is_required = is_required;
    *chosen = (struct verify_options){.seed = job->seed,
                                      .most_bytes = most_bytes(is_required),
                                      .budget = -1,
                                      .diagnostics = &job->diagnostics};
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

static bool refuse_input(const char *name, const name_vec *known, struct diagnostic *err)
{
    struct text list = {0};

    for (int i = 0; i < known->count; i++)
        text_add_item(&list, known->items[i]);
    error_set(err, CAUSE_USAGE, "%s: the model has no such input", name);
    set_remedy(err, "Its inputs are: %s.", text_string(&list));
    text_free(&list);
    return false;
}

static bool check_expected_names(const struct verifier *verifier, struct diagnostic *err)
{
    const named_tensors *expected = &verifier->options.expected;
    struct name_index index = {0};
    bool ok = true;

    name_index_build(&index, verifier->reference->main);
    for (int i = 0; ok && i < expected->count; i++)
        ok = find_tensor(&index, expected->items[i].name, PREFER_OUTPUTS, err) != NULL;
    name_index_free(&index);
    return ok;
}

static bool check_names(const struct verifier *verifier, const struct pass *stripped,
                        struct diagnostic *err)
{
    const struct verify_options *chosen = &verifier->options;
    const struct graph *graph = verifier->reference->main;

    for (int i = 0; i < chosen->feeds.count; i++) {
        const char *name = chosen->feeds.items[i].name;

        if (find_tensor_name(&graph->arg_names, name) == UNKNOWN && !is_pinned(stripped, name))
            return refuse_input(name, &graph->arg_names, err);
    }
    if (chosen->expected.count > 0 && !check_expected_names(verifier, err))
        return false;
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
           decode_fed_pictures(job, verifier->reference, &source->images,
                               &verifier->options.feeds) &&
           data_open(job, &verifier->data, verifier->reference, &source->images,
                     &verifier->options.feeds, false);
}

bool verifier_read_back(tf2js_job *job, struct verifier *verifier, const char *path)
{
    source_close(&verifier->converted);
    verifier->converted =
        (struct source){.reading.digests = job->unpublished ? DIGESTS_TRUSTED : DIGESTS_JUDGED};
    enter_stage(job, STAGE_VERIFYING, NULL);
    if (!source_open(job, &verifier->converted, path))
        return false;
    verifier->options.has_quantized_weights =
        verifier->converted.info.has_quantized_weights && !verifier->is_lossless;
    verifier->options.has_loose_names = verifier->converted.info.format == FORMAT_TFJS_LAYERS;
    return true;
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

static void report_coverage(tf2js_job *job, const struct coverage *coverage)
{
    cJSON *object = put_object(job->report, "coverage");

    put_number(object, "weights", coverage->weights);
    put_number(object, "tested", coverage->weights - coverage->untested.count);

    cJSON *names = put_array(object, "untested");

    for (int i = 0; i < coverage->untested.count; i++)
        put_text(names, NULL, coverage->untested.items[i]);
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
    if (result->coverage.is_counted)
        report_coverage(job, &result->coverage);
    if (measured && verifier->score.samples > 0)
        report_score(job, &verifier->score);
    if (measured && verifier->data.samples.dataset)
        report_times(job, &verifier->score.times);
    if (verifier->executor.gl && verifier->converted.module)
        report_executor(job, &verifier->executor, verifier->converted.module);
}

static void suggest_way_to_verify(const struct verifier *verifier, struct diagnostic *err)
{
    const struct verification *result = &verifier->result;

    if (result->obstacle == OBSTACLE_INPUTS && result->synthetic_inputs)
        set_remedy(err, "Give real inputs with " OPTION_IS("feed", "NAME=FILE") " or " OPTION_IS(
                            "data", "PATH") ".");
    else if (result->obstacle == OBSTACLE_PRECISION)
        set_remedy(err, "In place of " OPTION("quantize") ", " OPTION_IS(
                            "max-error", "0.02") " picks a precision for each weight.");
    else if (result->obstacle == OBSTACLE_MEMORY && result->bytes_needed <= most_bytes(true))
        set_remedy(err, "To spend that much, pass " OPTION("require-verify") ".");
    else if (result->obstacle == OBSTACLE_MEMORY && OS_IS_WEBASSEMBLY)
        set_remedy(err, USE_NATIVE_PROGRAM);
    else if (result->obstacle == OBSTACLE_MEMORY)
        set_remedy(err,
                   "Verify it where tf2js may use %s: on a larger machine, or with a higher "
                   "`ulimit -v` or container limit.",
                   size_label(result->bytes_needed / 2 * 3).text);
}

bool verifier_require(const struct verifier *verifier, struct diagnostic *err)
{
    if (verifier->result.verified)
        return true;
    error_set(err, CAUSE_CHECK, "NOT VERIFIED: %s", verifier->result.why_not);
    suggest_way_to_verify(verifier, err);
    return false;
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
