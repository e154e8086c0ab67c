#include "verify/nodes/diverge.h"

#include <math.h>

#include "verify/nodes/segment.h"
#include "verify/nodes/trace.h"

/* Relative RMS errors: what rounding makes in one segment, and the most above that in all. */
static const double ROUNDING = 5e-7, MOST_DRIFT = FLOAT_TOLERANCE / 4;

enum local_verdict { NOT_COMPARED, RIGHT, WRONG };

struct forced_run {
    struct observer observer;
    struct twins *twins;
    struct trace source;
    struct pool *pool;
    bool in_half_floats;
    enum local_verdict *verdicts; /* by twin index */
    double drift, largest_drift;
    struct divergence *found;
};

static bool load_inlets(const struct forced_run *run, struct segment *segment)
{
    for (int i = 0; i < segment->inlets.count; i++) {
        struct inlet *inlet = &segment->inlets.items[i];
        const struct tensor *tensor = run->source.snapshots[inlet->twin->index].sample;

        if (!tensor)
            return false;
        inlet->tensor = tensor_retain(tensor);
    }
    return true;
}

/* Where a segment cannot run alone its noise is unknown, and the looser comparison has to do. */
static struct comparison compare_closely(const struct forced_run *run, const struct twin *twin,
                                         const struct tensor *got, const struct tensor *reference,
                                         double tolerance)
{
    struct segment segment;
    struct comparison comparison =
        segment_find(&segment, run->twins, twin) && load_inlets(run, &segment)
            ? segment_compare(&segment, got, reference, tolerance, run->pool)
            : compare_tensors(got, reference, tolerance);

    segment_free(&segment);
    return comparison;
}

static void add_drift(struct forced_run *run, const struct twin *twin,
                      const struct comparison *comparison, int64_t count)
{
    double error = sqrt(comparison->squares / (double)MAX(count, 1)) / comparison->rms - ROUNDING;

    if (!(error > 0))
        return;
    run->drift += error;
    if (error > run->largest_drift) {
        run->largest_drift = error;
        run->found->drifter = twin;
    }
}

static enum local_verdict judge(struct forced_run *run, const struct twin *twin,
                                const struct tensor *got, const struct tensor *reference)
{
    bool is_coarse = run->in_half_floats || follows_halves(run->twins, twin->values[SIDE_SOURCE]);
    double tolerance = is_coarse ? HALF_TOLERANCE : FLOAT_TOLERANCE;
    struct comparison comparison =
        compare_strictly(got, reference, (struct leeway){.tolerance = tolerance, .is_inner = true});

    run->found->twins_compared++;
    if (!comparison_agrees(&comparison))
        comparison = compare_closely(run, twin, got, reference, tolerance);
    else if (!is_coarse)
        add_drift(run, twin, &comparison, number_count(reference));
    if (comparison_agrees(&comparison))
        return RIGHT;
    if (!run->found->twin) {
        run->found->twin = twin;
        run->found->difference = describe_difference(&comparison, got, reference);
    }
    return WRONG;
}

static void compare_and_replace(struct observer *self, const struct node *node,
                                struct tensor **outputs)
{
    struct forced_run *run = (struct forced_run *)self;

    for (int i = 0; i < node->output_count; i++) {
        const struct twin *twin = twin_of(run->twins, output(node, i));
        const struct tensor *reference = twin ? run->source.snapshots[twin->index].sample : NULL;

        if (!reference || !outputs[i] || node->op == OP_Placeholder ||
            run->verdicts[twin->index] != NOT_COMPARED)
            continue;
        run->verdicts[twin->index] =
            twin_is_random(run->twins, twin) ? RIGHT : judge(run, twin, outputs[i], reference);

        struct tensor *replacement = shape_equal(&outputs[i]->shape, &reference->shape)
                                         ? tensor_coerce(reference, outputs[i]->dtype, NULL)
                                         : NULL;

        if (replacement) {
            tensor_release(outputs[i]);
            outputs[i] = replacement;
        }
    }
}

/*
 * A twin that was right in the plain run, and is wrong when fed the source's numbers, needed the
 * numbers that it had. So the wrong twins that feed it only share a name with the source's nodes,
 * as when another converter has folded a scale into the weights. Returns whether there were any.
 */
static bool drop_false_twins(struct forced_run *run)
{
    struct twins *twins = run->twins;
    bool *is_visited = xcalloc((size_t)twins->number_limit, sizeof *is_visited), found = false;
    VEC(const struct node *) pending = {0};

    for (int i = 0; i < twins->all.count; i++)
        if (run->verdicts[i] == WRONG && twins->all.items[i]->state == TWIN_AGREES)
            vec_push(&pending, twins->all.items[i]->values[SIDE_CONVERTED]->def);
    while (pending.count > 0) {
        const struct node *node = vec_pop(&pending);

        for (int i = 0; i < node->input_count; i++) {
            const struct value *value = origin_of(twins, input(node, i));
            struct twin *twin = twin_of(twins, value);

            if (twin && twin->state != TWIN_DIFFERS)
                continue;
            if (twin)
                twins_drop(twins, twin);
            found = found || twin;
            if (!is_visited[node_number(twins, value->def)])
                vec_push(&pending, value->def);
            is_visited[node_number(twins, value->def)] = true;
        }
    }
    vec_free(&pending);
    free(is_visited);
    return found;
}

static bool run_forced(struct forced_run *run, const named_tensors *inputs,
                       const struct exec_options *options, struct diagnostic *err)
{
    struct exec_options watched = *options;

    named_free(&run->found->outputs);
    *run->found = (struct divergence){0};
    memset(run->verdicts, 0, (size_t)run->twins->all.count * sizeof *run->verdicts);
    run->drift = run->largest_drift = 0;
    watched.observer = &run->observer;

    bool ok = run_by_name(run->twins->modules[SIDE_CONVERTED], &watched, inputs,
                          &run->found->outputs, err);

    run->found->drifts = run->drift > MOST_DRIFT;
    return ok;
}

bool find_divergence(struct twins *twins, const named_tensors *inputs,
                     const struct exec_options *options, bool in_half_floats,
                     struct divergence *found, struct diagnostic *err)
{
    struct forced_run run = {.observer = {compare_and_replace},
                             .twins = twins,
                             .source = trace_of_tensors(twins),
                             .pool = options->pool,
                             .in_half_floats = in_half_floats,
                             .verdicts = xcalloc((size_t)twins->all.count, sizeof *run.verdicts),
                             .found = found};
    struct exec_options on_cpu = {.pool = options->pool, .observer = &run.source.observer};
    named_tensors unused = {0};
    bool ok = run_by_name(twins->modules[SIDE_SOURCE], &on_cpu, inputs, &unused, err) &&
              run_forced(&run, inputs, options, err);

    while (ok && drop_false_twins(&run))
        ok = run_forced(&run, inputs, options, err);
    named_free(&unused);
    free(run.verdicts);
    trace_free(&run.source);
    return ok;
}
