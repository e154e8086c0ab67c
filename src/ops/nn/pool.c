/* Pooling, Dilation2D and patch extraction. */
#include <float.h>
#include <math.h>

#include "ops/core/broadcast.h"
#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/float_loops.h"
#include "ops/nn/taps.h"

enum { MOST_FLOAT_TERMS = 49, CHANNEL_BLOCK = 64 };

struct pooling {
    const struct kernel_call *call;
    struct window window;
    struct tensor *image, *result; /* with their channels last */
};

/* Runs a task over the output pixels. */
static bool slide(struct kernel_call *call, range_task *task)
{
    struct pooling job = {.call = call};
    struct pool *pool = call->out[0]->dtype == DT_STRING ? NULL : call->runtime->pool;

    if (!window_of_tensors(call->node, call->in, &job.window, call->err))
        return false;
    job.image = read_channels_last(pool, &job.window, call->in[0]);
    job.result = result_start(&job.window, call->out[0]);
    parallel_for(pool, window_out_pixels(&job.window),
                 ELEMENTWISE_GRAIN / dim_mul(job.window.in_channels, window_taps(&job.window)) + 1,
                 task, &job);
    result_finish(pool, &job.window, job.result, call->out[0]);
    tensor_release(job.image);
    return true;
}

/* A float32 sum over a whole picture would lose three digits, which a normalization then magnifies.
 */
static void average_in_doubles(const struct pooling *job, int64_t pixel)
{
    int64_t channels = job->window.in_channels;

    for (int64_t first = 0; first < channels; first += CHANNEL_BLOCK) {
        struct tap_walk walk = tap_walk_start(&job->window, pixel);
        int64_t count = MIN(channels - first, CHANNEL_BLOCK);
        double sums[CHANNEL_BLOCK] = {0};

        while (tap_walk_next(&walk))
            for (int64_t c = 0; c < count; c++)
                sums[c] += job->image->f32[walk.pixel * channels + first + c];
        for (int64_t c = 0; c < count; c++)
            job->result->f32[pixel * channels + first + c] = (float)(sums[c] / (double)walk.count);
    }
}

/* Padding never counts, not even towards an average. */
static void pool_floats(void *context, int64_t begin, int64_t end)
{
    const struct pooling *job = context;
    const struct float_loops *loops = float_loops(job->call->runtime->fast_simd);
    bool averages = job->call->node->op == OP_AvgPool || job->call->node->op == OP_AvgPool3D;
    int64_t channels = job->window.in_channels;

    for (int64_t pixel = begin; pixel < end; pixel++) {
        float *out = job->result->f32 + pixel * channels, start = averages ? 0 : -FLT_MAX;
        struct tap_walk walk = tap_walk_start(&job->window, pixel);
        struct float_operand so_far = {&start, true};

        if (averages && walk.count > MOST_FLOAT_TERMS) {
            average_in_doubles(job, pixel);
            continue;
        }
        for (int64_t c = 0; walk.count == 0 && c < channels; c++)
            out[c] = start;
        for (; tap_walk_next(&walk); so_far = (struct float_operand){out, false})
            loops->combine(averages ? OP_AddV2 : OP_Maximum, out, so_far,
                           (struct float_operand){job->image->f32 + walk.pixel * channels, false},
                           channels);
        if (averages)
            loops->combine(OP_RealDiv, out, so_far,
                           (struct float_operand){&(float){(float)walk.count}, true}, channels);
    }
}

/* The index of the first of the largest elements under the window, or UNKNOWN if it has none. */
static int64_t find_largest(const struct pooling *job, int64_t pixel, int64_t channel)
{
    const struct window *window = &job->window;
    int64_t best = UNKNOWN;

    for (struct tap_walk walk = tap_walk_start(window, pixel); tap_walk_next(&walk);) {
        int64_t first = walk.pixel * window->in_channels + channel * window->channel_size;

        for (int64_t at = first; at < first + window->channel_size; at++)
            if (best == UNKNOWN || tensor_get(job->image, at) > tensor_get(job->image, best))
                best = at;
    }
    return best;
}

static void set_lowest(struct tensor *tensor, int64_t index)
{
    if (dtype_is_float(tensor->dtype))
        tensor_set(tensor, index, -FLT_MAX);
    else
        tensor_set_int(tensor, index, lowest_integer(tensor->dtype));
}

/* The general max pool: for any dtype, across channels, or with indices. */
static void pool_by_search(void *context, int64_t begin, int64_t end)
{
    const struct pooling *job = context;
    const struct kernel_call *call = job->call;
    bool has_indices = call->node->op == OP_MaxPoolWithArgmax;
    int64_t channels = job->window.out_channels;
    int64_t index_limit = has_indices && !attr_bool(call->node, "include_batch_in_index")
                              ? job->image->count / job->window.batch
                              : INT64_MAX;

    for (int64_t i = begin * channels; i < end * channels; i++) {
        int64_t best = find_largest(job, i / channels, i % channels);

        if (best == UNKNOWN)
            set_lowest(job->result, i);
        else
            tensor_copy(job->result, i, job->image, best, 1);
        if (has_indices)
            tensor_set_int(call->out[1], i, best % index_limit);
    }
}

bool cpu_pool(struct kernel_call *call)
{
    struct window window;

    if (!window_of_tensors(call->node, call->in, &window, call->err))
        return false;

    bool is_plain =
        call->out[0]->dtype == DT_FLOAT && window.channel_size == 1 && call->out_count == 1;

    return slide(call, is_plain ? pool_floats : pool_by_search);
}

bool shape_max_pool_with_argmax(struct shape_call *call)
{
    call->out[1].dtype = attr_dtype(call->node, "Targmax");
    if (!require_index_dtype(call, call->out[1].dtype) || !shape_window(call))
        return false;
    call->out[1].shape = call->out[0].shape;
    return true;
}

static void dilate(void *context, int64_t begin, int64_t end)
{
    const struct pooling *job = context;
    int64_t channels = job->window.in_channels;

    for (int64_t pixel = begin; pixel < end; pixel++) {
        for (int64_t c = 0; c < channels; c++)
            set_lowest(job->result, pixel * channels + c);
        for (struct tap_walk walk = tap_walk_start(&job->window, pixel); tap_walk_next(&walk);) {
            for (int64_t c = 0; c < channels; c++) {
                double sum = tensor_get(job->image, walk.pixel * channels + c) +
                             tensor_get(job->call->in[1], walk.tap * channels + c);

                if (sum > tensor_get(job->result, pixel * channels + c))
                    tensor_set(job->result, pixel * channels + c, sum);
            }
        }
    }
}

bool cpu_dilation(struct kernel_call *call)
{
    return slide(call, dilate);
}

static void copy_patches(void *context, int64_t begin, int64_t end)
{
    const struct pooling *job = context;
    int64_t channels = job->window.in_channels;

    for (int64_t pixel = begin; pixel < end; pixel++)
        for (struct tap_walk walk = tap_walk_start(&job->window, pixel); tap_walk_next(&walk);)
            tensor_copy(job->result, pixel * job->window.out_channels + walk.tap * channels,
                        job->image, walk.pixel * channels, channels);
}

bool cpu_extract_patches(struct kernel_call *call)
{
    tensor_clear(call->out[0]);
    return slide(call, copy_patches);
}
