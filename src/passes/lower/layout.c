/*
 * Lowerings of joining, padding and reordering. Where a tensor has more axes than a back end takes,
 * the op is applied to one axis at a time, with those before and after it folded into one each.
 */
#include "passes/lower/layout.h"

/* Moves the axes [begin, end) in front of the axes [to, begin). */
static struct value *move_axes_forward(struct builder *b, struct value *x, int to, int begin,
                                       int end)
{
    struct value *folded =
        emit_reshape_to(b, x,
                        VALUES(emit_size(b, x, 0, to), emit_size(b, x, to, begin),
                               emit_size(b, x, begin, end), emit_size(b, x, end, ALL_AXES)));

    return emit_reshape_to(b, emit_transpose(b, folded, (int64_t[]){0, 2, 1, 3}, 4),
                           VALUES(emit_sizes(b, x, 0, to), emit_sizes(b, x, begin, end),
                                  emit_sizes(b, x, to, begin), emit_sizes(b, x, end, ALL_AXES)));
}

/* The axes not yet in place stay in rising order, so each run of them moves at once. */
static struct value *transpose_by_runs(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);
    struct ints order;
    int places[MAX_RANK] = {0};

    if (!has_too_many_axes(node) || !known_ints(input(node, 1), &order))
        return NULL;
    for (int i = 0; i < order.count; i++)
        for (int later = i + 1; later < order.count; later++)
            places[i] += (order.at[later] + order.count) % order.count <
                         (order.at[i] + order.count) % order.count;
    for (int i = 0, length; i < order.count; i += length) {
        for (length = 1; i + length < order.count && places[i + length] == places[i];)
            length++;
        if (places[i] > 0)
            x = move_axes_forward(b, x, i, i + places[i], i + places[i] + length);
    }
    return x;
}

static struct value *concat_folded(struct builder *b, struct node *node)
{
    int count = node->input_count - 1;
    int axis = known_axis(input(node, count), rank_of(output(node, 0)));
    value_vec parts = {0};

    if (!has_too_many_axes(node) || axis == UNKNOWN)
        return NULL;
    for (int i = 0; i < count; i++)
        vec_push(&parts, emit_fold(b, input(node, i), axis));

    struct value *joined = emit_concat(b, VALUES_OF(parts), 1);

    vec_free(&parts);
    return emit_unfold(b, joined, input(node, 0), axis, emit_dim(b, joined, 1));
}

static int axis_attribute(const struct node *node, int rank)
{
    int64_t axis = attr_int(node, "axis");

    return (int)(axis < 0 ? axis + rank : axis);
}

/* pack(x, y) => concat(x[None], y[None]) */
static struct value *pack_by_concat(struct builder *b, struct node *node)
{
    value_vec parts = {0};

    if (!has_too_many_axes(node))
        return NULL;

    int axis = axis_attribute(node, rank_of(output(node, 0)));

    for (int i = 0; i < node->input_count; i++)
        vec_push(&parts, emit_expand(b, input(node, i), axis));

    struct value *joined = emit_concat(b, VALUES_OF(parts), axis);

    vec_free(&parts);
    return joined;
}

/* For Split, SplitV and Unpack. */
static struct value *split_folded(struct builder *b, struct node *node)
{
    bool unpacks = node->op == OP_Unpack;
    struct value *x = input(node, node->op == OP_Split), *part = NULL;

    if (!has_too_many_axes(node))
        return NULL;

    int axis = unpacks ? axis_attribute(node, rank_of(x))
                       : known_axis(input(node, node->op == OP_Split ? 0 : 2), rank_of(x));

    if (axis == UNKNOWN)
        return NULL;

    struct value *folded = emit_fold(b, x, axis), *middle = emit_int(b, 1);
    struct node *split = emit_node(b, node->op == OP_SplitV ? OP_SplitV : OP_Split,
                                   node->op == OP_SplitV ? VALUES(folded, input(node, 1), middle)
                                                         : VALUES(middle, folded),
                                   ATTRS(INT_ATTR("num_split", node->output_count)));

    for (int i = node->output_count - 1; i >= 0; i--) {
        part = output(split, i);
        part = emit_unfold(b, part, x, axis, emit_sizes(b, part, 1, unpacks ? 1 : 2));
        if (i > 0)
            value_replace(output(node, i), part);
    }
    return part;
}

/* split_v(x, [-1, n]) => split_v(x, [size - n, n]) */
static struct value *work_out_first_size(struct builder *b, struct node *node)
{
    struct value *sizes = input(node, 1), *x = input(node, 0);
    int64_t axis = element_of(input(node, 2), 0);

    if (element_of(sizes, 0) != -1 || axis < -MAX_RANK || axis >= MAX_RANK)
        return NULL;

    struct value *whole =
        emit_element(b,
                     emit_gather(b, emit1(b, OP_Shape, x),
                                 emit2(b, OP_FloorMod, input(node, 2), emit1(b, OP_Rank, x)), 0),
                     0);
    struct value *first = emit_sub(b, emit_add_int(b, whole, -1),
                                   emit_reduce(b, OP_Sum, sizes, emit_ints(b, 0), false));
    struct value *rest = emit_slice_rows(b, sizes, emit_int(b, 1), emit_int(b, -1));

    if (element_of(first, 0) == -1)
        return NULL;
    return replace_outputs(
        node, emit_with_input(b, node, 1, emit_vector(b, VALUES(first, rest)))->def->outputs);
}

static struct value *tile_by_axis(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *one = emit_int(b, 1);

    if (!has_too_many_axes(node))
        return NULL;
    for (int axis = rank_of(output(node, 0)) - 1; axis >= 0; axis--) {
        struct value *repeats = emit_element(b, input(node, 1), axis);
        struct value *tiled =
            emit2(b, OP_Tile, emit_fold(b, x, axis), emit_vector(b, VALUES(one, repeats, one)));

        if (!is_uniformly(repeats, 1))
            x = emit_unfold(b, tiled, x, axis, emit_dim(b, tiled, 1));
    }
    return x;
}

static struct value *reverse_by_axis(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);
    const struct tensor *given = input(node, 1)->type.value;
    int rank = rank_of(x);

    if (rank <= SHADER_RANK || !given)
        return NULL;
    for (int i = 0; i < given->count; i++) {
        int axis = node->op == OP_Reverse ? i : (int)(tensor_get_int(given, i) + rank) % rank;

        if (node->op == OP_ReverseV2 || given->u8[i])
            x = emit_unfold(b, emit2(b, OP_ReverseV2, emit_fold(b, x, axis), emit_ints(b, 1)), x,
                            axis, emit_dim(b, x, axis));
    }
    return x;
}

struct value *middle_margins(struct builder *b, struct value *paddings, int row)
{
    struct value *none = emit_ints(b, 0, 0);
    struct value *amounts = emit_vector(b, VALUES(none, emit_element(b, paddings, 2 * row),
                                                  emit_element(b, paddings, 2 * row + 1), none));

    return emit_reshape(b, amounts, &SHAPE(3, 2));
}

/* For Pad, PadV2 and MirrorPad. */
static struct value *pad_by_axis(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);
    int rank = rank_of(output(node, 0));

    if (rank != 0 && rank <= SHADER_RANK)
        return NULL;
    for (int axis = 0; axis < rank; axis++) {
        struct value *inputs[] = {emit_fold(b, x, axis), middle_margins(b, input(node, 1), axis),
                                  input(node, node->input_count - 1)};
        struct value *padded =
            emit(b, node->op, (struct values){inputs, node->input_count}, node->attrs);

        if (!is_uniformly(inputs[1], 0))
            x = emit_unfold(b, padded, x, axis, emit_dim(b, padded, 1));
    }
    return x;
}

/* Gives the input a rank, by folding the axes before, between and after the two that matter. */
static struct value *reverse_folded_sequences(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);
    int64_t batch = attr_int(node, "batch_dim"), time = attr_int(node, "seq_dim");

    if (MIN(batch, time) < 0 || MAX(batch, time) >= MAX_RANK)
        return NULL;

    int first = (int)MIN(batch, time), second = (int)MAX(batch, time);
    struct value *folded = emit_reshape_to(
        b, x,
        VALUES(emit_size(b, x, 0, first), emit_dim(b, x, first), emit_size(b, x, first + 1, second),
               emit_dim(b, x, second), emit_size(b, x, second + 1, ALL_AXES)));
    struct value *reversed = emit(b, node->op, VALUES(folded, input(node, 1)),
                                  ATTRS(INT_ATTR("batch_dim", batch < time ? 1 : 3),
                                        INT_ATTR("seq_dim", batch < time ? 3 : 1)));

    return emit2(b, OP_Reshape, reversed, emit1(b, OP_Shape, x));
}

/* y[i, j] = x[i, j < length[i] ? length[i] - 1 - j : j], with the batch moved to the front */
static struct value *gather_reversed_sequences(struct builder *b, struct node *node)
{
    int rank = rank_of(input(node, 0));
    int64_t batch = attr_int(node, "batch_dim"), time = attr_int(node, "seq_dim");
    int64_t forth[MAX_RANK], back[MAX_RANK];

    if (rank == UNKNOWN)
        return reverse_folded_sequences(b, node);
    for (int i = 0; i < rank; i++) {
        forth[i] = i == 0 ? batch : i - (i <= batch);
        back[forth[i]] = i;
    }

    struct value *x = emit_transpose(b, input(node, 0), forth, rank);
    struct value *steps = emit_count_to(b, emit_dim(b, x, (int)back[time]));
    struct value *mirrored =
        emit_sub(b, emit_expand(b, emit_add_int(b, input(node, 1), -1), 1), steps);
    struct value *picks = emit_select(b, emit_is_negative(b, mirrored), steps, mirrored);
    struct value *reversed = emit(b, OP_GatherV2, VALUES(x, picks, emit_int(b, back[time])),
                                  ATTRS(INT_ATTR("batch_dims", 1)));

    return emit_transpose(b, reversed, back, rank);
}

/* roll(x, n) => concat(x[-n:], x[:-n]), for each axis */
static struct value *roll_by_splitting(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);
    struct ints axes;

    if (!known_ints(input(node, 2), &axes))
        return NULL;
    for (int i = 0; i < axes.count; i++) {
        if (axes.at[i] < -MAX_RANK || axes.at[i] >= MAX_RANK)
            return NULL;

        int axis = (int)axes.at[i];
        struct value *size = emit_dim(b, x, axis);
        struct value *shift =
            emit2(b, OP_FloorMod, emit_element(b, input(node, 1), i), emit_at_least(b, size, 1));
        struct node *split = emit_node(
            b, OP_SplitV,
            VALUES(x, emit_vector(b, VALUES(emit_sub(b, size, shift), shift)), emit_int(b, axis)),
            ATTRS(INT_ATTR("num_split", 2)));
        struct value *rolled = emit_concat(b, VALUES(output(split, 1), output(split, 0)), axis);

        x = shape_equal(shape_of(rolled), shape_of(x))
                ? rolled
                : emit2(b, OP_Reshape, rolled, emit1(b, OP_Shape, x));
    }
    return x;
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
};

const struct rule_set lower_layout_rules = RULE_SET(rules);
