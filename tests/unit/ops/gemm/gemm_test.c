/* Sizes that the recorded cases are too small for: several blocks, slabs, batches and threads. */
#include "base/os.h"
#include "ops/nn/conv.h"
#include "unit/support/harness.h"

struct sizes {
    int64_t batches, rows, depth, columns;
    bool is_transposed;
};

static const struct sizes gemms[] = {
    {1, 1, 300, 4133, false}, {1, 3, 301, 1500, true}, {1, 203, 67, 57, false},
    {1, 400, 9, 8, true},     {1, 7, 9001, 70, false}, {17, 50, 33, 41, true},
    {2, 5, 0, 3, false},
};

/* Small whole numbers add up exactly in any order. Sevenths show if the order changes. */
static struct tensor *random_tensor(struct rng *rng, struct shape shape, float unit)
{
    struct tensor *tensor = tensor_new(DT_FLOAT, &shape);

    for (int64_t i = 0; i < tensor->count; i++)
        tensor->f32[i] = ((float)rng_below(rng, 9) - 4) * unit;
    return tensor;
}

static struct tensor *multiply(const struct runtime *runtime, const struct sizes *s,
                               struct tensor *const operands[3], struct tensor **packed)
{
    struct tensor *out = tensor_new(DT_FLOAT, &SHAPE(s->batches, s->rows, s->columns));
    struct gemm gemm = plain_gemm(out, operands[0], operands[1], s->rows, s->depth, s->columns);

    if (s->is_transposed) {
        gemm.depth_step = 1;
        gemm.column_step = s->depth;
    }
    region_append(&gemm.left_batches, s->batches, s->rows * s->depth);
    region_append(&gemm.right_batches, s->batches, s->depth * s->columns);
    gemm.out_batch_step = s->rows * s->columns;
    gemm.epilogue = (struct epilogue){operands[2]->f32, -50, INFINITY, NULL};
    gemm.packed = packed;
    gemm_run(runtime, &gemm);
    return out;
}

static void make_operands(const struct sizes *s, float unit, struct tensor *operands[3])
{
    struct rng rng = {1};

    operands[0] = random_tensor(&rng, SHAPE(s->batches, s->rows, s->depth), unit);
    operands[1] = random_tensor(&rng, SHAPE(s->batches, s->depth, s->columns), unit);
    operands[2] = random_tensor(&rng, SHAPE(s->columns), unit);
}

static struct tensor *multiply_by_definition(const struct sizes *s,
                                             struct tensor *const operands[3])
{
    struct tensor *out = tensor_new(DT_FLOAT, &SHAPE(s->batches, s->rows, s->columns));

    for (int64_t i = 0; i < out->count; i++) {
        int64_t row = i / s->columns, column = i % s->columns;
        const float *right = operands[1]->f32 + row / s->rows * s->depth * s->columns;
        float sum = operands[2]->f32[column];

        for (int64_t k = 0; k < s->depth; k++)
            sum += operands[0]->f32[row * s->depth + k] *
                   right[s->is_transposed ? column * s->depth + k : k * s->columns + column];
        out->f32[i] = fmaxf(sum, -50);
    }
    return out;
}

static void assert_same_numbers(struct tensor *got, const struct tensor *wanted)
{
    for (int64_t i = 0; i < wanted->count; i++)
        if (got->f32[i] != wanted->f32[i])
            ck_abort_msg("element %ld is %g, not %g", (long)i, got->f32[i], wanted->f32[i]);
    tensor_release(got);
}

START_TEST(gemms_follow_the_definition)
{
    struct runtime runtime = {.pool = pool_new(2)};
    struct tensor *operands[3], *packed = NULL;

    make_operands(&gemms[_i], 1, operands);

    struct tensor *wanted = multiply_by_definition(&gemms[_i], operands);

    for (int round = 0; round < 4; round++) {
        runtime.fast_simd = round % 2 && os_has_fast_simd();
        assert_same_numbers(multiply(&runtime, &gemms[_i], operands, round < 2 ? NULL : &packed),
                            wanted);
    }
    tensor_release(wanted);
    tensor_release(packed);
    tensors_release(operands, 3);
    pool_free(runtime.pool);
}
END_TEST

START_TEST(threads_change_no_bit)
{
    struct runtime runtime = {.fast_simd = os_has_fast_simd()};
    struct tensor *operands[3];

    make_operands(&gemms[_i], 1.0F / 7, operands);

    struct tensor *alone = multiply(&runtime, &gemms[_i], operands, NULL);

    for (int threads = 2; threads <= 5; threads += 3) {
        runtime.pool = pool_new(threads);
        assert_same_numbers(multiply(&runtime, &gemms[_i], operands, NULL), alone);
        pool_free(runtime.pool);
    }
    tensor_release(alone);
    tensors_release(operands, 3);
}
END_TEST

static int64_t between(struct rng *rng, int least, int most)
{
    return least + (int64_t)rng_below(rng, (uint64_t)most + 1 - (uint64_t)least);
}

static struct window random_window(struct rng *rng)
{
    bool is_depthwise_like = rng_below(rng, 2);
    struct window window = {.rank = 2, .batch = between(rng, 1, 2)};

    window.groups = between(rng, 1, is_depthwise_like ? 40 : 2);
    window.in_channels = window.groups * (is_depthwise_like ? 1 : between(rng, 1, 5));
    window.out_channels = window.groups * between(rng, 1, is_depthwise_like ? 2 : 20);
    window.axes[2] = (struct window_axis){1, 1, 1, 1, 1, 0, 0};
    for (int i = 0; i < 2; i++) {
        struct window_axis *axis = &window.axes[i];

        axis->size = between(rng, 1, is_depthwise_like ? 7 : 3);
        axis->stride = rng_below(rng, 2) ? 1 : between(rng, 2, 3);
        axis->dilation = rng_below(rng, 2) ? 1 : between(rng, 1, 3);
        axis->before = between(rng, 0, 4);
        axis->after = between(rng, 0, 4);
        axis->in = between(rng, 1, 14);
        axis->in = MAX(axis->in, window_extent(axis) - axis->before - axis->after);
        axis->out =
            (axis->in + axis->before + axis->after - window_extent(axis)) / axis->stride + 1;
    }
    return window;
}

static float convolve_by_definition(const struct convolution *conv, int64_t index)
{
    const struct window *w = conv->window;
    const struct window_axis *down = &w->axes[0], *across = &w->axes[1];
    int64_t channel = index % w->out_channels, pixel = index / w->out_channels;
    int64_t takes = w->in_channels / w->groups, group = channel / (w->out_channels / w->groups);
    float sum = 0;

    for (int64_t tap = 0; tap < window_taps(w); tap++) {
        int64_t y = pixel / across->out % down->out * down->stride - down->before +
                    tap / across->size * down->dilation;
        int64_t x = pixel % across->out * across->stride - across->before +
                    tap % across->size * across->dilation;
        int64_t source = (pixel / across->out / down->out * down->in + y) * across->in + x;

        for (int64_t c = 0; y >= 0 && y < down->in && x >= 0 && x < across->in && c < takes; c++)
            sum += conv->image->f32[source * w->in_channels + group * takes + c] *
                   conv->filter->f32[(tap * takes + c) * w->out_channels + channel];
    }
    return sum;
}

START_TEST(convolutions_follow_the_definition)
{
    struct runtime runtime = {.pool = pool_new(2), .limits = &default_limits};
    struct rng rng = {2};
    struct diagnostic err;

    for (int round = 0; round < 200; round++) {
        struct window w = random_window(&rng);
        struct tensor *tensors[] = {
            random_tensor(&rng, window_in_shape(&w), 1),
            random_tensor(&rng, SHAPE(window_taps(&w), w.in_channels / w.groups, w.out_channels),
                          1),
            random_tensor(&rng, window_out_shape(&w), 1)};
        struct tensor *got = tensor_new(DT_FLOAT, &tensors[2]->shape);
        struct convolution conv = {&w, tensors[0], tensors[1], got, NO_EPILOGUE, NULL};

        runtime.fast_simd = round % 2 && os_has_fast_simd();
        for (int64_t i = 0; i < got->count; i++)
            tensors[2]->f32[i] = convolve_by_definition(&conv, i);
        assert_ok(convolve(&runtime, &conv, &err), &err);
        assert_same_numbers(got, tensors[2]);
        tensors_release(tensors, 3);
    }
    pool_free(runtime.pool);
}
END_TEST

/* The numbers are small and whole, so Winograd's halves and sums are exact too. */
START_TEST(winograd_follows_the_definition)
{
    struct runtime runtime = {.pool = pool_new(2), .limits = &default_limits};
    struct rng rng = {3};
    struct diagnostic err;

    for (int round = 0; round < 12; round++) {
        struct window w = {.rank = 2, .batch = between(&rng, 1, 2), .groups = 1};

        w.in_channels = 8 * between(&rng, 2, round < 2 ? 12 : 3);
        w.out_channels = 8 * between(&rng, round < 2 ? 11 : 2, round < 2 ? 12 : 5);
        w.axes[2] = (struct window_axis){1, 1, 1, 1, 1, 0, 0};
        for (int i = 0; i < 2; i++) {
            int64_t out = between(&rng, 13, 16), before = between(&rng, 0, 2),
                    after = between(&rng, 0, 1);

            w.axes[i] = (struct window_axis){out + 2 - before - after, out, 3, 1, 1, before, after};
        }

        struct tensor *tensors[] = {
            random_tensor(&rng, window_in_shape(&w), 1),
            random_tensor(&rng, SHAPE(3, 3, w.in_channels, w.out_channels), 1),
            random_tensor(&rng, window_out_shape(&w), 1),
            random_tensor(&rng, SHAPE(w.out_channels), 1), NULL};
        struct tensor *got = tensor_new(DT_FLOAT, &tensors[2]->shape);
        struct epilogue epilogue = {tensors[3]->f32, -INFINITY, INFINITY,
                                    round % 3 ? NULL : tensors[3]->f32};
        struct convolution conv = {&w, tensors[0], tensors[1], got, epilogue, &tensors[4]};

        runtime.fast_simd = round % 2 && os_has_fast_simd();
        for (int64_t i = 0; i < got->count; i++)
            tensors[2]->f32[i] =
                epilogue_apply(&epilogue, convolve_by_definition(&conv, i), i % w.out_channels);
        ck_assert(suits_winograd(&conv));
        assert_ok(convolve(&runtime, &conv, &err), &err);
        assert_same_numbers(got, tensors[2]);
        tensors_release(tensors, COUNT_OF(tensors));
    }
    pool_free(runtime.pool);
}
END_TEST

SUITE(gemm)
{
    tcase_add_loop_test(tests, gemms_follow_the_definition, 0, (int)COUNT_OF(gemms));
    tcase_add_loop_test(tests, threads_change_no_bit, 0, (int)COUNT_OF(gemms));
    tcase_add_test(tests, convolutions_follow_the_definition);
    tcase_add_test(tests, winograd_follows_the_definition);
}
