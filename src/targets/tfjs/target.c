/* The TF.js target, and its pipeline. */
#include "passes/passes.h"
#include "passes/pipeline.h"
#include "targets/tfjs/lowering.h"
#include "targets/tfjs/tfjs.h"

#define SETS(...) ((const struct rule_set *const[]){__VA_ARGS__, NULL})
#define SIMPLIFYING &simplify_rules, &control_rules
#define OPTIMIZING                                                                                 \
    SIMPLIFYING, &algebra_rules, &reshape_rules, &transpose_rules, &activation_rules,              \
        &window_rules, &weight_rules

static const struct stage stages[] = {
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
    {"lower", REQUIRED, NULL, SETS(SIMPLIFYING), tfjs_lowering},
    {"merge-subexpressions", OPTIONAL, merge_subexpressions, NULL, NULL},
    {"optimize", OPTIONAL, NULL, SETS(OPTIMIZING), tfjs_lowering},
    {"optimize-loops", OPTIONAL, NULL, SETS(OPTIMIZING, &loop_rules), tfjs_lowering},
    {"merge-subexpressions", OPTIONAL, merge_subexpressions, NULL, NULL},
    {"optimize-layouts", OPTIONAL, NULL, SETS(OPTIMIZING, &unit_transpose_rules), tfjs_lowering},
    {"even-channels", OPTIONAL, even_channels, NULL, NULL},
    {"fuse", OPTIONAL, NULL, SETS(&fuse_rules), tfjs_lowering},
    {"merge-duplicates", OPTIONAL, merge_duplicates, NULL, NULL},
    {"shrink-constants", OPTIONAL, shrink_constants, NULL, NULL},
    {"guard-edge-cases", REQUIRED, NULL, SETS(&empty_guard_rules, &overlap_tie_rules), NULL},
    {"lower-guards", REQUIRED, NULL, NULL, tfjs_lowering},
    {0},
};

static enum op_support op_support(enum op op, int backend)
{
    if (tfjs_backends_with(op) & 1U << backend)
        return tfjs_is_unconditional(op) ? SUPPORT_YES : SUPPORT_CHECKED;
    return has_lowering(&tfjs_target, op) ? SUPPORT_REWRITTEN : SUPPORT_NO;
}

const struct target tfjs_target = {
    .name = "TF.js",
    .backend_names = (const char *const[]){"cpu", "wasm", "webgl"},
    .backend_count = TFJS_BACKEND_COUNT,
    .stages = stages,
    .backends_with = tfjs_backends_with,
    .op_support = op_support,
    .has_dtype = tfjs_has_dtype,
    .is_async = tfjs_is_async,
    .judge = tfjs_judge,
    .review = tfjs_review,
};
