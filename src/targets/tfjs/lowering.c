#include "targets/tfjs/lowering.h"

const struct rule_set *const tfjs_lowering[] = {
    &lower_unary_rules,  &lower_binary_rules, &lower_reduce_rules,
    &lower_random_rules, &lower_signal_rules, &lower_shape_rules,
    &lower_layout_rules, &lower_index_rules,  &lower_sparse_rules,
    &lower_string_rules, &lower_matmul_rules, &lower_conv_rules,
    &lower_pool_rules,   &lower_image_rules,  &lower_control_rules,
    &lower_list_rules,   &lower_table_rules,  NULL,
};
