/* The operands of DenseToDenseSetOperation and its sparse kin. */
#ifndef OPS_INDEX_SETS_H
#define OPS_INDEX_SETS_H

#include "ir/graph.h"

/* The inputs that make up an operand. `indices` and `shape` are UNKNOWN for a dense one. */
struct set_operand {
    int indices, values, shape;
};

/* `side` is 0 for the operand a, and 1 for b. */
struct set_operand set_operand_of(const struct node *node, int side);

#endif
