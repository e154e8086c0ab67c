/* What MatMul, BatchMatMul and their variants have in common. */
#ifndef OPS_MATMUL_MATMUL_H
#define OPS_MATMUL_MATMUL_H

#include "ir/graph.h"

/* Whether operand 0 or 1 has its last two axes swapped first. */
static inline bool matmul_transposes(const struct node *node, int operand)
{
    if (attr_find(node, "adj_x"))
        return attr_bool(node, operand == 0 ? "adj_x" : "adj_y");
    return attr_bool(node, operand == 0 ? "transpose_a" : "transpose_b");
}

#endif
