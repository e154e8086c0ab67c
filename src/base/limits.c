#include "base/limits.h"

#include <inttypes.h>

#include "base/mention.h"
#include "base/os.h"

const struct limits default_limits = {.may_map_files = true,
                                      .may_fork = true,
                                      .most = {
                                          [LIMIT_NODES] = 2000000,
                                          [LIMIT_TENSOR_BYTES] = UINT64_C(4) << 30,
                                          [LIMIT_DECOMPRESSED_BYTES] = UINT64_C(4) << 30,
                                          [LIMIT_LOOP_ITERATIONS] = 1000000,
                                      }};

static const struct {
    const char *name, *unit;
} descriptions[LIMIT_COUNT] = {
    [LIMIT_NODES] = {"nodes", "nodes"},
    [LIMIT_TENSOR_BYTES] = {"tensor-bytes", "bytes in one tensor"},
    [LIMIT_DECOMPRESSED_BYTES] = {"decompressed-bytes", "decompressed bytes"},
    [LIMIT_LOOP_ITERATIONS] = {"loop-iterations", "loop iterations"},
};

const char *limit_name(enum limit limit)
{
    return descriptions[limit].name;
}

bool check_not_cancelled(const struct limits *limits, struct diagnostic *err)
{
    os_poll_host();
    if (!limits->cancelled || !atomic_load_explicit(limits->cancelled, memory_order_relaxed))
        return true;
    error_set(err, CAUSE_CANCELLED, "cancelled");
    return false;
}

bool limit_check(const struct limits *limits, enum limit limit, uint64_t amount,
                 struct diagnostic *err)
{
    if (amount <= limits->most[limit])
        return check_not_cancelled(limits, err);
    error_set(err, limit == LIMIT_LOOP_ITERATIONS ? CAUSE_ENDLESS_LOOP : CAUSE_LIMIT,
              "%" PRIu64 " %s exceed the limit of %" PRIu64, amount, descriptions[limit].unit,
              limits->most[limit]);
    return with_remedy(err, "If the model really needs that, raise it with %s.",
                       option_is("limit", "%s=N", limit_name(limit)).text);
}
