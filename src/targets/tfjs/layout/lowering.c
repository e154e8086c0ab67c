/* Lowers the ops that reshape, slice, join, pad, reorder or fill for TF.js. */
#include "targets/tfjs/lowering.h"

/* reshape(x, n) => reshape(x, [n]), and likewise for Fill */
static struct value *shape_as_vector(struct builder *b, struct node *node)
{
    int index = node->op == OP_Reshape;

    if (rank_of(input(node, index)) != 0)
        return NULL;
    return emit_with_input(b, node, index, emit_flatten(b, input(node, index)));
}

static struct value *product_without_zeros(struct builder *b, struct value *sizes)
{
    return emit_reduce(b, OP_Prod, emit_at_least(b, sizes, 1), emit_ints(b, 0), false);
}

/* Computes a Reshape's size of -1. Beside a size of 0, TensorFlow ignores both shapes' zeros. */
struct value *work_out_open_size(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *sizes = input(node, 1);
    bool has_open_size = false, may_have_zero = false;

    for (int i = 0; i < rank_of(output(node, 0)); i++) {
        int64_t size = element_of(sizes, i);

        has_open_size = has_open_size || size == -1;
        may_have_zero = may_have_zero || size == 0 || size == UNKNOWN_INT;
    }
    if (!has_open_size || !may_have_zero || rank_of(x) == 0)
        return NULL;

    struct value *least = emit_reduce(b, OP_Min, emit1(b, OP_Abs, sizes), emit_ints(b, 0), false);
    struct value *total =
        emit_add(b, emit1(b, OP_Size, x),
                 emit_zero_unless(b, emit_is_zero(b, least),
                                  product_without_zeros(b, emit1(b, OP_Shape, x))));
    struct value *missing = emit2(b, OP_FloorDiv, total, product_without_zeros(b, sizes));
    struct value *correction =
        emit_zero_unless(b, emit_is_negative(b, sizes), emit_add_int(b, missing, 1));

    return emit2(b, OP_Reshape, x, emit_add(b, sizes, correction));
}

/* split_v(x, [-1, n]) => split_v(x, [size - n, n]) */
static struct value *work_out_first_size(struct builder *b, struct node *node)
{
    struct value *sizes = input(node, 1), *x = input(node, 0);
    int64_t axis = element_of(input(node, 2), 0);

    if (!may_leave_first_size_open(node) || axis < -MAX_RANK || axis >= MAX_RANK)
        return NULL;

    struct value *whole =
        emit_element(b,
                     emit_gather(b, emit1(b, OP_Shape, x),
                                 emit2(b, OP_FloorMod, input(node, 2), emit1(b, OP_Rank, x)), 0),
                     0);
    struct value *first = emit_sub(b, emit_add_int(b, whole, -1),
                                   emit_reduce(b, OP_Sum, sizes, emit_ints(b, 0), false));
    struct value *given = emit_element(b, sizes, 0);
    struct value *rest = emit_slice_rows(b, sizes, emit_int(b, 1), emit_int(b, -1));

    first = emit_at_least(b, emit_select(b, emit_is_negative(b, given), first, given), 0);
    return replace_outputs(
        node, emit_with_input(b, node, 1, emit_vector(b, VALUES(first, rest)))->def->outputs);
}

/* x[i, ::k] => x[:, ::k][i], which needs no rank */
static struct value *stride_then_index(struct builder *b, const struct node *node)
{
    int64_t indexed = attr_int(node, "shrink_axis_mask");
    struct value *begin = input(node, 1), *end = input(node, 2);

    if (indexed == 0)
        return NULL;

    struct value *strided =
        emit_like(b, node->op, node, VALUES(input(node, 0), begin, end, input(node, 3)),
                  ATTRS(INT_ATTR("begin_mask", attr_int(node, "begin_mask") | indexed),
                        INT_ATTR("end_mask", attr_int(node, "end_mask") | indexed),
                        INT_ATTR("shrink_axis_mask", 0)));
    int64_t entries = dim_of(input(node, 3), 0), others = ~indexed & INT32_MAX;

    if (entries == UNKNOWN || is_uniformly(input(node, 3), 1))
        return NULL;
    return emit_like(
        b, node->op, node,
        VALUES(strided, begin, end, emit2(b, OP_Fill, emit_ints(b, entries), emit_int(b, 1))),
        ATTRS(INT_ATTR("begin_mask", others), INT_ATTR("end_mask", others),
              INT_ATTR("new_axis_mask", 0)));
}

static struct value *simplify_strided_slice(struct builder *b, struct node *node)
{
    /* The slices of their real and imaginary parts may need nothing more. */
    if (dtype_of(input(node, 0)) == DT_COMPLEX64)
        return NULL;
    return rank_of(input(node, 0)) == UNKNOWN ? stride_then_index(b, node)
                                              : expand_strided_slice(b, node);
}

static const struct rule rules[] = {
    RULE(Transpose, transpose_by_runs),
    RULE(ConcatV2, concat_folded),
    RULE(Pack, pack_by_concat),
    RULE(Unpack, split_folded),
    RULE(Split, split_folded),
    RULE(SplitV, split_folded),
    RULE(SplitV, work_out_first_size),
    RULE(Slice, slice_by_axis),
    RULE(StridedSlice, simplify_strided_slice),
    RULE(TensorStridedSliceUpdate, update_slice_by_scatter),
    RULE(StridedSliceGrad, update_slice_of_zeros),
    RULE(Tile, tile_by_axis),
    RULE(Reverse, reverse_by_axis),
    RULE(ReverseV2, reverse_by_axis),
    RULE(ReverseSequence, gather_reversed_sequences),
    RULE(Roll, roll_by_splitting),
    RULE(Pad, pad_by_axis),
    RULE(PadV2, pad_by_axis),
    RULE(MirrorPad, pad_by_axis),
    RULE(SpaceToBatch, square_blocks_as_nd),
    RULE(BatchToSpace, square_blocks_as_nd),
    RULE(SpaceToBatchND, transpose_space_to_batch),
    RULE(BatchToSpaceND, transpose_batch_to_space),
    RULE(SpaceToDepth, transpose_depth_blocks),
    RULE(DepthToSpace, transpose_depth_blocks),
    RULE(ShapeN, separate_shapes),
    RULE(Reshape, shape_as_vector),
    RULE(Reshape, work_out_open_size),
    RULE(Fill, shape_as_vector),
    RULE(Fill, fill_flat),
    RULE(ZerosLike, fill_flat),
    RULE(OnesLike, fill_flat),
    RULE(BroadcastTo, broadcast_by_tiling),
    RULE(Range, range_from_integers),
    RULE(RaggedRange, ranges_from_splits),
    RULE(LinSpace, lin_space_from_integers),
    ANY_OP_RULE(make_empty_result),
    ANY_OP_RULE(move_bools_as_ints),
    ANY_OP_RULE(move_string_positions),
    RULE(XlaDynamicSlice, clamp_slice_start),
    RULE(XlaDynamicUpdateSlice, update_slice_by_select),
    RULE(BroadcastGradientArgs, find_broadcast_axes),
    RULE(ConcatOffset, add_up_offsets),
    RULE(MirrorPadGrad, fold_margins_back),
};

const struct rule_set lower_layout_rules = RULE_SET(rules);
