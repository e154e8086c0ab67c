/*
 * The GEMM microkernels, written once for any vector width. The file that includes this has defined
 * the type `lanes`, TARGET, and splat, multiply_add and clamp.
 */
#include <math.h>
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

/* `bias` may be NULL. */
SPECIALIZED void start_sums(lanes sums[TILE_ROWS][TILE_VECTORS], int rows, int vectors,
                            const float *bias)
{
    UNROLLED
    for (int v = 0; v < vectors; v++) {
        lanes start = bias ? load(bias + v * LANES) : splat(0);

        UNROLLED
        for (int r = 0; r < rows; r++)
            sums[r][v] = start;
    }
}

SPECIALIZED lanes rectify(lanes x, lanes slopes)
{
    return multiply_add(clamp(x, splat(-INFINITY), splat(0)), slopes,
                        clamp(x, splat(0), splat(INFINITY)));
}

/* Applies the activation, whose columns start at `column`. The sums have their bias already. */
SPECIALIZED void store_sums(lanes sums[TILE_ROWS][TILE_VECTORS], int rows, int vectors,
                            const struct epilogue *epilogue, ptrdiff_t column, float *out,
                            ptrdiff_t step)
{
    const float *slopes = epilogue->slopes;
    lanes lowest = splat(epilogue->lowest), highest = splat(epilogue->highest);

    if (slopes) {
        UNROLLED
        for (int r = 0; r < rows; r++) {
            UNROLLED
            for (int v = 0; v < vectors; v++)
                sums[r][v] = rectify(sums[r][v], load(slopes + column + v * LANES));
        }
    }
    UNROLLED
    for (int r = 0; r < rows; r++, out += step) {
        UNROLLED
        for (int v = 0; v < vectors; v++)
            store(out + v * LANES, clamp(sums[r][v], lowest, highest));
    }
}

TARGET static void store_ragged_tile(const struct panel_job *job, int row, int column,
                                     const float *sums, bool has_bias)
{
    struct epilogue rest = job->epilogue;

    rest.bias = has_bias ? NULL : rest.bias;
    for (int r = 0; r < MIN(TILE_ROWS, job->row_count - row); r++)
        for (int c = 0; c < MIN(TILE_VECTORS * LANES, job->column_count - column); c++)
            job->out[(row + r) * job->out_step + column + c] =
                epilogue_apply(&rest, sums[r * TILE_VECTORS * LANES + c], column + c);
}

SPECIALIZED void store_tile(const struct panel_job *job, int row, int column, int rows, int vectors,
                            lanes sums[TILE_ROWS][TILE_VECTORS])
{
    bool is_wide = column + vectors * LANES <= job->column_count;
    ptrdiff_t step = (ptrdiff_t)job->out_step;
    float spilled[TILE_ROWS * TILE_VECTORS * LANES];

    if (is_wide && row + rows <= job->row_count) {
        store_sums(sums, rows, vectors, &job->epilogue, column, job->out + row * step + column,
                   step);
        return;
    }
    UNROLLED
    for (int r = 0; r < rows; r++) {
        UNROLLED
        for (int v = 0; v < vectors; v++)
            store(spilled + (r * TILE_VECTORS + v) * LANES, sums[r][v]);
    }
    store_ragged_tile(job, row, column, spilled, is_wide);
}

SPECIALIZED void multiply_tile(const struct panel_job *job, int row, int column, int rows,
                               int vectors)
{
    const float *panel = job->panel + column, *left[TILE_ROWS];
    lanes sums[TILE_ROWS][TILE_VECTORS];
    bool has_bias = job->epilogue.bias && column + vectors * LANES <= job->column_count;

    UNROLLED
    for (int r = 0; r < rows; r++)
        left[r] = job->rows[row + r];
    start_sums(sums, rows, vectors, has_bias ? job->epilogue.bias + column : NULL);
    for (ptrdiff_t run = 0; run < (ptrdiff_t)job->run_count; run++) {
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

#include "ops/gemm/microkernels_depthwise.h"
#include "ops/gemm/microkernels_winograd.h"

#define GEMM_LOOPS                                                                                 \
    {                                                                                              \
        multiply_panel, add_scaled_rows, dot, depthwise, spread_tile, gather_tile                  \
    }
