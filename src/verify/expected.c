#include "verify/expected.h"

#include <math.h>

#include "base/mention.h"
#include "passes/tensor_names.h"
#include "verify/compare.h"
#include "verify/nodes/noise.h"

struct expectation {
    const struct named_tensor *wanted;
    const struct value *value; /* of the source */
    struct tensor *exact, *moved;
    int order; /* in which the source computed it */
};

/* Captures the expected values from a run of the source, in which it may disturb every node. */
struct capture {
    struct observer observer;
    struct expectation *items;
    int count, captured;
    int round; /* UNKNOWN for the exact run */
};

static void capture_values(struct observer *self, const struct node *node, struct tensor **outputs)
{
    struct capture *capture = (struct capture *)self;

    for (int i = 0; i < capture->count; i++) {
        struct expectation *item = &capture->items[i];
        struct tensor **slot = capture->round == UNKNOWN ? &item->exact : &item->moved;

        if (item->value->def != node || !outputs[item->value->index])
            continue;
        tensor_release(*slot);
        *slot = tensor_retain(outputs[item->value->index]);
        item->order = capture->round == UNKNOWN ? capture->captured++ : item->order;
    }
    for (int i = 0; capture->round != UNKNOWN && i < node->output_count; i++) {
        struct tensor *own = outputs[i];

        outputs[i] = own ? disturb(own, capture->round) : NULL;
        tensor_release(own);
    }
}

static bool run_capture(const struct trial *t, struct capture *capture, int round)
{
    struct exec_options exec = {.pool = t->options->exec.pool, .observer = &capture->observer};
    named_tensors outputs = {0};

    capture->round = round;

    bool ok =
        run_by_name(t->twins->modules[SIDE_SOURCE], &exec, &t->reference->inputs, &outputs, t->err);

    named_free(&outputs);
    return ok;
}

/* Small values beside huge ones get no slack from them, except for the noise that they do make. */
static struct comparison compare_expected(const struct trial *t, struct expectation *item,
                                          const struct tensor *got, double tolerance)
{
    const struct tensor *wanted = item->wanted->tensor;
    struct leeway leeway = {.tolerance = tolerance};
    struct comparison loose = compare_tensors(got, wanted, tolerance),
                      strict = compare_strictly(got, wanted, leeway);
    struct capture capture = {{capture_values}, item, 1, 0, UNKNOWN};

    if (!comparison_agrees(&loose) || comparison_agrees(&strict))
        return loose;

    double *noise = xcalloc((size_t)number_count(wanted), sizeof *noise);

    leeway.noise = noise;
    for (int round = 0; round < NOISE_ROUNDS && !comparison_agrees(&strict); round++) {
        if (run_capture(t, &capture, round) && item->moved)
            note_noise(noise, got, item->moved, tolerance * loose.rms);
        strict = compare_strictly(got, wanted, leeway);
    }
    free(noise);
    return strict;
}

static bool explain_difference(const struct trial *t, bool is_output)
{
    set_remedy(t->err,
               "The source and its conversion agree. So the inputs differ from those that the "
               "values were recorded for (check their scaling and layout), or the weights do.");
    if (is_output)
        add_remedy(t->err, "To find the first layer that differs, record an inner tensor too, "
                           "and add " OPTION_IS("expect", "NAME=FILE") ".");
    return false;
}

static bool check_expectation(struct trial *t, struct expectation *item)
{
    const char *name = item->wanted->name;
    const struct tensor *result = named_find(&t->outputs, name),
                        *got = result ? result : item->exact;
    bool is_coarse =
        follows_halves(t->twins, item->value) || (result && t->options->in_half_floats);
    double budget = result ? t->options->budget : -1;

    if (t->random_output && follows_random(t->twins, item->value))
        return true;
    if (!got)
        return failed_check(t->err, "%s: this has no value, since its branch was not taken", name);

    struct comparison comparison =
        compare_expected(t, item, got, is_coarse ? HALF_TOLERANCE : FLOAT_TOLERANCE);

    if (result)
        t->max_error = MAX(t->max_error, comparison.max_error);
    if (budget < 0 ? comparison_agrees(&comparison) : comparison.max_error <= budget)
        return true;
    if (budget >= 0 && isfinite(comparison.max_error))
        return failed_check(
            t->err, "%s: the error against the expected values is %.3g, above the budget of %g",
            name, comparison.max_error, budget);
    error_set(t->err, CAUSE_CHECK, "%s: the %s does not match the expected values: %s", name,
              result ? "output" : "tensor",
              describe_difference(&comparison, got, item->wanted->tensor).text);
    return explain_difference(t, result != NULL);
}

static int earliest_first(const void *a, const void *b)
{
    return ((const struct expectation *)a)->order - ((const struct expectation *)b)->order;
}

bool check_expected(struct trial *trial)
{
    const named_tensors *expected = &trial->options->expected;
    struct capture capture = {.observer = {capture_values},
                              .items = xcalloc((size_t)expected->count, sizeof *capture.items),
                              .count = expected->count};
    struct name_index index = {0};
    bool ok = true, has_inner = false;

    name_index_build(&index, trial->twins->modules[SIDE_SOURCE]->main);
    for (int i = 0; ok && i < expected->count; i++) {
        const char *name = expected->items[i].name;

        capture.items[i] = (struct expectation){
            &expected->items[i], find_tensor(&index, name, PREFER_OUTPUTS, trial->err), .order = i};
        ok = capture.items[i].value != NULL;
        has_inner = has_inner || !named_find(&trial->outputs, name);
    }
    ok = ok && (!has_inner || run_capture(trial, &capture, UNKNOWN));
    qsort(capture.items, (size_t)capture.count, sizeof *capture.items, earliest_first);
    for (int i = 0; i < capture.count; i++) {
        ok = ok && check_expectation(trial, &capture.items[i]);
        tensor_release(capture.items[i].exact);
        tensor_release(capture.items[i].moved);
    }
    name_index_free(&index);
    free(capture.items);
    return ok;
}
