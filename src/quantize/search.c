/*
 * Independent rounding errors add up in their squares. So each step down in precision has a price,
 * in squared output error per byte saved, and the best choice for any budget takes the cheapest
 * steps first. How many of them fit is found by bisection, with real runs.
 */
#include "quantize/search.h"

#include <math.h>

#include "ops/core/infer.h"
#include "verify/runner.h"
#include "verify/score.h"

/* Only this many of the largest weights get a run each. The rest go to 16 bits at most. */
enum { MOST_MEASURED = 96 };

struct move {
    struct weight *weight;
    enum precision kind;
    double price;
    bool is_by_channel;
};

struct search {
    const struct module *module;
    weight_vec *weights;
    const struct samples *samples;
    struct exec_options exec;
    struct progress *progress;
    struct strmap by_constant;
    VEC(named_tensors) references; /* for each batch */
    VEC(struct move) moves;
    int most_moves; /* the most that the next choice may take */
};

struct measured_step {
    struct search *search;
    struct module *module;
    struct session *session;
    int batches;
    struct score score;
};

static bool store_as_chosen(const struct search *search, struct node *node, struct diagnostic *err)
{
    const struct weight *weight = strmap_get_bytes(
        &search->by_constant, attr_get(node, "value")->constants, sizeof(struct constant *));

    if (!weight || weight->chosen == weight->constant->stored_as.kind)
        return true;

    struct tensor *values = weight_as_stored(weight, err);

    if (!values)
        return false;

    struct constant *constant = constant_from_tensor(values);

    node_set_attr(node, TENSOR_ATTR("value", constant));
    constant_release(constant);
    infer_node(node);
    return true;
}

/* The first trial, with nothing chosen, records the references. */
static bool try_batch(void *context, const struct batch *batch, struct diagnostic *err)
{
    struct measured_step *trial = context;
    struct search *search = trial->search;
    named_tensors outputs = {0};

    if (!run_session_by_name(trial->session, trial->module, &batch->inputs, &outputs, err))
        return false;
    if (trial->batches == search->references.count) {
        for (int i = 0; i < outputs.count; i++)
            outputs.items[i].name =
                search->module->main->result_names.items[i]; /* outlives the trial */
        vec_push(&search->references, outputs);
    } else {
        score_add(&trial->score, batch, &outputs, &search->references.items[trial->batches]);
        named_free(&outputs);
    }
    trial->batches++;
    return true;
}

static bool run_trial(struct search *search, const struct samples *samples, struct score *score,
                      struct diagnostic *err)
{
    struct measured_step trial = {.search = search, .module = module_clone(search->module)};
    bool ok = check_not_cancelled(search->module->limits, err);

    for_each_graph (graph, trial.module)
        for_each_node (node, graph)
            ok = ok && (node->op != OP_Const || store_as_chosen(search, node, err));
    trial.session = ok ? session_new(trial.module, &search->exec, err) : NULL;
    ok = trial.session && samples_visit(samples, try_batch, &trial, NULL, NULL, err);
    *score = trial.score;
    session_free(trial.session);
    module_free(trial.module);
    return ok;
}

static int largest_first(const void *a, const void *b)
{
    const struct weight *x = *(struct weight *const *)a, *y = *(struct weight *const *)b;

    if (x->constant->count != y->constant->count)
        return x->constant->count > y->constant->count ? -1 : 1;
    return x < y ? -1 : 1;
}

static enum precision best_of_16_bits(const struct weight *weight)
{
    bool has_half = weight->as[PRECISION_FLOAT16].kind != PRECISION_FULL,
         has_levels = weight->as[PRECISION_UINT16].kind != PRECISION_FULL;

    if (has_half &&
        (!has_levels || weight->noise[PRECISION_FLOAT16] < weight->noise[PRECISION_UINT16]))
        return PRECISION_FLOAT16;
    return weight->as[PRECISION_UINT16].kind;
}

/* `gain` is the squared output error that a unit of squared error in the weight causes. */
static void add_moves(struct search *search, struct weight *weight, double gain, bool to_8_bits)
{
    enum precision wide = best_of_16_bits(weight), kept = weight->constant->stored_as.kind;
    double count = (double)weight->constant->count, price = 0;
    double saved = count; /* by the next move */

    if (kept == PRECISION_FULL && wide != PRECISION_FULL) {
        price = gain * weight->noise[wide] / (2 * count);
        vec_push(&search->moves, (struct move){weight, wide, price, false});
    }
    if (!to_8_bits || kept == PRECISION_UINT8)
        return;
    if (weight->by_channel.scales) {
        saved = weight->by_channel.extra_bytes;
        price = MAX(price, gain * weight->by_channel.noise / (count - saved));
        vec_push(&search->moves, (struct move){weight, PRECISION_UINT8, price, true});
    }
    if (weight->as[PRECISION_UINT8].kind != PRECISION_FULL) {
        price = MAX(price, gain * weight->noise[PRECISION_UINT8] / saved);
        vec_push(&search->moves, (struct move){weight, PRECISION_UINT8, price, false});
    }
}

static bool measure_gain(struct search *search, struct weight *weight, double *gain,
                         struct diagnostic *err)
{
    struct samples few = samples_head(search->samples, 1);
    struct score score;

    if (weight->chosen == PRECISION_UINT8)
        return true;
    consider_channels(weight);
    weight->is_by_channel = weight->by_channel.scales != NULL;
    weight->chosen = weight->is_by_channel || weight->as[PRECISION_UINT8].kind != PRECISION_FULL
                         ? PRECISION_UINT8
                         : best_of_16_bits(weight);

    bool ok = run_trial(search, &few, &score, err);
    double squared = MIN(score_mean_square(&score), 1e6);
    double noise = weight->is_by_channel ? weight->by_channel.noise : weight->noise[weight->chosen];

    *gain = noise > 0 ? squared / noise : 0;
    weight->sensitivity = weight->chosen == PRECISION_UINT8 ? sqrt(squared) : 0;
    weight->chosen = weight->constant->stored_as.kind;
    weight->is_by_channel = false;
    score_free(&score);
    return ok;
}

static int cheapest_first(const void *a, const void *b)
{
    const struct move *x = a, *y = b;

    if (x->price != y->price)
        return x->price < y->price ? -1 : 1;
    if (x->weight != y->weight)
        return x->weight < y->weight ? -1 : 1;
    return x->kind != y->kind ? (int)x->kind - (int)y->kind : y->is_by_channel - x->is_by_channel;
}

static bool price_moves(struct search *search, struct diagnostic *err)
{
    int count = search->weights->count, measured = MIN(count, MOST_MEASURED);
    struct weight **sorted = xcalloc((size_t)count, sizeof(struct weight *));
    double gain = 0, worst = 0;
    bool ok = true;

    for (int i = 0; i < count; i++)
        sorted[i] = &search->weights->items[i];
    qsort(sorted, (size_t)count, sizeof(struct weight *), largest_first);
    for (int i = 0; ok && i < count; i++) {
        progress_update(search->progress, "weighing the weights", (uint64_t)i, (uint64_t)measured);
        ok = i >= measured || measure_gain(search, sorted[i], &gain, err);
        worst = MAX(worst, gain);
        add_moves(search, sorted[i], i < measured ? gain : worst, i < measured);
    }
    if (search->moves.count > 0)
        qsort(search->moves.items, (size_t)search->moves.count, sizeof(struct move),
              cheapest_first);
    search->most_moves = search->moves.count;
    free(sorted);
    return ok;
}

struct search *search_new(const struct module *module, weight_vec *weights,
                          const struct samples *samples, const struct exec_options *exec,
                          struct diagnostic *err)
{
    struct search *search = xcalloc(1, sizeof *search);
    struct score unused;
    bool ok = true;

    *search = (struct search){.module = module,
                              .weights = weights,
                              .samples = samples,
                              .exec = {.pool = exec->pool, .keep_weights = true},
                              .progress = exec->progress};
    for (int i = 0; ok && i < weights->count; i++) {
        strmap_put_bytes(&search->by_constant, &weights->items[i].constant,
                         sizeof(struct constant *), &weights->items[i]);
        ok = constant_pin(weights->items[i].constant, err) != NULL;
    }
    if (ok && run_trial(search, samples, &unused, err) && price_moves(search, err))
        return search;
    search_free(search);
    return NULL;
}

void search_free(struct search *search)
{
    if (!search)
        return;
    for (int i = 0; i < search->references.count; i++)
        named_free(&search->references.items[i]);
    vec_free(&search->references);
    vec_free(&search->moves);
    strmap_free(&search->by_constant);
    free(search);
}

static void take_moves(struct search *search, int count)
{
    for (int i = 0; i < search->weights->count; i++) {
        search->weights->items[i].chosen = search->weights->items[i].constant->stored_as.kind;
        search->weights->items[i].is_by_channel = false;
    }
    for (const struct move *move = search->moves.items; count-- > 0; move++) {
        move->weight->chosen = move->kind;
        move->weight->is_by_channel = move->is_by_channel;
    }
}

bool search_choose(struct search *search, double budget, double *error, struct diagnostic *err)
{
    int fitting = 0, most = MAX(search->most_moves, 0);

    *error = 0;
    /* All of them first, which often fits. */
    for (int tried = most; fitting < most; tried = (fitting + most + 1) / 2) {
        struct score score;

        progress_update(search->progress, "choosing precisions",
                        (uint64_t)search->moves.count - (uint64_t)most + (uint64_t)fitting,
                        (uint64_t)search->moves.count);
        take_moves(search, tried);

        bool ok = run_trial(search, search->samples, &score, err);
        double found = score_max_error(&score);

        score_free(&score);
        if (!ok)
            return false;
        if (found <= budget) {
            fitting = tried;
            *error = found;
        } else {
            most = tried - 1;
        }
    }
    take_moves(search, fitting);
    search->most_moves = fitting - 1;
    return true;
}
