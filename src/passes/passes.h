/* The passes and rule sets that hold for any target. A target's stages fix their order. */
#ifndef PASSES_PASSES_H
#define PASSES_PASSES_H

#include "passes/rewrite.h"

/* Preparing, which every command does. Types are not inferred yet. */
pass_function inline_calls, bind_tables, cut_data_sources, normalize_variables;

/* Converting. Each finds the types inferred and the graphs pruned, and may leave them neither. */
pass_function pin_training_inputs, strip_training_layers, strip_generators, freeze_variables,
    raise_control_flow, strip_dropout, float_8bit_arithmetic, equalize_layers, shrink_constants;
/* After this there are no control edges, so later passes need not handle them. */
pass_function strip_debugging;
fate_function fate_of_effects;
/* Both merge common subexpressions. The first leaves equal weights apart, so that each layer can
 * still absorb its own scales. */
pass_function merge_subexpressions, merge_duplicates;

/* Makes the source's own 8-bit kernels keep 32 bits, so that it can be compared with the result. */
void widen_8bit_arithmetic(struct module *reference);

extern const struct rule_set simplify_rules, control_rules, hoist_rules, algebra_rules,
    reshape_rules, transpose_rules, unit_transpose_rules, activation_rules, window_rules,
    weight_rules;

#endif
