/* Finds an op's shape rule and kernel. */
#include "ops/core/op_table.h"

shape_rule *op_shape_rule(enum op op)
{
    return ops[op].shape;
}

cpu_kernel *op_cpu_kernel(enum op op)
{
    return ops[op].kernel;
}
