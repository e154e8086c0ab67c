/* A nameless temporary file, for what should not stay in memory. A zeroed struct is empty. */
#ifndef BASE_SPILL_H
#define BASE_SPILL_H

#include <stddef.h>
#include <stdint.h>

#include "base/diagnostic.h"

struct spill {
    bool is_open;
    int fd;
    uint64_t size;
};

MUST_CHECK bool spill_append(struct spill *spill, const void *bytes, size_t size,
                             struct diagnostic *err);
/* Safe from any thread, also while another appends. */
MUST_CHECK bool spill_read(const struct spill *spill, uint64_t offset, size_t size, void *to,
                           struct diagnostic *err);
void spill_close(struct spill *spill);

#endif
