/* Einsum equations, resolved against the ranks of their operands. */
#ifndef OPS_MATMUL_EINSUM_H
#define OPS_MATMUL_EINSUM_H

#include "ir/graph.h"

/* A label is a byte of the equation, or one that stands for an axis of the ellipsis. */
enum { FIRST_ELLIPSIS_LABEL = 256, LABEL_LIMIT = FIRST_ELLIPSIS_LABEL + MAX_RANK };

struct labels {
    int count;
    int at[MAX_RANK];
};

struct einsum {
    bool is_resolved; /* false if an ellipsis covers an unknown rank */
    bool has_ellipsis;
    int operand_count;
    struct labels operands[2], result;
    int64_t sizes[LABEL_LIMIT]; /* each may be UNKNOWN */
};

/* The axis of the batched GEMM that a label belongs to. */
enum label_role { LABEL_BATCH, LABEL_ROW, LABEL_COLUMN, LABEL_SUMMED };

/* `in` holds the types of the operands. */
MUST_CHECK bool einsum_resolve(const struct node *node, const struct type *in, int count,
                               struct einsum *einsum, struct diagnostic *err);
/* The same from the node's inferred types. False if it is invalid or unresolved. */
bool einsum_of_node(const struct node *node, struct einsum *einsum);
/* The first axis with that label, or UNKNOWN. */
int labels_find(const struct labels *labels, int label);
enum label_role einsum_role(const struct einsum *einsum, int label);

#endif
