/* Builds gathers, sorts and counts. */
#include "ir/build/build.h"

struct value *emit_count_to(struct builder *b, struct value *count)
{
    return emit3(b, OP_Range, emit_int(b, 0), count, emit_int(b, 1));
}

struct value *emit_gather(struct builder *b, struct value *x, struct value *indices, int axis)
{
    return emit3(b, OP_GatherV2, x, indices, emit_int(b, axis));
}

struct value *emit_prepend_row(struct builder *b, struct value *x, struct value *filler)
{
    struct value *sizes = emit_vector(b, VALUES(emit_int(b, 1), emit_sizes(b, x, 1, ALL_AXES)));

    return emit_concat(b, VALUES(emit2(b, OP_BroadcastTo, filler, sizes), x), 0);
}

struct value *emit_true_positions(struct builder *b, struct value *mask)
{
    return emit_flatten(b, emit(b, OP_Where, VALUES(mask), ATTRS(TYPE_ATTR("out_type", DT_INT32))));
}

struct value *emit_strides(struct builder *b, struct value *sizes)
{
    return emit(b, OP_Cumprod, VALUES(sizes, emit_int(b, 0)),
                ATTRS(BOOL_ATTR("exclusive", true), BOOL_ATTR("reverse", true)));
}

struct value *emit_coordinates(struct builder *b, struct value *positions, struct value *sizes)
{
    return emit2(b, OP_FloorMod,
                 emit2(b, OP_FloorDiv, emit_expand(b, positions, 1), emit_strides(b, sizes)),
                 sizes);
}

/* -1 - key reverses the order and, unlike -key, cannot overflow. */
struct value *emit_argsort(struct builder *b, struct value *keys)
{
    struct value *top =
        emit2(b, OP_TopKV2, emit_sub(b, emit_int(b, -1), keys), emit_dim(b, keys, 0));

    return output(top->def, 1);
}

struct value *emit_bincount(struct builder *b, struct value *ids, struct value *count)
{
    return emit3(b, OP_Bincount, ids, count, emit_tensor(b, tensor_new(DT_INT32, &SHAPE(0))));
}

struct value *emit_positions_by_id(struct builder *b, struct value *ids, struct value *count)
{
    /* Row 0 takes the negative ids, and one more entry, so that no tensor is ever empty. */
    struct value *keys =
        emit_vector(b, VALUES(emit_int(b, 0), emit_at_least(b, emit_add_int(b, ids, 1), 0)));
    struct value *order = emit_argsort(b, keys), *rows = emit_gather(b, keys, order, 0);
    struct value *sorted = emit_expand(b, rows, 0);
    struct value *columns = emit_sub(b, emit_count_to(b, emit_dim(b, keys, 0)),
                                     emit_flatten(b, emit2(b, OP_LowerBound, sorted, sorted)));
    struct value *places = emit(b, OP_Pack, VALUES(rows, columns), ATTRS(INT_ATTR("axis", 1)));
    struct value *sizes = emit_vector(
        b, VALUES(emit_add_int(b, count, 1), emit_add_int(b, emit_largest(b, columns), 1)));

    return emit_slice_rows(b, emit3(b, OP_ScatterNd, places, order, sizes), emit_int(b, 1), count);
}

struct value *emit_reduce_by_id(struct builder *b, enum op op, struct value *rows,
                                struct value *ids, struct value *count, struct value *filler)
{
    struct value *table = emit_positions_by_id(b, ids, count), *across = emit_ints(b, 1);
    struct value *padded = emit_prepend_row(b, rows, filler);

    if (op == OP_Prod)
        return emit_reduce(b, op, emit_gather(b, padded, table, 0), across, false);

    /* The filler need not be neutral, so an id that has rows is padded with its first. */
    struct value *first = emit_gather(b, table, emit_int(b, 0), 1);
    struct value *members = emit2(b, OP_Maximum, table, emit_expand(b, first, 1));
    struct value *reduced = emit_reduce(b, op, emit_gather(b, padded, members, 0), across, false);

    /* Some runtimes' reductions saturate at 1e20, so the filler bypasses the reduction. */
    return emit3(b, OP_Select, emit_is_zero(b, first), emit_gather(b, padded, first, 0), reduced);
}

/* UpperBound needs something to search for, so it gets one more item. */
struct value *emit_rows_of_splits(struct builder *b, struct value *splits, struct value *count)
{
    struct value *after = emit2(b, OP_UpperBound, emit_expand(b, splits, 0),
                                emit_expand(b, emit_count_to(b, emit_add_int(b, count, 1)), 0));

    return emit_add_int(b, emit_slice_rows(b, emit_flatten(b, after), emit_int(b, 0), count), -1);
}
