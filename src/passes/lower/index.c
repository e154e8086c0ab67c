/* Lowerings of the ops that pick, place, count or search by index. */
#include "passes/lower/index.h"

/* Whether each index equals each of the classes, which take the last axis, as int32 or bool. */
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
    int64_t axis = attr_int(node, "axis"), order[MAX_RANK];
    int last = rank_of(input(node, 0));

    if ((axis != -1 && last == UNKNOWN) || dtype_of(on) == DT_STRING ||
        dtype_of(on) == DT_COMPLEX64)
        return NULL;

    struct value *mask = class_mask(b, input(node, 0), emit_element(b, input(node, 1), 0));

    for (int i = 0; axis != -1 && i <= last; i++)
        order[i] = i == axis ? last : i - (i > axis);
    if (axis != -1)
        mask = emit_transpose(b, mask, order, last + 1);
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

static struct value *invert_by_sorting(struct builder *b, struct node *node)
{
    return emit_argsort(b, emit_flatten(b, input(node, 0)));
}

static struct value *top_k_as_v2(struct builder *b, struct node *node)
{
    struct value *k = emit_int(b, attr_int(node, "k"));

    return replace_outputs(
        node, emit_like(b, OP_TopKV2, node, VALUES(input(node, 0), k), NO_ATTRS)->def->outputs);
}

/* The nth from the top is the last of the top n + 1. */
static struct value *nth_from_top_k(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *n = emit_element(b, input(node, 1), 0);

    if (!attr_bool(node, "reverse"))
        n = emit_sub(b, emit_add_int(b, emit_size(b, x, -1, ALL_AXES), -1), n);
    return emit_gather(b, emit2(b, OP_TopKV2, x, emit_add_int(b, n, 1)), n, -1);
}

/* coordinate = position / stride % size */
static struct value *unravel_by_dividing(struct builder *b, struct node *node)
{
    struct value *positions = input(node, 0), *sizes = input(node, 1);
    struct value *strides = emit(b, OP_Cumprod, VALUES(sizes, emit_int(b, 0)),
                                 ATTRS(BOOL_ATTR("exclusive", true), BOOL_ATTR("reverse", true)));
    struct value *coordinates =
        emit2(b, OP_FloorMod,
              emit2(b, OP_FloorDiv, emit_flatten(b, positions), emit_expand(b, strides, 1)),
              emit_expand(b, sizes, 1));

    return emit_reshape_to(b, coordinates,
                           VALUES(emit1(b, OP_Size, sizes), emit1(b, OP_Shape, positions)));
}

/* A target is in the top k if fewer than k score higher, it is a class, and all are finite. */
static struct value *count_higher_scores(struct builder *b, struct node *node)
{
    struct value *scores = input(node, 0), *targets = input(node, 1), *across = emit_ints(b, 1);
    struct value *k = node->op == OP_InTopK ? emit_int(b, attr_int(node, "k")) : input(node, 2);
    struct value *classes = emit2(b, OP_Minimum, emit_at_least(b, targets, 0),
                                  emit_add_int(b, emit_dim(b, scores, 1), -1));
    struct value *own =
        emit(b, OP_GatherV2, VALUES(scores, emit_expand(b, classes, 1), emit_int(b, 1)),
             ATTRS(INT_ATTR("batch_dims", 1)));
    struct value *higher = emit_reduce(
        b, OP_Sum, emit_cast(b, emit2(b, OP_Greater, scores, own), DT_INT32), across, false);
    struct value *is_valid =
        emit2(b, OP_LogicalAnd, emit2(b, OP_Equal, classes, targets),
              emit_reduce(b, OP_All, emit1(b, OP_IsFinite, scores), across, false));

    return emit2(b, OP_LogicalAnd, is_valid, emit2(b, OP_Less, higher, k));
}

static struct value *count_unique(struct builder *b, struct node *node)
{
    struct value *values = emit_like(b, OP_Unique, node, VALUES(input(node, 0)), NO_ATTRS);
    struct value *indices = output(values->def, 1);

    value_replace(output(node, 1), indices);
    value_replace(output(node, 2), emit_bincount(b, indices, emit1(b, OP_Size, values)));
    return values;
}

/* With nothing to search in, or for, every answer is 0. */
static struct value *search_nothing(struct builder *b, struct node *node)
{
    return emit2(b, OP_Fill, emit1(b, OP_Shape, input(node, 1)), emit_int(b, 0));
}

static struct value *count_flat(struct builder *b, struct node *node)
{
    return emit3(b, OP_Bincount, emit_flatten(b, input(node, 0)), input(node, 1),
                 emit_flatten(b, input(node, 2)));
}

/* Binary counts are the counts, up to 1. They take no weights. */
static struct value *cap_counts(struct builder *b, struct node *node)
{
    struct value *none = emit_tensor(b, tensor_new(dtype_of(input(node, 2)), &SHAPE(0)));

    if (!attr_bool(node, "binary_output"))
        return NULL;
    return emit_with_scalar(b, OP_Minimum,
                            emit3(b, OP_DenseBincount, input(node, 0), input(node, 1), none), 1);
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
    RULE(CTCGreedyDecoder, decode_by_masking),
    RULE(DynamicPartition, partition_by_sorting),
    RULE(DynamicStitch, stitch_by_gathering),
    RULE(ParallelDynamicStitch, stitch_by_gathering),
};

const struct rule_set lower_index_rules = RULE_SET(rules);
