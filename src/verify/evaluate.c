#include "verify/evaluate.h"

#include <math.h>

#include "verify/compare.h"

struct evaluator {
    const struct module *source, *converted;
    struct session *source_session, *converted_session;
    const struct verify_options *options;
    struct verification *result;
    struct score *score;
    bool is_informative, has_warned;
};

/*
 * Verifies one batch alone. The first batch gets that, for the sake of the twins and the probes,
 * and so does any that disagrees, to find the node that diverges or to blame rounding.
 */
static bool look_closer(struct evaluator *e, const struct batch *batch, struct diagnostic *err)
{
    struct verify_options options = *e->options;
    struct verification own = {0}, *result = e->result;
    struct diagnostics repeated = {0};

    options.feeds = batch->inputs;
    options.expected = (named_tensors){0};
    options.budget = options.budget < 0 ? options.budget : INFINITY;
    options.skips_probes = result->coverage.is_counted;
    options.is_one_of_many = true;
    options.diagnostics = e->has_warned ? &repeated : options.diagnostics;

    int warnings = options.diagnostics->totals[SEVERITY_WARNING];
    bool ok = verify_conversion(e->source, e->converted, &options, &own, err);

    e->has_warned = e->has_warned || options.diagnostics->totals[SEVERITY_WARNING] > warnings;
    if (own.why_not)
        withhold_verdict(result, own.obstacle, xstrdup(own.why_not));
    if (!result->coverage.is_counted) {
        verification_free(result);
        *result = own;
    } else {
        verification_free(&own);
    }
    diagnostics_free(&repeated);
    return ok;
}

static bool all_agree(const struct evaluator *e, const named_tensors *got,
                      const named_tensors *reference)
{
    for (int i = 0; i < e->result->tolerances.count; i++) {
        struct leeway leeway = {.tolerance = e->result->tolerances.items[i]};
        struct comparison comparison = compare_strictly(named_find(got, reference->items[i].name),
                                                        reference->items[i].tensor, leeway);

        if (isfinite(leeway.tolerance) && !comparison_agrees(&comparison))
            return false;
    }
    return true;
}

/* A batch that holds one sample several times should give equal rows. */
static int64_t count_different_samples(const struct batch *batch)
{
    for (int i = 0; i < batch->inputs.count; i++)
        if (shape_dim(&batch->inputs.items[i].tensor->shape, 0) == batch->rows &&
            !why_batch_uninformative(batch->inputs.items[i].tensor, batch->rows))
            return batch->rows;
    return 1;
}

static bool judge_batch(struct evaluator *e, const struct batch *batch, const named_tensors *got,
                        const named_tensors *reference, struct diagnostic *err)
{
    for (int i = 0; i < reference->count; i++) {
        if (!named_find(got, reference->items[i].name))
            return failed_check(err, "%s: the converted model has no such output",
                                reference->items[i].name);
        e->is_informative =
            e->is_informative ||
            !why_batch_uninformative(reference->items[i].tensor, count_different_samples(batch));
    }
    score_add(e->score, batch, got, reference);
    if (!e->result->coverage.is_counted && !e->result->why_not)
        return look_closer(e, batch, err);
    return e->options->budget >= 0 || all_agree(e, got, reference) || look_closer(e, batch, err);
}

static bool evaluate_batch(void *context, const struct batch *batch, struct diagnostic *err)
{
    struct evaluator *e = context;
    named_tensors reference = {0}, got = {0};
    bool ok = run_session_by_name(e->source_session, e->source, &batch->inputs, &reference, err) &&
              (run_session_by_name(e->converted_session, e->converted, &batch->inputs, &got, err) ||
               blame_converted_model(err)) &&
              judge_batch(e, batch, &got, &reference, err);

    if (!ok && reference.count > 0) {
        e->result->has_run = true;
        named_free(&e->result->inputs);
        named_add_all(&e->result->inputs, &batch->inputs);
    }
    named_free(&reference);
    named_free(&got);
    return ok;
}

static const char *worst_name(const struct evaluator *e)
{
    return e->source->main->result_names.items[score_worst_output(e->score)];
}

static bool conclude(struct evaluator *e, struct diagnostic *err)
{
    struct verification *result = e->result;
    double budget = e->options->budget;

    result->samples = e->score->samples;
    result->max_error = score_max_error(e->score);
    if (!e->is_informative)
        withhold_verdict(result, OBSTACLE_OTHER,
                         xstrdup("every output is empty, constant or NaN, which proves nothing"));
    /* Without a budget to fail, such an error is no failure, but it is no agreement either. */
    if (isinf(budget) && isinf(result->max_error))
        withhold_verdict(
            result, OBSTACLE_PRECISION,
            xformat(
                "%s has another shape than in the source, or is NaN or infinite where that is not",
                worst_name(e)));
    result->verified = !result->why_not;
    if (budget < 0 || result->max_error <= budget)
        return true;
    return failed_check(err, "%s: the error is %.3g, above the budget of %g", worst_name(e),
                        result->max_error, budget);
}

bool verify_on_samples(const struct module *source, const struct module *converted,
                       const struct samples *samples, const struct verify_options *options,
                       struct verification *result, struct score *score, struct diagnostic *err)
{
    struct evaluator e = {.source = source,
                          .converted = converted,
                          .options = options,
                          .result = result,
                          .score = score};
    struct exec_options on_cpu = {.pool = options->exec.pool, .keep_weights = true},
                        on_backend = on_cpu;

    result->why_not = why_unrunnable(source, converted);
    if (result->why_not)
        return true;
    on_backend.backend = options->exec.backend;
    e.source_session = session_new(source, &on_cpu, err);
    e.converted_session = e.source_session ? session_new(converted, &on_backend, err) : NULL;

    bool ok =
        e.converted_session &&
        samples_visit(samples, evaluate_batch, &e, options->exec.progress, &score->times, err) &&
        conclude(&e, err);

    session_free(e.converted_session);
    session_free(e.source_session);
    return ok;
}
