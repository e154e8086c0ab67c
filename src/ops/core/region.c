#include "ops/core/region.h"

enum {
    TILE = 32,           /* a transposed tile of this side stays in the first-level cache */
    BLOCK_BYTES = 16384, /* of a block that is not transposed */
    SHORT_COPY = 32,
    LONGEST_SHORT_COPY = 256,
    THREAD_BYTES = 262144 /* less is not worth waking a thread for */
};

struct axis {
    int64_t size, to_step, from_step; /* the steps are in bytes */
};

/* A copy as planes of rows and columns of contiguous cells, each plane cut into blocks. */
struct copy_plan {
    struct tensor *target;
    uint8_t *to;
    const uint8_t *from;
    size_t cell;
    int outer_count;
    struct axis outer[MAX_REGION_RANK], rows, columns;
    int64_t block_rows, block_columns, blocks_down, blocks_across;
};

struct region region_of(const struct shape *shape)
{
    struct region region = {.rank = shape->rank};

    memcpy(region.sizes, shape->dims, (size_t)shape->rank * sizeof(int64_t));
    shape_strides(shape, region.steps);
    return region;
}

struct region region_broadcast(const struct shape *from, const struct shape *to)
{
    struct region whole = region_of(from), spread = {0};

    for (int i = 0; i < to->rank; i++) {
        int axis = i - (to->rank - from->rank);

        region_append(&spread, to->dims[i],
                      axis < 0 || from->dims[axis] == 1 ? 0 : whole.steps[axis]);
    }
    return spread;
}

void region_append(struct region *region, int64_t size, int64_t step)
{
    region->sizes[region->rank] = size;
    region->steps[region->rank++] = step;
}

void region_narrow(struct region *region, int axis, int64_t begin, int64_t size, int64_t stride)
{
    region->first += begin * region->steps[axis];
    region->sizes[axis] = size;
    if (size > 1) /* else the stride may be any number at all */
        region->steps[axis] *= stride;
}

/* Inlined for each common cell size, so that memcpy becomes one move. */
static inline __attribute__((always_inline)) void
copy_cells(uint8_t *to, const uint8_t *from, struct axis rows, struct axis columns, size_t cell)
{
    for (int64_t row = 0; row < rows.size; row++)
        for (int64_t column = 0; column < columns.size; column++)
            memcpy(to + (row * rows.to_step + column * columns.to_step),
                   from + (row * rows.from_step + column * columns.from_step), cell);
}

/* For short cells, a call of memcpy costs more than the copying. */
static void copy_by_vectors(uint8_t *to, const uint8_t *from, struct axis rows, struct axis columns,
                            size_t cell)
{
    for (size_t part = 0; part < cell; part += SHORT_COPY)
        copy_cells(to + part, from + part, rows, columns, SHORT_COPY);
}

/* A string tensor owns its characters, so those that were just copied are copied again. */
static void adopt_strings(struct tensor *target, const uint8_t *to, struct axis rows,
                          struct axis columns, size_t cell)
{
    for (int64_t row = 0; row < rows.size; row++) {
        for (int64_t column = 0; column < columns.size; column++) {
            int64_t offset = (to - target->u8) + row * rows.to_step + column * columns.to_step;
            int64_t index = offset / (int64_t)sizeof(struct string);

            tensor_copy(target, index, target, index, (int64_t)(cell / sizeof(struct string)));
        }
    }
}

static void copy_block(const struct copy_plan *plan, uint8_t *to, const uint8_t *from,
                       struct axis rows, struct axis columns)
{
    if (plan->cell == 4)
        copy_cells(to, from, rows, columns, 4);
    else if (plan->cell == 1)
        copy_cells(to, from, rows, columns, 1);
    else if (plan->cell == 8)
        copy_cells(to, from, rows, columns, 8);
    else if (plan->cell == 12)
        copy_cells(to, from, rows, columns, 12);
    else if (plan->cell % SHORT_COPY == 0 && plan->cell <= LONGEST_SHORT_COPY)
        copy_by_vectors(to, from, rows, columns, plan->cell);
    else
        copy_cells(to, from, rows, columns, plan->cell);
    if (plan->target->dtype == DT_STRING)
        adopt_strings(plan->target, to, rows, columns, plan->cell);
}

static void copy_blocks(void *context, int64_t begin, int64_t end)
{
    const struct copy_plan *plan = context;

    for (int64_t block = begin; block < end; block++) {
        int64_t column = block % plan->blocks_across * plan->block_columns;
        int64_t row = block / plan->blocks_across % plan->blocks_down * plan->block_rows;
        int64_t plane = block / plan->blocks_across / plan->blocks_down;
        struct axis rows = plan->rows, columns = plan->columns;
        int64_t to = row * rows.to_step + column * columns.to_step;
        int64_t from = row * rows.from_step + column * columns.from_step;

        for (int i = plan->outer_count - 1; i >= 0; i--) {
            to += plane % plan->outer[i].size * plan->outer[i].to_step;
            from += plane % plan->outer[i].size * plan->outer[i].from_step;
            plane /= plan->outer[i].size;
        }
        rows.size = MIN(plan->block_rows, rows.size - row);
        columns.size = MIN(plan->block_columns, columns.size - column);
        copy_block(plan, plan->to + to, plan->from + from, rows, columns);
    }
}

/* Lists the axes, without those of size 1, joining neighbours that step as one on both sides. */
static void merge_axes(struct copy_plan *plan, const struct region *to, const struct region *from)
{
    for (int i = 0; i < to->rank; i++) {
        struct axis axis = {to->sizes[i], to->steps[i] * (int64_t)plan->cell,
                            from->steps[i] * (int64_t)plan->cell};
        const struct axis *last = plan->outer_count ? &plan->outer[plan->outer_count - 1] : NULL;

        if (axis.size == 1)
            continue;
        if (last && last->to_step == axis.to_step * axis.size &&
            last->from_step == axis.from_step * axis.size) {
            axis.size *= last->size;
            plan->outer_count--;
        }
        plan->outer[plan->outer_count++] = axis;
    }
}

static struct axis take_axis(struct copy_plan *plan, int index)
{
    if (index < 0)
        return (struct axis){.size = 1};

    struct axis axis = plan->outer[index];

    plan->outer_count--;
    for (int i = index; i < plan->outer_count; i++)
        plan->outer[i] = plan->outer[i + 1];
    return axis;
}

/* Columns run along the target. If the source runs another way, rows follow it, in tiles. */
static void choose_plane(struct copy_plan *plan)
{
    plan->columns = take_axis(plan, plan->outer_count - 1);
    if (plan->columns.to_step == (int64_t)plan->cell &&
        plan->columns.from_step == (int64_t)plan->cell) {
        plan->cell *= (size_t)plan->columns.size;
        plan->columns = take_axis(plan, plan->outer_count - 1);
    }

    int64_t cells = MAX(BLOCK_BYTES / (int64_t)plan->cell, 1);
    int row_axis = plan->outer_count - 1;

    plan->block_columns = MIN(plan->columns.size, cells);
    for (int i = 0; i < plan->outer_count; i++) {
        if (plan->outer[i].from_step == (int64_t)plan->cell && plan->columns.from_step != 0) {
            row_axis = i;
            plan->block_columns = MIN(plan->block_columns, TILE);
        }
    }
    plan->rows = take_axis(plan, row_axis);
    plan->block_rows = MIN(plan->rows.size, cells / plan->block_columns);
    plan->blocks_down = (plan->rows.size + plan->block_rows - 1) / plan->block_rows;
    plan->blocks_across = (plan->columns.size + plan->block_columns - 1) / plan->block_columns;
}

void region_copy(struct pool *pool, struct tensor *to, const struct region *to_region,
                 const struct tensor *from, const struct region *from_region)
{
    for (int i = 0; i < to_region->rank; i++)
        if (to_region->sizes[i] == 0)
            return;

    size_t size = dtype_size(to->dtype);
    struct copy_plan plan = {.target = to,
                             .to = to->u8 + (size_t)to_region->first * size,
                             .from = from->u8 + (size_t)from_region->first * size,
                             .cell = size};

    merge_axes(&plan, to_region, from_region);
    choose_plane(&plan);

    int64_t blocks = plan.blocks_down * plan.blocks_across;
    int64_t block_bytes = plan.block_rows * plan.block_columns * (int64_t)plan.cell;

    for (int i = 0; i < plan.outer_count; i++)
        blocks *= plan.outer[i].size;
    parallel_for(to->dtype == DT_STRING ? NULL : pool, blocks, MAX(THREAD_BYTES / block_bytes, 1),
                 copy_blocks, &plan);
}

static struct region packed_like(const struct region *region)
{
    struct region packed = *region;
    int64_t step = 1;

    packed.first = 0;
    for (int i = region->rank - 1; i >= 0; i--) {
        packed.steps[i] = step;
        step = dim_mul(step, region->sizes[i]);
    }
    return packed;
}

void region_read(struct pool *pool, struct tensor *to, const struct tensor *from,
                 const struct region *region)
{
    struct region packed = packed_like(region);

    region_copy(pool, to, &packed, from, region);
}

void region_write(struct pool *pool, struct tensor *to, const struct region *region,
                  const struct tensor *from)
{
    struct region packed = packed_like(region);

    region_copy(pool, to, region, from, &packed);
}
