/* How long work tells its caller where it is. */
#ifndef BASE_PROGRESS_H
#define BASE_PROGRESS_H

#include <stdint.h>

struct progress {
    void (*update)(struct progress *self, const char *task, uint64_t done, uint64_t total);
};

/* Call only from the job's own thread. `progress` may be NULL. */
static inline void progress_update(struct progress *progress, const char *task, uint64_t done,
                                   uint64_t total)
{
    if (progress)
        progress->update(progress, task, done, total);
}

#endif
