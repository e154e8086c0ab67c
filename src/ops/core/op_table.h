/*
 * Each op's shape rule and kernel. The table is static, so a file that looks it up only by constant
 * indices links only those ops.
 */
#ifndef OPS_CORE_OP_TABLE_H
#define OPS_CORE_OP_TABLE_H

#include "ops/core/ops.h"

static const struct {
    shape_rule *shape;
    cpu_kernel *kernel;
} ops[OP_COUNT] = {
#define OP(name, inputs, outputs, traits, attributes, shape, kernel) {shape, kernel},
#include "ir/ops.def"
#undef OP
};

#endif
