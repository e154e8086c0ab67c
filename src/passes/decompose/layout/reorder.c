/* Decomposes the ops that permute elements: reversals, rolls and moves of blocks. */
#include "passes/decompose/decompose.h"

/* For an input of unknown rank: folds the axes around the batch and time axes, giving rank 5. */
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
struct value *gather_reversed_sequences(struct builder *b, struct node *node)
{
    int rank = rank_of(input(node, 0));
    int64_t batch = attr_int(node, "batch_dim"), time = attr_int(node, "seq_dim");
    int64_t forth[MAX_RANK], back[MAX_RANK];

    if (rank == UNKNOWN)
        return reverse_folded_sequences(b, node);
    order_moving((int)batch, 0, rank, forth);
    order_moving(0, (int)batch, rank, back);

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
struct value *roll_by_splitting(struct builder *b, struct node *node)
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

/* space_to_batch(x, p, block_size=n) => space_to_batch_nd(x, [n, n], p), and its inverse */
struct value *square_blocks_as_nd(struct builder *b, struct node *node)
{
    int64_t side = attr_int(node, "block_size");

    return emit3(b, node->op == OP_SpaceToBatch ? OP_SpaceToBatchND : OP_BatchToSpaceND,
                 input(node, 0), emit_ints(b, side, side), input(node, 1));
}

/* For NHWC, SpaceToDepth and DepthToSpace both swap the middle axes of a rank-4 view. */
static struct value *swap_block_axes(struct builder *b, const struct node *node, struct value *x)
{
    bool to_depth = node->op == OP_SpaceToDepth;
    struct value *block = emit_int(b, attr_int(node, "block_size")),
                 *area = emit_mul(b, block, block);
    struct value *batch = emit_dim(b, x, 0), *height = emit_dim(b, x, 1),
                 *width = emit_dim(b, x, 2), *depth = emit_dim(b, x, 3);
    enum op space_op = to_depth ? OP_FloorDiv : OP_Mul;
    struct value *new_height = emit2(b, space_op, height, block),
                 *new_width = emit2(b, space_op, width, block),
                 *new_depth = emit2(b, to_depth ? OP_Mul : OP_FloorDiv, depth, area);
    struct value *split = emit_reshape_to(
        b, x,
        to_depth
            ? VALUES(emit_mul(b, batch, new_height), block, new_width, emit_mul(b, block, depth))
            : VALUES(emit_mul(b, batch, height), width, block, emit_mul(b, block, new_depth)));

    return emit_reshape_to(b, emit_transpose(b, split, (int64_t[]){0, 2, 1, 3}, 4),
                           VALUES(batch, new_height, new_width, new_depth));
}

struct value *transpose_depth_blocks(struct builder *b, struct node *node)
{
    if (attr_is(node, "data_format", "NHWC"))
        return swap_block_axes(b, node, input(node, 0));
    if (!attr_is(node, "data_format", "NCHW"))
        return NULL;

    struct value *x = emit_transpose(b, input(node, 0), (int64_t[]){0, 2, 3, 1}, 4);
    struct value *y =
        emit_like(b, node->op, node, VALUES(x), ATTRS(STRING_ATTR("data_format", "NHWC")));

    return emit_transpose(b, y, (int64_t[]){0, 3, 1, 2}, 4);
}
