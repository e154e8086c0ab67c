/* Moving blocks between space and the batch or the depth, as reshapes around a transposition. */
#include "passes/lower/layout.h"

/* space_to_batch(x, p, block_size=n) => space_to_batch_nd(x, [n, n], p), and its inverse */
struct value *square_blocks_as_nd(struct builder *b, struct node *node)
{
    int64_t side = attr_int(node, "block_size");

    return emit3(b, node->op == OP_SpaceToBatch ? OP_SpaceToBatchND : OP_BatchToSpaceND,
                 input(node, 0), emit_ints(b, side, side), input(node, 1));
}

/* The number of the block's axes; UNKNOWN if that is, or if nothing but the dtype is at fault. */
static int block_rank(const struct node *node)
{
    int64_t count = dim_of(input(node, 1), 0), rank = rank_of(input(node, 0));

    return rank == UNKNOWN || count == UNKNOWN || (rank <= SHADER_RANK && count < 3) ? UNKNOWN
                                                                                     : (int)count;
}

/* One axis at a time, from the last: [before, n * block, after] => [block * before, n, after] */
struct value *transpose_space_to_batch(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);

    if (block_rank(node) == UNKNOWN)
        return NULL;
    for (int axis = block_rank(node); axis > 0; axis--) {
        struct value *block = emit_element(b, input(node, 1), axis - 1);
        struct value *folded = emit_fold(b, x, axis);
        struct value *padded =
            emit2(b, OP_Pad, folded, middle_margins(b, input(node, 2), axis - 1));
        struct value *count = emit2(b, OP_FloorDiv, emit_dim(b, padded, 1), block);
        struct value *split = emit_reshape_to(
            b, padded, VALUES(emit_dim(b, folded, 0), count, block, emit_dim(b, folded, 2)));

        x = emit_reshape_to(b, emit_transpose(b, split, (int64_t[]){2, 0, 1, 3}, 4),
                            VALUES(emit_mul(b, emit_dim(b, x, 0), block), emit_sizes(b, x, 1, axis),
                                   count, emit_sizes(b, x, axis + 1, ALL_AXES)));
    }
    return x;
}

/* One axis at a time, from the first: [block * before, n, after] => [before, n * block, after] */
struct value *transpose_batch_to_space(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *zero = emit_int(b, 0), *all = emit_int(b, -1);

    if (block_rank(node) == UNKNOWN)
        return NULL;
    for (int axis = 1; axis <= block_rank(node); axis++) {
        struct value *block = emit_element(b, input(node, 1), axis - 1);
        struct value *first = emit_element(b, input(node, 2), 2 * axis - 2);
        struct value *batch = emit2(b, OP_FloorDiv, emit_dim(b, x, 0), block);
        struct value *before = emit_mul(b, batch, emit_size(b, x, 1, axis));
        struct value *after = emit_size(b, x, axis + 1, ALL_AXES);
        struct value *split =
            emit_reshape_to(b, x, VALUES(block, before, emit_dim(b, x, axis), after));
        struct value *full = emit_mul(b, emit_dim(b, x, axis), block);
        struct value *kept =
            emit_sub(b, emit_sub(b, full, first), emit_element(b, input(node, 2), 2 * axis - 1));
        struct value *merged = emit_reshape_to(
            b, emit_transpose(b, split, (int64_t[]){1, 2, 0, 3}, 4), VALUES(before, full, after));
        struct value *cropped =
            emit3(b, OP_Slice, merged, emit_vector(b, VALUES(zero, first, zero)),
                  emit_vector(b, VALUES(all, kept, all)));

        x = emit_reshape_to(
            b, cropped,
            VALUES(batch, emit_sizes(b, x, 1, axis), kept, emit_sizes(b, x, axis + 1, ALL_AXES)));
    }
    return x;
}

/* In NHWC both ops swap the middle axes of [rows of blocks, a, b, a block's row]. */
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
