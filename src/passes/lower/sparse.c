/* Lowerings of segment reductions, and of sparse and ragged tensors. */
#include <float.h>

#include "ops/ragged.h"
#include "passes/lower/array.h"

/* A row of data for each id, and how many ids there can be. */
struct segments {
    struct value *rows, *ids, *count;
};

static struct segments segments_of(struct builder *b, const struct node *node)
{
    struct value *data = input(node, 0), *ids = flatten(b, input(node, 1));

    if (node->input_count == 2)
        return (struct segments){data, ids, largest(b, plus_int(b, ids, 1))};
    return (struct segments){rows_for(b, data, input(node, 1)), ids,
                             element_at(b, input(node, 2), 0)};
}

/* Row 0 of the scatter takes the negative ids, and a zero, as webgl needs at least one update. */
static struct value *sum_by_scatter(struct builder *b, struct node *node)
{
    struct segments s = segments_of(b, node);
    struct value *places =
        join_flat(b, VALUES(emit_int(b, 0), at_least(b, plus_int(b, s.ids, 1), 0)));
    struct value *rows = with_filler_row(b, s.rows, emit_scalar(b, dtype_of(s.rows), 0));
    struct value *width = product_of_sizes(b, s.rows, 1, ALL_AXES);
    struct value *sums = emit3(b, OP_ScatterNd, add_axis(b, places, 1),
                               reshape_to(b, rows, VALUES(emit_dim(b, places, 0), width)),
                               join_flat(b, VALUES(plus_int(b, s.count, 1), width)));

    if (is_uniformly(width, 0))
        return NULL;
    return reshape_to(b, slice_rows(b, sums, emit_int(b, 1), s.count),
                      VALUES(s.count, sizes_of(b, s.rows, 1, ALL_AXES)));
}

/* segment_sum(x, ids) => sparse_segment_sum(x, range(len(ids)), ids) */
static struct value *sum_all_rows(struct builder *b, struct node *node)
{
    struct value *ids = input(node, 1);

    return emit3(b, OP_SparseSegmentSum, input(node, 0), emit_count_to(b, emit1(b, OP_Size, ids)),
                 ids);
}

/* The number of rows in each segment, but at least 1, shaped to divide `sums`. */
static struct value *segment_sizes(struct builder *b, struct value *sums, struct value *ids)
{
    struct value *count = emit_dim(b, sums, 0);
    struct value *sizes = emit_cast(b, at_least(b, occurrences(b, ids, count), 1), dtype_of(sums));
    struct value *ones =
        emit2(b, OP_Fill, flatten(b, plus_int(b, emit1(b, OP_Rank, sums), -1)), emit_int(b, 1));

    return reshape_to(b, sizes, VALUES(count, ones));
}

static struct value *divide_sums(struct builder *b, struct node *node)
{
    struct value *sums = sum_all_rows(b, node);

    return emit2(b, dtype_of(sums) == DT_FLOAT ? OP_RealDiv : OP_TruncateDiv, sums,
                 segment_sizes(b, sums, input(node, 1)));
}

/* The sparse sums, means and sums over roots, with the number of segments or without. */
static struct value *sum_and_divide(struct builder *b, struct node *node)
{
    struct value *data = input(node, 0), *picks = input(node, 1), *ids = flatten(b, input(node, 2));
    struct value *sums = node->input_count == 3 ? emit3(b, OP_SparseSegmentSum, data, picks, ids)
                                                : emit3(b, OP_UnsortedSegmentSum,
                                                        gather_along(b, data, flatten(b, picks), 0),
                                                        ids, input(node, 3));
    struct value *sizes = segment_sizes(b, sums, ids);

    if (node->op == OP_SparseSegmentSumWithNumSegments)
        return sums;
    return emit2(b, OP_RealDiv, sums,
                 node->op == OP_SparseSegmentMeanWithNumSegments ? sizes
                                                                 : emit1(b, OP_Sqrt, sizes));
}

/* For the products, maxima and minima, which differ also in what an empty segment holds. */
static struct value *reduce_padded_segments(struct builder *b, struct node *node)
{
    enum dtype dtype = dtype_of(input(node, 0));
    enum op op = ends_with(node->op_name, "Prod")  ? OP_Prod
                 : ends_with(node->op_name, "Max") ? OP_Max
                                                   : OP_Min;
    double filler = op == OP_Prod;
    struct segments s = segments_of(b, node);

    if (node->op == OP_UnsortedSegmentMax)
        filler = dtype == DT_FLOAT ? -FLT_MAX : (double)INT32_MIN;
    if (node->op == OP_UnsortedSegmentMin)
        filler = dtype == DT_FLOAT ? FLT_MAX : (double)INT32_MAX;
    return reduce_by_id(b, op, s.rows, s.ids, s.count, emit_scalar(b, dtype, filler));
}

/* sparse_to_dense(i, shape, v, default) => tensor_scatter_update(fill(shape, default), i, v) */
static struct value *scatter_over_default(struct builder *b, struct node *node)
{
    struct value *indices = input(node, 0), *sizes = input(node, 1);

    if (dtype_of(input(node, 2)) == DT_STRING || dim_of(sizes, 0) < 1)
        return NULL;
    indices = emit_reshape(b, indices, &SHAPE(UNKNOWN, dim_of(sizes, 0)));
    return emit3(b, OP_TensorScatterUpdate, emit2(b, OP_Fill, sizes, input(node, 3)), indices,
                 emit2(b, OP_BroadcastTo, input(node, 2), sizes_of(b, indices, 0, 1)));
}

static struct value *coordinate(struct builder *b, struct value *indices, int axis)
{
    return flatten(b, gather_along(b, indices, emit_int(b, axis), 1));
}

/* A stable sort by each coordinate, from the last to the first. */
static struct value *sort_by_coordinates(struct builder *b, struct node *node)
{
    struct value *indices = input(node, 0), *values = input(node, 1);
    int64_t depth = MAX(dim_of(indices, 1), dim_of(input(node, 2), 0));

    if (depth < 1 || depth > MAX_RANK)
        return NULL;
    for (int64_t axis = depth - 1; axis >= 0; axis--) {
        struct value *order = sorting_order(b, coordinate(b, indices, (int)axis));

        indices = gather_along(b, indices, order, 0);
        values = gather_along(b, values, order, 0);
    }
    value_replace(output(node, 1), values);
    return indices;
}

/* Keeps the entries all of whose coordinates lie in the slice. */
static struct value *filter_entries(struct builder *b, struct node *node)
{
    struct value *start = input(node, 3), *size = input(node, 4);
    struct value *moved = minus(b, input(node, 0), start);
    struct value *inside = emit2(b, OP_LogicalAnd, emit_with_scalar(b, OP_GreaterEqual, moved, 0),
                                 emit2(b, OP_Less, moved, size));
    struct value *is_kept = emit_reduce(b, OP_All, inside, emit_ints(b, 1), false);
    struct value *kept =
        flatten(b, emit(b, OP_Where, VALUES(is_kept), ATTRS(TYPE_ATTR("out_type", DT_INT32))));

    value_replace(output(node, 1), gather_along(b, input(node, 1), kept, 0));
    value_replace(output(node, 2),
                  emit2(b, OP_Minimum, at_least(b, minus(b, input(node, 2), start), 0), size));
    return gather_along(b, moved, kept, 0);
}

/* Each entry scales a row of the dense matrix, and adds it to a row of the product. */
static struct value *sum_scaled_rows(struct builder *b, struct node *node)
{
    bool flips_a = attr_bool(node, "adjoint_a"), flips_b = attr_bool(node, "adjoint_b");
    struct value *dense = emit_transpose(b, input(node, 3), (int64_t[]){flips_b, !flips_b}, 2);
    struct value *rows = gather_along(b, dense, coordinate(b, input(node, 0), !flips_a), 0);

    return emit3(b, OP_UnsortedSegmentSum, times(b, rows, add_axis(b, input(node, 1), 1)),
                 coordinate(b, input(node, 0), flips_a), element_at(b, input(node, 2), flips_a));
}

/* The row of each of `count` items. UpperBound needs something to search for, so it gets one more.
 */
static struct value *rows_of_splits(struct builder *b, struct value *splits, struct value *count)
{
    struct value *after = emit2(b, OP_UpperBound, add_axis(b, splits, 0),
                                add_axis(b, emit_count_to(b, plus_int(b, count, 1)), 0));

    return plus_int(b, slice_rows(b, flatten(b, after), emit_int(b, 0), count), -1);
}

/* For RaggedBincount and SparseBincount: one Bincount over the bins of all rows. */
static struct value *count_in_flat_bins(struct builder *b, struct node *node)
{
    struct value *values = flatten(b, input(node, 1)), *partition = input(node, 0);
    struct value *size = element_at(b, input(node, node->input_count - 2), 0);
    struct value *weights = flatten(b, input(node, node->input_count - 1));
    bool is_ragged = node->op == OP_RaggedBincount, binary = attr_bool(node, "binary_output");
    int rank = rank_of(output(node, 0));

    if (rank == UNKNOWN)
        return NULL;

    struct value *sizes = size, *total = size, *bins = values;

    if (rank == 2) {
        struct value *count = is_ragged ? plus_int(b, emit1(b, OP_Size, partition), -1)
                                        : element_at(b, input(node, 2), 0);
        struct value *rows = is_ragged ? rows_of_splits(b, partition, emit1(b, OP_Size, values))
                                       : coordinate(b, partition, 0);

        sizes = join_flat(b, VALUES(count, size));
        total = times(b, count, size);
        bins = either(b, emit2(b, OP_Less, values, size), plus(b, times(b, rows, size), values),
                      total);
    }
    if (binary)
        weights = emit_tensor(b, tensor_new(dtype_of(weights), &SHAPE(0)));

    struct value *counts =
        reshape_to(b, emit3(b, OP_Bincount, bins, total, weights), VALUES(sizes));

    return binary ? emit_with_scalar(b, OP_Minimum, counts, 1) : counts;
}

/* Level by level, the items of the chosen rows are the ranges between their splits. */
static struct value *gather_ranges(struct builder *b, struct node *node)
{
    int levels = node->input_count - 2, rank = node->output_count - levels;
    struct value *indices = input(node, levels + 1), *rows = flatten(b, indices);
    value_vec results = {0};

    if (rank < 0 || rank > MAX_RANK)
        return NULL;
    for (int axis = 1; axis < rank; axis++)
        vec_push(&results,
                 times(b, emit_count_to(b, plus_int(b, product_of_sizes(b, indices, 0, axis), 1)),
                       emit_dim(b, indices, axis)));
    for (int level = 0; level < levels; level++) {
        struct value *splits = input(node, level);
        struct node *ranges =
            emit_node(b, OP_RaggedRange,
                      VALUES(gather_along(b, splits, rows, 0),
                             gather_along(b, splits, plus_int(b, rows, 1), 0), emit_int(b, 1)),
                      ATTRS(TYPE_ATTR("Tsplits", DT_INT32)));

        if (rank + level > 0)
            vec_push(&results, output(ranges, 0));
        rows = output(ranges, 1);
    }
    vec_push(&results, gather_along(b, input(node, levels), rows, 0));

    struct value *first = results.items[0];

    for (int i = 1; i < results.count; i++)
        value_replace(output(node, i), results.items[i]);
    vec_free(&results);
    return first;
}

/* [0, a, a + b, ...] */
static struct value *splits_of_lengths(struct builder *b, struct value *lengths)
{
    return emit2(b, OP_Cumsum, join_flat(b, VALUES(emit_int(b, 0), lengths)), emit_int(b, 0));
}

/* values[i] = start[row] + (i - splits[row]) * delta[row], for the row that holds element i */
static struct value *ranges_from_splits(struct builder *b, struct node *node)
{
    struct value *spans = flatten(b, minus(b, input(node, 1), input(node, 0)));
    struct value *steps =
        emit2(b, OP_RealDiv, emit_cast(b, spans, DT_FLOAT), emit_cast(b, input(node, 2), DT_FLOAT));
    struct value *lengths =
        dtype_of(spans) == DT_FLOAT
            ? emit_cast(b, emit1(b, OP_Ceil, steps), DT_INT32)
            : emit1(b, OP_Neg, emit2(b, OP_FloorDiv, emit1(b, OP_Neg, spans), input(node, 2)));
    struct value *splits = splits_of_lengths(b, at_least(b, lengths, 0));
    struct value *total = largest(b, splits), *sizes = emit1(b, OP_Shape, lengths);
    struct value *rows = rows_of_splits(b, splits, total);
    struct value *places = minus(b, emit_count_to(b, total), gather_along(b, splits, rows, 0));
    struct value *starts =
        gather_along(b, emit2(b, OP_BroadcastTo, input(node, 0), sizes), rows, 0);
    struct value *deltas =
        gather_along(b, emit2(b, OP_BroadcastTo, input(node, 2), sizes), rows, 0);

    value_replace(output(node, 1),
                  plus(b, starts, times(b, emit_cast(b, places, dtype_of(spans)), deltas)));
    return splits;
}

/* The size that RaggedTensorToTensor was asked for along an axis, or else the one it needs. */
static struct value *dense_size(struct builder *b, const struct node *node, int axis,
                                struct value *needed)
{
    if (rank_of(input(node, RAGGED_SHAPE)) == 0)
        return needed;

    struct value *asked = element_at(b, input(node, RAGGED_SHAPE), axis);

    return either(b, is_negative(b, asked), needed, asked);
}

/* From the 1-based positions of rows to those of their first `width` items. 0 is padding. */
static struct value *item_positions(struct builder *b, struct value *rows, struct value *starts,
                                    struct value *lengths, struct value *width)
{
    struct value *columns = emit_count_to(b, width), *zero = emit_int(b, 0);
    struct value *picks = emit_reshape(b, rows, &SHAPE(UNKNOWN, 1));
    struct value *start = gather_along(b, join_flat(b, VALUES(zero, starts)), picks, 0);
    struct value *length = gather_along(b, join_flat(b, VALUES(zero, lengths)), picks, 0);

    return only_where(b, emit2(b, OP_Less, columns, length),
                      plus(b, plus_int(b, start, 1), columns));
}

/* Follows the partitions down to the position of each dense element's value, and gathers those. */
static struct value *gather_ragged_values(struct builder *b, struct node *node)
{
    int first = ragged_first_partition(node);
    struct value *outermost = input(node, RAGGED_PARTITIONS), *values = input(node, RAGGED_VALUES);
    struct value *count = first > RAGGED_PARTITIONS ? element_at(b, outermost, 0)
                                                    : plus_int(b, emit1(b, OP_Size, outermost), -1);

    if (rank_of(input(node, RAGGED_SHAPE)) == UNKNOWN)
        return NULL;

    struct value *sizes = dense_size(b, node, 0, count), *rows = emit_count_to(b, sizes);
    struct value *positions = only_where(b, emit2(b, OP_Less, rows, count), plus_int(b, rows, 1));

    for (int i = first; i < node->input_count; i++) {
        struct value *splits = flatten(b, input(node, i));

        if (!ragged_input_is(node, i, "ROW_SPLITS"))
            splits = splits_of_lengths(b, occurrences(b, splits, count));

        struct value *starts = slice_rows(b, splits, emit_int(b, 0), count);
        struct value *lengths = minus(b, slice_rows(b, splits, emit_int(b, 1), count), starts);
        struct value *width = dense_size(b, node, i - first + 1, largest(b, lengths));

        positions = item_positions(b, positions, starts, lengths, width);
        sizes = join_flat(b, VALUES(sizes, width));
        count = largest(b, splits);
    }
    return gather_along(b, with_filler_row(b, values, input(node, RAGGED_DEFAULT)),
                        reshape_to(b, positions, VALUES(sizes)), 0);
}

static const struct rule rules[] = {
    RULE(SegmentSum, sum_all_rows),
    RULE(SegmentMean, divide_sums),
    RULE(SegmentProd, reduce_padded_segments),
    RULE(SegmentMax, reduce_padded_segments),
    RULE(SegmentMin, reduce_padded_segments),
    RULE(UnsortedSegmentSum, sum_by_scatter),
    RULE(UnsortedSegmentProd, reduce_padded_segments),
    RULE(UnsortedSegmentMax, reduce_padded_segments),
    RULE(UnsortedSegmentMin, reduce_padded_segments),
    RULE(SparseSegmentSumWithNumSegments, sum_and_divide),
    RULE(SparseSegmentMeanWithNumSegments, sum_and_divide),
    RULE(SparseSegmentSqrtNWithNumSegments, sum_and_divide),
    RULE(SparseSegmentSqrtN, sum_and_divide),
    RULE(SparseToDense, scatter_over_default),
    RULE(SparseReorder, sort_by_coordinates),
    RULE(SparseSlice, filter_entries),
    RULE(SparseTensorDenseMatMul, sum_scaled_rows),
    RULE(SparseBincount, count_in_flat_bins),
    RULE(RaggedBincount, count_in_flat_bins),
    RULE(RaggedGather, gather_ranges),
    RULE(RaggedRange, ranges_from_splits),
    RULE(RaggedTensorToTensor, gather_ragged_values),
};

const struct rule_set lower_sparse_rules = RULE_SET(rules);
