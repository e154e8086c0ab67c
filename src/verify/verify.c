#include "verify/verify.h"

#include <math.h>

#include "verify/compare.h"
#include "verify/diverge.h"
#include "verify/samples.h"

/* Reordered float32 arithmetic is well within the first; float16 models need the second. */
static const double FLOAT_TOLERANCE = 2e-4, HALF_TOLERANCE = 2e-2;

/* A batch of one would hide a rewrite that mixes samples up. */
enum { BATCH = 2, MOST_FAILED_RUNS = 14, MOST_BARREN_RUNS = 12, FULL_MERIT = 3 };

static const double SATURATION = 1e-3;

struct model_pair {
    const struct module *source, *converted;
    const struct verify_options *options;
    double tolerance;
    struct verification *result;
    struct diagnostic *err;
};

static const struct node *find_node(const struct module *module, bool (*test)(const struct node *))
{
    for_each_graph (graph, module)
        for_each_node (node, graph)
            if (test(node))
                return node;
    return NULL;
}

static bool computes_in_half(const struct node *node)
{
    enum dtype dtype = node->output_count > 0 ? dtype_of(output(node, 0)) : DT_UNKNOWN;

    return (dtype == DT_HALF || dtype == DT_BFLOAT16) && node->input_count > 0 &&
           !op_has(node->op, OWN_OUTPUTS) && node->op != OP_Cast;
}

static bool is_random(const struct node *node)
{
    return op_has(node->op, RANDOM_OP);
}

double verify_tolerance(const struct module *source, const struct verify_options *options)
{
    return options->in_half_floats || find_node(source, computes_in_half) ? HALF_TOLERANCE
                                                                          : FLOAT_TOLERANCE;
}

static bool give_up(struct model_pair *v, char *why)
{
    v->result->why_not = why;
    return true;
}

/* A softmax or a tanh that has saturated hides all but gross errors. */
static bool is_saturated(const struct tensor *tensor)
{
    for (int64_t i = 0; i < tensor->count; i++) {
        double size = fabs(tensor_get(tensor, i));

        if (size > SATURATION && fabs(size - 1) > SATURATION)
            return false;
    }
    return true;
}

/* Scores outputs as evidence. Those that vary, are not saturated and have no NaN score most. */
static int64_t merit_of(const named_tensors *outputs)
{
    int64_t merit = 0;

    for (int i = 0; i < outputs->count; i++) {
        const struct tensor *tensor = outputs->items[i].tensor;
        bool is_weak = dtype_is_float(tensor->dtype) &&
                       (is_saturated(tensor) || compare_tensors(tensor, tensor, 0).nans > 0);

        merit += why_uninformative(tensor) ? 0 : is_weak ? 1 : FULL_MERIT;
    }
    return merit;
}

static bool run_source(struct model_pair *v, struct guess guess, bool *ran, struct diagnostic *err)
{
    struct exec_options on_cpu = {.pool = v->options->exec.pool,
                                  .progress = v->options->exec.progress,
                                  .task = "running the source"};
    struct verification *result = v->result, attempt = {0};

    named_add_all(&attempt.inputs, &v->options->feeds);
    *ran = synthesize_inputs(v->source, guess, &attempt.inputs, err);
    result->synthetic_inputs = !*ran || attempt.inputs.count > v->options->feeds.count;

    bool ok = *ran && run_by_name(v->source, &on_cpu, &attempt.inputs, &attempt.reference, err);

    if (ok && (result->reference.count == 0 ||
               merit_of(&attempt.reference) > merit_of(&result->reference))) {
        named_free(&result->inputs);
        named_free(&result->reference);
        result->guess = guess;
        result->inputs = attempt.inputs;
        result->reference = attempt.reference;
    } else {
        verification_free(&attempt);
    }
    return ok;
}

/* Whether to stop guessing. Half the outputs suffice in time, since some never vary. */
static bool has_good_reference(const struct verification *result, int guesses_made)
{
    int64_t merit = merit_of(&result->reference),
            best = FULL_MERIT * (int64_t)result->reference.count;

    return result->reference.count > 0 &&
           (merit == best || (guesses_made >= 2 && merit * 2 >= best));
}

struct guessing {
    int runs, failed_runs;
    bool is_over;
};

/* Tries each range of values at one shape. Only the likeliest guess keeps its error. */
static bool try_shape(struct model_pair *v, int shape, struct guessing *state)
{
    struct diagnostic later;

    for (int values = 0; values < VALUE_GUESSES && !state->is_over; values++) {
        struct diagnostic *err = shape == 0 && values == 0 ? v->err : &later;
        bool ran,
            ok = run_source(v, (struct guess){shape, values, v->options->seed, BATCH}, &ran, err);

        if (!ok && is_fatal(err)) {
            *v->err = *err;
            return false;
        }
        state->runs += ok;
        state->failed_runs += ran && !ok;
        /* Other values might end an endless loop, but finding that they do not takes too long. */
        state->is_over = !v->result->synthetic_inputs ||
                         has_good_reference(v->result, values + 1) ||
                         (!ok && err->cause == CAUSE_ENDLESS_LOOP);
        if (!ran || (shape > 0 && values > 0 && (!ok || merit_of(&v->result->reference) == 0)))
            break;
    }
    return true;
}

/* Empty or constant outputs may only need larger inputs, so they get a few more tries. */
static bool find_reference(struct model_pair *v)
{
    struct guessing state = {0};

    for (int shape = 0; shape < SHAPE_GUESSES && !state.is_over; shape++) {
        if (!try_shape(v, shape, &state))
            return false;
        state.is_over = state.is_over || merit_of(&v->result->reference) > 0 ||
                        state.runs >= MOST_BARREN_RUNS || state.failed_runs >= MOST_FAILED_RUNS;
    }
    return v->result->reference.count > 0;
}

static bool passes(const struct model_pair *v, const struct comparison *comparison)
{
    return v->options->budget < 0 ? comparison_agrees(comparison)
                                  : comparison->max_error <= v->options->budget;
}

/* Sets the error for the first output that fails. */
static bool outputs_agree(struct model_pair *v, const named_tensors *got,
                          const named_tensors *wanted, const char *whose, double *max_error)
{
    bool agree = true;

    for (int i = 0; i < wanted->count; i++) {
        const struct named_tensor *reference = &wanted->items[i];
        const struct tensor *tensor = named_find(got, reference->name);

        if (!tensor)
            return failed_check(v->err, "%s: the converted model has no such output",
                                reference->name);

        struct comparison comparison = compare_tensors(tensor, reference->tensor, v->tolerance);

        *max_error = MAX(*max_error, comparison.max_error);
        if (!agree || passes(v, &comparison))
            continue;
        if (v->options->budget >= 0 && isfinite(comparison.max_error))
            agree = failed_check(v->err, "%s: the error against %s is %.3g, above the budget of %g",
                                 reference->name, whose, comparison.max_error, v->options->budget);
        else
            agree =
                failed_check(v->err, "%s: the output does not match %s: %s", reference->name, whose,
                             describe_difference(&comparison, tensor, reference->tensor).text);
    }
    return agree;
}

/* Returns true if the mismatch is only rounding, which the model itself magnifies. */
static bool explain_mismatch(struct model_pair *v)
{
    struct divergence found = {0};
    struct diagnostic mismatch = *v->err;
    double max_error = 0;
    bool ran = find_divergence(v->source, v->converted, &v->result->inputs, &v->options->exec,
                               v->tolerance, &found, v->err);
    bool is_rounding =
        ran && !found.node && v->options->budget < 0 &&
        outputs_agree(v, &found.outputs, &v->result->reference, "the source", &max_error);

    named_free(&found.outputs);
    if (ran || !is_fatal(v->err))
        *v->err = mismatch;
    if (is_rounding) {
        add_warning(v->options->diagnostics, NULL,
                    "the model magnifies rounding on these inputs, as at a near tie: %s",
                    error_line(&mismatch).text);
        diagnose_remedy(v->options->diagnostics,
                        "Each of %d nodes does match when given the source's numbers, so the "
                        "conversion is right.",
                        found.nodes_compared);
    } else if (found.node && !is_fatal(v->err)) {
        set_remedy(v->err, "The first node that diverges is %s (%s): %s.", found.node->name,
                   found.node->op_name, found.difference.text);
    }
    return is_rounding;
}

bool blame_converted_model(struct diagnostic *err)
{
    if (is_fatal(err))
        return false;
    err->cause = CAUSE_CHECK;
    return with_context(err, "the converted model fails where the source runs");
}

static bool run_converted(struct model_pair *v, named_tensors *outputs)
{
    struct exec_options exec = v->options->exec;

    exec.task = "running the result";
    return run_by_name(v->converted, &exec, &v->result->inputs, outputs, v->err) ||
           blame_converted_model(v->err);
}

static void weigh_evidence(struct model_pair *v)
{
    const named_tensors *reference = &v->result->reference;

    v->result->verified = merit_of(reference) > 0;
    for (int i = 0; i < reference->count; i++) {
        const struct named_tensor *result = &reference->items[i];
        const char *why = why_uninformative(result->tensor);
        int64_t nans = why ? 0 : compare_tensors(result->tensor, result->tensor, 0).nans;

        if (why && !v->result->verified && !v->result->why_not)
            v->result->why_not =
                xformat("%s is %s in both models, which proves nothing", result->name, why);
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

static bool compare_runs(struct model_pair *v, const named_tensors *outputs)
{
    struct verification *result = v->result;
    const struct node *random = find_node(v->converted, is_random);

    result->samples = batch_size_of(v->source, &result->inputs);
    /* A longer first axis is the length of one signal, or the height of one image. */
    if (v->options->feeds.count == 0 && result->samples > BATCH)
        result->samples = 1;
    if (!outputs_agree(v, outputs, &result->reference, "the source", &result->max_error)) {
        if (random && isfinite(result->max_error))
            return give_up(v,
                           xformat("%s draws random numbers, so no two runs agree", random->name));
        if (!explain_mismatch(v))
            return false;
    }
    if (!outputs_agree(v, outputs, &v->options->expected, "the expected values",
                       &result->max_error))
        return false;
    weigh_evidence(v);
    return true;
}

char *why_unrunnable(const struct module *source, const struct module *converted)
{
    const struct node *blocker = first_unrunnable_node(source);

    if (!blocker)
        blocker = first_unrunnable_node(converted);
    return blocker ? xformat("tf2js cannot execute %s (%s)", blocker->name, blocker->op_name)
                   : NULL;
}

bool verify_conversion(const struct module *source, const struct module *converted,
                       const struct verify_options *options, struct verification *result,
                       struct diagnostic *err)
{
    struct model_pair v = {source, converted, options, verify_tolerance(source, options),
                           result, err};
    named_tensors outputs = {0};

    result->why_not = why_unrunnable(source, converted);
    if (result->why_not)
        return true;
    if (!find_reference(&v)) {
        if (is_fatal(err) || !result->synthetic_inputs)
            return false;
        return give_up(
            &v, xformat("the source does not run on synthetic inputs (%s)", error_line(err).text));
    }

    bool ok = run_converted(&v, &outputs) && compare_runs(&v, &outputs);

    named_free(&outputs);
    return ok;
}

void verification_free(struct verification *result)
{
    free(result->why_not);
    named_free(&result->inputs);
    named_free(&result->reference);
    *result = (struct verification){0};
}
