#include "data/dataset.h"

#include "base/mention.h"
#include "base/os.h"
#include "base/rng.h"
#include "base/thread.h"
#include "data/cache.h"
#include "data/sample_source.h"

enum { DEFAULT_BATCH = 8 };

struct dataset {
    struct sample_source source;
    struct sample_cache *cache;
    int64_t *order, size, batch_size;
    bool has_fixed_batch;
};

static void describe_fields(struct sample_source *source)
{
    source->fields =
        arena_alloc(&source->arena, (size_t)source->options->inputs.count, sizeof *source->fields);
    for (int i = 0; i < source->options->inputs.count; i++)
        source->fields[i] = field_of(&source->options->inputs.items[i]);
}

/* The default is 1 where the model leaves a size open, since samples may then differ in it. */
static void choose_batch_size(struct dataset *dataset)
{
    const struct data_options *options = dataset->source.options;
    bool has_open_size = false;

    for (int i = 0; i < options->inputs.count; i++) {
        const struct field *field = &dataset->source.fields[i];
        int64_t fixed = field->is_whole ? 1 : shape_dim(&field->input->shape, 0);

        has_open_size = has_open_size || !shape_is_known(&field->shape);
        if (fixed > 0 && !dataset->has_fixed_batch) {
            dataset->has_fixed_batch = true;
            dataset->batch_size = fixed;
        }
    }
    if (!dataset->has_fixed_batch)
        dataset->batch_size = options->batch > 0 ? options->batch
                              : has_open_size    ? 1
                                                 : DEFAULT_BATCH;
}

/* The first `size` steps of a Fisher-Yates shuffle of the whole list. */
static void choose_order(struct dataset *dataset)
{
    const struct data_options *options = dataset->source.options;
    int64_t total = dataset->source.count;
    struct rng rng = {options->seed};

    dataset->size = options->samples > 0 ? MIN(options->samples, total) : total;
    dataset->order = xcalloc((size_t)total, sizeof *dataset->order);
    for (int64_t i = 0; i < total; i++)
        dataset->order[i] = i;
    if (options->keeps_order && dataset->size == total)
        return;
    for (int64_t i = 0; i < dataset->size && i < total; i++) {
        int64_t other = i + (int64_t)rng_below(&rng, (uint64_t)(total - i)),
                taken = dataset->order[other];

        dataset->order[other] = dataset->order[i];
        dataset->order[i] = taken;
    }
}

struct dataset *dataset_open(const struct data_options *options, struct diagnostic *err)
{
    struct dataset *dataset = xcalloc(1, sizeof *dataset);

    dataset->source.options = options;
    describe_fields(&dataset->source);
    if (!open_sample_source(&dataset->source, err)) {
        dataset_close(dataset);
        return NULL;
    }
    choose_batch_size(dataset);
    choose_order(dataset);
    dataset->cache = cache_new(options->inputs.count, options->cache_bytes);
    return dataset;
}

void dataset_close(struct dataset *dataset)
{
    if (!dataset)
        return;
    if (dataset->source.destroy)
        dataset->source.destroy(dataset->source.state);
    arena_free(&dataset->source.arena);
    cache_free(dataset->cache);
    free(dataset->order);
    free(dataset);
}

int64_t dataset_size(const struct dataset *dataset)
{
    return dataset->size;
}

int64_t dataset_batch_size(const struct dataset *dataset)
{
    return dataset->batch_size;
}

bool dataset_has_images(const struct dataset *dataset)
{
    return dataset->source.has_images;
}

static bool load_sample(struct dataset *dataset, int64_t position, bool keeps,
                        struct tensor **tensors, int64_t *label, struct diagnostic *err)
{
    int64_t index = dataset->order[position];

    *label = UNKNOWN;
    if (!check_not_cancelled(dataset->source.options->limits, err) ||
        !cache_get(dataset->cache, index, tensors, label, err))
        return false;
    if (*tensors)
        return true;
    return dataset->source.load(&dataset->source, index, tensors, label, err) &&
           (!keeps || cache_put(dataset->cache, index, tensors, *label, err));
}

static bool start_batch(const struct dataset *dataset, struct tensor *const *sample,
                        struct batch *batch, struct diagnostic *err)
{
    const struct data_options *options = dataset->source.options;

    for (int i = 0; i < options->inputs.count; i++) {
        struct shape shape = sample[i]->shape;

        if (!dataset->source.fields[i].is_whole)
            shape_insert(&shape, 0, batch->rows);

        struct tensor *tensor = tensor_new_checked(sample[i]->dtype, &shape, options->limits, err);

        if (!tensor)
            return false;
        named_add(&batch->inputs, options->inputs.items[i].name, tensor);
    }
    return true;
}

static bool fill_row(const struct dataset *dataset, struct tensor *const *sample, int64_t row,
                     struct batch *batch, struct diagnostic *err)
{
    for (int i = 0; i < batch->inputs.count; i++) {
        struct tensor *to = batch->inputs.items[i].tensor;
        bool is_whole = dataset->source.fields[i].is_whole;
        struct shape shape = to->shape;

        if (!is_whole)
            shape_remove(&shape, 0);
        if (!shape_equal(&shape, &sample[i]->shape)) {
            error_set(err, CAUSE_INPUT, "%s: samples of shapes %s and %s cannot share a batch",
                      batch->inputs.items[i].name, shape_label(&shape).text,
                      shape_label(&sample[i]->shape).text);
            return with_remedy(err, "Pass %s, or fix the input's shape with %s.",
                               OPTION_IS("batch", "1"), OPTION("inputs"));
        }
        tensor_copy(to, is_whole ? 0 : row * sample[i]->count, sample[i], 0, sample[i]->count);
    }
    return true;
}

static bool holds_elements(const struct batch *batch)
{
    for (int i = 0; i < batch->inputs.count; i++)
        if (batch->inputs.items[i].tensor->count > 0)
            return true;
    return false;
}

/* A bad sample's message names its file and position. Safe from any thread. */
static bool dataset_load(struct dataset *dataset, struct stretch stretch, struct batch *batch,
                         struct diagnostic *err)
{
    int width = dataset->source.options->inputs.count;
    struct tensor **sample = xcalloc((size_t)width, sizeof(struct tensor *));
    struct tensor *labels = tensor_new(DT_INT64, &SHAPE(stretch.count));
    bool ok = true;

    *batch = (struct batch){.count = stretch.count,
                            .rows = dataset->has_fixed_batch ? dataset->batch_size : stretch.count};
    for (int64_t row = 0; ok && row < batch->rows; row++) {
        if (row < stretch.count) {
            tensors_release(sample, width);
            ok = load_sample(dataset, stretch.first + row, stretch.is_repeated, sample,
                             &labels->i64[row], err);
        } else if (!holds_elements(batch)) {
            break; /* no limit bounds the rows of an empty tensor, and they need no padding */
        }
        ok = ok && (row > 0 || start_batch(dataset, sample, batch, err)) &&
             fill_row(dataset, sample, row, batch, err);
    }
    batch->labels = dataset->source.has_labels ? tensor_retain(labels) : NULL;
    tensor_release(labels);
    tensors_release(sample, width);
    free(sample);
    return ok;
}

void batch_free(struct batch *batch)
{
    named_free(&batch->inputs);
    tensors_release(&batch->labels, 1);
}

/* The spare slots keep loading and computing from stalling each other at equal speeds. */
enum { MOST_LOADERS = 16, SPARE_SLOTS = 7 };

struct batch_slot {
    bool is_ready, ok;
    struct batch batch;
    struct diagnostic err;
};

/* Loader threads take batches in turn, a few ahead of the visitor, which sees them in order. */
struct prefetcher {
    struct dataset *dataset;
    struct stretch stretch;
    int64_t total; /* of batches */
    struct batch_slot *slots;
    int slot_count;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    int64_t claimed, visited;
    bool is_stopping;
};

static void load(struct prefetcher *p, int64_t number)
{
    struct batch_slot *slot = &p->slots[number % p->slot_count];
    int64_t size = p->dataset->batch_size, done = number * size;
    struct stretch part = {p->stretch.first + done, MIN(size, p->stretch.count - done),
                           p->stretch.is_repeated};

    slot->ok = dataset_load(p->dataset, part, &slot->batch, &slot->err);
    pthread_mutex_lock(&p->lock);
    slot->is_ready = true;
    pthread_cond_broadcast(&p->changed);
    pthread_mutex_unlock(&p->lock);
}

/* Returns the number of the next batch to load, or UNKNOWN when there is none. */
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

static struct batch_slot *await_next(struct prefetcher *p)
{
    struct batch_slot *slot = &p->slots[p->visited % p->slot_count];

    pthread_mutex_lock(&p->lock);
    while (!slot->is_ready)
        pthread_cond_wait(&p->changed, &p->lock);
    pthread_mutex_unlock(&p->lock);
    return slot;
}

static void hand_back(struct prefetcher *p, struct batch_slot *slot, bool goes_on)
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
    int64_t size = dataset->batch_size;
    int wanted = MIN(dataset->source.options->threads, MOST_LOADERS), started = 0;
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

        struct batch_slot *slot = await_next(&p);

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
