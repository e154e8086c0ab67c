/* Batch normalization and local response normalization. */
#include <math.h>

#include "ops/core/broadcast.h"
#include "ops/core/operands.h"
#include "ops/core/ops.h"

enum { SCALE = 1, OFFSET, MEAN, VARIANCE };

/* y = (x - mean) * factor + offset, over x as [outer, channels, inner]. */
struct normalization {
    const float *x;
    float *y;
    int64_t outer, channels, inner;
    const float *mean, *factor, *offset;
};

static bool has_channels_first(const struct node *node)
{
    return starts_with(attr_string(node, "data_format"), "NC");
}

/* With a factor of 1, training replaces the running statistics, which may then be empty. */
static bool reads_statistics(const struct node *node)
{
    return !attr_bool(node, "is_training") || attr_float(node, "exponential_avg_factor") != 1;
}

static bool require_channels(struct shape_call *call, int last, int64_t *channels)
{
    for (int i = 1; i <= last; i++) {
        if (!require_shape(call, i, &SHAPE(*channels)))
            return false;
        dim_merge(channels, shape_dim(&call->in[i].shape, 0));
    }
    return true;
}

bool shape_batch_norm(struct shape_call *call)
{
    const char *layout = attr_string(call->node, "data_format");
    int axis = has_channels_first(call->node) ? 1 : -1;
    int64_t channels = shape_dim(&call->in[0].shape, axis);

    for (int i = 1; i < call->out_count; i++)
        call->out[i].dtype = call->in[SCALE].dtype;
    if (!is_one_of(layout, "NHWC NCHW NDHWC NCDHW"))
        return bad_input(call->err, "a batch normalization has no data format %s", layout);
    if (!require_rank_at_least(call, 0, 2) ||
        !require_channels(call, reads_statistics(call->node) ? VARIANCE : OFFSET, &channels))
        return false;
    call->out[0].shape = input_shape(call, 0, (int)strlen(layout));
    call->out[0].shape.dims[axis < 0 ? call->out[0].shape.rank - 1 : axis] = channels;
    for (int i = 1; i < call->out_count; i++)
        call->out[i].shape = i <= VARIANCE ? SHAPE(channels) : SCALAR_SHAPE;
    return true;
}

static void normalize_range(void *context, int64_t begin, int64_t end)
{
    const struct normalization *job = context;
    const float *mean = job->mean, *factor = job->factor, *offset = job->offset;
    int64_t channels = job->channels, inner = job->inner;

    for (int64_t i = begin; i < end; i++) {
        const float *x = job->x + i * channels * inner;
        float *y = job->y + i * channels * inner;

        if (inner == 1) {
#pragma omp simd
            for (int64_t c = 0; c < channels; c++)
                y[c] = (x[c] - mean[c]) * factor[c] + offset[c];
            continue;
        }
        for (int64_t c = 0; c < channels; c++) {
#pragma omp simd
            for (int64_t j = c * inner; j < (c + 1) * inner; j++)
                y[j] = (x[j] - mean[c]) * factor[c] + offset[c];
        }
    }
}

/* Runs the job with factor = scale / sqrt(variance + epsilon). `scale` may be NULL. */
static void normalize(const struct kernel_call *call, struct normalization job,
                      const float *variance, const float *scale, float epsilon)
{
    float *factor = xcalloc((size_t)job.channels, sizeof *factor);

    for (int64_t c = 0; c < job.channels; c++)
        factor[c] = 1 / sqrtf(variance[c] + epsilon) * (scale ? scale[c] : 1);
    job.factor = factor;
    parallel_for(call->runtime->pool, job.outer,
                 ELEMENTWISE_GRAIN / MAX(job.channels * job.inner, 1) + 1, normalize_range, &job);
    free(factor);
}

static struct normalization along_axis(const struct kernel_call *call, int axis)
{
    const struct tensor *x = call->in[0];
    struct normalization job = {x->f32, call->out[0]->f32, .channels = x->shape.dims[axis]};

    if (x->count > 0) {
        job.outer = shape_product(&x->shape, 0, axis);
        job.inner = shape_product(&x->shape, axis + 1, x->shape.rank);
    }
    return job;
}

/* The mean of x, or of its squared distance from `centre`, for each channel. */
static void average(const struct normalization *job, const float *centre, float *averages)
{
    double *sums = xcalloc((size_t)job->channels, sizeof *sums);
    const float *x = job->x;

    for (int64_t i = 0; i < job->outer; i++)
        for (int64_t c = 0; c < job->channels; c++)
            for (int64_t j = 0; j < job->inner; j++, x++)
                sums[c] += centre ? (double)(*x - centre[c]) * (*x - centre[c]) : *x;
    for (int64_t c = 0; c < job->channels; c++)
        averages[c] = job->outer > 0 ? (float)(sums[c] / (double)(job->outer * job->inner)) : NAN;
    free(sums);
}

/* Outputs 1 and 2 are the new running statistics, whose variance has Bessel's correction. */
static void update_statistics(const struct kernel_call *call, int64_t samples)
{
    float rate = attr_float(call->node, "exponential_avg_factor");
    float correction = (float)samples / (float)MAX(samples - 1, 1);

    for (int i = MEAN; i <= VARIANCE; i++) {
        for (int64_t c = 0; c < call->out[i]->count; c++) {
            float seen = call->out[i]->f32[c] * (i == VARIANCE ? correction : 1);

            call->out[i - 2]->f32[c] =
                rate == 1 ? seen : (1 - rate) * call->in[i]->f32[c] + rate * seen;
        }
    }
}

bool cpu_batch_norm(struct kernel_call *call)
{
    struct normalization job =
        along_axis(call, has_channels_first(call->node) ? 1 : call->in[0]->shape.rank - 1);
    struct tensor *mean = call->out[MEAN], *variance = call->out[VARIANCE];

    if (attr_bool(call->node, "is_training")) {
        average(&job, NULL, mean->f32);
        average(&job, mean->f32, variance->f32);
        update_statistics(call, job.outer * job.inner);
    } else {
        for (int i = 1; i <= VARIANCE; i++)
            tensor_copy(call->out[i], 0, call->in[i % 2 ? MEAN : VARIANCE], 0, job.channels);
    }
    if (call->out_count > VARIANCE + 1)
        tensor_clear(call->out[VARIANCE + 1]);
    job.mean = mean->f32;
    job.offset = call->in[OFFSET]->f32;
    normalize(call, job, variance->f32, call->in[SCALE]->f32, attr_float(call->node, "epsilon"));
    return true;
}

bool shape_global_norm(struct shape_call *call)
{
    int64_t channels = shape_dim(&call->in[0].shape, -1);

    if (!require_rank(call, 0, 4) || !require_channels(call, 4, &channels))
        return false;
    call->out[0].shape = input_shape(call, 0, 4);
    call->out[0].shape.dims[3] = channels;
    return true;
}

/* The inputs are x, mean, variance, offset and scale. */
bool cpu_global_norm(struct kernel_call *call)
{
    struct normalization job = along_axis(call, 3);

    job.mean = call->in[1]->f32;
    job.offset = call->in[3]->f32;
    normalize(call, job, call->in[2]->f32,
              attr_bool(call->node, "scale_after_normalization") ? call->in[4]->f32 : NULL,
              attr_float(call->node, "variance_epsilon"));
    return true;
}

bool shape_lrn(struct shape_call *call)
{
    int64_t radius = attr_int(call->node, "depth_radius");

    call->out[0].shape = input_shape(call, 0, 4);
    return require_rank(call, 0, 4) && ((radius >= 0 && radius <= INT32_MAX) ||
                                        bad_input(call->err, "depth_radius is out of range"));
}

static void lrn_range(void *context, int64_t begin, int64_t end)
{
    const struct kernel_call *call = context;
    int64_t channels = call->in[0]->shape.dims[3], radius = attr_int(call->node, "depth_radius");
    float bias = attr_float(call->node, "bias"), alpha = attr_float(call->node, "alpha");
    float beta = attr_float(call->node, "beta");

    for (int64_t pixel = begin; pixel < end; pixel++) {
        const float *x = call->in[0]->f32 + pixel * channels;

        for (int64_t c = 0; c < channels; c++) {
            float squares = 0;

            for (int64_t j = MAX(c - radius, 0); j < MIN(c + radius + 1, channels); j++)
                squares += x[j] * x[j];
            call->out[0]->f32[pixel * channels + c] = x[c] * powf(bias + alpha * squares, -beta);
        }
    }
}

bool cpu_lrn(struct kernel_call *call)
{
    int64_t channels = call->in[0]->shape.dims[3];

    parallel_for(call->runtime->pool, call->in[0]->count / channels,
                 ELEMENTWISE_GRAIN / 8 / channels + 1, lrn_range, call);
    return true;
}
