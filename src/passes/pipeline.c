#include "passes/pipeline.h"

#include "passes/passes.h"
#include "passes/pin.h"
#include "passes/prepare.h"
#include "passes/strip/dropout.h"
#include "passes/tensor_names.h"

static bool run_stage(struct pass *pass, const struct stage *stage)
{
    /* The driver itself leaves the module tidy. */
    if (!stage->run)
        return rewrite(pass, stage->general, stage->lowering);
    return stage->run(pass) && tidy_module(pass->module, pass->err);
}

static bool has_errors(const struct pass *pass)
{
    return pass->diagnostics->totals[SEVERITY_ERROR] > 0;
}

/* Every pass counts on the stripping ones. After those, errors pile up, to be reported at once. */
static bool run_stages(struct pass *pass, bool stripping, struct pipeline_watcher *watcher)
{
    for (const struct stage *stage = pass->target->stages; stage->name; stage++) {
        if ((bool)(stage->traits & STRIPS) != stripping ||
            (stage->traits & OPTIONAL && pass_is_disabled(pass, stage->name)))
            continue;
        if (!run_stage(pass, stage) || (watcher && !watcher->after(watcher, pass, stage->name)))
            return false;
        if (stripping && has_errors(pass))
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
    if (stripped->bypassed_dropout)
        bypass_all_dropout(reference);
    return tidy_module(reference, err);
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

bool is_resolved_on_reading(enum op op)
{
    return is_one_of(op_name(op), "Variable VariableV2 Assign AssignAdd AssignSub ResourceGather "
                                  "PartitionedCall StatefulPartitionedCall");
}

bool has_lowering(const struct target *target, enum op op)
{
    if (is_resolved_on_reading(op))
        return true;
    for (const struct stage *stage = target->stages; stage->name; stage++)
        for (const struct rule_set *const *sets = stage->lowering; sets && *sets; sets++)
            for (int i = 0; i < (*sets)->count; i++)
                if ((*sets)->rules[i].op == op)
                    return true;
    return false;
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
        if (applies && !strstr(text_string(&names), stage->name))
            text_addf(&names, "%s%s", names.size ? ", " : "", stage->name);
    }
    if (!found) {
        error_set(err, CAUSE_USAGE, "there is no %s named %s",
                  to_disable ? "optional pass or rule" : "pass", name);
        set_remedy(err, "The passes are %s.", text_string(&names));
    }
    text_free(&names);
    return found;
}
