/* The float32 microkernels of GEMM and convolution. With FMA they round differently. */
#ifndef OPS_GEMM_MICROKERNELS_H
#define OPS_GEMM_MICROKERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/os.h"

/* A tile's sums fill twelve of AVX2's sixteen registers. V8 keeps some for itself, and spills. */
enum { TILE_ROWS = OS_IS_WEBASSEMBLY ? 4 : 6, PANEL_COLUMNS = 16 };

enum { WIDEST_LANES = 8, WINOGRAD_POINTS = 4 * 4 };

/* The bias and the activation that are applied to each sum before it is stored. */
struct epilogue {
    const float *bias; /* one for each column; may be NULL */
    float lowest, highest;
    const float *slopes; /* Prelu's, one for each column, in place of the clamp; may be NULL */
};

/* Some rows of the left operand times one panel of the right. */
struct panel_job {
    const float *const *rows; /* readable up to a multiple of TILE_ROWS */
    int row_count, column_count;
    const int64_t *run_starts; /* a row's elements lie in runs, this far from its pointer */
    int64_t run_count, run_length;
    const float *panel; /* PANEL_COLUMNS floats for each element of a row */
    float *out;
    int64_t out_step; /* between rows */
    struct epilogue epilogue;
};

/* One row of outputs of a depthwise convolution, or a stretch of it with the same taps inside. */
struct depthwise_job {
    const float *in, *filter; /* at the first tap of the first pixel */
    ptrdiff_t rows, columns;  /* of taps */
    ptrdiff_t in_row_step, in_column_step, in_pixel_step, filter_row_step;
    ptrdiff_t pixels, channels;
    float *out;
    struct epilogue epilogue;
};

struct gemm_loops {
    void (*multiply_panel)(const struct panel_job *job);
    /* sums[j] += factors[k] * matrix[k * step + j], for k below `depth` in order. */
    void (*add_scaled_rows)(float *sums, int64_t count, const float *factors, const float *matrix,
                            int64_t step, int64_t depth);
    float (*dot)(const float *x, const float *y, int64_t count);
    void (*depthwise)(const struct depthwise_job *job);
    /* Winograd's transforms of 4x4 pixels to points that lie `step` apart, and of such to 2x2. */
    void (*spread_tile)(float *const *pixels, ptrdiff_t channels, float *points, ptrdiff_t step);
    void (*gather_tile)(const float *sums, ptrdiff_t step, ptrdiff_t channels,
                        const struct epilogue *epilogue, float *const *results);
};

extern const struct gemm_loops portable_gemm_loops;

/* Returns the microkernels to use, given the runtime's `fast_simd`. */
const struct gemm_loops *gemm_loops(bool fast_simd);

/* Makes the epilogue start at a later column. */
static inline void epilogue_advance(struct epilogue *epilogue, int64_t columns)
{
    epilogue->bias = epilogue->bias ? epilogue->bias + columns : NULL;
    epilogue->slopes = epilogue->slopes ? epilogue->slopes + columns : NULL;
}

static inline float epilogue_apply(const struct epilogue *epilogue, float sum, int64_t column)
{
    sum = epilogue->bias ? sum + epilogue->bias[column] : sum;
    if (epilogue->slopes)
        return sum < 0 ? sum * epilogue->slopes[column] : sum;
    return sum < epilogue->lowest    ? epilogue->lowest
           : sum > epilogue->highest ? epilogue->highest
                                     : sum;
}

#endif
