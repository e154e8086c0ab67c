/* The TF.js target, and its pipeline. */
#include "passes/passes.h"
#include "passes/pipeline.h"
#include "targets/tfjs/lowering.h"
#include "targets/tfjs/passes.h"
#include "targets/tfjs/tfjs.h"

#define SETS(...) ((const struct rule_set *const[]){__VA_ARGS__, NULL})
#define SIMPLIFYING &simplify_rules, &control_rules
#define OPTIMIZING                                                                                 \
    SIMPLIFYING, &algebra_rules, &reshape_rules, &transpose_rules, &activation_rules,              \
        &window_rules, &weight_rules
#define TUNING &tune_elementwise_rules, &tune_index_rules, &tune_matmul_rules, &tune_nn_rules

/* The rule that splits complex numbers into parts is offered every op, so no table names these. */
static enum op_fate fate_of_complex(enum op op)
{
    if (op_among(op, OP_Complex, OP_Real, OP_Imag))
        return FATE_MAY_GO;
    return op_among(op, OP_ComplexAbs, OP_Angle, OP_Conj) ? FATE_GONE : FATE_KEPT;
}

static const struct stage stages[] = {
    {"pin-training-inputs", STRIPS | OPTIONAL, .run = pin_training_inputs},
    {"strip-training-layers", STRIPS | OPTIONAL, .run = strip_training_layers},
    {"strip-generators", STRIPS, .run = strip_generators},
    {"freeze-variables", STRIPS, .run = freeze_variables, .removes = VARIABLE_OP},
    {"raise-control-flow", STRIPS, .run = raise_control_flow, .removes = FLAT_CONTROL | ARRAY_OP},
    {"strip-debugging", STRIPS, .run = strip_debugging, .removes = FORWARDS | DEBUGS,
     .fate = fate_of_effects},
    {"float-8bit-arithmetic", STRIPS, .run = float_8bit_arithmetic, .removes = EIGHT_BIT},
    {"simplify", STRIPS, .general = SETS(SIMPLIFYING)},
    {"strip-dropout", STRIPS | OPTIONAL, .run = strip_dropout},
    {"dissolve-lists", REQUIRED, .run = dissolve_lists, .fate = fate_of_lists},
    {"lower-quantized", REQUIRED, .general = SETS(SIMPLIFYING), SETS(&lower_quantized_rules)},
    {"narrow-types", REQUIRED, .run = narrow_types},
    {"lower", REQUIRED, .general = SETS(SIMPLIFYING), tfjs_lowering, .fate = fate_of_complex},
    {"merge-subexpressions", OPTIONAL, .run = merge_subexpressions},
    {"optimize", OPTIONAL, .general = SETS(OPTIMIZING), tfjs_lowering},
    {"optimize-loops", OPTIONAL, .general = SETS(OPTIMIZING, &hoist_rules, &unroll_rules),
     tfjs_lowering},
    {"unroll-long-loops", OPTIONAL | FOR_SPEED,
     .general = SETS(OPTIMIZING, &unroll_long_rules, &step_rules), tfjs_lowering},
    {"merge-subexpressions", OPTIONAL, .run = merge_subexpressions},
    {"optimize-layouts", OPTIONAL, .general = SETS(OPTIMIZING, &unit_transpose_rules),
     tfjs_lowering},
    {"even-channels", OPTIONAL, .run = equalize_layers},
    {"tune", OPTIONAL, .general = SETS(TUNING), tfjs_lowering},
    {"optimize-tuned", OPTIONAL | FOR_SPEED, .general = SETS(OPTIMIZING), tfjs_lowering},
    {"fuse", OPTIONAL, .general = SETS(&fuse_rules), tfjs_lowering},
    {"merge-duplicates", OPTIONAL, .run = merge_duplicates},
    {"shrink-constants", OPTIONAL, .run = shrink_constants},
    {"guard-edge-cases", REQUIRED, .general = SETS(&empty_guard_rules, &overlap_tie_rules)},
    {"lower-guards", REQUIRED, .general = SETS(&webgpu_rules), tfjs_lowering},
    {0},
};

static enum op_support op_support(enum op op, int backend)
{
    enum op_fate fate = pipeline_fate(&tfjs_target, op);

    if (fate != FATE_GONE && tfjs_backends_with(op) & 1U << backend)
        return fate == FATE_KEPT && tfjs_is_unconditional(op, backend) ? SUPPORT_YES
                                                                       : SUPPORT_CHECKED;
    /* The rule for a stateless random op only draws in advance, from constants. */
    if (fate == FATE_KEPT || (op_has(op, RANDOM_OP) && !op_has(op, STATEFUL)))
        return SUPPORT_NO;
    return SUPPORT_REWRITTEN;
}

const struct target tfjs_target = {
    .name = "TF.js",
    .backend_names = (const char *const[]){"cpu", "wasm", "webgl", "webgpu"},
    .backend_count = TFJS_BACKEND_COUNT,
    .favoured_backends = (const unsigned[]){ON_WASM, ON_GPUS},
    .host = "a browser",
    .image_decoder = "tf.browser.fromPixels",
    .audio_decoder = "the Web Audio API",
    .stages = stages,
    .backends_with = tfjs_backends_with,
    .op_support = op_support,
    .has_dtype = tfjs_has_dtype,
    .is_async = tfjs_is_async,
    .judge = tfjs_judge,
    .cost = tfjs_cost,
    .list_kernels = tfjs_list_kernels,
    .review = tfjs_review,
};
