/* Runs once the float model is verified tightly, so that no budget can hide a wrong rewrite. */
#include <fnmatch.h>
#include <math.h>

#include "cli/conversion.h"
#include "quantize/search.h"

enum { MADE_UP_BATCHES = 4, SEARCH_BATCHES = 4, MOST_ATTEMPTS = 6 };

/* The search aims this far under the budget, since other samples will have other errors. */
static const double MARGIN = 0.75, WORRYING_ERROR = 0.1;

struct sample_sets {
    struct samples searched, confirming;
};

/* A weight goes by the name that it had in the source, or by its layer's. */
static bool glob_matches(const char *glob, const struct weight *weight)
{
    const char *names[] = {weight->name, weight->user_name};
    bool matches = false;

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char *original = xstrndup(names[i], strcspn(names[i], GENERATED_MARK));

        matches = matches || fnmatch(glob, original, 0) == 0 || fnmatch(glob, names[i], 0) == 0;
        free(original);
    }
    return matches;
}

static void apply_rule(struct cli *cli, const struct quantize_rule *rule, weight_vec *weights)
{
    bool matched = !rule->glob;

    for (int i = 0; i < weights->count; i++) {
        if (!rule->glob || glob_matches(rule->glob, &weights->items[i])) {
            weights->items[i].chosen = suitable_kind(&weights->items[i], rule->kind);
            matched = true;
        }
    }
    if (!matched) {
        add_warning(&cli->diagnostics, NULL, "\"%s\" matches no weight that can be quantized",
                    rule->glob);
        diagnose_remedy(&cli->diagnostics, "--json lists their names.");
    }
}

static void apply_rules(struct cli *cli, struct quantizing *quantizing)
{
    for (int with_globs = 0; with_globs <= 1; with_globs++)
        for (int i = 0; i < quantizing->rules.count; i++)
            if ((quantizing->rules.items[i].glob != NULL) == with_globs)
                apply_rule(cli, &quantizing->rules.items[i], &quantizing->weights);
}

static bool write_as_chosen(struct cli *cli, struct conversion *c)
{
    c->writing.encodings.count = 0;
    for (int i = 0; i < c->quantizing.weights.count; i++) {
        const struct weight *weight = &c->quantizing.weights.items[i];

        if (weight->chosen != ENCODING_NONE)
            vec_push(&c->writing.encodings,
                     (struct encoded_constant){weight->constant, weight->as[weight->chosen]});
    }
    return write_model(cli, c);
}

static bool make_up_set(struct cli *cli, const struct checking *checking, struct samples *samples,
                        uint64_t first_seed)
{
    struct guess guess = checking->result.guess;

    for (int i = 0; i < (checking->result.made_up_inputs ? MADE_UP_BATCHES : 1); i++) {
        guess.seed = checking->options.seed + first_seed + (uint64_t)i;
        if (!samples_make_up(samples, checking->reference, &checking->options.feeds, guess,
                             &cli->err))
            return false;
    }
    return true;
}

/* The search gets the head of the shuffled data, and at most half. The rest confirms its choice. */
static bool choose_samples(struct cli *cli, const struct conversion *c, struct sample_sets *sets)
{
    const struct checking *checking = &c->checking;
    const struct samples *all = &checking->data.samples;

    if (c->quantizing.searches &&
        (all->dataset ? all->stretch.count < 2 : !checking->result.made_up_inputs))
        add_warning(
            &cli->diagnostics, NULL,
            "the search is confirmed on the very inputs that it used; give more samples with "
            "--data");
    if (!all->dataset)
        return make_up_set(cli, checking, &sets->confirming, 0) &&
               (!c->quantizing.searches ||
                make_up_set(cli, checking, &sets->searched, MADE_UP_BATCHES));
    sets->searched = sets->confirming = *all;
    if (c->quantizing.searches && all->stretch.count >= 2) {
        int64_t count =
            MIN(all->stretch.count / 2, SEARCH_BATCHES * MAX(dataset_batch_size(all->dataset), 8));

        sets->searched.stretch = (struct stretch){0, count, true};
        sets->confirming.stretch = (struct stretch){count, all->stretch.count - count, true};
    }
    return true;
}

/* On the files as they were written. */
static bool measure(struct cli *cli, struct conversion *c, const struct samples *samples)
{
    return write_as_chosen(cli, c) &&
           checking_read_back(cli, &c->checking, staging_path(c->staging)) &&
           checking_measure(cli, &c->checking, samples, c->quantizing.budget);
}

static bool search_and_confirm(struct cli *cli, struct conversion *c,
                               const struct sample_sets *sets)
{
    double budget = c->quantizing.budget, aim = budget * MARGIN, found;
    struct search *search = search_new(c->pass.module, &c->quantizing.weights, &sets->searched,
                                       &c->checking.options.exec, &cli->err);
    bool ok = false;

    for (int attempt = 1; search && !ok && attempt <= MOST_ATTEMPTS; attempt++) {
        if (!search_choose(search, attempt < MOST_ATTEMPTS ? aim : -1, &found, &cli->err))
            break;
        ok = measure(cli, c, &sets->confirming);
        if (!ok && cli->err.cause != CAUSE_CHECK)
            break;
        aim = found * MARGIN * budget / MIN(MAX(c->checking.result.max_error, budget), 16 * budget);
    }
    search_free(search);
    return ok;
}

static bool measure_as_asked(struct cli *cli, struct conversion *c, const struct samples *samples)
{
    if (!measure(cli, c, samples))
        return cli->err.cause == CAUSE_CHECK &&
               with_remedy(
                   &cli->err,
                   "Leave --quantize out, and --max-error picks precisions that meet the budget.");

    double error = c->checking.result.max_error;

    if (error > WORRYING_ERROR && !has_option(&cli->args, OPT_MAX_ERROR)) {
        if (isfinite(error))
            add_warning(&cli->diagnostics, NULL,
                        "quantizing changes an output by %.0f%% of its range", 100 * error);
        else
            add_warning(&cli->diagnostics, NULL,
                        "quantizing changes an output's shape, or makes it NaN or infinite");
        diagnose_remedy(
            &cli->diagnostics,
            "In place of --quantize, --max-error 0.02 picks a precision for each weight.");
    }
    return true;
}

bool quantize_conversion(struct cli *cli, struct conversion *c)
{
    struct sample_sets sets = {0};

    if (c->kind == TO_LAYERS ? !list_layers_weights(cli, c, &c->quantizing.weights)
                             : !find_weights(c->pass.module, &c->quantizing.weights, &cli->err))
        return false;
    apply_rules(cli, &c->quantizing);
    if (!c->checking.result.verified)
        return write_as_chosen(cli, c);

    bool ok = choose_samples(cli, c, &sets) &&
              (c->quantizing.searches ? search_and_confirm(cli, c, &sets)
                                      : measure_as_asked(cli, c, &sets.confirming));

    samples_free(&sets.searched);
    samples_free(&sets.confirming);
    return source_conclude(cli, &c->source, ok);
}
