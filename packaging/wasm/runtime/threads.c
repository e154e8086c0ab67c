/*
 * The little of pthreads that src/base/pool.c needs, on workers that share the memory. The C
 * library is the one for a single thread, so the linker also sends its allocator through a lock
 * (--wrap).
 */
#include "base/alloc.h"
#include "base/thread.h"
#include "host.h"

/* NOLINTBEGIN(bugprone-reserved-identifier) */

enum { STACK_BYTES = 1 << 20 };

struct launch {
    void *(*run)(void *);
    void *argument;
};

static bool has_threads;
static atomic_bool has_lost_thread;
static atomic_int heap_lock;

bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    struct launch *launch = xaligned(STACK_BYTES);

    (void)thread;
    *launch = (struct launch){run, argument};
    has_threads = true;
    return host_start_thread(launch, (char *)launch + STACK_BYTES);
}

void EXPORT(thread_main)(const struct launch *launch)
{
    launch->run(launch->argument);
}

/* A worker that has run out of memory never finishes its share, so nobody may wait for that. */
void EXPORT(thread_failed)(void)
{
    has_lost_thread = true;
}

/* Locks are held only for moments, and a page's own thread may not sleep. */
static void lock(atomic_int *word)
{
    while (has_threads && atomic_exchange(word, 1))
        if (has_lost_thread)
            host_out_of_memory(0);
}

static void unlock(atomic_int *word)
{
    if (has_threads)
        *word = 0;
}

int __wrap_pthread_mutex_lock(atomic_int *mutex)
{
    lock(mutex);
    return 0;
}

int __wrap_pthread_mutex_unlock(atomic_int *mutex)
{
    unlock(mutex);
    return 0;
}

/* A condition is a count of its signals. */
int __wrap_pthread_cond_wait(atomic_int *signals, atomic_int *mutex)
{
    int seen = *signals;

    unlock(mutex);
    if (has_lost_thread)
        host_out_of_memory(0);
    host_wait(signals, seen);
    lock(mutex);
    return 0;
}

int __wrap_pthread_cond_broadcast(atomic_int *signals)
{
    (*signals)++;
    host_wake(signals);
    return 0;
}

/* The pool signals only the thread that posted a job, which spins. */
int __wrap_pthread_cond_signal(atomic_int *signals)
{
    (*signals)++;
    return 0;
}

#define LOCKED(type, name, parameters, arguments)                                                  \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        lock(&heap_lock);                                                                          \
        type result = __real_##name arguments;                                                     \
        unlock(&heap_lock);                                                                        \
        return result;                                                                             \
    }

LOCKED(void *, malloc, (size_t size), (size))
LOCKED(void *, calloc, (size_t count, size_t size), (count, size))
LOCKED(void *, realloc, (void *block, size_t size), (block, size))
LOCKED(int, posix_memalign, (void **block, size_t alignment, size_t size), (block, alignment, size))

void __real_free(void *block);

void __wrap_free(void *block)
{
    lock(&heap_lock);
    __real_free(block);
    unlock(&heap_lock);
}

/* NOLINTEND(bugprone-reserved-identifier) */
