#include "passes/pipeline.h"

#include "passes/passes.h"
#include "passes/pin.h"
#include "passes/prepare.h"
#include "passes/strip/dropout.h"
#include "passes/tensor_names.h"

#define SETS(...) ((const struct rule_set *const[]){__VA_ARGS__, NULL})
#define SIMPLIFYING &simplify_rules, &control_rules
#define OPTIMIZING                                                                                 \
    SIMPLIFYING, &algebra_rules, &reshape_rules, &transpose_rules, &activation_rules,              \
        &window_rules, &weight_rules

static const struct rule_set *const lowering[] = {
    &lower_unary_rules,  &lower_binary_rules, &lower_reduce_rules,
    &lower_random_rules, &lower_signal_rules, &lower_shape_rules,
    &lower_layout_rules, &lower_index_rules,  &lower_sparse_rules,
    &lower_string_rules, &lower_matmul_rules, &lower_conv_rules,
    &lower_pool_rules,   &lower_image_rules,  &lower_control_rules,
    &lower_list_rules,   &lower_table_rules,  NULL,
};

/* Passes that strip come first, and decide what the source must be fed to agree with the result. */
enum trait { REQUIRED = 0, STRIPS = 1, OPTIONAL = 2 };

/* A pass is a function, or rule sets for the rewrite driver. */
static const struct stage {
    const char *name;
    unsigned traits;
    pass_function *run;
    const struct rule_set *const *general, *const *lowering;
} stages[] = {
    {"pin-training-inputs", STRIPS | OPTIONAL, pin_training_inputs, NULL, NULL},
    {"freeze-variables", STRIPS, freeze_variables, NULL, NULL},
    {"raise-control-flow", STRIPS, raise_control_flow, NULL, NULL},
    {"strip-debugging", STRIPS, strip_debugging, NULL, NULL},
    {"float-8bit-arithmetic", STRIPS, float_8bit_arithmetic, NULL, NULL},
    {"simplify", STRIPS, NULL, SETS(SIMPLIFYING), NULL},
    {"strip-dropout", STRIPS | OPTIONAL, strip_dropout, NULL, NULL},
    {"dissolve-lists", REQUIRED, dissolve_lists, NULL, NULL},
    {"lower-quantized", REQUIRED, NULL, SETS(SIMPLIFYING), SETS(&lower_quantized_rules)},
    {"narrow-types", REQUIRED, narrow_types, NULL, NULL},
    {"lower", REQUIRED, NULL, SETS(SIMPLIFYING), lowering},
    {"merge-subexpressions", OPTIONAL, merge_subexpressions, NULL, NULL},
    {"optimize", OPTIONAL, NULL, SETS(OPTIMIZING), lowering},
    {"optimize-loops", OPTIONAL, NULL, SETS(OPTIMIZING, &loop_rules), lowering},
    {"merge-subexpressions", OPTIONAL, merge_subexpressions, NULL, NULL},
    {"optimize-layouts", OPTIONAL, NULL, SETS(OPTIMIZING, &unit_transpose_rules), lowering},
    {"even-channels", OPTIONAL, even_channels, NULL, NULL},
    {"fuse", OPTIONAL, NULL, SETS(&fuse_rules), lowering},
    {"merge-duplicates", OPTIONAL, merge_duplicates, NULL, NULL},
    {"shrink-constants", OPTIONAL, shrink_constants, NULL, NULL},
    {"guard-edge-cases", REQUIRED, NULL, SETS(&empty_guard_rules, &overlap_tie_rules), NULL},
    {"lower-guards", REQUIRED, NULL, NULL, lowering},
};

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
    for (const struct stage *stage = stages; stage < stages + COUNT_OF(stages); stage++) {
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
    return run_stages(pass, true, NULL);
}

bool run_pipeline(struct pass *pass, struct pipeline_watcher *watcher, unsigned *backends)
{
    if (!run_stages(pass, true, watcher))
        return false;
    if (has_errors(pass))
        return true;
    if (!run_stages(pass, false, watcher))
        return false;
    *backends = tfjs_review(pass->module, &pass->options->support, pass->diagnostics);
    return true;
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

bool pass_strips(const char *name)
{
    for (const struct stage *stage = stages; stage < stages + COUNT_OF(stages); stage++)
        if (streq(stage->name, name))
            return stage->traits & STRIPS;
    return false;
}

bool is_resolved_on_reading(enum op op)
{
    return is_one_of(op_name(op), "Variable VariableV2 Assign AssignAdd AssignSub ResourceGather "
                                  "PartitionedCall StatefulPartitionedCall");
}

bool has_lowering(enum op op)
{
    if (is_resolved_on_reading(op))
        return true;
    for (const struct stage *stage = stages; stage < stages + COUNT_OF(stages); stage++)
        for (const struct rule_set *const *sets = stage->lowering; sets && *sets; sets++)
            for (int i = 0; i < (*sets)->count; i++)
                if ((*sets)->rules[i].op == op)
                    return true;
    return false;
}

bool check_pass_name(const char *name, bool to_disable, struct diagnostic *err)
{
    struct text names = {0};
    bool found = !to_disable && streq(name, "all");

    for (const struct stage *stage = stages; stage < stages + COUNT_OF(stages); stage++) {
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
