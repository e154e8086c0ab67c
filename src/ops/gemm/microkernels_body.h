/*
 * The GEMM microkernels, written once for any vector width. The file that includes this has defined
 * the type `lanes`, TARGET, and splat, multiply_add and clamp.
 */
#include <stddef.h>
#include <string.h>

#include "base/alloc.h"
#include "ops/gemm/microkernels.h"

/* Loops over these constants are unrolled, so that arrays of sums live in registers. */
#define UNROLLED _Pragma("GCC unroll 8")
#define SPECIALIZED TARGET static inline __attribute__((always_inline))

enum { LANES = sizeof(lanes) / sizeof(float), TILE_VECTORS = 2, CHAINS = 4 };

SPECIALIZED lanes load(const float *from)
{
    lanes vector;

    memcpy(&vector, from, sizeof vector);
    return vector;
}

SPECIALIZED void store(float *to, lanes vector)
{
    memcpy(to, &vector, sizeof vector);
}

SPECIALIZED lanes finish(const struct epilogue *epilogue, lanes sums, int64_t column)
{
    if (epilogue->bias)
        sums += load(epilogue->bias + column);
    return clamp(sums, splat(epilogue->lowest), splat(epilogue->highest));
}

TARGET static void store_ragged_tile(const struct panel_job *job, int row, int column,
                                     const float *sums)
{
    for (int r = 0; r < MIN(TILE_ROWS, job->row_count - row); r++)
        for (int c = 0; c < MIN(TILE_VECTORS * LANES, job->column_count - column); c++)
            job->out[(row + r) * job->out_step + column + c] =
                epilogue_apply(&job->epilogue, sums[r * TILE_VECTORS * LANES + c], column + c);
}

SPECIALIZED void store_tile(const struct panel_job *job, int row, int column, int rows, int vectors,
                            lanes sums[TILE_ROWS][TILE_VECTORS])
{
    if (row + rows <= job->row_count && column + vectors * LANES <= job->column_count) {
        const struct epilogue epilogue = job->epilogue;
        const int64_t step = job->out_step;
        float *out = job->out + row * step + column;

        UNROLLED
        for (int r = 0; r < rows; r++) {
            UNROLLED
            for (int v = 0; v < vectors; v++)
                store(out + r * step + v * LANES,
                      finish(&epilogue, sums[r][v], column + v * LANES));
        }
        return;
    }

    float spilled[TILE_ROWS * TILE_VECTORS * LANES];

    UNROLLED
    for (int r = 0; r < rows; r++) {
        UNROLLED
        for (int v = 0; v < vectors; v++)
            store(spilled + (r * TILE_VECTORS + v) * LANES, sums[r][v]);
    }
    store_ragged_tile(job, row, column, spilled);
}

SPECIALIZED void multiply_tile(const struct panel_job *job, int row, int column, int rows,
                               int vectors)
{
    const float *panel = job->panel + column, *left[TILE_ROWS];
    lanes sums[TILE_ROWS][TILE_VECTORS];

    UNROLLED
    for (int r = 0; r < rows; r++) {
        left[r] = job->rows[row + r];
        UNROLLED
        for (int v = 0; v < vectors; v++)
            sums[r][v] = splat(0);
    }
    for (int64_t run = 0; run < job->run_count; run++) {
        ptrdiff_t k = (ptrdiff_t)job->run_starts[run], end = k + (ptrdiff_t)job->run_length;

        for (; k < end; k++, panel += PANEL_COLUMNS) {
            lanes right[TILE_VECTORS];

            UNROLLED
            for (int v = 0; v < vectors; v++)
                right[v] = load(panel + v * LANES);
            UNROLLED
            for (int r = 0; r < rows; r++) {
                lanes factor = splat(left[r][k]);

                UNROLLED
                for (int v = 0; v < vectors; v++)
                    sums[r][v] = multiply_add(factor, right[v], sums[r][v]);
            }
        }
    }
    store_tile(job, row, column, rows, vectors, sums);
}

SPECIALIZED void multiply_columns(const struct panel_job *job, int column, int vectors)
{
    int row = 0;

    for (; job->row_count - row > 4; row += TILE_ROWS)
        multiply_tile(job, row, column, TILE_ROWS, vectors);
    if (job->row_count - row > 2)
        multiply_tile(job, row, column, 4, vectors);
    else if (job->row_count > row)
        multiply_tile(job, row, column, 2, vectors);
}

TARGET static void multiply_panel(const struct panel_job *job)
{
    for (int column = 0; column < job->column_count; column += TILE_VECTORS * LANES) {
        if (job->column_count - column > LANES)
            multiply_columns(job, column, TILE_VECTORS);
        else
            multiply_columns(job, column, 1);
    }
}

SPECIALIZED void add_rows_at_once(float *sums, int64_t count, const float *factors,
                                  const float *matrix, int64_t step, int rows)
{
    lanes scales[CHAINS];
    int64_t j = 0;

    UNROLLED
    for (int k = 0; k < rows; k++)
        scales[k] = splat(factors[k]);
    for (; j + LANES <= count; j += LANES) {
        lanes sum = load(sums + j);

        UNROLLED
        for (int k = 0; k < rows; k++)
            sum = multiply_add(scales[k], load(matrix + k * step + j), sum);
        store(sums + j, sum);
    }
    for (; j < count; j++)
        for (int k = 0; k < rows; k++)
            sums[j] += factors[k] * matrix[k * step + j];
}

TARGET static void add_scaled_rows(float *sums, int64_t count, const float *factors,
                                   const float *matrix, int64_t step, int64_t depth)
{
    int64_t k = 0;

    for (; k + CHAINS <= depth; k += CHAINS)
        add_rows_at_once(sums, count, factors + k, matrix + k * step, step, CHAINS);
    for (; k < depth; k++)
        add_rows_at_once(sums, count, factors + k, matrix + k * step, step, 1);
}

TARGET static float dot(const float *x, const float *y, int64_t count)
{
    lanes sums[CHAINS] = {{0}};
    float total = 0;
    int64_t i = 0;

    for (; i + CHAINS * LANES <= count; i += CHAINS * LANES) {
        UNROLLED
        for (int v = 0; v < CHAINS; v++)
            sums[v] = multiply_add(load(x + i + v * LANES), load(y + i + v * LANES), sums[v]);
    }

    lanes all = (sums[0] + sums[1]) + (sums[2] + sums[3]);

    for (int lane = 0; lane < LANES; lane++)
        total += all[lane];
    for (; i < count; i++)
        total += x[i] * y[i];
    return total;
}

/* Neighbouring pixels share each load from the filter. */
SPECIALIZED void depthwise_block(const struct depthwise_job *job, ptrdiff_t pixel,
                                 ptrdiff_t channel, int pixels, int vectors)
{
    const ptrdiff_t pixel_step = job->in_pixel_step, channels = job->channels;
    const struct epilogue epilogue = job->epilogue;
    float *out = job->out + pixel * channels + channel;
    lanes sums[CHAINS][TILE_VECTORS];

    UNROLLED
    for (int p = 0; p < pixels; p++) {
        UNROLLED
        for (int v = 0; v < vectors; v++)
            sums[p][v] = splat(0);
    }
    for (ptrdiff_t row = 0; row < job->rows; row++) {
        const float *in = job->in + pixel * pixel_step + row * job->in_row_step + channel;
        const float *filter = job->filter + row * job->filter_row_step + channel;

        for (ptrdiff_t column = 0; column < job->columns; column++) {
            UNROLLED
            for (int v = 0; v < vectors; v++) {
                const float *tap = in + column * job->in_column_step + v * LANES;
                lanes weights = load(filter + column * channels + v * LANES);

                UNROLLED
                for (int p = 0; p < pixels; p++)
                    sums[p][v] = multiply_add(load(tap + p * pixel_step), weights, sums[p][v]);
            }
        }
    }
    UNROLLED
    for (int p = 0; p < pixels; p++) {
        UNROLLED
        for (int v = 0; v < vectors; v++)
            store(out + p * channels + v * LANES,
                  finish(&epilogue, sums[p][v], channel + v * LANES));
    }
}

TARGET static void depthwise_element(const struct depthwise_job *job, ptrdiff_t pixel,
                                     ptrdiff_t channel)
{
    float sum = 0;

    for (ptrdiff_t row = 0; row < job->rows; row++)
        for (ptrdiff_t column = 0; column < job->columns; column++)
            sum += job->in[pixel * job->in_pixel_step + row * job->in_row_step +
                           column * job->in_column_step + channel] *
                   job->filter[row * job->filter_row_step + column * job->channels + channel];
    job->out[pixel * job->channels + channel] = epilogue_apply(&job->epilogue, sum, channel);
}

SPECIALIZED void depthwise_pixels(const struct depthwise_job *job, ptrdiff_t pixel, int pixels)
{
    ptrdiff_t channel = 0;

    for (; channel + TILE_VECTORS * LANES <= job->channels; channel += TILE_VECTORS * LANES)
        depthwise_block(job, pixel, channel, pixels, TILE_VECTORS);
    for (; channel + LANES <= job->channels; channel += LANES)
        depthwise_block(job, pixel, channel, pixels, 1);
    for (; channel < job->channels; channel++)
        for (int p = 0; p < pixels; p++)
            depthwise_element(job, pixel + p, channel);
}

TARGET static void depthwise(const struct depthwise_job *job)
{
    ptrdiff_t pixel = 0;

    for (; pixel + CHAINS <= job->pixels; pixel += CHAINS)
        depthwise_pixels(job, pixel, CHAINS);
    for (; pixel < job->pixels; pixel++)
        depthwise_pixels(job, pixel, 1);
}
