#include "passes/lower/array.h"

struct value *either(struct builder *b, struct value *condition, struct value *x, struct value *y)
{
    if (rank_of(condition) == 0 && condition->type.value)
        return condition->type.value->u8[0] ? x : y;
    return emit3(b, OP_SelectV2, condition, x, y);
}

struct value *only_where(struct builder *b, struct value *condition, struct value *x)
{
    return times(b, emit_cast(b, condition, DT_INT32), x);
}

struct value *largest(struct builder *b, struct value *x)
{
    return emit_reduce(b, OP_Max, join_flat(b, VALUES(emit_ints(b, 0), x)), emit_ints(b, 0), false);
}

static struct value *slice_vector(struct builder *b, struct value *x, int begin, int end,
                                  const char *mask)
{
    return emit(b, OP_StridedSlice,
                VALUES(x, emit_ints(b, begin), emit_ints(b, end), emit_ints(b, 1)),
                mask ? ATTRS(INT_ATTR(mask, 1)) : NO_ATTRS);
}

struct value *element_at(struct builder *b, struct value *x, int index)
{
    if (element_of(x, index) != UNKNOWN_INT)
        return emit_int(b, element_of(x, index));
    return slice_vector(b, flatten(b, x), index, index + 1, "shrink_axis_mask");
}

struct value *sizes_of(struct builder *b, struct value *x, int begin, int end)
{
    struct value *sizes = emit1(b, OP_Shape, x);

    if (end == ALL_AXES)
        return begin == 0 ? sizes : slice_vector(b, sizes, begin, 0, "end_mask");
    return slice_vector(b, sizes, begin, end, NULL);
}

struct value *product_of_sizes(struct builder *b, struct value *x, int begin, int end)
{
    struct value *sizes = sizes_of(b, x, begin, end);

    if (dim_of(sizes, 0) == 1)
        return element_at(b, sizes, 0);
    if (begin == 0 && end == ALL_AXES)
        return emit1(b, OP_Size, x);
    /* The extra 1 keeps the vector from being empty, which webgl cannot reduce. */
    if (dim_of(sizes, 0) == UNKNOWN)
        sizes = join_flat(b, VALUES(emit_ints(b, 1), sizes));
    return emit_reduce(b, OP_Prod, sizes, emit_ints(b, 0), false);
}

struct value *join_flat(struct builder *b, struct values parts)
{
    value_vec vectors = {0};

    for (int i = 0; i < parts.count; i++)
        if (!is_empty(parts.items[i]))
            vec_push(&vectors, flatten(b, parts.items[i]));

    struct value *joined =
        vectors.count > 0 ? emit_concat(b, VALUES_OF(vectors), 0) : flatten(b, parts.items[0]);

    vec_free(&vectors);
    return joined;
}

struct value *reshape_to(struct builder *b, struct value *x, struct values sizes)
{
    struct value *vector = join_flat(b, sizes);
    struct shape shape = SCALAR_SHAPE;
    bool is_constant_enough = dim_of(vector, 0) != UNKNOWN;
    int open_sizes = 0;

    /* Reshape works out one size by itself, unless another is 0. */
    for (int i = 0; is_constant_enough && i < dim_of(vector, 0); i++) {
        int64_t size = MAX(element_of(vector, i), UNKNOWN);

        open_sizes += size == UNKNOWN;
        is_constant_enough = size != 0 && open_sizes < 2 && shape_append(&shape, size);
    }
    return is_constant_enough ? emit_reshape(b, x, &shape) : emit2(b, OP_Reshape, x, vector);
}

struct value *add_axis(struct builder *b, struct value *x, int axis)
{
    return emit2(b, OP_ExpandDims, x, emit_int(b, axis));
}

struct value *rows_for(struct builder *b, struct value *x, struct value *ids)
{
    if (rank_of(ids) == 1)
        return x;

    struct value *rest =
        slice_rows(b, emit1(b, OP_Shape, x), emit1(b, OP_Rank, ids), emit_int(b, -1));

    return reshape_to(b, x, VALUES(emit1(b, OP_Size, ids), rest));
}

struct value *fold_around(struct builder *b, struct value *x, int axis)
{
    return reshape_to(b, x,
                      VALUES(product_of_sizes(b, x, 0, axis), emit_dim(b, x, axis),
                             product_of_sizes(b, x, axis + 1, ALL_AXES)));
}

struct value *unfold_around(struct builder *b, struct value *y, struct value *x, int axis,
                            struct value *size)
{
    return reshape_to(b, y,
                      VALUES(sizes_of(b, x, 0, axis), size, sizes_of(b, x, axis + 1, ALL_AXES)));
}

struct value *slice_rows(struct builder *b, struct value *x, struct value *begin,
                         struct value *size)
{
    struct value *rest = sizes_of(b, x, 1, ALL_AXES);
    struct value *zeros = rank_of(x) == UNKNOWN
                              ? emit1(b, OP_ZerosLike, rest)
                              : emit2(b, OP_Fill, emit_ints(b, rank_of(x) - 1), emit_int(b, 0));

    return emit3(b, OP_Slice, x, join_flat(b, VALUES(begin, zeros)),
                 join_flat(b, VALUES(size, plus_int(b, zeros, -1))));
}

struct value *gather_along(struct builder *b, struct value *x, struct value *indices, int axis)
{
    return emit3(b, OP_GatherV2, x, indices, emit_int(b, axis));
}

struct value *with_filler_row(struct builder *b, struct value *x, struct value *filler)
{
    struct value *sizes = join_flat(b, VALUES(emit_int(b, 1), sizes_of(b, x, 1, ALL_AXES)));

    return emit_concat(b, VALUES(emit2(b, OP_BroadcastTo, filler, sizes), x), 0);
}

struct value *sorting_order(struct builder *b, struct value *keys)
{
    struct value *top = emit2(b, OP_TopKV2, minus(b, emit_int(b, 0), keys), emit_dim(b, keys, 0));

    return output(top->def, 1);
}

struct value *occurrences(struct builder *b, struct value *ids, struct value *count)
{
    return emit3(b, OP_Bincount, ids, count, emit_tensor(b, tensor_new(DT_INT32, &SHAPE(0))));
}

struct value *positions_by_id(struct builder *b, struct value *ids, struct value *count)
{
    /* Row 0 takes the negative ids, and one more entry, so that no tensor is ever empty. */
    struct value *keys = join_flat(b, VALUES(emit_int(b, 0), at_least(b, plus_int(b, ids, 1), 0)));
    struct value *order = sorting_order(b, keys), *rows = gather_along(b, keys, order, 0);
    struct value *sorted = add_axis(b, rows, 0);
    struct value *columns = minus(b, emit_count_to(b, emit_dim(b, keys, 0)),
                                  flatten(b, emit2(b, OP_LowerBound, sorted, sorted)));
    struct value *places = emit(b, OP_Pack, VALUES(rows, columns), ATTRS(INT_ATTR("axis", 1)));
    struct value *sizes =
        join_flat(b, VALUES(plus_int(b, count, 1), plus_int(b, largest(b, columns), 1)));

    return slice_rows(b, emit3(b, OP_ScatterNd, places, order, sizes), emit_int(b, 1), count);
}

struct value *reduce_by_id(struct builder *b, enum op op, struct value *rows, struct value *ids,
                           struct value *count, struct value *filler)
{
    struct value *table = positions_by_id(b, ids, count), *across = emit_ints(b, 1);
    struct value *padded = with_filler_row(b, rows, filler);

    if (op == OP_Prod)
        return emit_reduce(b, op, gather_along(b, padded, table, 0), across, false);

    /* The filler need not be neutral, so an id that has rows is padded with its first. */
    struct value *first = gather_along(b, table, emit_int(b, 0), 1);
    struct value *members = emit2(b, OP_Maximum, table, add_axis(b, first, 1));
    struct value *reduced = emit_reduce(b, op, gather_along(b, padded, members, 0), across, false);

    /* A reduction on webgl stops at 1e20, so the filler takes another way. */
    return emit3(b, OP_Select, emit_with_scalar(b, OP_Equal, first, 0),
                 gather_along(b, padded, first, 0), reduced);
}

bool has_too_many_axes(const struct node *node)
{
    return MAX(rank_of(input(node, 0)), rank_of(output(node, 0))) > HIGHEST_RANK;
}

int known_axis(const struct value *axis, int rank)
{
    int64_t given = element_of(axis, 0);

    if (given == UNKNOWN_INT || given >= MAX_RANK)
        return UNKNOWN;
    return (int)MAX(given < 0 ? given + rank : given, UNKNOWN);
}

struct value *replace_outputs(struct node *node, struct node *replacement)
{
    for (int i = 1; i < node->output_count; i++)
        value_replace(output(node, i), output(replacement, i));
    return output(replacement, 0);
}
