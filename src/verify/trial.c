#include "verify/trial.h"

#include <math.h>

#include "verify/compare.h"
#include "verify/nodes/diverge.h"

/* From best to worst. An output is suspect if it passes only thanks to huge values beside small. */
enum agreement { AGREES, SUSPECT, DISAGREES };

struct twin_watcher {
    struct observer observer;
    struct trial *trial;
};

static double tolerance_of(const struct twins *twins, const struct value *value)
{
    return follows_halves(twins, value) ? HALF_TOLERANCE : FLOAT_TOLERANCE;
}

double output_tolerance(const struct twins *twins, int position, bool in_half_floats)
{
    const struct value *result = graph_result(twins->modules[SIDE_SOURCE]->main, position);

    return in_half_floats ? HALF_TOLERANCE : tolerance_of(twins, result);
}

static enum twin_state compare_twin(const struct trial *t, const struct twin *twin,
                                    const struct tensor *got)
{
    const struct trace *trace = &t->reference->trace;
    const struct snapshot *snapshot = &trace->snapshots[twin->index];

    if (!shape_equal(&got->shape, &snapshot->shape))
        return TWIN_DIFFERS_IN_SHAPE;

    struct tensor *sample = take_sample(got, trace->sample_size);
    struct comparison comparison = compare_strictly(
        sample, snapshot->sample,
        (struct leeway){tolerance_of(t->twins, twin->values[SIDE_SOURCE]), .is_inner = true});

    tensor_release(sample);
    return comparison_agrees(&comparison) ? TWIN_AGREES : TWIN_DIFFERS;
}

static void watch_twins(struct observer *self, const struct node *node, struct tensor **outputs)
{
    struct twin_watcher *watcher = (struct twin_watcher *)self;
    const struct trial *t = watcher->trial;

    t->evidence->observer.see(&t->evidence->observer, node, outputs);
    for (int i = 0; t->options->budget < 0 && i < node->output_count; i++) {
        struct twin *twin = twin_of(t->twins, output(node, i));

        if (!twin || !outputs[i] || twin->state != TWIN_UNSEEN || node->op == OP_Placeholder ||
            !t->reference->trace.snapshots[twin->index].sample)
            continue;
        twin->state = compare_twin(t, twin, outputs[i]);
    }
}

static bool is_random_output(const struct trial *t, int position)
{
    return follows_random(t->twins, graph_result(t->twins->modules[SIDE_SOURCE]->main, position)) &&
           follows_random(t->twins, converted_result(t->twins, position));
}

static void describe_mismatch(const struct trial *t, const struct named_tensor *wanted,
                              const struct tensor *got, const struct comparison *comparison)
{
    if (t->options->budget >= 0 && isfinite(comparison->max_error))
        error_set(t->err, CAUSE_CHECK,
                  "%s: the error against the source is %.3g, above the budget of %g", wanted->name,
                  comparison->max_error, t->options->budget);
    else
        error_set(t->err, CAUSE_CHECK, "%s: the output does not match the source: %s", wanted->name,
                  describe_difference(comparison, got, wanted->tensor).text);
}

static enum agreement compare_output(const struct trial *t, int position, const struct tensor *got,
                                     struct comparison *comparison)
{
    const struct tensor *wanted = t->reference->outputs.items[position].tensor;
    double tolerance =
        output_tolerance(t->twins, position, !t->evidence && t->options->in_half_floats);

    *comparison = compare_strictly(got, wanted, (struct leeway){.tolerance = tolerance});
    if (t->options->budget >= 0)
        return comparison->max_error <= t->options->budget ? AGREES : DISAGREES;
    if (comparison_agrees(comparison))
        return AGREES;

    struct comparison loose = compare_tensors(got, wanted, tolerance);

    return comparison_agrees(&loose) ? SUSPECT : DISAGREES;
}

/* Sets the error for the first of the outputs that agree least. */
static enum agreement compare_outputs(struct trial *t, const named_tensors *outputs,
                                      double *max_error)
{
    enum agreement worst = AGREES;

    for (int i = 0; i < t->reference->outputs.count; i++) {
        const struct named_tensor *wanted = &t->reference->outputs.items[i];
        const struct tensor *got = named_find(outputs, wanted->name);
        struct comparison comparison;
        enum agreement agreement = compare_output(t, i, got, &comparison);

        if (agreement != AGREES && is_random_output(t, i) && isfinite(comparison.max_error)) {
            t->random_output = t->random_output ? t->random_output : wanted->name;
            continue;
        }
        *max_error = MAX(*max_error, comparison.max_error);
        if (agreement > worst)
            describe_mismatch(t, wanted, got, &comparison);
        worst = MAX(worst, agreement);
    }
    return worst;
}

static bool blame_twin(const struct trial *t, const struct divergence *found,
                       enum agreement agreement)
{
    const char *name = twin_name(found->twin),
               *op = found->twin->values[SIDE_CONVERTED]->def->op_name;

    if (agreement != AGREES)
        return with_remedy(t->err, "The first node that diverges is %s (%s): %s.", name, op,
                           found->difference.text);
    error_set(t->err, CAUSE_CHECK, "%s: this node (%s) does not match the source: %s", name, op,
              found->difference.text);
    return with_remedy(t->err, "Later nodes hide that on these inputs, but would not on others.");
}

/* Every segment is right on the source's numbers. Decides whether rounding explains the outputs. */
static bool excuse_outputs(struct trial *t, const struct divergence *found)
{
    struct diagnostic mismatch = *t->err;
    double ignored = 0;
    bool agree = compare_outputs(t, &found->outputs, &ignored) == AGREES;

    *t->err = mismatch;
    if (!agree)
        return false;
    if (found->drifts)
        return with_remedy(t->err,
                           "No one node is beyond the tolerance, but their errors add up to more "
                           "than rounding could. The largest is that of %s.",
                           twin_name(found->drifter));
    t->magnified = error_line(&mismatch);
    t->twins_compared = found->twins_compared;
    return true;
}

/* Runs both models again, to tell a fault from rounding. */
static bool look_closer(struct trial *t, const struct exec_options *exec, enum agreement agreement)
{
    struct divergence found = {0};
    struct diagnostic failure;
    bool ok = find_divergence(t->twins, &t->reference->inputs, exec,
                              !t->evidence && t->options->in_half_floats, &found, &failure);

    if (!ok && (is_fatal(&failure) || (!found.twin && agreement == AGREES))) {
        *t->err = failure;
        blame_converted_model(t->err);
    } else if (found.twin) {
        ok = blame_twin(t, &found, agreement);
    } else if (ok && agreement == DISAGREES) {
        ok = t->options->budget < 0 && excuse_outputs(t, &found);
    }
    named_free(&found.outputs);
    return ok;
}

/*
 * Where the outputs are right, a twin of another shape is only a namesake. So is any that differs
 * in a layers model, which numbers a shared layer's calls anew and fills masked steps otherwise.
 * The segment after it takes it in, and is tested as a whole.
 */
static void drop_namesakes(const struct trial *t)
{
    for (int i = 0; i < t->twins->all.count; i++) {
        struct twin *twin = t->twins->all.items[i];

        if (twin->state == TWIN_DIFFERS_IN_SHAPE ||
            (twin->state == TWIN_DIFFERS && t->options->has_loose_names))
            twins_drop(t->twins, twin);
    }
}

static bool has_differing_twin(const struct twins *twins)
{
    for (int i = 0; i < twins->all.count; i++) {
        const struct twin *twin = twins->all.items[i];

        if (twin->state == TWIN_DIFFERS && !twin->is_dropped && !twin_is_random(twins, twin))
            return true;
    }
    return false;
}

static void credit_agreements(struct trial *t)
{
    for (int i = 0; i < t->reference->outputs.count; i++)
        if (!t->random_output || !is_random_output(t, i))
            t->reaches_inputs |= evidence_credit(t->evidence, converted_result(t->twins, i));
    for (int i = 0; i < t->twins->all.count; i++) {
        const struct twin *twin = t->twins->all.items[i];

        if (!twin->is_dropped && (twin->state == TWIN_AGREES ||
                                  (twin->state == TWIN_DIFFERS && !twin_is_random(t->twins, twin))))
            evidence_credit(t->evidence, twin->values[SIDE_CONVERTED]);
    }
}

static bool has_every_output(const struct trial *t)
{
    for (int i = 0; i < t->reference->outputs.count; i++)
        if (!converted_result(t->twins, i))
            return failed_check(t->err, "%s: the converted model has no such output",
                                t->reference->outputs.items[i].name);
    return true;
}

bool run_trial(struct trial *trial)
{
    struct twin_watcher watcher = {{watch_twins}, trial};
    struct exec_options exec = trial->options->exec;

    exec.task = "running the result";
    for (int i = 0; i < trial->twins->all.count; i++)
        trial->twins->all.items[i]->state = TWIN_UNSEEN;
    if (trial->evidence) {
        evidence_begin_run(trial->evidence);
        exec.backend = NULL;
        exec.observer = &watcher.observer;
    }
    if (!run_by_name(trial->twins->modules[SIDE_CONVERTED], &exec, &trial->reference->inputs,
                     &trial->outputs, trial->err))
        return blame_converted_model(trial->err);
    if (!has_every_output(trial))
        return false;

    enum agreement agreement = compare_outputs(trial, &trial->outputs, &trial->max_error);

    if (agreement != DISAGREES)
        drop_namesakes(trial);
    if ((agreement != AGREES || has_differing_twin(trial->twins)) &&
        !look_closer(trial, &exec, agreement))
        return false;
    if (trial->evidence)
        credit_agreements(trial);
    return true;
}
