/*
 * Pins training switches and dropout rates to their values for inference. It finds them by trying
 * values on copies of the module, and looking at what is left once untaken branches have gone.
 *
 *     If(Placeholder, dropout(x), x)   =>   If(false, dropout(x), x)
 */
#include "base/mention.h"
#include "passes/passes.h"
#include "passes/pin.h"
#include "passes/prepare.h"
#include "passes/roles.h"
#include "passes/strip/dropout.h"
#include "tensor/named.h"

enum { MOST_CANDIDATES = 64 };

/* No model has this rate of its own, and it is exact in every float type. */
static const double PROBE_RATE = 0.3046875;

struct findings {
    bool ok;
    int training_work; /* dropout, batch statistics and updates */
    int noise, layers;
    int probed_keeps, probed_rates;
    name_vec used_inputs;
};

struct pin {
    const char *name; /* of the node, which a copy of the module has too */
    bool is_pinned;
    double value;
};

struct pin_search {
    struct pass *pass;
    VEC(struct pin) candidates;
    bool has_masks, has_choices;
    bool has_failed; /* a trial met a fatal error, which is in pass->err */
};

static bool averages_over_batch(const struct node *node)
{
    const struct node *squares =
        node->op == OP_Mean || node->op == OP_Sum ? input(node, 0)->def : NULL;
    struct ints axes;

    return squares && (squares->op == OP_SquaredDifference || squares->op == OP_Square) &&
           rank_of(input(node, 0)) != 1 && known_ints(input(node, 1), &axes) && axes.count > 0 &&
           axes.count != rank_of(input(node, 0)) && axes.at[0] == 0;
}

static void examine_node(const struct node *node, struct findings *found)
{
    struct dropout_mask mask;

    if (node->op != OP_Cast && node->output_count == 1 && match_mask(output(node, 0), &mask)) {
        found->training_work += mask.keep != 1;
        found->probed_keeps += mask.keep == PROBE_RATE;
        found->probed_rates += mask.keep == 1 - PROBE_RATE;
    }
    found->training_work += averages_over_batch(node) ||
                            (op_has(node->op, FUSED_BATCH_NORM) && attr_bool(node, "is_training"));
    found->noise += (op_has(node->op, RANDOM_OP) && node->op != OP_Multinomial) ||
                    (node->op == OP_Unknown && strstr(node->op_name, "Random"));
    found->layers += is_layer(node);
}

static bool simplify_trial(struct pass *trial, struct findings *found)
{
    static const struct rule_set *const sets[] = {&simplify_rules, &control_rules, NULL};

    if (!tidy_module(trial->module, trial->err) || !raise_control_flow(trial) ||
        !tidy_module(trial->module, trial->err))
        return false;
    /* Updates hang on control edges, so they are counted before those go. */
    for_each_node (node, trial->module->main)
        found->training_work += node->op == OP_AssignVariableOp;
    return strip_debugging(trial) && tidy_module(trial->module, trial->err) &&
           rewrite(trial, sets, NULL);
}

static void pin_number(struct value *value, double number)
{
    struct constant *constant = constant_like(value, number);

    pin_value(value, constant);
    constant_release(constant);
}

static bool is_input(const struct node *node)
{
    return node->op == OP_Placeholder || node->op == OP_PlaceholderWithDefault;
}

static struct node *find_input(const struct graph *graph, const char *name)
{
    for_each_node (node, graph)
        if (is_input(node) && streq(node->name, name))
            return node;
    return NULL;
}

/* Simplifies a copy of the module with the current pins, and returns what is left in it. */
static struct findings try_pins(struct pin_search *search)
{
    const struct pass *pass = search->pass;
    struct diagnostics diagnostics = {0};
    struct diagnostic err;
    struct pass trial = {.module = module_clone(pass->module),
                         .target = pass->target,
                         .options = pass->options,
                         .diagnostics = &diagnostics,
                         .err = &err};
    struct graph *graph = trial.module->main;
    struct findings found = {0};

    /* Else simplifying would give the inputs that are not pinned their defaults. */
    trial.module->has_signature = false;
    for (int i = 0; i < search->candidates.count; i++)
        if (search->candidates.items[i].is_pinned)
            pin_number(output(find_input(graph, search->candidates.items[i].name), 0),
                       search->candidates.items[i].value);
    found.ok = simplify_trial(&trial, &found);
    if (!found.ok && is_fatal(&err)) {
        *pass->err = err;
        search->has_failed = true;
    }
    for_each_module_node (node, trial.module)
        examine_node(node, &found);
    bypass_all_dropout(trial.module);
    graph_prune(graph);
    for_each_node (node, graph)
        if (is_input(node) && node_is_used(node))
            vec_push(&found.used_inputs, module_intern(pass->module, node->name));
    pass_free(&trial);
    module_free(trial.module);
    diagnostics_free(&diagnostics);
    return found;
}

static struct findings try_value(struct pin_search *search, struct pin *candidate, double value)
{
    *candidate = (struct pin){candidate->name, true, value};

    struct findings found = try_pins(search);

    candidate->is_pinned = false;
    vec_free(&found.used_inputs);
    return found;
}

static bool sounds_like_switch(const char *name)
{
    return name_mentions(name, "train phase");
}

/* Whether `a` does more training work than `b`. Noise or extra layers may be what the model is for,
 * so they count only if the input's name suggests a switch. */
static bool trains_more(const struct findings *a, const struct findings *b, const char *name)
{
    bool adds_work =
        a->training_work > b->training_work ||
        (a->training_work == b->training_work && a->noise > b->noise && sounds_like_switch(name));

    return a->ok && b->ok && adds_work &&
           (a->layers == b->layers || (a->layers > b->layers && sounds_like_switch(name)));
}

static void decide_switch(struct pin_search *search, struct pin *candidate)
{
    struct findings off = try_value(search, candidate, 0), on = try_value(search, candidate, 1);

    candidate->value = trains_more(&off, &on, candidate->name);
    candidate->is_pinned = candidate->value != 0 || trains_more(&on, &off, candidate->name);
}

static void decide_rate(struct pin_search *search, struct pin *candidate)
{
    struct findings found = try_value(search, candidate, PROBE_RATE);

    candidate->is_pinned = found.ok && (found.probed_keeps > 0) != (found.probed_rates > 0);
    candidate->value = found.probed_keeps > 0;
}

static bool is_named_input(const struct pass *pass, const struct node *node)
{
    for (int i = 0; i < pass->options->inputs.count; i++) {
        const char *given = pass->options->inputs.items[i];

        if (starts_with(given, node->name) && strchr(":[", given[strlen(node->name)]))
            return true;
    }
    return false;
}

static bool could_be_setting(const struct pass *pass, const struct node *node)
{
    const struct value *value = output(node, 0);
    enum dtype dtype = dtype_of(value);

    return (rank_of(value) == UNKNOWN || shape_elements(shape_of(value)) == 1) && value->uses &&
           (dtype == DT_BOOL || dtype_is_float(dtype) || dtype_is_integer(dtype)) &&
           !is_named_input(pass, node) && find_input(node->graph, node->name) == node;
}

static void survey(struct pin_search *search)
{
    const struct module *module = search->pass->module;

    for_each_node (node, module->main)
        if (search->candidates.count < MOST_CANDIDATES && is_input(node) &&
            could_be_setting(search->pass, node))
            vec_push(&search->candidates, (struct pin){.name = node->name});
    if (search->candidates.count == 0)
        return;
    for_each_module_node (node, module) {
        search->has_masks |= op_among(node->op, OP_RandomUniform, OP_RandomUniformInt,
                                      OP_StatelessRandomUniform, OP_StatelessRandomUniformV2);
        search->has_choices |=
            op_among(node->op, OP_Switch, OP_If, OP_Case, OP_Select, OP_SelectV2);
        search->has_masks |= node->op == OP_Unknown && strstr(node->op_name, "RandomUniform");
    }
}

static enum dtype candidate_dtype(const struct pin_search *search, const struct pin *candidate)
{
    return dtype_of(output(find_input(search->pass->module->main, candidate->name), 0));
}

static void decide(struct pin_search *search)
{
    /* Switches first, since a rate may lie behind one. */
    for (int i = 0; i < search->candidates.count; i++)
        if (!dtype_is_float(candidate_dtype(search, &search->candidates.items[i])) &&
            (search->has_choices || search->has_masks))
            decide_switch(search, &search->candidates.items[i]);
    for (int i = 0; i < search->candidates.count; i++) {
        struct pin *candidate = &search->candidates.items[i];

        if (!dtype_is_float(candidate_dtype(search, candidate)))
            continue;
        if (search->has_masks)
            decide_rate(search, candidate);
        if (!candidate->is_pinned && sounds_like_switch(candidate->name))
            decide_switch(search, candidate);
    }
}

static void pin_for_good(struct pass *pass, struct node *node, double number)
{
    int arg = graph_arg_index(node->graph, node);
    const char *name = arg == UNKNOWN ? node->name : node->graph->arg_names.items[arg];
    struct constant *constant = constant_like(output(node, 0), number);

    vec_push(&pass->pinned_inputs, (struct fixed_input){name, constant});
    pin_value(output(node, 0), constant);
}

/* Applies the pins. Inputs that only training branches read, such as a rate, are pinned too. */
static void pin_decided(struct pin_search *search, const name_vec *used_before)
{
    struct graph *graph = search->pass->module->main;
    struct findings after = try_pins(search);
    struct name_positions still_used = {0};

    positions_add_all(&still_used, &after.used_inputs);
    for (int i = 0; i < search->candidates.count; i++)
        if (search->candidates.items[i].is_pinned)
            pin_for_good(search->pass, find_input(graph, search->candidates.items[i].name),
                         search->candidates.items[i].value);
    for (int i = 0; after.ok && i < used_before->count; i++) {
        struct node *node = positions_find(&still_used, used_before->items[i]) != UNKNOWN
                                ? NULL
                                : find_input(graph, used_before->items[i]);

        if (node && output(node, 0)->uses && dtype_is_plain(dtype_of(output(node, 0))) &&
            !is_named_input(search->pass, node))
            pin_for_good(search->pass, node, name_mentions(node->name, "keep"));
    }
    positions_free(&still_used);
    vec_free(&after.used_inputs);
}

static void suggest_settings(const struct pin_search *search)
{
    for (int i = 0; i < search->candidates.count; i++) {
        const struct pin *candidate = &search->candidates.items[i];
        const struct node *node = find_input(search->pass->module->main, candidate->name);

        if (!node || !output(node, 0)->uses ||
            !(sounds_like_switch(node->name) ||
              (dtype_of(output(node, 0)) == DT_BOOL && search->has_choices)))
            continue;
        diagnose(search->pass->diagnostics,
                 sounds_like_switch(node->name) ? SEVERITY_WARNING : SEVERITY_NOTE,
                 CAUSE_UNSUPPORTED, node->name,
                 "this may be a training switch, but what it changes does not show that, so it "
                 "stays an input");
        diagnose_remedy(search->pass->diagnostics, "To remove it, pass %s or %s.",
                        option_is("set", "%s=false", node->name).text,
                        option_is("set", "%s=true", node->name).text);
    }
}

bool pin_training_inputs(struct pass *pass)
{
    struct pin_search search = {.pass = pass};
    struct findings before = {0};
    bool any_pinned = false;

    survey(&search);
    if (search.has_masks || search.has_choices)
        before = try_pins(&search);
    decide(&search);
    for (int i = 0; i < search.candidates.count; i++)
        any_pinned |= search.candidates.items[i].is_pinned;
    if (any_pinned)
        pin_decided(&search, &before.used_inputs);
    suggest_settings(&search);
    vec_free(&before.used_inputs);
    vec_free(&search.candidates);
    return !search.has_failed;
}
