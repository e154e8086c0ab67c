/*
 * 3x3 convolutions by Winograd's F(2x2, 3x3). A tile of 2x2 results takes 16 multiplications for
 * each pair of channels, in place of 36: its 4x4 pixels and the filter are each transformed, the
 * two are multiplied at each of the 16 points, as one GEMM for a block of tiles, and the sums are
 * transformed back. Transforming the filter pays only where it is kept.
 */
#include "ops/nn/conv.h"

enum {
    /* Blocks are whole tiles of either microkernel. Small ones stay in cache, but each block
     * reads the whole filter, so a large filter gets large ones. */
    FEW_TILES = 12,
    BLOCK_TILES = 5 * FEW_TILES,
    LARGE_FILTER = 64 * 64,
    FEWEST_CHANNELS = 16,
    FEWEST_TILES = 40, /* with fewer, reading the larger filter takes all that is saved */
};

struct winograd {
    const struct convolution *conv;
    const struct gemm_loops *loops;
    const float *filter;  /* [points, panels, in_channels, PANEL_COLUMNS] */
    int64_t down, across; /* in tiles */
    int block_tiles;
};

/* One thread's room for a block of tiles. */
struct tile_block {
    float *points; /* [points, tiles, in_channels] */
    float *sums;   /* [points, tiles, out_channels] */
    float *zeros;  /* stands for a pixel of padding */
    float *spare;  /* takes a result that lies beyond the edge */
};

static int64_t tiles_along(const struct window_axis *axis)
{
    return (axis->out + 1) / 2;
}

bool suits_winograd(const struct convolution *conv)
{
    const struct window *window = conv->window;

    for (int i = 0; i < 2; i++)
        if (window->axes[i].size != 3 || window->axes[i].stride != 1 ||
            window->axes[i].dilation != 1)
            return false;
    return conv->packed && conv->out->dtype == DT_FLOAT && window->rank == 2 &&
           !window->channels_first && window->groups == 1 &&
           MIN(window->in_channels, window->out_channels) >= FEWEST_CHANNELS &&
           (window->in_channels | window->out_channels) % WIDEST_LANES == 0 &&
           tiles_along(&window->axes[0]) * tiles_along(&window->axes[1]) >= FEWEST_TILES;
}

static void spread_taps(float first, float middle, float last, float *points, ptrdiff_t step)
{
    points[0] = first;
    points[step] = (first + middle + last) / 2;
    points[2 * step] = (first - middle + last) / 2;
    points[3 * step] = last;
}

static struct tensor *transform_filter(const struct tensor *filter, const struct shape *shape)
{
    struct tensor *packed = tensor_new(DT_FLOAT, shape);
    ptrdiff_t ins = (ptrdiff_t)filter->shape.dims[2], outs = (ptrdiff_t)filter->shape.dims[3];
    ptrdiff_t tap = ins * outs, point = (ptrdiff_t)packed->count / WINOGRAD_POINTS;

    tensor_clear(packed);
    for (ptrdiff_t first = 0; first < outs; first += PANEL_COLUMNS) {
        for (ptrdiff_t in = 0; in < ins; in++) {
            for (ptrdiff_t i = 0; i < MIN(PANEL_COLUMNS, outs - first); i++) {
                const float *taps = filter->f32 + in * outs + first + i;
                float rows[4][3], *to = packed->f32 + first * ins + in * PANEL_COLUMNS + i;

                for (int x = 0; x < 3; x++)
                    spread_taps(taps[x * tap], taps[(3 + x) * tap], taps[(6 + x) * tap],
                                &rows[0][x], 3);
                for (int y = 0; y < 4; y++)
                    spread_taps(rows[y][0], rows[y][1], rows[y][2], to + 4 * y * point, point);
            }
        }
    }
    return packed;
}

/* Lists a square of `side` pixels from (top, left) on, with `outside` for those beyond the edge. */
static void list_pixels(const struct tensor *tensor, int64_t image, int64_t top, int64_t left,
                        int side, float *outside, float **pixels)
{
    int64_t height = tensor->shape.dims[1], width = tensor->shape.dims[2];

    for (int64_t y = top; y < top + side; y++)
        for (int64_t x = left; x < left + side; x++)
            *pixels++ =
                y < 0 || y >= height || x < 0 || x >= width
                    ? outside
                    : tensor->f32 + ((image * height + y) * width + x) * tensor->shape.dims[3];
}

static void multiply_points(const struct winograd *job, const struct tile_block *block, int tiles)
{
    int64_t ins = job->conv->window->in_channels, outs = job->conv->window->out_channels;
    const float *rows[BLOCK_TILES];
    struct panel_job product = {.rows = rows,
                                .row_count = tiles,
                                .run_starts = &(int64_t){0},
                                .run_count = 1,
                                .run_length = ins,
                                .panel = job->filter,
                                .out_step = outs,
                                .epilogue = NO_EPILOGUE};

    for (int point = 0; point < WINOGRAD_POINTS; point++) {
        for (int i = 0; i < job->block_tiles; i++)
            rows[i] = block->points + (point * job->block_tiles + MIN(i, tiles - 1)) * ins;
        for (int64_t first = 0; first < outs; first += PANEL_COLUMNS) {
            product.column_count = (int)MIN(PANEL_COLUMNS, outs - first);
            product.out = block->sums + point * job->block_tiles * outs + first;
            job->loops->multiply_panel(&product);
            product.panel += ins * PANEL_COLUMNS;
        }
    }
}

static void convolve_block(const struct winograd *job, const struct tile_block *block,
                           int64_t first, int tiles)
{
    const struct window *window = job->conv->window;
    ptrdiff_t ins = (ptrdiff_t)window->in_channels, outs = (ptrdiff_t)window->out_channels;
    float *pixels[WINOGRAD_POINTS], *results[BLOCK_TILES][4];

    for (int i = 0; i < tiles; i++) {
        int64_t row = (first + i) / job->across, left = (first + i) % job->across * 2;
        int64_t image = row / job->down, top = row % job->down * 2;

        list_pixels(job->conv->image, image, top - window->axes[0].before,
                    left - window->axes[1].before, 4, block->zeros, pixels);
        list_pixels(job->conv->out, image, top, left, 2, block->spare, results[i]);
        job->loops->spread_tile(pixels, ins, block->points + i * ins, job->block_tiles * ins);
    }
    multiply_points(job, block, tiles);
    for (int i = 0; i < tiles; i++)
        job->loops->gather_tile(block->sums + i * outs, job->block_tiles * outs, outs,
                                &job->conv->epilogue, results[i]);
}

static void convolve_tiles(void *context, int64_t begin, int64_t end)
{
    const struct winograd *job = context;
    size_t ins = (size_t)job->conv->window->in_channels,
           outs = (size_t)job->conv->window->out_channels;
    size_t rows = (size_t)WINOGRAD_POINTS * (size_t)job->block_tiles;
    float *room = xaligned((rows + 1) * (ins + outs) * sizeof(float));
    struct tile_block block = {room, room + (rows + 1) * ins, room + rows * ins,
                               room + (rows + 1) * ins + rows * outs};

    memset(block.zeros, 0, ins * sizeof(float));
    for (int64_t first = begin; first < end; first += job->block_tiles)
        convolve_block(job, &block, first, (int)MIN(job->block_tiles, end - first));
    free(room);
}

void convolve_by_winograd(const struct runtime *runtime, const struct convolution *conv)
{
    const struct window *window = conv->window;
    struct winograd job = {.conv = conv,
                           .loops = gemm_loops(runtime->fast_simd),
                           .down = tiles_along(&window->axes[0]),
                           .across = tiles_along(&window->axes[1]),
                           .block_tiles = window->in_channels * window->out_channels > LARGE_FILTER
                                              ? BLOCK_TILES
                                              : FEW_TILES};
    struct shape shape = SHAPE(WINOGRAD_POINTS, (window->out_channels - 1) / PANEL_COLUMNS + 1,
                               window->in_channels, PANEL_COLUMNS);

    if (!*conv->packed || !shape_equal(&(*conv->packed)->shape, &shape)) {
        tensor_release(*conv->packed);
        *conv->packed = transform_filter(conv->filter, &shape);
    }
    job.filter = (*conv->packed)->f32;
    parallel_for(runtime->pool, window->batch * job.down * job.across, job.block_tiles,
                 convolve_tiles, &job);
}
