#include "readers/keras/shaping.h"

struct axes axes_between(int begin, int end)
{
    struct axes axes = {0};

    for (int axis = MAX(begin, 0); axis < MIN(end, MAX_RANK); axis++)
        axes.at[axes.count++] = axis;
    return axes;
}

static bool axes_have(const struct axes *axes, int axis)
{
    for (int i = 0; i < axes->count; i++)
        if (axes->at[i] == axis)
            return true;
    return false;
}

struct axes axes_except(struct axes axes, int rank)
{
    struct axes others = {0};

    for (int axis = 0; axis < rank; axis++)
        if (!axes_have(&axes, axis))
            others.at[others.count++] = axis;
    return others;
}

struct value *axes_value(struct builder *b, struct axes axes)
{
    return emit_int_vector(b, axes.at, axes.count);
}

void sizes_add(struct sizes *sizes, struct value *size)
{
    if (sizes->count < (int)COUNT_OF(sizes->at))
        sizes->at[sizes->count++] = size;
}

void sizes_add_axes(struct builder *b, struct sizes *sizes, struct value *x, int begin, int end)
{
    for (int axis = begin; axis < MIN(end, rank_of(x)); axis++)
        sizes_add(sizes, emit_dim(b, x, axis));
}

struct value *sizes_value(struct builder *b, const struct sizes *sizes)
{
    if (sizes->count == 0)
        return emit_int_vector(b, (int64_t[]){0}, 0);
    return emit(b, OP_Pack, (struct values){sizes->at, sizes->count}, NO_ATTRS);
}

struct value *reshape_by_sizes(struct builder *b, struct value *x, const struct sizes *sizes)
{
    int64_t dims[COUNT_OF(sizes->at)] = {0};
    int open = 0;

    for (int i = 0; i < sizes->count; i++) {
        const struct tensor *known = sizes->at[i]->type.value;

        dims[i] = known && known->count == 1 ? tensor_get_int(known, 0) : UNKNOWN;
        open += dims[i] == UNKNOWN;
    }
    return emit2(b, OP_Reshape, x,
                 open <= 1 ? emit_int_vector(b, dims, sizes->count) : sizes_value(b, sizes));
}

struct value *join_axes(struct builder *b, struct value *x, int begin, int end)
{
    struct sizes sizes = {0};

    if (end - begin == 1 || end > rank_of(x))
        return x;

    int64_t product = shape_product(shape_of(x), begin, end);

    sizes_add_axes(b, &sizes, x, 0, begin);
    sizes_add(&sizes, emit_int(b, product <= INT32_MAX ? product : UNKNOWN));
    sizes_add_axes(b, &sizes, x, end, rank_of(x));
    return reshape_by_sizes(b, x, &sizes);
}

struct value *restore_axes(struct builder *b, struct value *x, struct value *like, int count)
{
    struct sizes sizes = {0};

    if (count == 1)
        return x;
    sizes_add_axes(b, &sizes, like, 0, count);
    sizes_add_axes(b, &sizes, x, 1, rank_of(x));
    return reshape_by_sizes(b, x, &sizes);
}

void order_moving(int from, int to, int rank, int64_t *order)
{
    for (int axis = 0, next = 0; axis < rank; axis++) {
        next += next == from;
        order[axis] = axis == to ? from : next++;
    }
}

struct value *move_axis(struct builder *b, struct value *x, int from, int to)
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

struct value *insert_axis(struct builder *b, struct value *x, int axis)
{
    return emit2(b, OP_ExpandDims, x, emit_int(b, axis));
}

struct value *drop_axis(struct builder *b, struct value *x, int axis)
{
    return emit(b, OP_Squeeze, VALUES(x), ATTRS(INTS_ATTR("squeeze_dims", axis)));
}

struct value *slice_axis(struct builder *b, struct value *x, int axis, int64_t begin, int64_t end)
{
    int64_t begins[MAX_RANK] = {0}, ends[MAX_RANK] = {0}, steps[MAX_RANK];
    int64_t earlier = (INT64_C(1) << axis) - 1;

    for (int i = 0; i <= axis; i++)
        steps[i] = 1;
    begins[axis] = begin;
    ends[axis] = end;

    struct value *from = emit_int_vector(b, begins, axis + 1);
    struct value *to = emit_int_vector(b, ends, axis + 1);

    return emit(b, OP_StridedSlice, VALUES(x, from, to, emit_int_vector(b, steps, axis + 1)),
                ATTRS(INT_ATTR("begin_mask", earlier),
                      INT_ATTR("end_mask", end == 0 ? earlier * 2 + 1 : earlier)));
}

struct value *repeat_along(struct builder *b, struct value *x, int axis, int64_t count)
{
    int64_t multiples[MAX_RANK + 1];
    int rank = rank_of(x);

    if (count == 1 || axis >= rank)
        return x;
    for (int i = 0; i <= rank; i++)
        multiples[i] = i == axis + 1 ? count : 1;
    x = insert_axis(b, x, axis + 1);
    return join_axes(b, emit2(b, OP_Tile, x, emit_int_vector(b, multiples, rank + 1)), axis,
                     axis + 2);
}

struct node *split_into(struct builder *b, struct value *x, int axis, int count)
{
    return emit_node(b, OP_Split, VALUES(emit_int(b, axis), x),
                     ATTRS(INT_ATTR("num_split", count)));
}

struct value *spread_along(struct builder *b, struct value *weight, const struct value *x,
                           struct axes axes)
{
    struct shape shape = SCALAR_SHAPE;

    for (int axis = axes.count > 0 ? (int)axes.at[0] : rank_of(x); axis < rank_of(x); axis++)
        shape_append(&shape, axes_have(&axes, axis) ? dim_of(x, axis) : 1);
    return shape_equal(&shape, shape_of(weight)) ? weight : emit_reshape(b, weight, &shape);
}

struct value *keep_unmasked(struct builder *b, struct value *mask, struct value *x,
                            struct value *otherwise)
{
    mask = emit_cast(b, mask, DT_BOOL);
    for (int rank = rank_of(mask); rank != UNKNOWN && rank < rank_of(x); rank++)
        mask = insert_axis(b, mask, rank);
    return emit3(b, OP_SelectV2, mask, x, otherwise);
}
