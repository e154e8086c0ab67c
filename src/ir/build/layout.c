/* Builds reshapes, transposes, joins and slices of tensors whose sizes may be unknown. */
#include "ir/build/build.h"

struct value *emit_reshape(struct builder *b, struct value *x, const struct shape *shape)
{
    return emit2(b, OP_Reshape, x, emit_int_vector(b, shape->dims, shape->rank));
}

struct value *emit_reshape_to(struct builder *b, struct value *x, struct values sizes)
{
    struct value *vector = emit_vector(b, sizes);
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

struct value *emit_reshape_sizes(struct builder *b, struct value *x, const struct sizes *sizes)
{
    int64_t dims[COUNT_OF(sizes->at)] = {0};
    int open = 0;

    for (int i = 0; i < sizes->count; i++) {
        const struct tensor *known = sizes->at[i]->type.value;

        dims[i] = known && known->count == 1 ? tensor_get_int(known, 0) : UNKNOWN;
        open += dims[i] == UNKNOWN;
    }
    return emit2(b, OP_Reshape, x,
                 open <= 1 ? emit_int_vector(b, dims, sizes->count) : emit_packed_sizes(b, sizes));
}

struct value *emit_flatten(struct builder *b, struct value *x)
{
    return rank_of(x) == 1 ? x : emit_reshape(b, x, &SHAPE(UNKNOWN));
}

struct value *emit_with_unit_axes(struct builder *b, struct value *x, int count)
{
    struct shape shape = SHAPE(UNKNOWN);

    for (int i = 0; i < count; i++)
        shape_append(&shape, 1);
    return emit_reshape(b, x, &shape);
}

struct value *emit_expand(struct builder *b, struct value *x, int axis)
{
    return emit2(b, OP_ExpandDims, x, emit_int(b, axis));
}

struct value *emit_squeeze(struct builder *b, struct value *x, int axis)
{
    return emit(b, OP_Squeeze, VALUES(x), ATTRS(INTS_ATTR("squeeze_dims", axis)));
}

struct value *emit_merge_axes(struct builder *b, struct value *x, int begin, int end)
{
    struct sizes sizes = {0};

    if (end - begin == 1 || end > rank_of(x))
        return x;

    int64_t product = shape_product(shape_of(x), begin, end);

    sizes_add_axes(b, &sizes, x, 0, begin);
    sizes_add(&sizes, emit_int(b, product <= INT32_MAX ? product : UNKNOWN));
    sizes_add_axes(b, &sizes, x, end, rank_of(x));
    return emit_reshape_sizes(b, x, &sizes);
}

struct value *emit_unmerge_axes(struct builder *b, struct value *x, struct value *like, int count)
{
    struct sizes sizes = {0};

    if (count == 1)
        return x;
    sizes_add_axes(b, &sizes, like, 0, count);
    sizes_add_axes(b, &sizes, x, 1, rank_of(x));
    return emit_reshape_sizes(b, x, &sizes);
}

struct value *emit_rows_for(struct builder *b, struct value *x, struct value *ids)
{
    if (rank_of(ids) == 1)
        return x;

    struct value *rest =
        emit_slice_rows(b, emit1(b, OP_Shape, x), emit1(b, OP_Rank, ids), emit_int(b, -1));

    return emit_reshape_to(b, x, VALUES(emit1(b, OP_Size, ids), rest));
}

struct value *emit_as_matrix(struct builder *b, struct value *x, int axis)
{
    return emit_reshape_to(b, x, VALUES(emit_size(b, x, 0, axis), emit_size(b, x, axis, ALL_AXES)));
}

struct value *emit_fold(struct builder *b, struct value *x, int axis)
{
    return emit_reshape_to(b, x,
                           VALUES(emit_size(b, x, 0, axis), emit_dim(b, x, axis),
                                  emit_size(b, x, axis + 1, ALL_AXES)));
}

struct value *emit_unfold(struct builder *b, struct value *y, struct value *x, int axis,
                          struct value *size)
{
    return emit_reshape_to(
        b, y, VALUES(emit_sizes(b, x, 0, axis), size, emit_sizes(b, x, axis + 1, ALL_AXES)));
}

struct value *emit_aligned_with(struct builder *b, struct value *x, struct value *other, int axis)
{
    if (rank_of(x) != UNKNOWN && rank_of(other) != UNKNOWN) {
        for (int rank = rank_of(x); rank < rank_of(other) - axis; rank++)
            x = emit_expand(b, x, -1);
        return x;
    }

    struct value *missing = emit_sub(b, emit_with_scalar(b, OP_Sub, emit1(b, OP_Rank, other), axis),
                                     emit1(b, OP_Rank, x));
    struct value *ones = emit2(b, OP_Fill, emit_flatten(b, missing), emit_int(b, 1));

    return emit2(b, OP_Reshape, x, emit_concat(b, VALUES(emit1(b, OP_Shape, x), ones), 0));
}

struct value *emit_spread(struct builder *b, struct value *weight, const struct value *x,
                          struct axes axes)
{
    struct shape shape = SCALAR_SHAPE;

    for (int axis = axes.count > 0 ? (int)axes.at[0] : rank_of(x); axis < rank_of(x); axis++)
        shape_append(&shape, axes_have(&axes, axis) ? dim_of(x, axis) : 1);
    return shape_equal(&shape, shape_of(weight)) ? weight : emit_reshape(b, weight, &shape);
}

struct value *emit_transpose(struct builder *b, struct value *x, const int64_t *permutation,
                             int rank)
{
    for (int i = 0; i < rank; i++)
        if (permutation[i] != i)
            return emit2(b, OP_Transpose, x, emit_int_vector(b, permutation, rank));
    return x;
}

struct value *emit_matrix_transpose(struct builder *b, struct value *x, int rank)
{
    int64_t order[MAX_RANK];

    for (int axis = 0; axis < rank; axis++)
        order[axis] = axis < rank - 2 ? axis : 2 * rank - 3 - axis;
    return emit_transpose(b, x, order, rank);
}

void order_moving(int from, int to, int rank, int64_t *order)
{
    for (int axis = 0, next = 0; axis < rank; axis++) {
        next += next == from;
        order[axis] = axis == to ? from : next++;
    }
}

struct value *emit_move_axis(struct builder *b, struct value *x, int from, int to)
{
    int64_t order[MAX_RANK];
    int rank = rank_of(x);

    from += from < 0 ? rank : 0;
    to += to < 0 ? rank : 0;
    if (MIN(from, to) < 0 || MAX(from, to) >= rank)
        return x;
    order_moving(from, to, rank, order);
    return emit_transpose(b, x, order, rank);
}

struct value *emit_concat(struct builder *b, struct values parts, int axis)
{
    value_vec inputs = {0};

    if (parts.count == 1)
        return parts.items[0];
    for (int i = 0; i < parts.count; i++)
        vec_push(&inputs, parts.items[i]);
    vec_push(&inputs, emit_int(b, axis));

    struct value *joined = emit(b, OP_ConcatV2, VALUES_OF(inputs), NO_ATTRS);

    vec_free(&inputs);
    return joined;
}

struct node *emit_split(struct builder *b, struct value *x, int axis, int64_t count)
{
    return emit_node(b, OP_Split, VALUES(emit_int(b, axis), x),
                     ATTRS(INT_ATTR("num_split", count)));
}

struct value *emit_slice(struct builder *b, struct value *x, int axis, int64_t begin, int64_t end,
                         int64_t stride)
{
    int64_t begins[MAX_RANK] = {0}, ends[MAX_RANK] = {0}, strides[MAX_RANK];
    int64_t whole_axes = (INT64_C(1) << axis) - 1;

    if (begin == 0 && end == 0 && stride == 1)
        return x;
    for (int i = 0; i <= axis; i++)
        strides[i] = i == axis ? stride : 1;
    begins[axis] = begin;
    ends[axis] = end;
    return emit(b, OP_StridedSlice,
                VALUES(x, emit_int_vector(b, begins, axis + 1), emit_int_vector(b, ends, axis + 1),
                       emit_int_vector(b, strides, axis + 1)),
                ATTRS(INT_ATTR("begin_mask", whole_axes),
                      INT_ATTR("end_mask", end == 0 ? 2 * whole_axes + 1 : whole_axes)));
}

struct value *emit_slice_rows(struct builder *b, struct value *x, struct value *begin,
                              struct value *size)
{
    struct value *rest = emit_sizes(b, x, 1, ALL_AXES);
    struct value *zeros = rank_of(x) == UNKNOWN
                              ? emit1(b, OP_ZerosLike, rest)
                              : emit2(b, OP_Fill, emit_ints(b, rank_of(x) - 1), emit_int(b, 0));

    return emit3(b, OP_Slice, x, emit_vector(b, VALUES(begin, zeros)),
                 emit_vector(b, VALUES(size, emit_add_int(b, zeros, -1))));
}

struct value *emit_repeat(struct builder *b, struct value *x, int axis, int64_t count)
{
    int64_t multiples[MAX_RANK + 1];
    int rank = rank_of(x);

    if (count == 1 || axis >= rank)
        return x;
    for (int i = 0; i <= rank; i++)
        multiples[i] = i == axis + 1 ? count : 1;
    x = emit_expand(b, x, axis + 1);
    return emit_merge_axes(b, emit2(b, OP_Tile, x, emit_int_vector(b, multiples, rank + 1)), axis,
                           axis + 2);
}
