/* Ceilings on what an input may ask for. They sit well above real models; --limit moves them. */
#ifndef BASE_LIMITS_H
#define BASE_LIMITS_H

#include <stdint.h>

#include "base/error.h"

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
};

extern const struct limits default_limits;

/* The name that --limit takes. */
const char *limit_name(enum limit limit);
/* Fails with a message that names the limit and how to raise it. */
MUST_CHECK bool limit_check(const struct limits *limits, enum limit limit, uint64_t amount,
                            struct error *err);

#endif
