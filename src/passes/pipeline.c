#include "passes/pipeline.h"

#include "passes/passes.h"
#include "passes/pin.h"
#include "passes/prepare.h"
#include "passes/strip/dropout.h"
#include "passes/tensor_names.h"

static bool run_stage(struct pass *pass, const struct stage *stage)
{
    /* The rewrite driver leaves the module pruned and inferred by itself. */
    if (!stage->run)
        return rewrite(pass, stage->general, stage->lowering);
    return stage->run(pass) && tidy_module(pass->module, pass->err);
}

/* An error while stripping stops the run, since later passes rely on that work. After stripping,
 * errors are collected so that they can be reported together. */
static bool run_stages(struct pass *pass, bool stripping, struct pipeline_watcher *watcher)
{
    for (const struct stage *stage = pass->target->stages; stage->name; stage++) {
        if ((bool)(stage->traits & STRIPS) != stripping ||
            (stage->traits & FOR_SPEED && !pass->options->favoured_backends) ||
            (stage->traits & OPTIONAL && pass_is_disabled(pass, stage->name)))
            continue;
        if (!check_not_cancelled(pass->module->limits, pass->err) || !run_stage(pass, stage) ||
            (watcher && !watcher->after(watcher, pass, stage->name)))
            return false;
        if (stripping && pass->diagnostics->totals[SEVERITY_ERROR] > 0)
            break;
    }
    return true;
}

bool run_stripping(struct pass *pass)
{
    return run_stages(pass, true, NULL) && diagnostics_check(pass->diagnostics, pass->err);
}

bool run_pipeline(struct pass *pass, struct pipeline_watcher *watcher, unsigned *backends)
{
    if (!run_stages(pass, true, watcher) || !diagnostics_check(pass->diagnostics, pass->err) ||
        !run_stages(pass, false, watcher))
        return false;
    *backends = pass->target->review(pass->module, &pass->options->support, pass->diagnostics);
    return diagnostics_check(pass->diagnostics, pass->err);
}

/* Makes the reference as random as the result is. What the passes say has been said before. */
static bool strip_randomness(struct module *reference, const struct pass *stripped,
                             struct diagnostic *err)
{
    struct diagnostics repeated = {0};
    struct pass pass = {.module = reference,
                        .target = stripped->target,
                        .options = stripped->options,
                        .diagnostics = &repeated,
                        .err = err};
    bool ok = !stripped->bypassed_layers || strip_training_layers(&pass);

    if (ok && stripped->bypassed_dropout)
        bypass_all_dropout(reference);
    ok = ok && (!stripped->dropped_generators ||
                (tidy_module(reference, err) && strip_generators(&pass)));
    pass_free(&pass);
    diagnostics_free(&repeated);
    return ok;
}

bool pin_reference(struct module *reference, const struct pass *stripped, struct diagnostic *err)
{
    struct name_index index = {0};

    name_index_build(&index, reference->main);
    for (int i = 0; i < stripped->pinned_inputs.count; i++) {
        struct value *value =
            find_tensor(&index, stripped->pinned_inputs.items[i].name, PREFER_INPUTS, err);

        if (value)
            pin_value(value, stripped->pinned_inputs.items[i].value);
    }
    name_index_free(&index);
    if (!drop_unrunnable_extras(reference, err) || !infer_graph(reference->main, err))
        return false;
    widen_8bit_arithmetic(reference);
    return strip_randomness(reference, stripped, err) && tidy_module(reference, err);
}

static bool has_rule(const struct rule_set *const *sets, const char *name)
{
    for (; sets && *sets; sets++)
        for (int i = 0; i < (*sets)->count; i++)
            if (streq((*sets)->rules[i].name, name))
                return true;
    return false;
}

bool pass_strips(const struct target *target, const char *name)
{
    for (const struct stage *stage = target->stages; stage->name; stage++)
        if (streq(stage->name, name))
            return stage->traits & STRIPS;
    return false;
}

static enum op_fate fate_by_rules(const struct rule_set *const *sets, enum op op,
                                  enum op_fate least)
{
    enum op_fate fate = FATE_KEPT;

    for (; sets && *sets; sets++)
        for (int i = 0; i < (*sets)->count; i++)
            if ((*sets)->rules[i].op == op)
                fate = MAX(fate, MAX((*sets)->rules[i].fate, least));
    return fate;
}

enum op_fate pipeline_fate(const struct target *target, enum op op)
{
    enum op_fate fate = fate_on_preparing(op);

    for (const struct stage *stage = target->stages; stage->name; stage++) {
        if (stage->traits & OPTIONAL)
            continue;

        enum op_fate declared = stage->fate ? stage->fate(op) : FATE_KEPT,
                     general = fate_by_rules(stage->general, op, FATE_KEPT),
                     lowered = fate_by_rules(stage->lowering, op, FATE_MAY_GO);

        if (op_has(op, stage->removes))
            return FATE_GONE;
        fate = MAX(MAX(fate, declared), MAX(general, lowered));
    }
    return fate;
}

static bool is_repeat(const struct target *target, const struct stage *stage)
{
    const struct stage *first = target->stages;

    while (!streq(first->name, stage->name))
        first++;
    return first != stage;
}

bool check_pass_name(const struct target *target, const char *name, bool to_disable,
                     struct diagnostic *err)
{
    struct text names = {0};
    bool found = !to_disable && streq(name, "all");

    for (const struct stage *stage = target->stages; stage->name; stage++) {
        bool applies = !to_disable || stage->traits & OPTIONAL;

        found = found || (applies && streq(name, stage->name)) ||
                (to_disable && (has_rule(stage->general, name) || has_rule(stage->lowering, name)));
        if (applies && !is_repeat(target, stage))
            text_add_item(&names, stage->name);
    }
    if (!found) {
        error_set(err, CAUSE_USAGE, "there is no %s named %s",
                  to_disable ? "optional pass or rule" : "pass", name);
        set_remedy(err, "The passes are %s.", text_string(&names));
    }
    text_free(&names);
    return found;
}
