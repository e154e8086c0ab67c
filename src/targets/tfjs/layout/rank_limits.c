/*
 * Where a tensor has more axes than a back end takes, these rules apply the op to one axis at a
 * time, with the axes before it and those after it folded into one each.
 */
#include "ops/core/operands.h"
#include "ops/layout/geometry.h"
#include "targets/tfjs/lowering.h"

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

/* Transposes in rank-4 steps. The axes not yet in place stay in order, so a run moves at once. */
struct value *transpose_by_runs(struct builder *b, struct node *node)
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

struct value *concat_folded(struct builder *b, struct node *node)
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

/* pack(x, y) => concat(x[None], y[None]) */
struct value *pack_by_concat(struct builder *b, struct node *node)
{
    value_vec parts = {0};

    if (!has_too_many_axes(node))
        return NULL;

    int axis = attribute_axis(node, rank_of(output(node, 0)));

    for (int i = 0; i < node->input_count; i++)
        vec_push(&parts, emit_expand(b, input(node, i), axis));

    struct value *joined = emit_concat(b, VALUES_OF(parts), axis);

    vec_free(&parts);
    return joined;
}

/* split(x) => unfold(split(fold(x))), and likewise for SplitV and Unpack */
struct value *split_folded(struct builder *b, struct node *node)
{
    bool unpacks = node->op == OP_Unpack;
    struct value *x = input(node, node->op == OP_Split), *part = NULL;

    if (!has_too_many_axes(node))
        return NULL;

    int axis = unpacks ? attribute_axis(node, rank_of(x))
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

struct value *tile_by_axis(struct builder *b, struct node *node)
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

struct value *reverse_by_axis(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);
    const struct tensor *given = input(node, 1)->type.value;
    int rank = rank_of(x);

    if (!given || (rank <= SHADER_RANK && given->count > 0))
        return NULL;
    for (int i = 0; i < given->count; i++) {
        int axis = node->op == OP_Reverse ? i : (int)(tensor_get_int(given, i) + rank) % rank;

        if (node->op == OP_ReverseV2 || given->u8[i])
            x = emit_unfold(b, emit2(b, OP_ReverseV2, emit_fold(b, x, axis), emit_ints(b, 1)), x,
                            axis, emit_dim(b, x, axis));
    }
    return x;
}

/* Emits the paddings for a folded tensor, from one row of those of a node. */
static struct value *middle_margins(struct builder *b, struct value *paddings, int row)
{
    struct value *none = emit_ints(b, 0, 0);
    struct value *amounts = emit_vector(b, VALUES(none, emit_element(b, paddings, 2 * row),
                                                  emit_element(b, paddings, 2 * row + 1), none));

    return emit_reshape(b, amounts, &SHAPE(3, 2));
}

/* pad(x) => unfold(pad(fold(x))) for each axis, and likewise for PadV2 and MirrorPad */
struct value *pad_by_axis(struct builder *b, struct node *node)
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

/* Slices one axis at a time, with the others folded into two. */
struct value *slice_by_axis(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *zero = emit_int(b, 0), *all = emit_int(b, -1);
    struct slice slice;

    if (!slice_of_node(node, &slice) || (slice.rank > 0 && !has_too_many_axes(node)))
        return NULL;
    for (int i = 0; i < slice.rank; i++) {
        if (slice.axes[i].is_whole)
            continue;

        struct value *part =
            emit3(b, OP_Slice, emit_fold(b, x, i),
                  emit_vector(b, VALUES(zero, emit_element(b, input(node, 1), i), zero)),
                  emit_vector(b, VALUES(all, emit_element(b, input(node, 2), i), all)));

        x = emit_unfold(b, part, x, i, emit_dim(b, part, 1));
    }
    return x;
}

/* fill(shape, k) => reshape(fill([size], k), shape) */
struct value *fill_flat(struct builder *b, struct node *node)
{
    struct value *operand = input(node, 0);

    if (!has_too_many_axes(node))
        return NULL;
    if (node->op != OP_Fill)
        return emit2(b, OP_Reshape, emit1(b, node->op, emit_flatten(b, operand)),
                     emit1(b, OP_Shape, operand));

    struct value *size = emit_reduce(b, OP_Prod, operand, emit_ints(b, 0), true);

    return emit2(b, OP_Reshape, emit_with_input(b, node, 0, size), operand);
}

/* Returns the number of block axes, or UNKNOWN if that is unknown or within the limits. */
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
