/* Loader threads take batches in turn, a few ahead of the visitor, which sees them in order. */
#include "base/os.h"
#include "base/thread.h"
#include "data/dataset.h"

/* Where loading and computing take equally long, a short queue keeps stalling one or the other. */
enum { MOST_LOADERS = 16, SPARE_SLOTS = 7 };

struct slot {
    bool is_ready, ok;
    struct batch batch;
    struct diagnostic err;
};

struct prefetcher {
    struct dataset *dataset;
    struct stretch stretch;
    int64_t total; /* of batches */
    struct slot *slots;
    int slot_count;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    int64_t claimed, visited;
    bool is_stopping;
};

static void load(struct prefetcher *p, int64_t number)
{
    struct slot *slot = &p->slots[number % p->slot_count];
    int64_t size = dataset_batch_size(p->dataset), done = number * size;
    struct stretch part = {p->stretch.first + done, MIN(size, p->stretch.count - done),
                           p->stretch.is_repeated};

    slot->ok = dataset_load(p->dataset, part, &slot->batch, &slot->err);
    pthread_mutex_lock(&p->lock);
    slot->is_ready = true;
    pthread_cond_broadcast(&p->changed);
    pthread_mutex_unlock(&p->lock);
}

/* UNKNOWN once there is no more to load. */
static int64_t claim(struct prefetcher *p)
{
    pthread_mutex_lock(&p->lock);
    while (!p->is_stopping && p->claimed < p->total && p->claimed >= p->visited + p->slot_count)
        pthread_cond_wait(&p->changed, &p->lock);

    int64_t number = p->is_stopping || p->claimed == p->total ? UNKNOWN : p->claimed++;

    pthread_mutex_unlock(&p->lock);
    return number;
}

static void *loader_main(void *prefetcher)
{
    for (int64_t number; (number = claim(prefetcher)) != UNKNOWN;)
        load(prefetcher, number);
    return NULL;
}

static struct slot *await_next(struct prefetcher *p)
{
    struct slot *slot = &p->slots[p->visited % p->slot_count];

    pthread_mutex_lock(&p->lock);
    while (!slot->is_ready)
        pthread_cond_wait(&p->changed, &p->lock);
    pthread_mutex_unlock(&p->lock);
    return slot;
}

static void hand_back(struct prefetcher *p, struct slot *slot, bool goes_on)
{
    batch_free(&slot->batch);
    pthread_mutex_lock(&p->lock);
    slot->is_ready = false;
    p->visited++;
    p->is_stopping = !goes_on;
    pthread_cond_broadcast(&p->changed);
    pthread_mutex_unlock(&p->lock);
}

bool dataset_visit(struct dataset *dataset, struct stretch stretch, batch_visitor *visit,
                   void *context, double *waited, struct diagnostic *err)
{
    int64_t size = dataset_batch_size(dataset);
    int wanted = MIN(dataset_threads(dataset), MOST_LOADERS), started = 0;
    struct prefetcher p = {.dataset = dataset,
                           .stretch = stretch,
                           .total = (stretch.count + size - 1) / size,
                           .slot_count = wanted + SPARE_SLOTS,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .changed = PTHREAD_COND_INITIALIZER};
    pthread_t loaders[MOST_LOADERS];
    bool ok = true;

    p.slots = xcalloc((size_t)p.slot_count, sizeof *p.slots);
    while (started < MIN(wanted, p.total) && thread_start(&loaders[started], loader_main, &p))
        started++;
    while (ok && p.visited < p.total) {
        double start = os_seconds();

        if (started == 0)
            load(&p, p.visited);

        struct slot *slot = await_next(&p);

        *waited += os_seconds() - start;
        if (!slot->ok)
            *err = slot->err;
        ok = slot->ok && visit(context, &slot->batch, err);
        hand_back(&p, slot, ok);
    }
    while (started > 0)
        pthread_join(loaders[--started], NULL);
    for (int i = 0; i < p.slot_count; i++)
        batch_free(&p.slots[i].batch);
    free(p.slots);
    return ok;
}
