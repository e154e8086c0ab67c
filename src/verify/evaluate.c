#include "verify/evaluate.h"

#include <math.h>

#include "verify/compare.h"

struct evaluator {
    const struct module *source, *converted;
    struct session *source_session, *converted_session;
    const struct verify_options *options;
    double tolerance;
    struct verification *result;
    struct score *score;
    bool is_informative, has_warned;
};

/* Verifies a disagreeing batch alone, to find the node that diverges or to blame rounding. */
static bool look_closer(struct evaluator *e, const struct batch *batch, struct diagnostic *err)
{
    struct verify_options options = *e->options;
    struct diagnostics repeated = {0};

    options.feeds = batch->inputs;
    options.expected = (named_tensors){0};
    options.diagnostics = e->has_warned ? &repeated : options.diagnostics;
    e->has_warned = true;
    verification_free(e->result);

    bool ok = verify_conversion(e->source, e->converted, &options, e->result, err);

    diagnostics_free(&repeated);
    return ok;
}

static bool judge_batch(struct evaluator *e, const struct batch *batch, const named_tensors *got,
                        const named_tensors *reference, struct diagnostic *err)
{
    for (int i = 0; i < reference->count; i++) {
        if (!named_find(got, reference->items[i].name))
            return failed_check(err, "%s: the converted model has no such output",
                                reference->items[i].name);
        e->is_informative = e->is_informative || !why_uninformative(reference->items[i].tensor);
    }
    score_add(e->score, batch, got, reference);
    return e->options->budget >= 0 || e->result->why_not ||
           all_agree(got, reference, e->tolerance) || look_closer(e, batch, err);
}

static bool evaluate_batch(void *context, const struct batch *batch, struct diagnostic *err)
{
    struct evaluator *e = context;
    named_tensors reference = {0}, got = {0};
    bool ok = run_session_by_name(e->source_session, e->source, &batch->inputs, &reference, err) &&
              (run_session_by_name(e->converted_session, e->converted, &batch->inputs, &got, err) ||
               blame_converted_model(err)) &&
              judge_batch(e, batch, &got, &reference, err);

    /* blame_pass needs one batch with its reference: the one that failed, else the first. */
    if (reference.count > 0 && (!ok || e->result->reference.count == 0)) {
        named_free(&e->result->inputs);
        named_free(&e->result->reference);
        named_add_all(&e->result->inputs, &batch->inputs);
        named_add_all(&e->result->reference, &reference);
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
    if (!e->is_informative && !result->why_not)
        result->why_not = xstrdup("every output is empty, constant or NaN, which proves nothing");
    /* Without a budget to fail, such an error is no failure, but it is no agreement either. */
    if (isinf(budget) && isinf(result->max_error) && !result->why_not)
        result->why_not = xformat(
            "%s has another shape than in the source, or is NaN or infinite where that is not",
            worst_name(e));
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
                          .tolerance = verify_tolerance(source, options),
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
