#include "verify/inputs/samples.h"

#include "base/os.h"

struct tour {
    const struct samples *samples;
    batch_visitor *visit;
    void *context;
    struct progress *progress;
    int64_t done;
    struct sample_times times;
};

int64_t batch_size_of(const struct module *module, const named_tensors *inputs)
{
    const struct graph *graph = module->main;

    for (int i = 0; i < graph->args.count; i++) {
        const struct tensor *tensor = named_find(inputs, graph->arg_names.items[i]);

        if (tensor && tensor->shape.rank > 0 &&
            dim_of(output(graph->args.items[i], 0), 0) == UNKNOWN)
            return tensor->shape.dims[0];
    }
    return 1;
}

bool samples_synthesize(struct samples *samples, const struct module *module,
                        const named_tensors *feeds, struct guess guess, struct diagnostic *err)
{
    struct batch batch = {0};

    named_add_all(&batch.inputs, feeds);

    bool ok = synthesize_inputs(module, guess, &batch.inputs, err);

    batch.count = batch.rows = batch_size_of(module, &batch.inputs);
    vec_push(&samples->held, batch);
    return ok;
}

int64_t samples_count(const struct samples *samples)
{
    int64_t count = samples->stretch.count;

    for (int i = 0; i < samples->held.count; i++)
        count += samples->held.items[i].count;
    return count;
}

struct samples samples_head(const struct samples *samples, int batches)
{
    struct samples head = *samples;

    head.held.count = MIN(head.held.count, batches);
    if (head.dataset)
        head.stretch.count = MIN(head.stretch.count, batches * dataset_batch_size(head.dataset));
    return head;
}

static bool visit_with_feeds(void *context, const struct batch *loaded, struct diagnostic *err)
{
    struct tour *tour = context;
    struct batch batch = *loaded;
    double start = os_seconds();

    batch.inputs = (named_tensors){0};
    named_add_all(&batch.inputs, &loaded->inputs);
    if (tour->samples->feeds)
        named_add_all(&batch.inputs, tour->samples->feeds);

    bool ok = tour->visit(tour->context, &batch, err);

    named_free(&batch.inputs);
    tour->times.computing += os_seconds() - start;
    tour->done += batch.count;
    progress_update(tour->progress, "running the samples", (uint64_t)tour->done,
                    (uint64_t)samples_count(tour->samples));
    return ok;
}

bool samples_visit(const struct samples *samples, batch_visitor *visit, void *context,
                   struct progress *progress, struct sample_times *times, struct diagnostic *err)
{
    struct tour tour = {
        .samples = samples, .visit = visit, .context = context, .progress = progress};
    bool ok = !samples->dataset || dataset_visit(samples->dataset, samples->stretch,
                                                 visit_with_feeds, &tour, &tour.times.waiting, err);

    for (int i = 0; ok && i < samples->held.count; i++)
        ok = visit_with_feeds(&tour, &samples->held.items[i], err);
    if (times)
        *times = tour.times;
    return ok;
}

void samples_free(struct samples *samples)
{
    for (int i = 0; i < samples->held.count; i++)
        batch_free(&samples->held.items[i]);
    vec_free(&samples->held);
}
