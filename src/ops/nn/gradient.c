/* The gradients of pools and of batch normalization. */
#include "ops/nn/gradient.h"

#include <math.h>

#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/nn/taps.h"

/* All with their channels last. An average has no image and no maxima. */
struct unpooling {
    struct window window;
    struct tensor *image, *maxima, *gradient, *result;
};

/* The inputs are the image, its maxima and the gradient; or the image's shape and the gradient. */
bool shape_pool_grad(struct shape_call *call)
{
    struct window window;

    if (!window_resolve(call->node, call->in, &window, call->err) ||
        (call->in_count == 2 && !require_count(call, 0, window.rank + 2)))
        return false;

    struct shape pooled = window_out_shape(&window);

    call->out[0].shape = window_in_shape(&window);
    return require_shape(call, 1, &pooled) && require_shape(call, call->in_count - 1, &pooled);
}

/* Hands the gradient of one channel of one pooled pixel to the elements that it came from. */
static void unpool(const struct unpooling *job, int64_t pixel, int64_t channel)
{
    int64_t channels = job->window.in_channels, from = pixel * channels + channel, best = UNKNOWN;
    float gradient = job->gradient->f32[from];

    for (struct tap_walk walk = tap_walk_start(&job->window, pixel); tap_walk_next(&walk);) {
        int64_t at = walk.pixel * channels + channel;

        if (!job->image)
            job->result->f32[at] += gradient / (float)walk.count;
        else if (job->window.rank == 2 &&
                 (best == UNKNOWN || job->image->f32[at] > job->image->f32[best]))
            best = at;
        else if (job->window.rank == 3 &&
                 fabsf(job->image->f32[at] - job->maxima->f32[from]) < TIE_TOLERANCE)
            job->result->f32[at] += gradient;
    }
    if (best != UNKNOWN)
        job->result->f32[best] += gradient;
}

bool cpu_pool_grad(struct kernel_call *call)
{
    struct pool *pool = call->runtime->pool;
    struct unpooling job = {0};

    if (!window_of_tensors(call->node, call->in, &job.window, call->err))
        return false;
    if (call->in_count == 3) {
        job.image = read_channels_last(pool, &job.window, call->in[0]);
        job.maxima = read_channels_last(pool, &job.window, call->in[1]);
    }
    job.gradient = read_channels_last(pool, &job.window, call->in[call->in_count - 1]);
    job.result = result_start(&job.window, call->out[0]);
    tensor_clear(job.result);
    for (int64_t i = 0; i < job.gradient->count; i++)
        unpool(&job, i / job.window.in_channels, i % job.window.in_channels);
    result_finish(pool, &job.window, job.result, call->out[0]);
    tensor_release(job.image);
    tensor_release(job.maxima);
    tensor_release(job.gradient);
    return true;
}

static int norm_channel_axis(const struct node *node, int rank)
{
    return starts_with(attr_string(node, "data_format"), "NC") ? 1 : rank - 1;
}

/* The outputs are the gradients of x, the scale and the offset, and two empty vectors. */
bool shape_batch_norm_grad(struct shape_call *call)
{
    const char *layout = attr_string(call->node, "data_format");

    for (int i = 1; i < call->out_count; i++)
        call->out[i] = (struct type){call->in[NORM_SCALE].dtype, .shape = SHAPE(0)};
    if (!is_one_of(layout, "NHWC NCHW NDHWC NCDHW"))
        return bad_input(call->err, "a batch normalization has no data format %s", layout);

    struct shape *shape = &call->out[0].shape;

    *shape = input_shape(call, NORM_X, (int)strlen(layout));
    if (!require_rank_at_least(call, NORM_X, 2) || !require_shape(call, NORM_GRADIENT, shape))
        return false;
    call->out[1].shape = call->out[2].shape =
        SHAPE(shape->dims[norm_channel_axis(call->node, shape->rank)]);
    for (int i = NORM_SCALE; i <= NORM_VARIANCE; i++)
        if (!require_shape(call, i, &call->out[1].shape))
            return false;
    return true;
}

/* Works on one channel, whose elements come in runs of `inner`. */
static void differentiate_channel(const struct kernel_call *call, int64_t channel, int64_t inner)
{
    const float *x = call->in[NORM_X]->f32, *gradient = call->in[NORM_GRADIENT]->f32;
    int64_t channels = call->out[1]->count, count = call->out[0]->count / channels;
    double mean = call->in[NORM_MEAN]->f32[channel], of_scale = 0, of_offset = 0;
    double factor =
        1 / sqrt((double)call->in[NORM_VARIANCE]->f32[channel] + attr_float(call->node, "epsilon"));
    /* In training, x also acts through the batch's statistics. */
    double share = attr_bool(call->node, "is_training") ? 1.0 / (double)MAX(count, 1) : 0;

    for (int64_t i = 0; i < count; i++) {
        int64_t at = (i / inner * channels + channel) * inner + i % inner;

        of_scale += gradient[at] * (x[at] - mean) * factor;
        of_offset += gradient[at];
    }
    for (int64_t i = 0; i < count; i++) {
        int64_t at = (i / inner * channels + channel) * inner + i % inner;
        double indirect = share > 0 ? share * (of_offset + (x[at] - mean) * factor * of_scale) : 0;

        call->out[0]->f32[at] =
            (float)((gradient[at] - indirect) * factor * call->in[NORM_SCALE]->f32[channel]);
    }
    call->out[1]->f32[channel] = (float)of_scale;
    call->out[2]->f32[channel] = (float)of_offset;
}

bool cpu_batch_norm_grad(struct kernel_call *call)
{
    const struct shape *shape = &call->out[0]->shape;
    int64_t inner =
        shape_product(shape, norm_channel_axis(call->node, shape->rank) + 1, shape->rank);

    for (int64_t channel = 0; channel < call->out[1]->count; channel++)
        differentiate_channel(call, channel, inner);
    return true;
}
