/*
 * Quantizes the weights of a conversion. This runs once the float model is verified tightly, so
 * that no budget can hide a wrong rewrite.
 */
#include <fnmatch.h>
#include <math.h>

#include "driver/conversion.h"
#include "quantize/search.h"

enum { SYNTHETIC_BATCHES = 4, SEARCH_BATCHES = 4, MOST_ATTEMPTS = 6 };

/* The search aims this far under the budget, since other samples will have other errors. */
static const double MARGIN = 0.75;
/* Without a budget, a model is ruined by the first error, or by the second if most classes change.
 */
static const double RUINOUS_ERROR = 0.1, NOTICEABLE_ERROR = 0.02;

struct sample_sets {
    struct samples searched, confirming;
};

static const char *dtype_for(enum precision kind)
{
    return kind == PRECISION_FULL ? "float32" : precision_name(kind);
}

static bool take_rules(tf2js_job *job, struct quantizer *quantizer, const char *text)
{
    struct arena *arena = &job->arena;
    size_t length = strcspn(text, ":");
    const char *name = arena_strndup(arena, text, length);
    enum precision kind = precision_from_name(name);

    if (kind == PRECISION_FULL && !streq(name, "float32"))
        return refuse_value(job, OPT_QUANTIZE,
                            "float32, float16, uint16 or uint8, and after a colon any globs", text);
    if (!text[length])
        vec_push(&quantizer->rules, (struct quantize_rule){kind, NULL});
    for (text += length; *text; text += length) {
        text += 1 + strspn(text + 1, " ");
        length = strcspn(text, ",");
        vec_push(&quantizer->rules,
                 (struct quantize_rule){kind, arena_strndup(arena, text, length)});
    }
    return true;
}

bool quantizer_take_options(tf2js_job *job, struct quantizer *quantizer)
{
    const name_vec *given = &job->values[OPT_QUANTIZE];
    const struct quantize_rule *general = NULL;

    quantizer->budget = INFINITY;
    quantizer->searches = given->count == 0 && has_option(job, OPT_MAX_ERROR);
    for (int i = 0; i < given->count; i++)
        if (!take_rules(job, quantizer, given->items[i]))
            return false;
    for (int i = 0; i < quantizer->rules.count; i++) {
        const struct quantize_rule *rule = &quantizer->rules.items[i];

        if (!rule->glob && general && general->kind != rule->kind)
            return bad_usage(
                &job->err,
                OPTION("quantize") " gives both %s and %s for all weights; add globs to one",
                dtype_for(general->kind), dtype_for(rule->kind));
        general = rule->glob ? general : rule;
    }
    return option_amount(job, OPT_MAX_ERROR, &quantizer->budget);
}

void quantizer_free(struct quantizer *quantizer)
{
    vec_free(&quantizer->rules);
    module_free(quantizer->by_channel);
    weights_free(&quantizer->weights);
}

void quantizer_prepare(const struct quantizer *quantizer, const struct module *source)
{
    for (int i = 0; i < quantizer->rules.count; i++)
        if (!quantizer->rules.items[i].glob)
            for_each_module_node (node, source)
                if (node->op == OP_Const)
                    attr_constant(node, "value")->stored_as = (struct quant_params){0};
}

bool quantizer_is_asked(const struct quantizer *quantizer)
{
    return quantizer->searches || quantizer->rules.count > 0;
}

bool quantizer_may_use_8_bits(const struct quantizer *quantizer)
{
    for (int i = 0; i < quantizer->rules.count; i++)
        if (quantizer->rules.items[i].kind == PRECISION_UINT8)
            return true;
    return quantizer->searches;
}

/* A glob may match the weight's name or its layer's, as generated or as in the source. */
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

static void apply_rule(tf2js_job *job, const struct quantize_rule *rule, weight_vec *weights)
{
    bool matched = !rule->glob;

    for (int i = 0; i < weights->count; i++) {
        if (!rule->glob || glob_matches(rule->glob, &weights->items[i])) {
            weights->items[i].chosen = suitable_kind(&weights->items[i], rule->kind);
            matched = true;
        }
    }
    if (!matched) {
        add_warning(&job->diagnostics, NULL, "\"%s\" matches no weight that can be quantized",
                    rule->glob);
        diagnose_remedy(&job->diagnostics, OPTION("json") " lists their names.");
    }
}

static void apply_rules(tf2js_job *job, struct quantizer *quantizer)
{
    for (int with_globs = 0; with_globs <= 1; with_globs++)
        for (int i = 0; i < quantizer->rules.count; i++)
            if ((quantizer->rules.items[i].glob != NULL) == with_globs)
                apply_rule(job, &quantizer->rules.items[i], &quantizer->weights);
}

static bool write_as_chosen(tf2js_job *job, struct conversion *c)
{
    c->writing.quantized.count = 0;
    for (int i = 0; i < c->quantizer.weights.count; i++) {
        const struct weight *weight = &c->quantizer.weights.items[i];

        vec_push(
            &c->writing.quantized,
            weight->is_by_channel
                ? (struct quantized_constant){weight->by_channel.divided, weight->by_channel.params}
                : (struct quantized_constant){weight->constant, weight->as[weight->chosen]});
    }
    module_free(c->quantizer.by_channel);
    c->quantizer.by_channel = module_by_channel(c->pass.module, &c->quantizer.weights);
    c->verifier.is_lossless = false;
    return output_write(job, c);
}

static bool synthesize_samples(tf2js_job *job, const struct verifier *verifier,
                               struct samples *samples, uint64_t first_seed)
{
    struct guess guess = verifier->result.guess;

    for (int i = 0; i < (verifier->result.synthetic_inputs ? SYNTHETIC_BATCHES : 1); i++) {
        guess.seed = verifier->options.seed + first_seed + (uint64_t)i;
        if (!samples_synthesize(samples, verifier->reference, &verifier->options.feeds, guess,
                                &job->err))
            return false;
    }
    return true;
}

/* The search gets the head of the shuffled data, and at most half. The rest confirms its choice. */
static bool choose_samples(tf2js_job *job, const struct conversion *c, struct sample_sets *sets)
{
    const struct verifier *verifier = &c->verifier;
    const struct samples *all = &verifier->data.samples;

    if (c->quantizer.searches &&
        (all->dataset ? all->stretch.count < 2 : !verifier->result.synthetic_inputs))
        add_warning(&job->diagnostics, NULL,
                    "the search is confirmed on the very inputs that it used; give more samples "
                    "with " OPTION("data"));
    if (!all->dataset)
        return synthesize_samples(job, verifier, &sets->confirming, 0) &&
               (!c->quantizer.searches ||
                synthesize_samples(job, verifier, &sets->searched, SYNTHETIC_BATCHES));
    sets->searched = sets->confirming = *all;
    if (c->quantizer.searches && all->stretch.count >= 2) {
        int64_t count =
            MIN(all->stretch.count / 2, SEARCH_BATCHES * MAX(dataset_batch_size(all->dataset), 8));

        sets->searched.stretch = (struct stretch){0, count, true};
        sets->confirming.stretch = (struct stretch){count, all->stretch.count - count, true};
    }
    return true;
}

/* Writes the chosen precisions, reads the files back, and measures their error. */
static bool measure(tf2js_job *job, struct conversion *c, const struct samples *samples)
{
    return write_as_chosen(job, c) &&
           verifier_read_back(job, &c->verifier, staging_path(c->staging)) &&
           verifier_measure(job, &c->verifier, samples, c->quantizer.budget);
}

static bool search_and_confirm(tf2js_job *job, struct conversion *c, const struct sample_sets *sets)
{
    double budget = c->quantizer.budget, aim = budget * MARGIN, found;
    struct search *search = search_new(c->pass.module, &c->quantizer.weights, &sets->searched,
                                       &c->verifier.options.exec, &job->err);
    bool ok = false;

    for (int attempt = 1; search && !ok && attempt <= MOST_ATTEMPTS; attempt++) {
        if (!search_choose(search, attempt < MOST_ATTEMPTS ? aim : -1, &found, &job->err))
            break;
        ok = measure(job, c, &sets->confirming);
        if (!ok && job->err.cause != CAUSE_CHECK)
            break;
        aim = found * MARGIN * budget / MIN(MAX(c->verifier.result.max_error, budget), 16 * budget);
    }
    search_free(search);
    return ok;
}

static void judge_damage(struct verification *result, const struct score *score)
{
    if (result->max_error > RUINOUS_ERROR)
        withhold_verdict(result, OBSTACLE_PRECISION,
                         xformat("quantizing changes an output by %.0f%% of its range",
                                 100 * result->max_error));
    else if (result->max_error > NOTICEABLE_ERROR && score->agreeing * 2 < score->classified)
        withhold_verdict(result, OBSTACLE_PRECISION,
                         xstrdup("quantizing changes the top class of most samples"));
}

static bool measure_as_asked(tf2js_job *job, struct conversion *c, const struct samples *samples)
{
    if (!measure(job, c, samples))
        return job->err.cause == CAUSE_CHECK &&
               with_remedy(&job->err, "Leave " OPTION("quantize") " out, and " OPTION(
                                          "max-error") " picks precisions that meet the budget.");

    if (!has_option(job, OPT_MAX_ERROR))
        judge_damage(&c->verifier.result, &c->verifier.score);
    return true;
}

static bool list_layers_weights(tf2js_job *job, struct conversion *conversion, weight_vec *weights)
{
    struct constant *constant;
    const char *name;

    for (int i = 0; (constant = layers_model_weight(conversion->layers, i, &name)); i++)
        if (!add_weight(weights, name, constant, &job->err))
            return false;
    return true;
}

/* Lists the weights and applies the rules, unless that has been done. */
static bool plan(tf2js_job *job, struct conversion *c)
{
    enter_stage(job, STAGE_QUANTIZING, NULL);
    if (c->quantizer.has_plan)
        return true;
    if (c->kind == TO_LAYERS ? !list_layers_weights(job, c, &c->quantizer.weights)
                             : !find_weights(c->pass.module, &c->quantizer.weights, &job->err))
        return false;
    apply_rules(job, &c->quantizer);
    c->quantizer.has_plan = true;
    return true;
}

bool quantizer_least_bytes(tf2js_job *job, struct conversion *c, uint64_t *bytes)
{
    if (!plan(job, c))
        return false;
    *bytes = c->written.weight_bytes;
    for (int i = 0; i < c->quantizer.weights.count; i++) {
        const struct weight *weight = &c->quantizer.weights.items[i];
        enum precision kind = c->quantizer.searches ? PRECISION_UINT8 : weight->chosen;

        *bytes += weight_bytes(weight, kind);
        *bytes -= MIN(*bytes, weight_bytes(weight, weight->constant->stored_as.kind));
    }
    return true;
}

bool quantize_conversion(tf2js_job *job, struct conversion *c)
{
    struct sample_sets sets = {0};

    if (!plan(job, c))
        return false;
    if (!c->verifier.result.verified)
        return write_as_chosen(job, c);

    bool ok = choose_samples(job, c, &sets) &&
              (c->quantizer.searches ? search_and_confirm(job, c, &sets)
                                     : measure_as_asked(job, c, &sets.confirming));

    samples_free(&sets.searched);
    samples_free(&sets.confirming);
    return source_conclude(job, &c->source, ok);
}

static int most_sensitive_first(const void *a, const void *b)
{
    const struct weight *x = a, *y = b;

    return x->sensitivity != y->sensitivity ? (x->sensitivity > y->sensitivity ? -1 : 1)
                                            : strcmp(x->name, y->name);
}

static void report_weights(tf2js_job *job, cJSON *list, const weight_vec *weights)
{
    struct weight *sorted =
        arena_copy(&job->arena, weights->items, (size_t)weights->count, sizeof *sorted);

    qsort(sorted, (size_t)weights->count, sizeof *sorted, most_sensitive_first);
    for (int i = 0; i < weights->count; i++) {
        cJSON *object = put_object(list, NULL);

        put_text(object, "name", sorted[i].name);
        put_text(object, "dtype", dtype_for(sorted[i].chosen));
        if (sorted[i].is_by_channel)
            put_bool(object, "per_channel", true);
        put_number(object, "bytes", weight_bytes(&sorted[i], sorted[i].chosen));
        if (sorted[i].sensitivity != 0)
            put_number(object, "sensitivity", sorted[i].sensitivity);
    }
}

void report_quantization(tf2js_job *job, const struct conversion *conversion)
{
    const struct quantizer *quantizer = &conversion->quantizer;
    cJSON *object = put_object(job->report, "quantized");
    uint64_t bytes = conversion->written.weight_bytes, float_bytes = bytes;
    int counts[PRECISION_COUNT] = {0}, by_channel = 0;

    for (int i = 0; i < quantizer->weights.count; i++) {
        const struct weight *weight = &quantizer->weights.items[i];

        counts[weight->chosen]++;
        by_channel += weight->is_by_channel;
        float_bytes -= weight->is_by_channel ? tensor_bytes(weight->by_channel.scales) : 0;
        float_bytes += weight_bytes(weight, PRECISION_FULL) - weight_bytes(weight, weight->chosen);
    }
    for (enum precision kind = PRECISION_FLOAT16; kind <= PRECISION_UINT8; kind++)
        put_number(object, precision_name(kind), counts[kind]);
    put_number(object, "per_channel", by_channel);
    put_number(object, "float32_bytes", float_bytes);
    if (isfinite(quantizer->budget))
        put_number(object, "budget", quantizer->budget);
    report_weights(job, put_array(object, "weights"), &quantizer->weights);
}
