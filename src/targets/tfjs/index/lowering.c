/* Lowers the ops that gather, scatter, count or search for TF.js, sparse and ragged ones too. */
#include "targets/tfjs/lowering.h"

/* x[batch, outer, indices[batch, pick]] => rows(x)[(batch, outer) * size + indices[batch, pick]] */
static struct value *gather_by_rows(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *indices = input(node, 1);
    int axis = known_axis(input(node, 2), rank_of(x));
    int64_t given = attr_int(node, "batch_dims");

    if (axis == UNKNOWN || (given == 0 && !has_too_many_axes(node) && !is_empty(x)) ||
        given > axis || given < -MAX(rank_of(indices), 0))
        return NULL;

    int batch_dims = (int)(given < 0 ? given + rank_of(indices) : given);
    struct value *batch = emit_size(b, x, 0, batch_dims);
    struct value *outer = emit_size(b, x, batch_dims, axis);
    struct value *starts =
        emit_mul(b, emit_count_to(b, emit_mul(b, batch, outer)), emit_dim(b, x, axis));
    struct value *picks = emit_reshape_to(
        b, indices, VALUES(batch, emit_int(b, 1), emit_size(b, indices, batch_dims, ALL_AXES)));
    struct value *rows =
        emit_add(b, emit_reshape_to(b, starts, VALUES(batch, outer, emit_int(b, 1))), picks);

    return emit_reshape_to(
        b, is_empty(x) ? x : emit_gather(b, emit_as_matrix(b, x, axis + 1), rows, 0),
        VALUES(emit_sizes(b, x, 0, axis), emit_sizes(b, indices, batch_dims, ALL_AXES),
               emit_sizes(b, x, axis + 1, ALL_AXES)));
}

/* Emits a one-hot mask, int32 or bool, with the classes along a new last axis. */
static struct value *class_mask(struct builder *b, struct value *indices, struct value *depth)
{
    struct value *flat = emit_flatten(b, indices);
    struct value *mask =
        element_of(depth, 0) >= 2
            ? emit(b, OP_OneHot, VALUES(flat, depth, emit_int(b, 1), emit_int(b, 0)), NO_ATTRS)
            : emit2(b, OP_Equal, emit_expand(b, flat, 1), emit_count_to(b, depth));

    return emit_reshape_to(b, mask, VALUES(emit1(b, OP_Shape, indices), depth));
}

/* one_hot(i, depth, on, off, axis) => transpose(i[..., None] == range(depth) ? on : off) */
static struct value *one_hot_from_mask(struct builder *b, struct node *node)
{
    struct value *on = input(node, 2), *off = input(node, 3);
    int64_t axis = attr_int(node, "axis");
    int last = rank_of(input(node, 0));

    if ((axis != -1 && last == UNKNOWN) || dtype_of(on) == DT_STRING ||
        dtype_of(on) == DT_COMPLEX64)
        return NULL;

    struct value *mask = class_mask(b, input(node, 0), emit_element(b, input(node, 1), 0));

    if (axis != -1)
        mask = emit_move_axis(b, mask, last, (int)axis);
    if (is_uniformly(on, 1) && is_uniformly(off, 0))
        return emit_cast(b, mask, dtype_of(on));
    return emit_select(b, emit_cast(b, mask, DT_BOOL), on, off);
}

/* where(x) => where(x != 0) */
static struct value *where_of_bools(struct builder *b, struct node *node)
{
    if (dtype_of(input(node, 0)) == DT_BOOL)
        return NULL;
    return emit_with_input(b, node, 0, emit_with_scalar(b, OP_NotEqual, input(node, 0), 0));
}

/* search_sorted with empty rows => zeros */
static struct value *search_nothing(struct builder *b, struct node *node)
{
    return emit2(b, OP_Fill, emit1(b, OP_Shape, input(node, 1)), emit_int(b, 0));
}

static struct value *count_flat(struct builder *b, struct node *node)
{
    return emit3(b, OP_Bincount, emit_flatten(b, input(node, 0)), input(node, 1),
                 emit_flatten(b, input(node, 2)));
}

/* bincount(x, binary_output) => min(bincount(x), 1), which ignores the weights */
static struct value *cap_counts(struct builder *b, struct node *node)
{
    struct value *none = emit_tensor(b, tensor_new(dtype_of(input(node, 2)), &SHAPE(0)));

    if (!attr_bool(node, "binary_output"))
        return NULL;
    return emit_with_scalar(b, OP_Minimum,
                            emit3(b, OP_DenseBincount, input(node, 0), input(node, 1), none), 1);
}

/* bincount(rows) => reshape(bincount(ids + row * size)), with ids beyond `size` moved past the end
 */
static struct value *count_rows_at_once(struct builder *b, struct node *node)
{
    struct value *ids = input(node, 0), *weights = input(node, 2);

    if (rank_of(ids) != 2)
        return NULL;

    struct value *size = emit_element(b, input(node, 1), 0), *rows = emit_dim(b, ids, 0);
    struct value *total = emit_mul(b, rows, size);
    struct value *starts = emit_expand(b, emit_mul(b, emit_count_to(b, rows), size), 1);
    struct value *beyond = emit_zero_unless(b, emit2(b, OP_GreaterEqual, ids, size), total);
    struct value *bins = emit_add(b, emit_add(b, emit2(b, OP_Minimum, ids, size), starts), beyond);

    return emit_reshape_to(
        b, emit3(b, OP_Bincount, emit_flatten(b, bins), total, emit_flatten(b, weights)),
        VALUES(rows, size));
}

static const struct rule rules[] = {
    RULE(GatherV2, gather_by_rows),
    RULE(GatherNd, gather_nd_by_rows),
    RULE(ScatterNd, scatter_by_rows),
    RULE(TensorScatterUpdate, scatter_by_gathering),
    RULE(TensorScatterAdd, add_scattered),
    RULE(TensorScatterSub, add_scattered),
    RULE(TensorScatterMax, scatter_extremes),
    RULE(TensorScatterMin, scatter_extremes),
    RULE(OneHot, one_hot_from_mask),
    RULE(MatrixBandPart, mask_band),
    RULE(MatrixDiag, gather_matrix_diag),
    RULE(MatrixDiagV2, gather_matrix_diag),
    RULE(MatrixDiagV3, gather_matrix_diag),
    RULE(MatrixDiagPart, gather_matrix_diag_part),
    RULE(MatrixDiagPartV2, gather_matrix_diag_part),
    RULE(MatrixDiagPartV3, gather_matrix_diag_part),
    RULE(MatrixSetDiag, select_matrix_diag),
    RULE(MatrixSetDiagV2, select_matrix_diag),
    RULE(MatrixSetDiagV3, select_matrix_diag),
    RULE(Diag, diag_as_matrix),
    RULE(DiagPart, diag_part_of_matrix),
    RULE(InvertPermutation, invert_by_sorting),
    RULE(Where, where_of_bools),
    RULE(TopK, top_k_as_v2),
    RULE(NthElement, nth_from_top_k),
    RULE(UnravelIndex, unravel_by_dividing),
    RULE(InTopK, count_higher_scores),
    RULE(InTopKV2, count_higher_scores),
    RULE(UniqueWithCounts, count_unique),
    RULE(LowerBound, search_nothing),
    RULE(UpperBound, search_nothing),
    RULE(Bincount, count_flat),
    RULE(DenseBincount, cap_counts),
    RULE(DenseBincount, count_rows_at_once),
    RULE(DynamicPartition, partition_by_sorting),
    RULE(DynamicStitch, stitch_by_gathering),
    RULE(ParallelDynamicStitch, stitch_by_gathering),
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
    RULE(SparseDenseCwiseAdd, gather_dense_operand),
    RULE(SparseDenseCwiseMul, gather_dense_operand),
    RULE(SparseDenseCwiseDiv, gather_dense_operand),
    RULE(SparseTensorDenseAdd, scatter_into_dense),
    RULE(SparseReduceSum, reduce_entries_by_place),
    RULE(SparseReduceMax, reduce_entries_by_place),
    RULE(SparseBincount, count_in_flat_bins),
    RULE(RaggedBincount, count_in_flat_bins),
    RULE(RaggedGather, gather_ranges),
    RULE(RaggedTensorToTensor, gather_ragged_values),
    RULE(RaggedTensorToSparse, ragged_coordinates),
    RULE(DenseToDenseSetOperation, set_operation_by_sorting),
    RULE(DenseToSparseSetOperation, set_operation_by_sorting),
    RULE(SparseToSparseSetOperation, set_operation_by_sorting),
};

const struct rule_set lower_index_rules = RULE_SET(rules);
