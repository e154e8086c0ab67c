/*
 * Verification, step by step:
 *
 *  1. reference.c finds inputs on which the source's outputs tell something.
 *  2. trial.c runs the converted model on them, and compares the outputs and the twins.
 *  3. probe.c tests each changed segment alone, on values that those inputs did not produce.
 *  4. If a branch was never taken or the outputs seem constant, other inputs get a trial too.
 */
#include "verify/verify.h"

#include <math.h>

#include "verify/compare.h"
#include "verify/expected.h"
#include "verify/inputs/samples.h"
#include "verify/nodes/probe.h"

/* A model that takes no more work than this is simply run again. See node_work. */
enum { CHEAP_WORK = 2000000 };

/* Magnified rounding is no fault of the conversion, but above this it is no agreement either. */
static const double MOST_MAGNIFIED_ERROR = 0.1;

struct model_pair {
    struct twins twins;
    struct evidence evidence;
    struct reference reference;
    struct trial first; /* on that reference */
    const struct verify_options *options;
    bool outputs_vary; /* from one trial's inputs to another's */
    struct verification *result;
    struct diagnostic *err;
};

void withhold_verdict(struct verification *result, enum obstacle obstacle, char *why)
{
    result->verified = false;
    if (result->why_not) {
        free(why);
        return;
    }
    result->why_not = why;
    result->obstacle = obstacle;
}

bool blame_converted_model(struct diagnostic *err)
{
    if (is_fatal(err))
        return false;
    err->cause = CAUSE_CHECK;
    return with_context(err, "the converted model fails where the source runs");
}

char *why_unrunnable(const struct module *source, const struct module *converted)
{
    const struct node *blocker = first_unrunnable_node(source);

    if (!blocker)
        blocker = first_unrunnable_node(converted);
    return blocker ? xformat("tf2js cannot execute %s (%s)", blocker->name, blocker->op_name)
                   : NULL;
}

static struct trial trial_on(struct model_pair *v, const struct reference *reference,
                             struct evidence *evidence)
{
    return (struct trial){.twins = &v->twins,
                          .evidence = evidence,
                          .options = v->options,
                          .reference = reference,
                          .err = v->err};
}

static void keep_inputs(struct model_pair *v, const struct reference *reference)
{
    named_free(&v->result->inputs);
    named_add_all(&v->result->inputs, &reference->inputs);
}

static bool have_same_outputs(const struct reference *a, const struct reference *b)
{
    for (int i = 0; i < a->outputs.count; i++)
        if (!tensor_equal(a->outputs.items[i].tensor, b->outputs.items[i].tensor))
            return false;
    return true;
}

/* Inputs that the source rejects show nothing. */
static bool try_other_inputs(struct model_pair *v, struct guess guess)
{
    struct reference other = {0};
    struct trial trial = trial_on(v, &other, &v->evidence);
    bool ran = run_reference(&v->twins, v->options, guess, &other, v->err);
    bool ok = ran ? run_trial(&trial) : !is_fatal(v->err);

    v->outputs_vary = v->outputs_vary || (ran && !have_same_outputs(&v->reference, &other));
    if (!ok)
        keep_inputs(v, &other);
    named_free(&trial.outputs);
    reference_free(&other);
    return ok;
}

static bool has_flag_input(const struct reference *reference)
{
    for (int i = 0; i < reference->inputs.count; i++)
        if (reference->inputs.items[i].tensor->dtype == DT_BOOL &&
            reference->inputs.items[i].tensor->count == 1)
            return true;
    return false;
}

/* A batch shows for itself whether the outputs depend on the inputs. One sample cannot. */
static bool seems_constant(const struct model_pair *v)
{
    return v->reference.is_synthetic && v->reference.samples < 2 && !v->first.reaches_inputs &&
           !v->first.random_output && !v->outputs_vary;
}

/* The opposite values come first, since they take the other branch of most conditions. */
static bool try_more_inputs(struct model_pair *v, int64_t work)
{
    for (int i = 0; v->reference.is_synthetic && i < VALUE_GUESSES; i++) {
        struct guess guess = v->reference.guess;
        bool is_affordable = work <= CHEAP_WORK || (i == 0 && has_flag_input(&v->reference));

        if (!seems_constant(v) && !(is_affordable && evidence_lacks_branch(&v->evidence)))
            break;
        guess.is_opposite = i == 0;
        guess.values = i == 0 ? guess.values : i;
        guess.seed += (uint64_t)i;
        if (!try_other_inputs(v, guess))
            return false;
    }
    return true;
}

static bool test_the_rest(struct model_pair *v)
{
    const struct verify_options *options = v->options;
    struct probing probing = {&v->evidence, &v->reference.trace, options->exec.pool, options->seed,
                              v->err};
    int64_t work = v->evidence.work;
    bool can_probe = options->budget < 0 && !options->has_quantized_weights;

    return options->skips_probes ||
           ((!can_probe || probe_segments(&probing)) && try_more_inputs(v, work));
}

static void weigh_magnification(struct model_pair *v, const struct trial *trial)
{
    if (!trial->magnified.text[0])
        return;
    if (trial->max_error > MOST_MAGNIFIED_ERROR) {
        withhold_verdict(v->result, OBSTACLE_INPUTS,
                         xformat("every node matches the source, but on these inputs the model "
                                 "magnifies rounding into an error of %.2g",
                                 trial->max_error));
        return;
    }
    add_warning(v->options->diagnostics, NULL,
                "the model magnifies rounding on these inputs, as at a near tie: %s",
                trial->magnified.text);
    diagnose_remedy(v->options->diagnostics,
                    "Each of %d nodes does match when given the source's numbers, so the "
                    "conversion is right.",
                    trial->twins_compared);
}

static const char *why_output_uninformative(const struct model_pair *v, int position)
{
    const char *why =
        why_batch_uninformative(v->reference.outputs.items[position].tensor, v->reference.samples);

    return !why && seems_constant(v) ? "constant" : why;
}

static void weigh_outputs(struct model_pair *v)
{
    const named_tensors *outputs = &v->reference.outputs;
    bool tells = false;

    for (int i = 0; i < outputs->count; i++)
        tells = tells || !why_output_uninformative(v, i);
    v->result->verified = tells && !v->result->why_not;
    for (int i = 0; i < outputs->count; i++) {
        const struct named_tensor *result = &outputs->items[i];
        const char *why = why_output_uninformative(v, i);
        int64_t nans = why ? 0 : compare_tensors(result->tensor, result->tensor, 0).nans;

        if (why && !tells && i == 0)
            withhold_verdict(
                v->result, OBSTACLE_INPUTS,
                xformat("%s is %s in both models, which proves nothing", result->name, why));
        else if (why)
            add_note(v->options->diagnostics, result->name,
                     "this output is %s in both models, which proves nothing about it", why);
        else if (nans > 0)
            add_warning(
                v->options->diagnostics, result->name,
                "%lld of its values are NaN in both models, which proves nothing about them",
                (long long)nans);
    }
}

static void list_tolerances(struct model_pair *v, const struct trial *trial)
{
    const struct graph *source = v->twins.modules[SIDE_SOURCE]->main;

    for (int i = 0; i < graph_result_count(source); i++)
        vec_push(&v->result->tolerances,
                 trial->random_output && follows_random(&v->twins, graph_result(source, i))
                     ? INFINITY
                     : output_tolerance(&v->twins, i, v->options->in_half_floats));
}

/* `trial` is the one whose outputs count: the backend's, if there is one. */
static bool conclude(struct model_pair *v, struct trial *trial)
{
    struct verification *result = v->result;

    if (trial->random_output)
        withhold_verdict(
            result, OBSTACLE_OTHER,
            xformat("%s depends on random numbers, so no two runs agree", trial->random_output));
    result->misses_expected = v->options->expected.count > 0 && !check_expected(trial);
    if (result->misses_expected)
        return false;
    weigh_magnification(v, trial);
    if (!v->options->is_one_of_many)
        weigh_outputs(v);
    list_tolerances(v, trial);
    coverage_count(&result->coverage, &v->evidence);
    return true;
}

static bool compare_models(struct model_pair *v)
{
    struct verification *result = v->result;
    struct trial on_backend = trial_on(v, &v->reference, NULL), *last = &v->first;

    keep_inputs(v, &v->reference);
    result->has_run = true;
    result->guess = v->reference.guess;
    /* A longer first axis is the length of one signal, or the height of one image. */
    result->samples = v->options->feeds.count == 0
                          ? MAX(v->reference.samples, 1)
                          : batch_size_of(v->twins.modules[SIDE_SOURCE], &result->inputs);
    v->first = trial_on(v, &v->reference, &v->evidence);

    bool ok = run_trial(&v->first) && test_the_rest(v);

    if (ok && v->options->exec.backend) {
        last = &on_backend;
        ok = run_trial(last);
    }
    ok = ok && conclude(v, last);
    result->max_error = last->max_error;
    named_free(&on_backend.outputs);
    named_free(&v->first.outputs);
    return ok;
}

/* Only inputs that the user gave must run. */
static bool lack_reference(struct model_pair *v)
{
    struct verification *result = v->result;

    if (result->bytes_needed > 0)
        withhold_verdict(result, OBSTACLE_MEMORY,
                         xformat("running the model would take about %s of memory",
                                 size_label(result->bytes_needed).text));
    else if (!is_fatal(v->err) && result->synthetic_inputs)
        withhold_verdict(
            result, OBSTACLE_INPUTS,
            xformat("the source does not run on synthetic inputs (%s)", error_line(v->err).text));
    return result->why_not != NULL;
}

bool verify_conversion(const struct module *source, const struct module *converted,
                       const struct verify_options *options, struct verification *result,
                       struct diagnostic *err)
{
    struct model_pair v = {.options = options, .result = result, .err = err};

    result->why_not = why_unrunnable(source, converted);
    if (result->why_not)
        return true;
    twins_find(&v.twins, source, converted, !options->has_quantized_weights);
    v.evidence = evidence_new(&v.twins);

    bool ok = find_reference(&v.twins, options, &v.reference, &result->bytes_needed, err);

    result->synthetic_inputs = v.reference.is_synthetic;
    ok = ok ? compare_models(&v) : lack_reference(&v);
    reference_free(&v.reference);
    evidence_free(&v.evidence);
    twins_free(&v.twins);
    return ok;
}

void verification_free(struct verification *result)
{
    free(result->why_not);
    named_free(&result->inputs);
    vec_free(&result->tolerances);
    coverage_free(&result->coverage);
    *result = (struct verification){0};
}
