/*
 * The faults that only webgpu has. Most are shaders that do not compile, which throws nothing and
 * leaves zeros or another tensor's bytes. The last stage mends them, so earlier ones ignore them.
 */
#ifndef TARGETS_TFJS_WEBGPU_FAULTS_H
#define TARGETS_TFJS_WEBGPU_FAULTS_H

#include "targets/tfjs/predicates.h"

enum { MOST_WEBGPU_OPERANDS = 7 }; /* a shader has 8 buffers, and one is its result */

enum webgpu_fault {
    WEBGPU_RIGHT,
    WEBGPU_MOVES_INTEGERS,
    WEBGPU_READS_RELABELLED,
    WEBGPU_VECTOR_AT_RANK_5,
    WEBGPU_MANY_OPERANDS,
    WEBGPU_REVERSE_SCAN,
    WEBGPU_SPLIT_TRANSPOSED,
    WEBGPU_COUNTS_INTEGERS,
    WEBGPU_PICKS_ANY_TIE,
    WEBGPU_KEEPS_AXIS,
    WEBGPU_MANY_ROWS,
};

/* Returns the node's first fault. */
enum webgpu_fault webgpu_fault_of(const struct node *node);
void judge_on_webgpu(const struct node *node, struct verdict *verdict);
/* Whether any node of the op can have a fault. */
bool webgpu_may_fail(enum op op);

/* Whether the op may return an input's own buffer, under another shape or name. */
bool may_share_buffer(const struct node *node);
/* Whether the node casts integers or booleans to float32. webgpu keeps their buffer as it is. */
bool relabels(const struct node *node);
/* Returns the operand that is a short vector beside a tensor of rank 5 or 6, or UNKNOWN. */
int vector_beside_rank_5(const struct node *node);

#endif
