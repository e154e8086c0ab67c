/* Adding nodes to a graph. Each has its types inferred at once, small constant values included. */
#ifndef OPS_EMIT_H
#define OPS_EMIT_H

#include "ops/infer.h"

/* No TensorFlow name holds this, so a made-up name is never mistaken for a source node's. */
#define MADE_UP_MARK "~"

struct builder {
    struct graph *graph;
    const char *scope; /* new nodes are named "scope~Op" */
};

struct node *emit_node(struct builder *b, enum op op, struct values inputs,
                       struct attrs attrs) NEVER_NULL;
/* These return output 0; the others are output(value->def, i). */
struct value *emit(struct builder *b, enum op op, struct values inputs,
                   struct attrs attrs) NEVER_NULL;
struct value *emit1(struct builder *b, enum op op, struct value *x);
struct value *emit2(struct builder *b, enum op op, struct value *x, struct value *y);
struct value *emit3(struct builder *b, enum op op, struct value *x, struct value *y,
                    struct value *z);
/* `op` with the attributes of `model` that its row has, except where `changes` has them too. */
struct value *emit_like(struct builder *b, enum op op, const struct node *model,
                        struct values inputs, struct attrs changes);
/* A copy of `node` with one input changed. */
struct value *emit_with_input(struct builder *b, const struct node *node, int index,
                              struct value *value);

/* These two take over the reference that they are given. */
struct value *emit_constant(struct builder *b, struct constant *constant);
struct value *emit_tensor(struct builder *b, struct tensor *tensor);
struct value *emit_scalar(struct builder *b, enum dtype dtype, double value);
/* An int32 scalar, and an int32 vector. */
struct value *emit_int(struct builder *b, int64_t value);
struct value *emit_int_vector(struct builder *b, const int64_t *values, int count);
#define emit_ints(b, ...)                                                                          \
    emit_int_vector(b, (int64_t[]){__VA_ARGS__}, (int)COUNT_OF(((int64_t[]){__VA_ARGS__})))

/* Returns `x` itself if it has that dtype. */
struct value *emit_cast(struct builder *b, struct value *x, enum dtype dtype);
/* x op k, with k a scalar of x's dtype. */
struct value *emit_with_scalar(struct builder *b, enum op op, struct value *x, double k);
/* At most one dimension may be UNKNOWN. */
struct value *emit_reshape(struct builder *b, struct value *x, const struct shape *shape);
/* Returns `x` itself for the identity. */
struct value *emit_transpose(struct builder *b, struct value *x, const int64_t *permutation,
                             int rank);
/* Returns a lone part itself. */
struct value *emit_concat(struct builder *b, struct values parts, int axis);
struct value *emit_reduce(struct builder *b, enum op op, struct value *x, struct value *axes,
                          bool keep_dims);
/* The size of an axis as an int32 scalar: a constant if it is known. */
struct value *emit_dim(struct builder *b, struct value *x, int axis);

#endif
