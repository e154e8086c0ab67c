/* Transposed convolutions: a GEMM gives each pixel's patch, and the patches are summed (col2im). */
#include "ops/core/ops.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/float_loops.h"
#include "ops/gemm/gemm.h"
#include "ops/nn/taps.h"

/* Patches are made this many elements at a time, so that they stay in cache. */
enum { PATCH_ELEMENTS = 1 << 18, LEAST_PIXELS = 96, SHORT_ROW = 8 };

struct spread {
    const struct runtime *runtime;
    const struct window *window;
    struct tensor *patches; /* [pixels, groups, taps, channels of a group] */
    struct tensor *result;
};

bool shape_conv_transpose(struct shape_call *call)
{
    struct window window;

    if (!window_resolve(call->node, call->in, &window, call->err))
        return false;
    call->out[0].shape = window_in_shape(&window);
    return true;
}

static void add_row(const struct spread *spread, int64_t to, int64_t from, int64_t count)
{
    struct tensor *result = spread->result;

    if (result->dtype != DT_FLOAT) {
        combine_into(OP_AddV2, result, to, spread->patches, from, count);
    } else if (count < SHORT_ROW) {
        for (int64_t i = 0; i < count; i++)
            result->f32[to + i] += spread->patches->f32[from + i];
    } else {
        float_loops(spread->runtime->fast_simd)
            ->combine(OP_AddV2, result->f32 + to, (struct float_operand){result->f32 + to, false},
                      (struct float_operand){spread->patches->f32 + from, false}, count);
    }
}

static void add_patches(const struct spread *spread, int64_t first, int64_t count)
{
    const struct window *window = spread->window;
    int64_t groups = window->groups, taps = window_taps(window);
    int64_t channels = window->in_channels / groups;

    for (int64_t i = 0; i < count; i++)
        for (struct tap_walk walk = tap_walk_start(window, first + i); tap_walk_next(&walk);)
            for (int64_t group = 0; group < groups; group++)
                add_row(spread, (walk.pixel * groups + group) * channels,
                        ((i * groups + group) * taps + walk.tap) * channels, channels);
}

/* The filter is a matrix with a row for each element of a patch. */
static struct gemm patch_gemm(const struct spread *spread, const struct tensor *pixels,
                              const struct tensor *filter)
{
    const struct window *window = spread->window;
    int64_t depth = window->out_channels / window->groups;
    int64_t patch = filter->count / window->out_channels;
    struct gemm gemm = plain_gemm(spread->patches, pixels, filter, 0, depth, patch);

    gemm.rows.steps[0] = gemm.column_step = window->out_channels;
    gemm.depth_step = 1;
    gemm.out_step = patch * window->groups;
    gemm.out_batch_step = patch;
    region_append(&gemm.left_batches, window->groups, depth);
    region_append(&gemm.right_batches, window->groups, depth);
    return gemm;
}

static bool spread_pixels(const struct kernel_call *call, struct spread *spread)
{
    const struct window *window = spread->window;
    int64_t width = window_taps(window) * window->in_channels, total = window_out_pixels(window);
    int64_t step = MIN(total, MAX(PATCH_ELEMENTS / width, LEAST_PIXELS));

    spread->patches = tensor_new_checked(spread->result->dtype, &SHAPE(step, width),
                                         call->runtime->limits, call->err);
    if (!spread->patches)
        return false;

    struct tensor *pixels = read_channels_last(call->runtime->pool, window, call->in[2]);
    struct tensor *packed = NULL;
    struct gemm gemm = patch_gemm(spread, pixels, call->in[1]);

    gemm.packed = call->packed ? call->packed : &packed;
    for (int64_t first = 0; first < total; first += step) {
        gemm.rows.first = first * window->out_channels;
        gemm.rows.sizes[0] = MIN(step, total - first);
        gemm_run(call->runtime, &gemm);
        add_patches(spread, first, gemm.rows.sizes[0]);
    }
    tensor_release(packed);
    tensor_release(pixels);
    tensor_release(spread->patches);
    return true;
}

bool cpu_conv_transpose(struct kernel_call *call)
{
    struct window window;

    if (!window_of_tensors(call->node, call->in, &window, call->err))
        return false;

    struct spread spread = {call->runtime, &window, NULL, result_start(&window, call->out[0])};

    tensor_clear(spread.result);

    bool ok = call->in[2]->count == 0 || spread_pixels(call, &spread);

    result_finish(call->runtime->pool, &window, spread.result, call->out[0]);
    return ok;
}
