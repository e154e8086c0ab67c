#include "verify/reference.h"

#include "verify/compare.h"
#include "verify/cost.h"
#include "verify/inputs/samples.h"

/* A batch of one would hide a rewrite that mixes samples up. */
enum { BATCH = 2, MOST_FAILED_RUNS = 14, MOST_BARREN_RUNS = 12, FULL_MERIT = 3 };

/* Above this much memory, a batch of one has to do. */
#define MOST_BYTES_FOR_BATCH (UINT64_C(1) << 30)

struct guessing {
    const struct twins *twins;
    const struct verify_options *options;
    struct reference *best;
    int64_t best_merit;
    int runs, failed_runs;
    bool is_over;
    uint64_t too_large;
    struct diagnostic *err;
};

static bool casts_floats_to_int64(const struct module *module)
{
    for_each_graph (graph, module)
        for_each_node (node, graph)
            if (node->op == OP_Cast && attr_dtype(node, "DstT") == DT_INT64 &&
                dtype_is_float(dtype_of(input(node, 0))))
                return true;
    return false;
}

/* A NaN that is cast to int64 becomes the lowest one, which narrowing cannot keep. Where the model
 * has no such cast, that number is a result like any other. */
static bool has_nan(const struct tensor *tensor, const struct module *source)
{
    bool may_be_cast = tensor->dtype == DT_INT64 && casts_floats_to_int64(source);

    for (int64_t i = 0; may_be_cast && i < tensor->count; i++)
        if (tensor->i64[i] == INT64_MIN)
            return true;
    return dtype_is_float(tensor->dtype) && compare_tensors(tensor, tensor, 0).nans > 0;
}

/* Scores outputs as evidence. Those that vary, are not saturated and have no NaN score most. */
static int64_t merit_of(const struct reference *reference, const struct module *source)
{
    int64_t merit = 0;

    for (int i = 0; i < reference->outputs.count; i++) {
        const struct tensor *tensor = reference->outputs.items[i].tensor;
        bool is_weak =
            has_nan(tensor, source) || (dtype_is_float(tensor->dtype) && is_saturated(tensor));

        merit += why_batch_uninformative(tensor, reference->samples) ? 0 : is_weak ? 1 : FULL_MERIT;
    }
    return merit;
}

bool run_reference(const struct twins *twins, const struct verify_options *options,
                   struct guess guess, struct reference *reference, struct diagnostic *err)
{
    const struct module *source = twins->modules[SIDE_SOURCE];
    struct exec_options on_cpu = {.pool = options->exec.pool,
                                  .observer = &reference->trace.observer,
                                  .progress = options->exec.progress,
                                  .task = "running the source"};

    *reference = (struct reference){.guess = guess, .trace = trace_of_samples(twins)};
    named_add_all(&reference->inputs, &options->feeds);
    if (!synthesize_inputs(source, guess, &reference->inputs, err))
        return false;
    reference->is_synthetic = reference->inputs.count > options->feeds.count;
    if (options->feeds.count == 0 && batch_size_of(source, &reference->inputs) == guess.batch)
        reference->samples = guess.batch;
    return run_by_name(source, &on_cpu, &reference->inputs, &reference->outputs, err);
}

/* Fails if the guess gives no new shapes that can work, or if even a batch of one is too large. */
static bool fit_into_memory(struct guessing *g, struct guess *guess, struct diagnostic *err)
{
    const struct module *source = g->twins->modules[SIDE_SOURCE];
    uint64_t most = g->options->most_bytes ? g->options->most_bytes : UINT64_MAX;
    named_tensors shapes = {0};

    named_add_all(&shapes, &g->options->feeds);

    bool ok = synthesize_shapes(source, *guess, &shapes, err);
    uint64_t bytes = ok ? estimate_peak_bytes(source, &shapes) : 0;

    named_free(&shapes);
    if (bytes > MIN(most, MOST_BYTES_FOR_BATCH) && guess->batch > 1) {
        guess->batch = 1;
        return fit_into_memory(g, guess, err);
    }
    if (bytes <= most)
        return ok;
    if (guess->shape == 0) {
        g->too_large = bytes;
        g->is_over = true;
    }
    error_set(err, CAUSE_LIMIT, "the run would take %s of memory", size_label(bytes).text);
    return false;
}

static bool try_guess(struct guessing *g, struct guess guess, struct diagnostic *err)
{
    struct reference attempt;
    bool ok = run_reference(g->twins, g->options, guess, &attempt, err);
    int64_t merit = ok ? merit_of(&attempt, g->twins->modules[SIDE_SOURCE]) : 0;

    g->runs += ok;
    g->failed_runs += !ok;
    /* Other values might end an endless loop, but finding that they do not takes too long. */
    g->is_over = !attempt.is_synthetic || (!ok && err->cause == CAUSE_ENDLESS_LOOP);
    if (ok && (g->runs == 1 || merit > g->best_merit)) {
        reference_free(g->best);
        *g->best = attempt;
        g->best_merit = merit;
    } else {
        g->best->is_synthetic = attempt.is_synthetic;
        reference_free(&attempt);
    }
    return ok;
}

/* Whether to stop guessing. Half the outputs suffice in time, since some never vary. */
static bool has_good_reference(const struct guessing *g, int guesses_made)
{
    int64_t full = FULL_MERIT * (int64_t)g->best->outputs.count;

    return g->runs > 0 &&
           (g->best_merit == full || (guesses_made >= 2 && g->best_merit * 2 >= full));
}

/* Tries each range of values at one shape. Only the likeliest guess keeps its error. */
static bool try_shape(struct guessing *g, int shape)
{
    struct guess guess = {.shape = shape, .seed = g->options->seed, .batch = BATCH};
    struct diagnostic later;

    if (!fit_into_memory(g, &guess, shape == 0 ? g->err : &later))
        return true;
    for (; guess.values < VALUE_GUESSES && !g->is_over; guess.values++) {
        struct diagnostic *err = shape == 0 && guess.values == 0 ? g->err : &later;
        bool ok = try_guess(g, guess, err);

        if (!ok && is_fatal(err)) {
            *g->err = *err;
            return false;
        }
        g->is_over = g->is_over || has_good_reference(g, guess.values + 1);
        if (shape > 0 && guess.values > 0 && (!ok || g->best_merit == 0))
            break;
    }
    return true;
}

/* Empty or constant outputs may only need larger inputs, so they get a few more tries. */
bool find_reference(const struct twins *twins, const struct verify_options *options,
                    struct reference *best, uint64_t *too_large, struct diagnostic *err)
{
    struct guessing g = {.twins = twins, .options = options, .best = best, .err = err};

    best->is_synthetic = true;
    for (int shape = 0; shape < SHAPE_GUESSES && !g.is_over; shape++) {
        if (!try_shape(&g, shape))
            return false;
        g.is_over = g.is_over || g.best_merit > 0 || g.runs >= MOST_BARREN_RUNS ||
                    g.failed_runs >= MOST_FAILED_RUNS;
    }
    *too_large = g.too_large;
    return g.runs > 0;
}

void reference_free(struct reference *reference)
{
    named_free(&reference->inputs);
    named_free(&reference->outputs);
    trace_free(&reference->trace);
}
