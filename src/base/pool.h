/* A thread pool for loops whose steps are independent. */
#ifndef BASE_POOL_H
#define BASE_POOL_H

#include <stdint.h>

struct pool;

typedef void range_task(void *context, int64_t begin, int64_t end);

/* `threads` counts the caller; 0 means one per processor. Threads start when first needed. */
struct pool *pool_new(int threads);
void pool_free(struct pool *pool);
int pool_threads(const struct pool *pool);

/*
 * Covers [0, count) with ranges that start at multiples of `grain`, and returns when all are done.
 * How they are cut depends on the thread count, so results must not. A NULL pool, or one that is
 * already at work, runs the loop on the calling thread.
 */
void parallel_for(struct pool *pool, int64_t count, int64_t grain, range_task *task, void *context);

#endif
