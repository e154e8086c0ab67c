/* Declares every shape rule and kernel that ops.def names. Each family's file includes this. */
#ifndef OPS_CORE_OPS_H
#define OPS_CORE_OPS_H

#include "ops/core/kernel.h"

#define OP(name, inputs, outputs, traits, attributes, shape, kernel)                               \
    shape_rule shape;                                                                              \
    cpu_kernel kernel;
#include "ir/ops.def"
#undef OP

/* Shared by many families. */
shape_rule shape_same; /* output 0 is shaped like input 0 */
cpu_kernel cpu_view;   /* each output is that input under the rule's shape; needs OWN_OUTPUTS */

shape_rule *op_shape_rule(enum op op);
cpu_kernel *op_cpu_kernel(enum op op);

#endif
