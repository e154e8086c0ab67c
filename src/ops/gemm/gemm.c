#include "ops/gemm/gemm.h"

#include "ops/elementwise/arithmetic.h"

enum {
    BLOCK_ROWS = 16 * TILE_ROWS,
    /* Up to this many rows, packing the right operand costs more than it saves. */
    FEW_ROWS = 4,
    STREAMED_COLUMNS = 2048, /* their sums stay in the first-level cache */
    STREAMED_DEPTH = 8,
    /* A right operand that is used once is packed this many floats at a time, to stay in cache. */
    SLAB_FLOATS = 1 << 19,
    /* Fewer multiplications than this are not worth handing to another thread. */
    TASK_WORK = 1 << 17,
};

/* One GEMM of the batch, and the panels of its right operand that are packed now. */
struct gemm_job {
    const struct gemm *gemm;
    const struct gemm_loops *loops;
    struct pool *pool;
    int64_t rows, depth, run_count;
    const int64_t *run_starts;
    int64_t left_first, right_first, out_first;
    struct epilogue epilogue;
    float *panels;
    bool is_packed;
    int64_t first_panel, panel_count;
};

static int64_t divide_up(int64_t count, int64_t size)
{
    return (count + size - 1) / size;
}

static int64_t grain_for(int64_t work_per_step)
{
    return divide_up(TASK_WORK, MAX(work_per_step, 1));
}

static int64_t region_count(const struct region *region)
{
    int64_t count = 1;

    for (int i = 0; i < region->rank; i++)
        count *= region->sizes[i];
    return count;
}

/* The offsets of `count` elements from number `first` on. */
static void list_offsets(const struct region *region, int64_t first, int64_t count,
                         int64_t *offsets)
{
    int64_t at[MAX_REGION_RANK], offset = region->first;

    for (int i = region->rank - 1; i >= 0; i--) {
        at[i] = first % region->sizes[i];
        first /= region->sizes[i];
        offset += at[i] * region->steps[i];
    }
    for (int64_t n = 0; n < count; n++) {
        offsets[n] = offset;
        for (int i = region->rank - 1; i >= 0; i--) {
            if (++at[i] < region->sizes[i]) {
                offset += region->steps[i];
                break;
            }
            offset -= (at[i] - 1) * region->steps[i];
            at[i] = 0;
        }
    }
}

static int64_t offset_at(const struct region *region, int64_t index)
{
    int64_t offset;

    list_offsets(region, index, 1, &offset);
    return offset;
}

/* The slow path, for dtypes other than float32 and for a depth of 0. */
static void multiply_any_dtype(void *context, int64_t begin, int64_t end)
{
    const struct gemm_job *job = context;
    const struct gemm *g = job->gemm;
    enum dtype dtype = g->out->dtype;

    for (int64_t i = begin; i < end; i++) {
        int64_t row = i / g->columns, column = i % g->columns;
        int64_t left = job->left_first + offset_at(&g->rows, row);
        union number sum = number_from_int(dtype, 0);

        for (int64_t k = 0; k < job->depth; k++) {
            union number x =
                number_load(g->left, left + job->run_starts[k / g->run_length] + k % g->run_length);
            union number y = number_load(g->right, job->right_first + k * g->depth_step +
                                                       column * g->column_step);

            sum = number_combine(OP_AddV2, dtype, sum, number_combine(OP_Mul, dtype, x, y));
        }
        if (dtype == DT_FLOAT)
            sum.real = epilogue_apply(&job->epilogue, (float)sum.real, column);
        number_store(g->out, job->out_first + row * g->out_step + column, sum);
    }
}

static const float *left_row(const struct gemm_job *job, int64_t row)
{
    const struct gemm *g = job->gemm;

    return g->left->f32 + job->left_first + offset_at(&g->rows, row) + job->run_starts[0];
}

/* Multiplies a few rows by a row-major right operand, which is read once and not packed. */
static void stream_columns(const struct gemm_job *job, int64_t first, int64_t count)
{
    const struct gemm *g = job->gemm;
    const float *right = g->right->f32 + job->right_first + first, *left[FEW_ROWS];
    float *out = g->out->f32 + job->out_first + first;

    for (int64_t row = 0; row < job->rows; row++) {
        left[row] = left_row(job, row);
        memset(out + row * g->out_step, 0, (size_t)count * sizeof(float));
    }
    for (int64_t k = 0; k < job->depth; k += STREAMED_DEPTH)
        for (int64_t row = 0; row < job->rows; row++)
            job->loops->add_scaled_rows(out + row * g->out_step, count, left[row] + k,
                                        right + k * g->depth_step, g->depth_step,
                                        MIN(STREAMED_DEPTH, job->depth - k));
    for (int64_t row = 0; row < job->rows; row++)
        for (int64_t j = 0; j < count; j++)
            out[row * g->out_step + j] =
                epilogue_apply(&job->epilogue, out[row * g->out_step + j], first + j);
}

static void stream_range(void *context, int64_t begin, int64_t end)
{
    for (int64_t first = begin; first < end; first += STREAMED_COLUMNS)
        stream_columns(context, first, MIN(STREAMED_COLUMNS, end - first));
}

/* Multiplies a few rows by a column-major right operand, as dot products. */
static void dot_range(void *context, int64_t begin, int64_t end)
{
    const struct gemm_job *job = context;
    const struct gemm *g = job->gemm;
    const float *left[FEW_ROWS];

    for (int64_t row = 0; row < job->rows; row++)
        left[row] = left_row(job, row);
    for (int64_t column = begin; column < end; column++) {
        const float *right = g->right->f32 + job->right_first + column * g->column_step;

        for (int64_t row = 0; row < job->rows; row++)
            g->out->f32[job->out_first + row * g->out_step + column] = epilogue_apply(
                &job->epilogue, job->loops->dot(left[row], right, job->depth), column);
    }
}

static void multiply_few_rows(struct gemm_job *job)
{
    const struct gemm *g = job->gemm;
    int64_t grain = grain_for(job->rows * job->depth);

    if (g->depth_step == 1) {
        parallel_for(job->pool, g->columns, grain, dot_range, job);
        return;
    }
    /* Wide strips read memory best. They end on whole vectors, so their width changes no sum. */
    grain = MAX(grain, MIN(divide_up(g->columns, pool_threads(job->pool)), STREAMED_COLUMNS));
    parallel_for(job->pool, g->columns, divide_up(grain, PANEL_COLUMNS) * PANEL_COLUMNS,
                 stream_range, job);
}

/* Packs the rows [begin, end) of the job's panels. Columns beyond the last are zero. */
static void pack_range(void *context, int64_t begin, int64_t end)
{
    const struct gemm_job *job = context;
    const struct gemm *g = job->gemm;

    for (int64_t top = begin; top < end; top += PANEL_COLUMNS) {
        for (int64_t panel = 0; panel < job->panel_count; panel++) {
            int64_t first = (job->first_panel + panel) * PANEL_COLUMNS;
            int64_t width = MIN(PANEL_COLUMNS, g->columns - first);

            for (int64_t k = top; k < MIN(top + PANEL_COLUMNS, end); k++) {
                const float *from =
                    g->right->f32 + job->right_first + k * g->depth_step + first * g->column_step;
                float *to = job->panels + (panel * job->depth + k) * PANEL_COLUMNS;

                if (width == PANEL_COLUMNS && g->column_step == 1)
                    memcpy(to, from, PANEL_COLUMNS * sizeof(float));
                else
                    for (int j = 0; j < PANEL_COLUMNS; j++)
                        to[j] = j < width ? from[j * g->column_step] : 0;
            }
        }
    }
}

static void list_rows(const struct gemm_job *job, int64_t first, int count, const float **rows)
{
    int64_t offsets[BLOCK_ROWS];

    list_offsets(&job->gemm->rows, first, count, offsets);
    for (int i = 0; i < BLOCK_ROWS; i++)
        rows[i] = job->gemm->left->f32 + job->left_first + offsets[MIN(i, count - 1)];
}

/* A step is one block of rows times one panel. The larger operand is gone through only once. */
static void multiply_range(void *context, int64_t begin, int64_t end)
{
    const struct gemm_job *job = context;
    const struct gemm *g = job->gemm;
    int64_t blocks = divide_up(job->rows, BLOCK_ROWS), listed = UNKNOWN;
    bool by_panel = job->rows < job->panel_count * PANEL_COLUMNS * job->run_count &&
                    job->rows <= 4 * BLOCK_ROWS;
    const float *rows[BLOCK_ROWS];

    for (int64_t step = begin; step < end; step++) {
        int64_t row = (by_panel ? step % blocks : step / job->panel_count) * BLOCK_ROWS;
        int64_t panel = by_panel ? step / blocks : step % job->panel_count;
        int64_t column = (job->first_panel + panel) * PANEL_COLUMNS;
        struct panel_job tiles = {.rows = rows,
                                  .row_count = (int)MIN(BLOCK_ROWS, job->rows - row),
                                  .column_count = (int)MIN(PANEL_COLUMNS, g->columns - column),
                                  .run_starts = job->run_starts,
                                  .run_count = job->run_count,
                                  .run_length = g->run_length,
                                  .panel = job->panels + panel * job->depth * PANEL_COLUMNS,
                                  .out = g->out->f32 + job->out_first + row * g->out_step + column,
                                  .out_step = g->out_step,
                                  .epilogue = job->epilogue};

        if (row != listed)
            list_rows(job, row, tiles.row_count, rows);
        listed = row;
        epilogue_advance(&tiles.epilogue, column);
        job->loops->multiply_panel(&tiles);
    }
}

static void multiply_panels(struct gemm_job *job, int64_t first, int64_t count)
{
    job->first_panel = first;
    job->panel_count = count;
    if (!job->is_packed)
        parallel_for(job->pool, job->depth, grain_for(count * PANEL_COLUMNS * TILE_ROWS),
                     pack_range, job);
    parallel_for(job->pool, count * divide_up(job->rows, BLOCK_ROWS),
                 grain_for(MIN(job->rows, BLOCK_ROWS) * job->depth * PANEL_COLUMNS), multiply_range,
                 job);
}

static void multiply_in_slabs(struct gemm_job *job)
{
    int64_t panels = divide_up(job->gemm->columns, PANEL_COLUMNS);
    int64_t slab = MIN(panels, MAX(SLAB_FLOATS / (job->depth * PANEL_COLUMNS), 2));

    job->panels = xaligned((size_t)(slab * job->depth) * PANEL_COLUMNS * sizeof(float));
    for (int64_t first = 0; first < panels; first += slab)
        multiply_panels(job, first, MIN(slab, panels - first));
    free(job->panels);
}

static bool is_float_work(const struct gemm_job *job)
{
    return job->gemm->out->dtype == DT_FLOAT && job->depth > 0;
}

static bool has_few_rows(const struct gemm_job *job)
{
    const struct gemm *g = job->gemm;

    return job->run_count == 1 && job->rows <= FEW_ROWS &&
           (g->depth_step == 1 || g->column_step == 1);
}

static void multiply_batches(void *context, int64_t begin, int64_t end)
{
    for (int64_t batch = begin; batch < end; batch++) {
        struct gemm_job job = *(const struct gemm_job *)context;
        const struct gemm *g = job.gemm;
        int64_t panels = divide_up(g->columns, PANEL_COLUMNS);

        job.left_first = offset_at(&g->left_batches, batch);
        job.right_first = offset_at(&g->right_batches, batch);
        job.out_first = batch * g->out_batch_step;
        epilogue_advance(&job.epilogue, batch * g->bias_batch_step);
        if (!is_float_work(&job)) {
            parallel_for(job.pool, job.rows * g->columns, grain_for(job.depth * PANEL_COLUMNS),
                         multiply_any_dtype, &job);
        } else if (has_few_rows(&job)) {
            multiply_few_rows(&job);
        } else if (job.panels) {
            job.panels += batch * panels * job.depth * PANEL_COLUMNS;
            multiply_panels(&job, 0, panels);
        } else {
            multiply_in_slabs(&job);
        }
    }
}

/* The first run fills the kept panels. */
static void use_kept_panels(struct gemm_job *job, int64_t batches)
{
    struct tensor **kept = job->gemm->packed;
    struct shape shape =
        SHAPE(batches, divide_up(job->gemm->columns, PANEL_COLUMNS), job->depth, PANEL_COLUMNS);

    job->is_packed = *kept && shape_equal(&(*kept)->shape, &shape);
    if (!job->is_packed) {
        tensor_release(*kept);
        *kept = tensor_new(DT_FLOAT, &shape);
    }
    job->panels = (*kept)->f32;
}

void gemm_run(const struct runtime *runtime, const struct gemm *gemm)
{
    int64_t batches = region_count(&gemm->left_batches);
    struct gemm_job job = {.gemm = gemm,
                           .loops = gemm_loops(runtime->fast_simd),
                           .pool = runtime->pool,
                           .rows = region_count(&gemm->rows),
                           .run_count = region_count(&gemm->runs),
                           .epilogue = gemm->epilogue};
    int64_t *run_starts = xcalloc((size_t)job.run_count, sizeof *run_starts);

    list_offsets(&gemm->runs, 0, job.run_count, run_starts);
    job.run_starts = run_starts;
    job.depth = job.run_count * gemm->run_length;
    if (gemm->packed && is_float_work(&job) && !has_few_rows(&job))
        use_kept_panels(&job, batches);

    /* With enough GEMMs in the batch, each thread takes whole ones. */
    int64_t work = dim_mul(dim_mul(job.rows, gemm->columns), MAX(job.depth, PANEL_COLUMNS));

    parallel_for(batches >= 4 * pool_threads(job.pool) ? job.pool : NULL, batches, grain_for(work),
                 multiply_batches, &job);
    free(run_starts);
}

struct gemm plain_gemm(struct tensor *out, const struct tensor *left, const struct tensor *right,
                       int64_t rows, int64_t depth, int64_t columns)
{
    return (struct gemm){.columns = columns,
                         .left = left,
                         .rows = {.rank = 1, .sizes = {rows}, .steps = {depth}},
                         .run_length = depth,
                         .right = right,
                         .depth_step = columns,
                         .column_step = 1,
                         .out = out,
                         .out_step = columns,
                         .epilogue = NO_EPILOGUE};
}
