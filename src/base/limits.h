/* Ceilings on what an input may ask for. They sit well above real models; an option moves them. */
#ifndef BASE_LIMITS_H
#define BASE_LIMITS_H

#include <stdatomic.h>
#include <stdint.h>

#include "base/diagnostic.h"

/* Of messages, JSON, nested models, function calls and control flow. Bounds all recursion. */
enum { MAX_NESTING = 100 };

enum limit {
    LIMIT_NODES,              /* in a module, also once functions are expanded */
    LIMIT_TENSOR_BYTES,       /* of one tensor */
    LIMIT_DECOMPRESSED_BYTES, /* of one file or archive entry */
    LIMIT_LOOP_ITERATIONS,    /* of all loops in one run */
    LIMIT_COUNT,
};

struct limits {
    uint64_t most[LIMIT_COUNT];
    /* What the process allows. A mapped file that shrinks raises SIGBUS, and fork needs a host
     * without other threads, so the library does neither unless it is told to. */
    bool may_map_files, may_fork;
    const atomic_bool *cancelled; /* set from any thread to stop the work; may be NULL */
};

extern const struct limits default_limits;

/* The name that the option `limit` takes. */
const char *limit_name(enum limit limit);
/* Fails if the host has cancelled. Long loops call this or limit_check, which does the same. */
MUST_CHECK bool check_not_cancelled(const struct limits *limits, struct diagnostic *err);
/* Fails with a message that names the limit and how to raise it. */
MUST_CHECK bool limit_check(const struct limits *limits, enum limit limit, uint64_t amount,
                            struct diagnostic *err);

#endif
