/* Finds an op's shape rule and kernel. */
#include "ops/core/ops.h"

static const struct {
    shape_rule *shape;
    cpu_kernel *kernel;
} ops[OP_COUNT] = {
#define OP(name, inputs, outputs, traits, attributes, shape, kernel) {shape, kernel},
#include "ir/ops.def"
#undef OP
};

shape_rule *op_shape_rule(enum op op)
{
    return ops[op].shape;
}

cpu_kernel *op_cpu_kernel(enum op op)
{
    return ops[op].kernel;
}
