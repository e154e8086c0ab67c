/* Convolutions: plain, grouped, depthwise and fused, in one to three dimensions. */
#include "ops/nn/conv.h"

#include "ops/core/ops.h"
#include "ops/gemm/epilogue.h"
#include "ops/nn/taps.h"

/* Fewer multiplications than this are not worth handing to another thread. */
enum { DEPTHWISE_TASK_WORK = 1 << 15 };

bool shape_window(struct shape_call *call)
{
    struct window window;

    if (!window_resolve(call->node, call->in, &window, call->err))
        return false;
    call->out[0].shape = window_out_shape(&window);
    return !attr_find(call->node, "fused_ops") || check_fused_steps(call, window.channels_first);
}

/* A new reference to the image with its channels last and its padding written out. */
static struct tensor *padded_image(const struct runtime *runtime, const struct convolution *conv,
                                   struct diagnostic *err)
{
    const struct window *window = conv->window;
    struct shape shape = SHAPE(window->batch);
    bool is_padded = false;

    for (int i = 0; i < window->rank; i++) {
        const struct window_axis *axis = &window->axes[i];

        shape_append(&shape, MIN(axis->before + axis->in + axis->after, MAX_ELEMENTS + 1));
        is_padded = is_padded || axis->before + axis->after > 0;
    }
    shape_append(&shape, window->in_channels);
    if (!is_padded)
        return read_channels_last(runtime->pool, window, conv->image);

    struct tensor *padded = tensor_new_checked(conv->image->dtype, &shape, runtime->limits, err);

    if (!padded)
        return NULL;

    struct region inside = region_of(&shape);
    struct region whole = region_channels_last(window, &conv->image->shape);

    for (int i = 0; i < window->rank; i++)
        region_narrow(&inside, i + 1, window->axes[i].before, window->axes[i].in, 1);
    tensor_clear(padded);
    region_copy(runtime->pool, padded, &inside, conv->image, &whole);
    return padded;
}

/* Describes an implicit im2col: a row for each output pixel, and a run for adjoining taps. */
static void lay_patches(const struct window *window, const struct tensor *image, struct gemm *gemm)
{
    int64_t steps[MAX_RANK];

    shape_strides(&image->shape, steps);
    gemm->rows = gemm->runs = (struct region){0};
    region_append(&gemm->rows, window->batch, steps[0]);
    for (int i = 0; i < window->rank; i++) {
        const struct window_axis *axis = &window->axes[i];

        region_append(&gemm->rows, axis->out, axis->out > 1 ? axis->stride * steps[i + 1] : 0);
        if (axis->size > 1)
            region_append(&gemm->runs, axis->size, axis->dilation * steps[i + 1]);
    }
    for (struct region *runs = &gemm->runs;
         runs->rank > 0 && runs->steps[runs->rank - 1] == gemm->run_length; runs->rank--)
        gemm->run_length *= runs->sizes[runs->rank - 1];
}

static bool convolve_by_gemm(const struct runtime *runtime, const struct convolution *conv,
                             struct tensor *result, struct diagnostic *err)
{
    const struct window *window = conv->window;
    struct tensor *image = padded_image(runtime, conv, err);

    if (!image)
        return false;

    int64_t takes = window->in_channels / window->groups;
    int64_t gives = window->out_channels / window->groups;
    struct gemm gemm = plain_gemm(result, image, conv->filter, 0, takes, gives);

    lay_patches(window, image, &gemm);
    gemm.depth_step = gemm.out_step = window->out_channels;
    region_append(&gemm.left_batches, window->groups, takes);
    region_append(&gemm.right_batches, window->groups, gives);
    gemm.out_batch_step = gemm.bias_batch_step = gives;
    gemm.epilogue = conv->epilogue;
    gemm.packed = conv->packed;
    gemm_run(runtime, &gemm);
    tensor_release(image);
    return true;
}

struct depthwise_rows {
    const struct convolution *conv;
    const struct gemm_loops *loops;
    const float *image; /* with a channel for each of the result's */
    float *result;
};

/* How many output positions from `first` on have the same taps inside the input. */
static int64_t stretch_alike(const struct window_axis *axis, int64_t first, int64_t taps)
{
    if (taps < axis->size)
        return 1;
    return MIN((axis->in + axis->before - window_extent(axis)) / axis->stride + 1, axis->out) -
           first;
}

static void depthwise_row(const struct depthwise_rows *rows, int64_t row)
{
    const struct window *window = rows->conv->window;
    const struct window_axis *down = &window->axes[0], *across = &window->axes[1];
    int64_t channels = window->out_channels, image = row / down->out;
    struct tap_range y = taps_inside(down, row % down->out);
    struct depthwise_job job = {.in = rows->image,
                                .filter = rows->conv->filter->f32,
                                .in_row_step =
                                    y.count > 1 ? down->dilation * across->in * channels : 0,
                                .in_column_step = across->dilation * channels,
                                .in_pixel_step = across->stride * channels,
                                .filter_row_step = across->size * channels,
                                .channels = channels,
                                .epilogue = rows->conv->epilogue};

    for (int64_t column = 0; column < across->out; column += job.pixels) {
        struct tap_range x = taps_inside(across, column);

        job.rows = x.count > 0 ? y.count : 0;
        job.columns = x.count;
        job.pixels = stretch_alike(across, column, x.count);
        job.out = rows->result + (row * across->out + column) * channels;
        if (job.rows > 0) {
            job.in = rows->image +
                     ((image * down->in + y.position) * across->in + x.position) * channels;
            job.filter = rows->conv->filter->f32 + (y.first * across->size + x.first) * channels;
        }
        rows->loops->depthwise(&job);
    }
}

static void depthwise_range(void *context, int64_t begin, int64_t end)
{
    for (int64_t row = begin; row < end; row++)
        depthwise_row(context, row);
}

/* Returns a new reference to the image, channels last, each repeated by the depth multiplier. */
static struct tensor *repeated_channels(const struct runtime *runtime,
                                        const struct convolution *conv, struct diagnostic *err)
{
    const struct window *window = conv->window;
    int64_t multiplier = window->out_channels / window->in_channels;

    if (multiplier == 1)
        return read_channels_last(runtime->pool, window, conv->image);

    struct region region = region_channels_last(window, &conv->image->shape);
    struct tensor *image =
        tensor_new_checked(DT_FLOAT, &SHAPE(conv->image->count, multiplier), runtime->limits, err);

    region_append(&region, multiplier, 0);
    if (image)
        region_read(runtime->pool, image, conv->image, &region);
    return image;
}

static bool convolve_depthwise(const struct runtime *runtime, const struct convolution *conv,
                               struct tensor *result, struct diagnostic *err)
{
    struct tensor *image = repeated_channels(runtime, conv, err);

    if (!image)
        return false;

    struct depthwise_rows rows = {conv, gemm_loops(runtime->fast_simd), image->f32, result->f32};
    int64_t count = conv->window->batch * conv->window->axes[0].out;
    int64_t work = dim_mul(result->count / count, window_taps(conv->window));

    parallel_for(runtime->pool, count, DEPTHWISE_TASK_WORK / work + 1, depthwise_range, &rows);
    tensor_release(image);
    return true;
}

bool convolve(const struct runtime *runtime, const struct convolution *conv, struct diagnostic *err)
{
    if (suits_winograd(conv)) {
        convolve_by_winograd(runtime, conv);
        return true;
    }

    const struct window *window = conv->window;
    bool by_channel = window->groups == window->in_channels && window->rank <= 2 &&
                      conv->out->dtype == DT_FLOAT &&
                      window->out_channels / window->groups < PANEL_COLUMNS / 2;
    struct tensor *result = result_start(window, conv->out);

    if (!(by_channel ? convolve_depthwise : convolve_by_gemm)(runtime, conv, result, err)) {
        tensor_release(result);
        return false;
    }
    result_finish(runtime->pool, window, result, conv->out);
    return true;
}

bool cpu_conv(struct kernel_call *call)
{
    struct window window;
    struct fusion fusion;

    if (!window_of_tensors(call->node, call->in, &window, call->err) ||
        !fusion_read(call->node, call->in_count, &fusion, call->err))
        return false;

    struct convolution conv = {&window,
                               call->in[0],
                               call->in[1],
                               call->out[0],
                               take_epilogue(call, window.out_channels, &fusion),
                               call->packed};

    if (!convolve(call->runtime, &conv, call->err))
        return false;
    apply_fused_steps(call, &fusion, window.channels_first);
    return true;
}
