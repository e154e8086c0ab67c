/* Decomposes ops on sparse tensors. */
#include "passes/decompose/decompose.h"

/* sparse_to_dense(i, shape, v, default) => tensor_scatter_update(fill(shape, default), i, v) */
struct value *scatter_over_default(struct builder *b, struct node *node)
{
    struct value *indices = input(node, 0), *sizes = input(node, 1);

    if (dtype_of(input(node, 2)) == DT_STRING || dim_of(sizes, 0) < 1)
        return NULL;
    indices = emit_reshape(b, indices, &SHAPE(UNKNOWN, dim_of(sizes, 0)));
    return emit3(b, OP_TensorScatterUpdate, emit2(b, OP_Fill, sizes, input(node, 3)), indices,
                 emit2(b, OP_BroadcastTo, input(node, 2), emit_sizes(b, indices, 0, 1)));
}

static struct value *coordinate(struct builder *b, struct value *indices, int axis)
{
    return emit_flatten(b, emit_gather(b, indices, emit_int(b, axis), 1));
}

/* sparse_reorder => a stable sort by each coordinate, from the last to the first */
struct value *sort_by_coordinates(struct builder *b, struct node *node)
{
    struct value *indices = input(node, 0), *values = input(node, 1);
    int64_t depth = MAX(dim_of(indices, 1), dim_of(input(node, 2), 0));

    if (depth < 1 || depth > MAX_RANK)
        return NULL;
    for (int64_t axis = depth - 1; axis >= 0; axis--) {
        struct value *order = emit_argsort(b, coordinate(b, indices, (int)axis));

        indices = emit_gather(b, indices, order, 0);
        values = emit_gather(b, values, order, 0);
    }
    value_replace(output(node, 1), values);
    return indices;
}

/* sparse_slice => the entries whose coordinates all lie in the slice */
struct value *filter_entries(struct builder *b, struct node *node)
{
    struct value *start = input(node, 3), *size = input(node, 4);
    struct value *moved = emit_sub(b, input(node, 0), start);
    struct value *inside =
        emit_and(b, emit_with_scalar(b, OP_GreaterEqual, moved, 0), emit2(b, OP_Less, moved, size));
    struct value *is_kept = emit_reduce(b, OP_All, inside, emit_ints(b, 1), false);
    struct value *kept = emit_true_positions(b, is_kept);

    value_replace(output(node, 1), emit_gather(b, input(node, 1), kept, 0));
    value_replace(
        output(node, 2),
        emit2(b, OP_Minimum, emit_at_least(b, emit_sub(b, input(node, 2), start), 0), size));
    return emit_gather(b, moved, kept, 0);
}

/* sparse_dense_matmul => each entry scales a row of the dense matrix, and rows are summed by id */
struct value *sum_scaled_rows(struct builder *b, struct node *node)
{
    bool flips_a = attr_bool(node, "adjoint_a"), flips_b = attr_bool(node, "adjoint_b");
    struct value *dense = emit_transpose(b, input(node, 3), (int64_t[]){flips_b, !flips_b}, 2);
    struct value *rows = emit_gather(b, dense, coordinate(b, input(node, 0), !flips_a), 0);

    return emit3(b, OP_UnsortedSegmentSum, emit_mul(b, rows, emit_expand(b, input(node, 1), 1)),
                 coordinate(b, input(node, 0), flips_a), emit_element(b, input(node, 2), flips_a));
}

/* RaggedBincount or SparseBincount => one Bincount over the bins of all rows */
struct value *count_in_flat_bins(struct builder *b, struct node *node)
{
    struct value *values = emit_flatten(b, input(node, 1)), *partition = input(node, 0);
    struct value *size = emit_element(b, input(node, node->input_count - 2), 0);
    struct value *weights = emit_flatten(b, input(node, node->input_count - 1));
    bool is_ragged = node->op == OP_RaggedBincount, binary = attr_bool(node, "binary_output");
    int rank = rank_of(output(node, 0));

    if (rank == UNKNOWN)
        return NULL;

    struct value *sizes = size, *total = size, *bins = values;

    if (rank == 2) {
        struct value *count = is_ragged ? emit_add_int(b, emit1(b, OP_Size, partition), -1)
                                        : emit_element(b, input(node, 2), 0);
        struct value *rows = is_ragged
                                 ? emit_rows_of_splits(b, partition, emit1(b, OP_Size, values))
                                 : coordinate(b, partition, 0);

        sizes = emit_vector(b, VALUES(count, size));
        total = emit_mul(b, count, size);
        bins = emit_select(b, emit2(b, OP_Less, values, size),
                           emit_add(b, emit_mul(b, rows, size), values), total);
    }
    if (binary)
        weights = emit_tensor(b, tensor_new(dtype_of(weights), &SHAPE(0)));

    struct value *counts =
        emit_reshape_to(b, emit3(b, OP_Bincount, bins, total, weights), VALUES(sizes));

    return binary ? emit_with_scalar(b, OP_Minimum, counts, 1) : counts;
}
