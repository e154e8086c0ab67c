/* Every pass and rule set. prepare.c and pipeline.c fix their order. */
#ifndef PASSES_PASSES_H
#define PASSES_PASSES_H

#include "passes/rewrite.h"

/* Preparing, which every command does. Types are not inferred yet. */

/* Expands calls, and gives each If, While and Case functions that no other node shares. */
pass_function inline_calls;
/* Moves each table's contents onto its node, and drops what filled it, the module's setup too. */
pass_function bind_tables;
/* Turns what the results need of iterators, queues and ParseExample into Placeholders, named as
 * the tensors were or after the features. Reports decoders, with the command that cuts there. */
pass_function cut_data_sources;
/* Leaves only the variables that some node writes, spelled with VarHandleOp, ReadVariableOp and
 * AssignVariableOp. The others become constants. */
pass_function normalize_variables;

/* Converting. Each finds the types inferred and the graphs pruned, and may leave them neither. */

/* Finds training switches and dropout rates among the inputs, and pins them for inference. */
pass_function pin_training_inputs;
/* Variables become constants, or, if inference writes them, what --state asks for. */
pass_function freeze_variables;
/* Switch, Merge and frames become If and While. */
pass_function raise_control_flow;
/* After this there are no control edges, so nothing that follows need care for them. */
pass_function strip_debugging;
pass_function strip_dropout;
/* TF1's 8-bit arithmetic becomes float arithmetic. */
pass_function float_8bit_arithmetic;
/* Makes the source's own 8-bit kernels keep 32 bits, so that it can be held to the float model. */
void widen_8bit_arithmetic(struct module *reference);
/* Leaves only the lists that TF.js handles rightly; the others become tensors. */
pass_function dissolve_lists;
/* Leaves only the dtypes that TF.js has, after checking ranges. */
pass_function narrow_types;

/* Leaves equal weights apart, so that each layer can still absorb its own scales. */
pass_function merge_subexpressions;
/* Common subexpressions and equal constants. */
pass_function merge_duplicates;
/* Rescales the channels between two layers, so that one range per tensor suits both. */
pass_function even_channels;
/* A large constant of one repeated value becomes a Fill. */
pass_function shrink_constants;

/* One spelling for each op, and the removal of ops that do nothing. */
extern const struct rule_set simplify_rules;
/* Optimizing. Once lowering runs, a rule that would build what TF.js rejects is declined. */
extern const struct rule_set algebra_rules, reshape_rules, transpose_rules, activation_rules,
    window_rules, weight_rules, unit_transpose_rules, fuse_rules;
/* Constant predicates, unused and unchanging loop variables, and the like. */
extern const struct rule_set control_rules;
/* Hoisting and unrolling. */
extern const struct rule_set loop_rules;

#endif
