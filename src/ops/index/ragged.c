/* Ragged tensors: making them dense or sparse, and picking and counting in their rows. */
#include "ops/index/ragged.h"

#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/core/region.h"
#include "ops/elementwise/arithmetic.h"

bool ragged_input_is(const struct node *node, int index, const char *partition_type)
{
    return streq(attr_get(node, "row_partition_types")->strings[index - RAGGED_PARTITIONS].bytes,
                 partition_type);
}

int ragged_first_partition(const struct node *node)
{
    return RAGGED_PARTITIONS + ragged_input_is(node, RAGGED_PARTITIONS, "FIRST_DIM_SIZE");
}

static bool check_partitions(struct shape_call *call)
{
    const struct node *node = call->node;

    if (attr_get(node, "row_partition_types")->count != call->in_count - RAGGED_PARTITIONS)
        return bad_input(call->err, "row_partition_types must name the type of each partition");

    int first = ragged_first_partition(node);

    if (first == call->in_count ||
        (first > RAGGED_PARTITIONS && !require_count(call, first - 1, 1)))
        return bad_input(call->err, "FIRST_DIM_SIZE must be one number, followed by row ids");
    for (int i = first; i < call->in_count; i++) {
        if (!ragged_input_is(node, i, "ROW_SPLITS") &&
            (i == RAGGED_PARTITIONS || !ragged_input_is(node, i, "VALUE_ROWIDS")))
            return bad_input(call->err, "input %d has a kind of partition that cannot stand there",
                             i);
        if (!require_rank(call, i, 1))
            return false;
    }
    return true;
}

/* Returns the number of rows. A negative one gives UNKNOWN, and the kernel reports it. */
static int64_t row_count(const struct node *node, const struct type *partition)
{
    if (ragged_first_partition(node) > RAGGED_PARTITIONS)
        return MAX(type_element(partition, 0), UNKNOWN);
    return MAX(shape_dim(&partition->shape, 0) - 1, UNKNOWN);
}

/* The shape input is the scalar -1, or a size for each axis, where -1 leaves it to the data. */
bool shape_ragged_to_tensor(struct shape_call *call)
{
    const struct shape *values = &call->in[RAGGED_VALUES].shape;
    const struct type *sizes = &call->in[RAGGED_SHAPE];
    struct shape shape = SCALAR_SHAPE, both;

    if (!check_partitions(call) || !require_rank_at_least(call, RAGGED_VALUES, 1))
        return false;
    if (values->rank == UNKNOWN)
        return true;
    if (!append_dims(call, &shape, values, 1, values->rank))
        return false;
    if (!shape_broadcast(&call->in[RAGGED_DEFAULT].shape, &shape, &both) ||
        !shape_compatible(&both, &shape))
        return bad_input(call->err, "the default value does not suit values of the shape %s",
                         shape_label(values).text);
    for (int i = ragged_first_partition(call->node); i <= call->in_count; i++)
        if (!insert_dim(call, &shape, 0, UNKNOWN))
            return false;
    if (sizes->shape.rank != 0 && !require_shape(call, RAGGED_SHAPE, &SHAPE(shape.rank)))
        return false;
    for (int i = 0; sizes->shape.rank != 0 && i < shape.rank; i++)
        if (!dim_merge(&shape.dims[i], MAX(type_element(sizes, i), UNKNOWN)))
            return bad_input(call->err, "the shape asked for does not suit values of the shape %s",
                             shape_label(values).text);
    if (shape.dims[0] == UNKNOWN && type_element(sizes, 0) != UNKNOWN_INT)
        shape.dims[0] = row_count(call->node, &call->in[RAGGED_PARTITIONS]);
    call->out[0].shape = shape;
    return true;
}

/* The row of each of `count` items, in an array that the caller frees. */
static int64_t *rows_of_splits(const struct tensor *splits, int64_t count)
{
    int64_t *rows = xcalloc((size_t)count, sizeof *rows), row = 0;

    for (int64_t i = 0; i < count; i++) {
        while (row + 1 < splits->count && tensor_get_int(splits, row + 1) <= i)
            row++;
        rows[i] = row;
    }
    return rows;
}

/* The same for either kind of partition. */
static int64_t *row_ids(const struct kernel_call *call, int index, int64_t count)
{
    if (ragged_input_is(call->node, index, "ROW_SPLITS"))
        return rows_of_splits(call->in[index], count);

    int64_t *ids = xcalloc((size_t)count, sizeof *ids);

    for (int64_t i = 0; i < count; i++)
        ids[i] = tensor_get_int(call->in[index], i);
    return ids;
}

/* The items of one level: the rows, then those of each ragged axis, and at last the values. */
struct level {
    int64_t count;
    int64_t *places; /* in the dense axes so far, or UNKNOWN if cut off; NULL for the rows */
};

static int64_t place_of(const struct level *level, int64_t item, int64_t dense_rows)
{
    if (level->places)
        return level->places[item];
    return item < dense_rows ? item : UNKNOWN;
}

static bool check_splits(const struct tensor *splits, int64_t rows, struct diagnostic *err)
{
    bool ok = rows >= 0 && splits->count == rows + 1 && tensor_get_int(splits, 0) == 0;

    for (int64_t i = 0; ok && i < rows; i++)
        ok = tensor_get_int(splits, i) <= tensor_get_int(splits, i + 1);
    return ok || bad_input(err, "row splits must rise from 0, with one more than there are rows");
}

/* Goes down one ragged axis. If its `width` is UNKNOWN, it becomes that of the longest row. */
static bool descend(const struct kernel_call *call, int index, int64_t dense_rows, int64_t *width,
                    struct level *level)
{
    const struct tensor *partition = call->in[index];
    int64_t count = partition->count, longest = 0;

    if (ragged_input_is(call->node, index, "ROW_SPLITS")) {
        if (!check_splits(partition, level->count, call->err))
            return false;
        count = tensor_get_int(partition, count - 1);
    }
    if (!tensor_check_size(DT_INT64, &SHAPE(count), call->runtime->limits, call->err))
        return false;

    int64_t *ids = row_ids(call, index, count), *places = xcalloc((size_t)count, sizeof *places);
    bool ok = true;

    for (int64_t i = 0; ok && i < count; i++) {
        ok = ids[i] >= (i > 0 ? ids[i - 1] : 0) && ids[i] < level->count;
        places[i] = i > 0 && ids[i] == ids[i - 1] ? places[i - 1] + 1 : 0;
        longest = MAX(longest, places[i] + 1);
    }
    if (*width == UNKNOWN)
        *width = longest;
    for (int64_t i = 0; ok && i < count; i++) {
        int64_t row = place_of(level, ids[i], dense_rows);

        places[i] = places[i] < *width ? dim_add(dim_mul(row, *width), places[i]) : UNKNOWN;
    }
    free(ids);
    free(level->places);
    *level = (struct level){count, places};
    return ok ||
           bad_input(call->err, "the rows of input %d are out of order or out of range", index);
}

static bool write_dense(struct kernel_call *call, const struct shape *shape,
                        const struct level *level)
{
    const struct tensor *values = call->in[RAGGED_VALUES], *padding = call->in[RAGGED_DEFAULT];
    int64_t size = shape_product(&values->shape, 1, values->shape.rank);

    if (level->count > values->shape.dims[0])
        return bad_input(call->err, "the partitions need more values than there are");
    if (!kernel_output(call, 0, shape))
        return false;

    struct region spread = region_broadcast(&padding->shape, shape);

    region_read(call->runtime->pool, call->out[0], padding, &spread);
    for (int64_t i = 0; size > 0 && i < level->count; i++)
        if (level->places[i] != UNKNOWN)
            tensor_copy(call->out[0], level->places[i] * size, values, i * size, size);
    return true;
}

bool cpu_ragged_to_tensor(struct kernel_call *call)
{
    struct shape shape = call->out_types[0].shape;
    struct type outermost = type_of_tensor(call->in[RAGGED_PARTITIONS]);
    struct level level = {.count = row_count(call->node, &outermost)};
    int first = ragged_first_partition(call->node);
    bool ok = level.count != UNKNOWN || bad_input(call->err, "the number of rows is negative");

    for (int i = first; ok && i < call->in_count; i++)
        ok = descend(call, i, shape.dims[0], &shape.dims[i - first + 1], &level);
    ok = ok && write_dense(call, &shape, &level);
    free(level.places);
    return ok;
}

/* The inputs are the splits of each ragged axis, the values, and the rows to take. */
bool shape_ragged_gather(struct shape_call *call)
{
    int levels = call->in_count - 2, last = call->out_count - 1;
    const struct type *values = &call->in[levels];
    int index_rank = call->in[levels + 1].shape.rank;

    call->out[last].dtype = values->dtype;
    for (int i = 0; i < levels; i++)
        if (!require_rank(call, i, 1))
            return false;
    if (index_rank != UNKNOWN && last != levels + index_rank - 1)
        return bad_input(call->err, "OUTPUT_RAGGED_RANK does not suit the inputs");
    if (!require_rank_at_least(call, levels, 1))
        return false;
    for (int i = 0; i < last; i++)
        call->out[i].shape = SHAPE(UNKNOWN);
    call->out[last].shape = values->shape;
    call->out[last].shape.dims[0] = UNKNOWN;
    return true;
}

/* The axes of the indices, after their first, become ragged ones with rows of one length. */
static bool write_even_splits(struct kernel_call *call, const struct shape *indices)
{
    for (int axis = 1; axis < indices->rank; axis++) {
        struct tensor *splits =
            kernel_output(call, axis - 1, &SHAPE(shape_product(indices, 0, axis) + 1));

        if (!splits)
            return false;
        for (int64_t i = 0; i < splits->count; i++)
            tensor_set_int(splits, i, i * indices->dims[axis]);
    }
    return true;
}

/* The items in some rows, or NULL on failure. Their splits go to output `index`, if it is one. */
static struct tensor *items_of_rows(struct kernel_call *call, const struct tensor *splits,
                                    const struct tensor *rows, int index)
{
    int64_t count = 0;

    if (!check_splits(splits, splits->count - 1, call->err) ||
        !check_indices(rows, splits->count - 1, call->err) ||
        (index >= 0 && !kernel_output(call, index, &SHAPE(rows->count + 1))))
        return NULL;
    for (int64_t i = 0; i <= rows->count; i++) {
        if (index >= 0)
            tensor_set_int(call->out[index], i, count);
        if (i < rows->count)
            count = dim_add(count, MIN(tensor_get_int(splits, rows->i64[i] + 1) -
                                           tensor_get_int(splits, rows->i64[i]),
                                       MAX_ELEMENTS));
    }

    struct tensor *items =
        tensor_new_checked(DT_INT64, &SHAPE(count), call->runtime->limits, call->err);

    for (int64_t i = 0, written = 0; items && i < rows->count; i++)
        for (int64_t item = tensor_get_int(splits, rows->i64[i]);
             item < tensor_get_int(splits, rows->i64[i] + 1); item++)
            items->i64[written++] = item;
    return items;
}

static bool write_gathered_values(struct kernel_call *call, const struct tensor *rows)
{
    const struct tensor *values = call->in[call->in_count - 2];
    struct shape shape = values->shape;
    int64_t size = shape_product(&shape, 1, shape.rank);

    shape.dims[0] = rows->count;
    if (!check_indices(rows, values->shape.dims[0], call->err) ||
        !kernel_output(call, call->out_count - 1, &shape))
        return false;
    for (int64_t i = 0; i < rows->count; i++)
        tensor_copy(call->out[call->out_count - 1], i * size, values, rows->i64[i] * size, size);
    return true;
}

bool cpu_ragged_gather(struct kernel_call *call)
{
    const struct tensor *indices = call->in[call->in_count - 1];

    if (!write_even_splits(call, &indices->shape))
        return false;

    struct tensor *rows = tensor_cast(indices, DT_INT64);

    for (int level = 0; rows && level < call->in_count - 2; level++) {
        struct tensor *items =
            items_of_rows(call, call->in[level], rows, indices->shape.rank - 1 + level);

        tensor_release(rows);
        rows = items;
    }

    bool ok = rows && write_gathered_values(call, rows);

    tensor_release(rows);
    return ok;
}

/* The inputs are the splits of each ragged axis, and the values. */
bool shape_ragged_to_sparse(struct shape_call *call)
{
    int levels = call->in_count - 1;
    const struct type *values = &call->in[levels];
    int64_t count = shape_elements(&values->shape), rank = dim_add(levels, values->shape.rank);
    enum dtype index_dtype = attr_dtype(call->node, "out_type");

    for (int i = 0; i < levels; i++)
        if (!require_rank(call, i, 1))
            return false;
    call->out[0] = (struct type){index_dtype, .shape = SHAPE(count, rank)};
    call->out[1] = (struct type){values->dtype, .shape = SHAPE(count)};
    call->out[2] = (struct type){index_dtype, .shape = SHAPE(rank)};
    return require_index_dtype(call, index_dtype) && require_rank_at_least(call, levels, 1);
}

/* Each value has its item of this level as coordinate `level + 1`. Splits that into row and column.
 */
static bool split_coordinate(struct kernel_call *call, int level, int64_t item_count)
{
    const struct tensor *splits = call->in[level];
    int64_t rank = call->out[2]->count, longest = 0;

    if (!check_splits(splits, splits->count - 1, call->err))
        return false;
    if (tensor_get_int(splits, splits->count - 1) != item_count)
        return bad_input(call->err, "row splits must end at the number of items that they split");

    int64_t *rows = rows_of_splits(splits, item_count);

    for (int64_t at = level + 1; at < call->out[0]->count; at += rank) {
        int64_t item = tensor_get_int(call->out[0], at);

        tensor_set_int(call->out[0], at - 1, rows[item]);
        tensor_set_int(call->out[0], at, item - tensor_get_int(splits, rows[item]));
    }
    free(rows);
    for (int64_t i = 1; i < splits->count; i++)
        longest = MAX(longest, tensor_get_int(splits, i) - tensor_get_int(splits, i - 1));
    tensor_set_int(call->out[2], level, splits->count - 1);
    tensor_set_int(call->out[2], level + 1, longest);
    return true;
}

bool cpu_ragged_to_sparse(struct kernel_call *call)
{
    int levels = call->in_count - 1;
    const struct tensor *values = call->in[levels];
    const struct shape *shape = &values->shape;
    int64_t rank = call->out[2]->count;
    bool ok = tensor_check_size(DT_INT64, &SHAPE(shape->dims[0]), call->runtime->limits, call->err);

    tensor_copy(call->out[1], 0, values, 0, values->count);
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t stride = shape_product(shape, axis + 1, shape->rank);

        tensor_set_int(call->out[2], levels + axis, shape->dims[axis]);
        for (int64_t i = 0; i < values->count; i++)
            tensor_set_int(call->out[0], i * rank + levels + axis, i / stride % shape->dims[axis]);
    }
    for (int level = levels - 1; ok && level >= 0; level--)
        ok = split_coordinate(call, level, tensor_get_int(call->out[2], level + 1));
    return ok;
}

/* RaggedBincount and SparseBincount. Input 0 tells each value's row, and the last has weights. */
bool shape_row_bincount(struct shape_call *call)
{
    int64_t size, rank = 2, rows = MAX(shape_dim(&call->in[0].shape, 0) - 1, UNKNOWN);
    int64_t count = shape_elements(&call->in[1].shape);
    int weights = call->in_count - 1;

    if (!size_from_input(call, weights - 1, &size) ||
        (shape_elements(&call->in[weights].shape) > 0 && !require_count(call, weights, count)))
        return false;
    if (call->node->op == OP_SparseBincount) {
        rank = shape_elements(&call->in[2].shape);
        rows = MAX(type_element(&call->in[2], 0), UNKNOWN);
        if (!require_shape(call, 0, &SHAPE(count, rank)))
            return false;
    }
    if (rank != UNKNOWN)
        call->out[0].shape = rank == 1 ? SHAPE(size) : SHAPE(rows, size);
    return rank != 0 || bad_input(call->err, "a sparse scalar cannot be counted");
}

/* Returns the row of each value, in an array that the caller frees, or NULL on failure. */
static int64_t *rows_of_values(const struct kernel_call *call, int64_t row_count)
{
    const struct tensor *partition = call->in[0];
    int64_t count = call->in[1]->count;

    if (call->node->op == OP_RaggedBincount)
        return check_splits(partition, row_count, call->err) ? rows_of_splits(partition, count)
                                                             : NULL;

    int64_t *rows = xcalloc((size_t)count, sizeof *rows), rank = partition->shape.dims[1];

    for (int64_t i = 0; rank > 1 && i < count; i++)
        rows[i] = tensor_get_int(partition, i * rank);
    return rows;
}

bool cpu_row_bincount(struct kernel_call *call)
{
    const struct tensor *values = call->in[1], *weights = call->in[call->in_count - 1];
    struct tensor *out = call->out[0];

    if (!out)
        return bad_input(call->err, "the number of rows is negative");

    bool binary = attr_bool(call->node, "binary_output"), weighted = !binary && weights->count > 0;
    int64_t size = shape_dim(&out->shape, -1), *rows = rows_of_values(call, out->count / size);
    struct tensor *one = tensor_scalar(out->dtype, 1);
    bool ok = rows && check_indices(values, INT64_MAX, call->err);

    tensor_clear(out);
    for (int64_t i = 0; ok && i < values->count; i++) {
        int64_t bin = tensor_get_int(values, i);

        ok = (rows[i] >= 0 && rows[i] < out->count / size) ||
             bad_input(call->err, "a value lies outside the rows");
        if (ok && bin < size)
            combine_into(binary ? OP_Identity : OP_AddV2, out, rows[i] * size + bin,
                         weighted ? weights : one, weighted ? i : 0, 1);
    }
    free(rows);
    tensor_release(one);
    return ok;
}
