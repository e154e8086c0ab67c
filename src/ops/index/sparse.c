/* Sparse tensors: a matrix with a row of coordinates for each value, and the dense shape. */
#include <inttypes.h>

#include "ops/core/operands.h"
#include "ops/core/ops.h"

/* Gives the shape of the coordinates, which are input 0. `values` may be UNKNOWN. */
static bool require_sparse(struct shape_call *call, int values, int dense_shape,
                           struct shape *indices)
{
    *indices = SHAPE(values == UNKNOWN ? UNKNOWN : shape_dim(&call->in[values].shape, 0),
                     shape_dim(&call->in[dense_shape].shape, 0));
    return (values == UNKNOWN || require_rank(call, values, 1)) &&
           require_rank(call, dense_shape, 1) && require_shape(call, 0, indices) &&
           shape_merge(indices, &call->in[0].shape);
}

bool shape_sparse_fill_empty_rows(struct shape_call *call)
{
    int64_t rows = type_element(&call->in[2], 0);
    struct shape indices;

    call->out[0].dtype = call->out[3].dtype = call->in[0].dtype;
    call->out[2].dtype = DT_BOOL;
    if (!require_sparse(call, 1, 2, &indices) || !require_count(call, 3, 1))
        return false;
    if (indices.dims[1] == 0 || (rows < 0 && rows != UNKNOWN_INT))
        return bad_input(call->err, "the dense shape must begin with the number of rows");
    call->out[0].shape = SHAPE(UNKNOWN, indices.dims[1]);
    call->out[1].shape = SHAPE(UNKNOWN);
    call->out[2].shape = SHAPE(dim_from_int(rows));
    call->out[3].shape = SHAPE(indices.dims[0]);
    return true;
}

/* Marks the empty rows, and sets where each row's entries start once those have one too. */
static bool plan_rows(struct kernel_call *call, int64_t *starts, int64_t *total)
{
    const struct tensor *indices = call->in[0];
    int64_t rows = call->out[2]->count;

    for (int64_t i = 0; i < indices->shape.dims[0]; i++) {
        int64_t row = tensor_get_int(indices, i * indices->shape.dims[1]);

        if (row < 0 || row >= rows)
            return bad_input(call->err, "the row %" PRId64 " is not in [0, %" PRId64 ")", row,
                             rows);
        starts[row]++;
    }
    *total = 0;
    for (int64_t row = 0; row < rows; row++) {
        int64_t count = starts[row];

        call->out[2]->u8[row] = count == 0;
        starts[row] = *total;
        *total += MAX(count, 1);
    }
    return true;
}

static void write_filled_rows(struct kernel_call *call, int64_t *starts)
{
    const struct tensor *indices = call->in[0];
    int64_t rank = indices->shape.dims[1];

    tensor_clear(call->out[0]);
    tensor_fill(call->out[1], 0, call->out[1]->count, call->in[3], 0);
    for (int64_t row = 0; row < call->out[2]->count; row++)
        tensor_set_int(call->out[0], starts[row] * rank, row);
    for (int64_t i = 0; i < indices->shape.dims[0]; i++) {
        int64_t at = starts[tensor_get_int(indices, i * rank)]++;

        tensor_copy(call->out[0], at * rank, indices, i * rank, rank);
        tensor_copy(call->out[1], at, call->in[1], i, 1);
        tensor_set_int(call->out[3], i, at);
    }
}

bool cpu_sparse_fill_empty_rows(struct kernel_call *call)
{
    struct tensor *starts =
        tensor_new_checked(DT_INT64, &call->out[2]->shape, call->runtime->limits, call->err);
    int64_t total;

    if (!starts)
        return false;
    tensor_clear(starts);

    bool ok = plan_rows(call, starts->i64, &total) &&
              kernel_output(call, 0, &SHAPE(total, call->in[0]->shape.dims[1])) &&
              kernel_output(call, 1, &SHAPE(total));

    if (ok)
        write_filled_rows(call, starts->i64);
    tensor_release(starts);
    return ok;
}

bool shape_sparse_reshape(struct shape_call *call)
{
    int64_t rank = shape_dim(&call->in[2].shape, 0);
    struct shape indices;

    if (!require_sparse(call, UNKNOWN, 1, &indices) || !require_rank(call, 2, 1))
        return false;
    call->out[0].shape = SHAPE(indices.dims[0], rank);
    call->out[1].shape = SHAPE(rank);
    return true;
}

/* Leaves out the element at `skipped`. False if a size is negative or the product overflows. */
static bool multiply_sizes(const struct tensor *sizes, int64_t skipped, int64_t *product)
{
    *product = 1;
    for (int64_t i = 0; i < sizes->count; i++)
        if (i != skipped && (tensor_get_int(sizes, i) < 0 ||
                             __builtin_mul_overflow(*product, tensor_get_int(sizes, i), product)))
            return false;
    return true;
}

/* Makes output 1 from the new shape, of which one size may be -1. */
static bool resolve_dense_shape(struct kernel_call *call)
{
    struct tensor *to = call->out[1];
    int64_t open = UNKNOWN, total, known;

    tensor_convert(to, call->in[2]);
    for (int64_t i = 0; i < to->count; i++)
        if (tensor_get_int(to, i) == -1)
            open = i;
    if (!multiply_sizes(call->in[1], UNKNOWN, &total) || !multiply_sizes(to, open, &known))
        return bad_input(call->err, "a dense shape has a negative size, or is impossibly large");
    if (open != UNKNOWN && known > 0)
        tensor_set_int(to, open, total / known);
    return (multiply_sizes(to, UNKNOWN, &known) && known == total) ||
           bad_input(call->err, "the new shape does not hold %" PRId64 " elements", total);
}

bool cpu_sparse_reshape(struct kernel_call *call)
{
    const struct tensor *indices = call->in[0], *from = call->in[1], *to = call->out[1];

    if (!resolve_dense_shape(call))
        return false;
    for (int64_t i = 0; i < indices->shape.dims[0]; i++) {
        int64_t position = 0;

        for (int64_t axis = 0; axis < from->count; axis++) {
            int64_t index = tensor_get_int(indices, i * from->count + axis);

            if (index < 0 || index >= tensor_get_int(from, axis))
                return bad_input(call->err, "entry %" PRId64 " lies outside the dense shape", i);
            position = position * tensor_get_int(from, axis) + index;
        }
        for (int64_t axis = to->count - 1; axis >= 0; axis--) {
            tensor_set_int(call->out[0], i * to->count + axis, position % tensor_get_int(to, axis));
            position /= tensor_get_int(to, axis);
        }
    }
    return true;
}

bool shape_sparse_reorder(struct shape_call *call)
{
    call->out[0].dtype = call->in[0].dtype;
    if (!require_sparse(call, 1, 2, &call->out[0].shape))
        return false;
    call->out[1].shape = SHAPE(call->out[0].shape.dims[0]);
    return true;
}

struct sparse_entry {
    const struct tensor *indices;
    int64_t row;
};

static int compare_entries(const void *left, const void *right)
{
    const struct sparse_entry *a = left, *b = right;
    int64_t rank = a->indices->shape.dims[1];

    for (int64_t axis = 0; axis < rank; axis++) {
        int64_t x = tensor_get_int(a->indices, a->row * rank + axis);
        int64_t y = tensor_get_int(b->indices, b->row * rank + axis);

        if (x != y)
            return x < y ? -1 : 1;
    }
    return (a->row > b->row) - (a->row < b->row);
}

bool cpu_sparse_reorder(struct kernel_call *call)
{
    int64_t count = call->in[1]->count, rank = call->in[0]->shape.dims[1];
    struct sparse_entry *entries = xcalloc((size_t)count, sizeof *entries);

    for (int64_t i = 0; i < count; i++)
        entries[i] = (struct sparse_entry){call->in[0], i};
    qsort(entries, (size_t)count, sizeof *entries, compare_entries);
    for (int64_t i = 0; i < count; i++) {
        tensor_copy(call->out[0], i * rank, call->in[0], entries[i].row * rank, rank);
        tensor_copy(call->out[1], i, call->in[1], entries[i].row, 1);
    }
    free(entries);
    return true;
}

bool shape_sparse_slice(struct shape_call *call)
{
    struct shape indices;

    call->out[0].dtype = call->out[2].dtype = call->in[0].dtype;
    if (!require_sparse(call, 1, 2, &indices))
        return false;
    call->out[0].shape = SHAPE(UNKNOWN, indices.dims[1]);
    call->out[1].shape = SHAPE(UNKNOWN);
    call->out[2].shape = SHAPE(indices.dims[1]);
    return require_shape(call, 3, &call->out[2].shape) &&
           require_shape(call, 4, &call->out[2].shape);
}

static bool is_in_slice(const struct kernel_call *call, int64_t entry)
{
    int64_t rank = call->in[2]->count;

    for (int64_t axis = 0; axis < rank; axis++) {
        int64_t index = tensor_get_int(call->in[0], entry * rank + axis);
        int64_t start = tensor_get_int(call->in[3], axis);

        if (index < start || index - start >= tensor_get_int(call->in[4], axis))
            return false;
    }
    return true;
}

bool cpu_sparse_slice(struct kernel_call *call)
{
    const struct tensor *starts = call->in[3];
    int64_t rank = starts->count, kept = 0;

    for (int i = 2; i < call->in_count; i++)
        if (!check_indices(call->in[i], INT64_MAX, call->err))
            return false;
    for (int64_t i = 0; i < call->in[1]->count; i++)
        kept += is_in_slice(call, i);
    if (!kernel_output(call, 0, &SHAPE(kept, rank)) || !kernel_output(call, 1, &SHAPE(kept)))
        return false;
    for (int64_t axis = 0; axis < rank; axis++) {
        int64_t rest = MAX(tensor_get_int(call->in[2], axis) - tensor_get_int(starts, axis), 0);

        tensor_set_int(call->out[2], axis, MIN(rest, tensor_get_int(call->in[4], axis)));
    }
    for (int64_t i = call->in[1]->count - 1; i >= 0; i--) {
        if (!is_in_slice(call, i))
            continue;
        tensor_copy(call->out[1], --kept, call->in[1], i, 1);
        for (int64_t axis = 0; axis < rank; axis++)
            tensor_set_int(call->out[0], kept * rank + axis,
                           tensor_get_int(call->in[0], i * rank + axis) -
                               tensor_get_int(starts, axis));
    }
    return true;
}

bool shape_sparse_matmul(struct shape_call *call)
{
    bool flips_a = attr_bool(call->node, "adjoint_a"), flips_b = attr_bool(call->node, "adjoint_b");
    int64_t rows = type_element(&call->in[2], flips_a),
            inner = type_element(&call->in[2], !flips_a);
    struct shape indices;

    if (!require_sparse(call, 1, 2, &indices) || !require_count(call, 2, 2))
        return false;
    if ((rows < 0 && rows != UNKNOWN_INT) || (inner < 0 && inner != UNKNOWN_INT))
        return bad_input(call->err, "the dense shape has a negative size");
    inner = dim_from_int(inner);
    call->out[0].shape = SHAPE(dim_from_int(rows), shape_dim(&call->in[3].shape, !flips_b));
    return require_shape(call, 3, flips_b ? &SHAPE(UNKNOWN, inner) : &SHAPE(inner, UNKNOWN));
}

bool cpu_sparse_matmul(struct kernel_call *call)
{
    bool flips_a = attr_bool(call->node, "adjoint_a"), flips_b = attr_bool(call->node, "adjoint_b");
    const struct tensor *dense = call->in[3];
    struct tensor *out = call->out[0];
    int64_t width = out->shape.dims[1], inner = dense->shape.dims[flips_b];

    tensor_clear(out);
    for (int64_t i = 0; i < call->in[1]->count; i++) {
        int64_t row = tensor_get_int(call->in[0], 2 * i + flips_a);
        int64_t k = tensor_get_int(call->in[0], 2 * i + !flips_a);
        double weight = tensor_get(call->in[1], i);

        if (row < 0 || row >= out->shape.dims[0] || k < 0 || k >= inner)
            return bad_input(call->err, "entry %" PRId64 " lies outside the dense shape", i);
        for (int64_t column = 0; column < width; column++) {
            double factor = tensor_get(dense, flips_b ? column * inner + k : k * width + column);

            tensor_set(out, row * width + column,
                       tensor_get(out, row * width + column) + weight * factor);
        }
    }
    return true;
}
