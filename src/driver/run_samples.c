#include "driver/run_samples.h"

#include "base/os.h"
#include "verify/runner.h"

/* Drops the rows that only filled a fixed batch. A scalar becomes a row of its own. */
static void trim(struct named_tensor *result, const struct batch *batch)
{
    struct tensor *whole = result->tensor;
    struct shape shape = whole->shape.rank == 0 ? SHAPE(1) : whole->shape;

    if (shape.dims[0] == batch->rows)
        shape.dims[0] = batch->count;
    result->tensor = tensor_view(whole, 0, &shape);
    tensor_release(whole);
}

static bool run_batch(void *context, const struct batch *batch, struct diagnostic *err)
{
    struct sample_run *run = context;
    named_tensors outputs = {0};
    double start = os_seconds();

    if (!run_session_by_name(run->session, run->module, &batch->inputs, &outputs, err))
        return false;
    vec_push(&run->milliseconds, (os_seconds() - start) * 1000);
    accuracy_add(&run->accuracy, batch, &outputs);
    for (int i = 0; i < outputs.count; i++)
        trim(&outputs.items[i], batch);
    if (run->keeps_all || run->kept.count == 0)
        vec_push(&run->kept, outputs);
    else
        named_free(&outputs);
    return true;
}

static struct tensor *join(const struct sample_run *run, int position, struct diagnostic *err)
{
    const struct named_tensor *first = &run->kept.items[0].items[position];
    struct shape shape = first->tensor->shape, wanted = shape;

    shape.dims[0] = 0;
    wanted.dims[0] = UNKNOWN;
    for (int i = 0; i < run->kept.count; i++) {
        const struct shape *part = &run->kept.items[i].items[position].tensor->shape;

        if (!shape_compatible(part, &wanted)) {
            error_set(
                err, CAUSE_USAGE,
                "%s: its shape varies between samples, so they cannot be fetched as one array",
                first->name);
            return NULL;
        }
        shape.dims[0] += part->dims[0];
    }

    struct tensor *joined =
        tensor_new_checked(first->tensor->dtype, &shape, run->module->limits, err);
    int64_t done = 0;

    for (int i = 0; joined && i < run->kept.count; i++) {
        const struct tensor *part = run->kept.items[i].items[position].tensor;

        tensor_copy(joined, done, part, 0, part->count);
        done += part->count;
    }
    return joined;
}

bool run_samples(struct sample_run *run, const struct samples *samples, struct progress *progress,
                 named_tensors *outputs, struct diagnostic *err)
{
    if (!samples_visit(samples, run_batch, run, progress, &run->times, err))
        return false;
    for (int i = 0; i < run->kept.items[0].count; i++) {
        struct tensor *joined = join(run, i, err);

        if (!joined)
            return false;
        named_add(outputs, run->kept.items[0].items[i].name, joined);
    }
    return true;
}

void sample_run_free(struct sample_run *run)
{
    for (int i = 0; i < run->kept.count; i++)
        named_free(&run->kept.items[i]);
    vec_free(&run->kept);
    vec_free(&run->milliseconds);
}
