/* The rule sets and passes that turn what TF.js lacks or gets wrong into what it runs. */
#ifndef TARGETS_TFJS_LOWERING_H
#define TARGETS_TFJS_LOWERING_H

#include "passes/rewrite.h"

/* The sets that see only nodes that some back end would get wrong, in order. NULL ends them. */
extern const struct rule_set *const tfjs_lowering[];

extern const struct rule_set lower_unary_rules, lower_binary_rules, lower_reduce_rules,
    lower_random_rules, lower_signal_rules, lower_shape_rules, lower_layout_rules,
    lower_index_rules, lower_sparse_rules, lower_string_rules, lower_matmul_rules, lower_conv_rules,
    lower_pool_rules, lower_image_rules, lower_control_rules, lower_list_rules, lower_table_rules;
/* Applied before narrow_types, which knows no quantized dtypes. */
extern const struct rule_set lower_quantized_rules;
/* Keeps TF.js right where a tensor turns out empty. They come last: simplifying would undo them. */
extern const struct rule_set empty_guard_rules;

/* So that TF.js keeps boxes whose overlap equals the threshold, as TensorFlow does. */
extern const struct rule_set overlap_tie_rules;

#endif
