/* Sampling images at places that an input chooses: crops and projective transforms. */
#include <math.h>

#include "ops/core/broadcast.h"
#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/image/resize.h"

enum { TRANSFORM_SIZE = 8 };

struct crop_job {
    const struct kernel_call *call;
    const struct tensor *images; /* float32 */
    bool is_nearest;
    float outside;
};

struct transform_job {
    const struct kernel_call *call;
    enum fill_mode mode;
    bool is_nearest;
    float outside;
};

bool shape_crop_and_resize(struct shape_call *call)
{
    int64_t boxes = shape_dim(&call->in[1].shape, 0);

    call->out[0].dtype = DT_FLOAT;
    if (!is_one_of(attr_string(call->node, "method"), "bilinear nearest"))
        return bad_input(call->err, "the method is neither bilinear nor nearest");
    if (!require_shape(call, 1, &SHAPE(UNKNOWN, 4)) || !require_shape(call, 2, &SHAPE(boxes)) ||
        !resized_shape(call, 3, &call->out[0].shape))
        return false;
    call->out[0].shape.dims[0] = boxes == UNKNOWN ? shape_dim(&call->in[2].shape, 0) : boxes;
    return true;
}

/* Where sample i of `count` falls between two relative coordinates. False if that is outside. */
static bool crop_position(float from, float to, int64_t i, int64_t count, int64_t size,
                          float *position)
{
    float last = (float)(size - 1);

    *position = count > 1 ? from * last + (float)i * ((to - from) * last / (float)(count - 1))
                          : 0.5F * (from + to) * last;
    return *position >= 0 && (double)*position <= (double)(size - 1);
}

static void interpolate(float *out, const float *image, int64_t width, int64_t channels, float y,
                        float x)
{
    const float *top = image + (int64_t)y * width * channels;
    const float *bottom = image + (int64_t)ceilf(y) * width * channels;
    int64_t left = (int64_t)x * channels, right = (int64_t)ceilf(x) * channels;
    float down = y - floorf(y), across = x - floorf(x);

    for (int64_t c = 0; c < channels; c++) {
        float above = top[left + c] + (top[right + c] - top[left + c]) * across;
        float below = bottom[left + c] + (bottom[right + c] - bottom[left + c]) * across;

        out[c] = above + (below - above) * down;
    }
}

static void crop_pixels(void *context, int64_t begin, int64_t end)
{
    const struct crop_job *job = context;
    const int64_t *from = job->images->shape.dims, *to = job->call->out[0]->shape.dims;
    int64_t channels = from[3];

    for (int64_t pixel = begin; pixel < end; pixel++) {
        int64_t index = pixel / to[2] / to[1];
        const float *box = job->call->in[1]->f32 + 4 * index;
        const float *image = job->images->f32 +
                             tensor_get_int(job->call->in[2], index) * from[1] * from[2] * channels;
        float *out = job->call->out[0]->f32 + pixel * channels, y, x;

        if (!crop_position(box[0], box[2], pixel / to[2] % to[1], to[1], from[1], &y) ||
            !crop_position(box[1], box[3], pixel % to[2], to[2], from[2], &x)) {
            for (int64_t c = 0; c < channels; c++)
                out[c] = job->outside;
        } else if (job->is_nearest) {
            memcpy(out, image + (llroundf(y) * from[2] + llroundf(x)) * channels,
                   (size_t)channels * sizeof *out);
        } else {
            interpolate(out, image, from[2], channels, y, x);
        }
    }
}

static void for_each_pixel(const struct kernel_call *call, range_task *task, void *job)
{
    int64_t channels = call->out[0]->shape.dims[3];

    parallel_for(call->runtime->pool, call->out[0]->count / channels,
                 ELEMENTWISE_GRAIN / 4 / channels + 1, task, job);
}

bool cpu_crop_and_resize(struct kernel_call *call)
{
    if (!check_indices(call->in[2], call->in[0]->shape.dims[0], call->err))
        return false;

    struct tensor *images = tensor_cast(call->in[0], DT_FLOAT);
    struct crop_job job = {call, images, attr_is(call->node, "method", "nearest"),
                           attr_float(call->node, "extrapolation_value")};

    for_each_pixel(call, crop_pixels, &job);
    tensor_release(images);
    return true;
}

enum fill_mode fill_mode_of(const struct node *node)
{
    static const char *const names[] = {"CONSTANT", "NEAREST", "REFLECT", "WRAP", NULL};

    return attr_choice(node, "fill_mode", names);
}

bool shape_projective_transform(struct shape_call *call)
{
    if (!is_one_of(attr_string(call->node, "interpolation"), "NEAREST BILINEAR") ||
        fill_mode_of(call->node) == FILL_INVALID)
        return bad_input(call->err, "there is no such interpolation or fill mode");

    int64_t count = shape_dim(&call->in[1].shape, 0) == 1 ? 1 : shape_dim(&call->in[0].shape, 0);

    return require_shape(call, 1, &SHAPE(count, TRANSFORM_SIZE)) &&
           (call->in_count < 4 || require_count(call, 3, 1)) &&
           resized_shape(call, 2, &call->out[0].shape);
}

static float reflect(float position, float size)
{
    float period = 2 * size;

    if (position < 0) {
        position += period * truncf(-position / period);
        return position < -size ? position + period : -position - 1;
    }
    position -= period * truncf(position / period);
    return position >= size ? period - position - 1 : position;
}

/* Brings a position beyond the edge back inside, as TensorFlow does. */
static float fold_inside(float position, int64_t count, enum fill_mode mode)
{
    float size = (float)count, last = size - 1;

    if (mode == FILL_CONSTANT || (position >= 0 && position <= last))
        return position;
    if (mode == FILL_REFLECT)
        position = reflect(position, size);
    else if (mode == FILL_WRAP && count > 1)
        position += size * (truncf(-position / last) + (position < 0 ? 1.0F : 0));
    return fminf(fmaxf(position, 0), last);
}

static float sample(const struct transform_job *job, int64_t image, float y, float x,
                    int64_t channel)
{
    const struct tensor *images = job->call->in[0];
    const int64_t *dims = images->shape.dims;

    if (!(y >= 0 && (double)y < (double)dims[1] && x >= 0 && (double)x < (double)dims[2]))
        return job->outside;
    return (float)tensor_get(
        images, ((image * dims[1] + (int64_t)y) * dims[2] + (int64_t)x) * dims[3] + channel);
}

static float sample_between(const struct transform_job *job, int64_t image, float y, float x,
                            int64_t channel)
{
    float top = floorf(y), left = floorf(x), rows[2];

    if (job->is_nearest)
        return sample(job, image, roundf(y), roundf(x), channel);
    for (int i = 0; i < 2; i++)
        rows[i] = (left + 1 - x) * sample(job, image, top + (float)i, left, channel) +
                  (x - left) * sample(job, image, top + (float)i, left + 1, channel);
    return (top + 1 - y) * rows[0] + (y - top) * rows[1];
}

static void transform_pixels(void *context, int64_t begin, int64_t end)
{
    const struct transform_job *job = context;
    const struct tensor *transforms = job->call->in[1];
    struct tensor *out = job->call->out[0];
    const int64_t *from = job->call->in[0]->shape.dims, *to = out->shape.dims;

    for (int64_t pixel = begin; pixel < end; pixel++) {
        int64_t image = pixel / to[2] / to[1], line = pixel / to[2] % to[1];
        const float *t = transforms->f32 + image % transforms->shape.dims[0] * TRANSFORM_SIZE;
        float column = (float)(pixel % to[2]), row = (float)line;
        float depth = t[6] * column + t[7] * row + 1;
        float x = fold_inside((t[0] * column + t[1] * row + t[2]) / depth, from[2], job->mode);
        float y = fold_inside((t[3] * column + t[4] * row + t[5]) / depth, from[1], job->mode);

        for (int64_t c = 0; c < to[3]; c++)
            tensor_set(out, pixel * to[3] + c,
                       depth == 0 ? job->outside : sample_between(job, image, y, x, c));
    }
}

bool cpu_projective_transform(struct kernel_call *call)
{
    const struct node *node = call->node;
    struct transform_job job = {call, fill_mode_of(node), attr_is(node, "interpolation", "NEAREST"),
                                call->in_count > 3 ? call->in[3]->f32[0] : 0};

    for_each_pixel(call, transform_pixels, &job);
    return true;
}
