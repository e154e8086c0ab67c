#include "verify/nodes/trace.h"

/* The largest sample still meets nearly every channel of a wide layer. */
enum { SMALLEST_SAMPLE = 64, LARGEST_SAMPLE = 4096, ALL_SAMPLES = 1 << 24 };

#define MOST_BYTES_KEPT (UINT64_C(1) << 30)

struct tensor *take_sample(const struct tensor *tensor, int64_t size)
{
    if (tensor->count <= size)
        return tensor_retain(tensor);

    struct tensor *sample = tensor_new(tensor->dtype, &SHAPE(size));
    double stretch = (double)tensor->count / (double)size;
    struct rng rng = {0};

    /* One from each stretch. A fixed step could fall on the same few channels every time. */
    for (int64_t i = 0; i < size; i++) {
        int64_t at = (int64_t)(((double)i + rng_unit(&rng)) * stretch);

        if (tensor->dtype == DT_FLOAT)
            sample->f32[i] = tensor->f32[at];
        else
            tensor_copy(sample, i, tensor, at, 1);
    }
    return sample;
}

bool snapshot_is_whole(const struct snapshot *snapshot)
{
    return snapshot->sample && snapshot->sample->count == shape_elements(&snapshot->shape);
}

static void record(struct observer *self, const struct node *node, struct tensor **outputs)
{
    struct trace *trace = (struct trace *)self;

    for (int i = 0; i < node->output_count; i++) {
        const struct twin *twin = twin_of(trace->twins, output(node, i));

        if (!twin || !outputs[i] || trace->snapshots[twin->index].sample || trace->bytes_left == 0)
            continue;

        struct tensor *sample = take_sample(outputs[i], trace->sample_size);

        trace->snapshots[twin->index] = (struct snapshot){outputs[i]->shape, sample};
        trace->bytes_left -= MIN(trace->bytes_left, tensor_bytes(sample));
    }
}

struct trace trace_of_tensors(const struct twins *twins)
{
    return (struct trace){.observer = {record},
                          .twins = twins,
                          .snapshots = xcalloc((size_t)twins->all.count, sizeof(struct snapshot)),
                          .sample_size = INT64_MAX,
                          .bytes_left = MOST_BYTES_KEPT};
}

struct trace trace_of_samples(const struct twins *twins)
{
    struct trace trace = trace_of_tensors(twins);
    int64_t share = ALL_SAMPLES / MAX(twins->all.count, 1);

    trace.sample_size = MIN(MAX(share, SMALLEST_SAMPLE), LARGEST_SAMPLE);
    return trace;
}

void trace_free(struct trace *trace)
{
    for (int i = 0; trace->snapshots && i < trace->twins->all.count; i++)
        tensor_release(trace->snapshots[i].sample);
    free(trace->snapshots);
    trace->snapshots = NULL;
}
