#include "base/pool.h"

#include <stdatomic.h>

#include "base/alloc.h"
#include "base/os.h"
#include "base/thread.h"

enum {
    RANGES_PER_THREAD = 8,
    SPINS_BEFORE_SLEEP = 4000, /* waking a thread costs more than many a small op */
};

struct job {
    range_task *task;
    void *context;
    int64_t count, step;
    _Atomic int64_t next;
};

struct pool {
    int threads, started;
    pthread_t *workers;
    pthread_mutex_t lock;
    pthread_cond_t posted, finished;
    struct job *job;        /* under the lock; NULL once it has no ranges left to take */
    atomic_uint generation; /* grows with each job, and at shutdown */
    atomic_int helping;     /* workers that hold a pointer to the job */
    atomic_bool busy;
    bool stopping;
};

static void work_on(struct job *job)
{
    for (int64_t begin; (begin = atomic_fetch_add(&job->next, job->step)) < job->count;)
        job->task(job->context, begin, MIN(begin + job->step, job->count));
}

/* Returns false at shutdown. `*job` may be NULL: the others have finished it already. */
static bool await_job(struct pool *pool, unsigned *seen, struct job **job)
{
    for (int i = 0; i < SPINS_BEFORE_SLEEP && pool->generation == *seen; i++)
        os_relax();
    pthread_mutex_lock(&pool->lock);
    while (pool->generation == *seen)
        pthread_cond_wait(&pool->posted, &pool->lock);

    bool stopping = pool->stopping;

    *seen = pool->generation;
    *job = pool->job;
    pool->helping += *job != NULL;
    pthread_mutex_unlock(&pool->lock);
    return !stopping;
}

static void *worker_main(void *argument)
{
    struct pool *pool = argument;
    unsigned seen = 0;

    for (struct job *job; await_job(pool, &seen, &job);) {
        if (!job)
            continue;
        work_on(job);
        pthread_mutex_lock(&pool->lock);
        pool->helping--;
        pthread_cond_signal(&pool->finished);
        pthread_mutex_unlock(&pool->lock);
    }
    return NULL;
}

/* A thread that cannot start is no failure: the others take its share. */
static void start_workers(struct pool *pool)
{
    pool->workers = xcalloc((size_t)pool->threads, sizeof *pool->workers);
    while (pool->started + 1 < pool->threads &&
           thread_start(&pool->workers[pool->started], worker_main, pool))
        pool->started++;
}

static void post(struct pool *pool, struct job *job)
{
    pthread_mutex_lock(&pool->lock);
    pool->job = job;
    pool->stopping = !job;
    pool->generation++;
    pthread_cond_broadcast(&pool->posted);
    pthread_mutex_unlock(&pool->lock);
}

static void await_helpers(struct pool *pool)
{
    for (int i = 0; i < SPINS_BEFORE_SLEEP && pool->helping > 0; i++)
        os_relax();
    pthread_mutex_lock(&pool->lock);
    pool->job = NULL;
    while (pool->helping > 0)
        pthread_cond_wait(&pool->finished, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}

void parallel_for(struct pool *pool, int64_t count, int64_t grain, range_task *task, void *context)
{
    grain = MAX(grain, 1);
    if (count <= 0)
        return;
    if (pool_threads(pool) == 1 || count <= grain || atomic_exchange(&pool->busy, true)) {
        task(context, 0, count);
        return;
    }

    int64_t grains = count / grain / ((int64_t)pool->threads * RANGES_PER_THREAD);
    struct job job = {task, context, count, MAX(grains, 1) * grain, 0};

    if (!pool->workers)
        start_workers(pool);
    post(pool, &job);
    work_on(&job);
    await_helpers(pool);
    pool->busy = false;
}

struct pool *pool_new(int threads)
{
    struct pool *pool = xcalloc(1, sizeof *pool);

    pool->threads = threads > 0 ? threads : os_processor_count();
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->posted, NULL);
    pthread_cond_init(&pool->finished, NULL);
    return pool;
}

int pool_threads(const struct pool *pool)
{
    return pool ? pool->threads : 1;
}

void pool_free(struct pool *pool)
{
    if (!pool)
        return;
    post(pool, NULL);
    for (int i = 0; i < pool->started; i++)
        pthread_join(pool->workers[i], NULL);
    pthread_mutex_destroy(&pool->lock);
    pthread_cond_destroy(&pool->posted);
    pthread_cond_destroy(&pool->finished);
    free(pool->workers);
    free(pool);
}
