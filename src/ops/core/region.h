/* Strided windows onto tensors, and the one copy routine behind every op that moves elements. */
#ifndef OPS_CORE_REGION_H
#define OPS_CORE_REGION_H

#include "base/pool.h"
#include "tensor/tensor.h"

/* Room to split every axis of a tensor in two. */
enum { MAX_REGION_RANK = 2 * MAX_RANK };

/* The element at index i is element `first + sum(i[k] * steps[k])` of the tensor. */
struct region {
    int rank;
    int64_t first;
    int64_t sizes[MAX_REGION_RANK];
    int64_t steps[MAX_REGION_RANK]; /* zero repeats an element, and negative reverses */
};

/* All of a tensor of that known shape. */
struct region region_of(const struct shape *shape);
/* A tensor of the shape `from`, repeated to fill a shape that it broadcasts to. */
struct region region_broadcast(const struct shape *from, const struct shape *to);
void region_append(struct region *region, int64_t size, int64_t step);
/* Keeps `size` positions along an axis, `stride` apart, from `begin` on. */
void region_narrow(struct region *region, int axis, int64_t begin, int64_t size, int64_t stride);

/* Copies between regions of equal sizes that do not overlap, in tensors of any one dtype. */
void region_copy(struct pool *pool, struct tensor *to, const struct region *to_region,
                 const struct tensor *from, const struct region *from_region);
/* The same, where one side is a whole tensor of as many elements, taken in row-major order. */
void region_read(struct pool *pool, struct tensor *to, const struct tensor *from,
                 const struct region *region);
void region_write(struct pool *pool, struct tensor *to, const struct region *region,
                  const struct tensor *from);

#endif
