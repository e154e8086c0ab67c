/* Walks the output of a broadcasting op in stretches along which each operand has one stride. */
#ifndef OPS_CORE_BROADCAST_H
#define OPS_CORE_BROADCAST_H

#include "ops/core/kernel.h"

enum {
    MAX_OPERANDS = 3,
    /* Below this many elements, handing work to another thread costs more than it saves. */
    ELEMENTWISE_GRAIN = 1 << 14,
};

/* Output element `out + i` comes from element `in[k] + i * step[k]` of operand k. */
struct broadcast_stretch {
    int64_t count, out, in[MAX_OPERANDS];
    int step[MAX_OPERANDS]; /* 0 or 1; never 0 for all operands */
};

typedef void stretch_task(void *context, const struct broadcast_stretch *stretch);

/* Each operand's shape must broadcast to `out`. */
void for_each_stretch(struct pool *pool, const struct shape *out, const struct shape *operands,
                      int operand_count, stretch_task *task, void *context);
/* The same over a kernel's output 0 and inputs, with the call as context. */
void for_each_stretch_of(struct kernel_call *call, stretch_task *task);

static inline int64_t stretch_index(const struct broadcast_stretch *stretch, int operand, int64_t i)
{
    return stretch->in[operand] + i * stretch->step[operand];
}

#endif
