#include "targets/tfjs/lowering.h"

/* The order matters to the ANY_OP_RULEs, and to string's rules for the ops of other families. */
const struct rule_set *const tfjs_lowering[] = {&lower_elementwise_rules,
                                                &lower_reduce_rules,
                                                &lower_random_rules,
                                                &lower_signal_rules,
                                                &lower_layout_rules,
                                                &lower_index_rules,
                                                &lower_string_rules,
                                                &lower_matmul_rules,
                                                &lower_nn_rules,
                                                &lower_image_rules,
                                                &lower_control_rules,
                                                &lower_graph_rules,
                                                NULL};

bool has_too_many_axes(const struct node *node)
{
    return MAX(rank_of(input(node, 0)), rank_of(output(node, 0))) > HIGHEST_RANK;
}

int known_axis(const struct value *axis, int rank)
{
    int64_t given = element_of(axis, 0);

    if (given == UNKNOWN_INT || given >= MAX_RANK)
        return UNKNOWN;
    return (int)MAX(given < 0 ? given + rank : given, UNKNOWN);
}
