/* Builds sizes and shapes as int32 values, which are constants wherever they are known. */
#include "ir/build/build.h"

struct axes axes_between(int begin, int end)
{
    struct axes axes = {0};

    for (int axis = MAX(begin, 0); axis < MIN(end, MAX_RANK); axis++)
        axes.at[axes.count++] = axis;
    return axes;
}

bool axes_have(const struct axes *axes, int axis)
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

struct value *emit_axes(struct builder *b, struct axes axes)
{
    return emit_int_vector(b, axes.at, axes.count);
}

struct value *emit_dim(struct builder *b, struct value *x, int axis)
{
    if (dim_of(x, axis) != UNKNOWN)
        return emit_int(b, dim_of(x, axis));
    if (axis < 0 && rank_of(x) != UNKNOWN)
        axis += rank_of(x);

    struct value *sizes = emit1(b, OP_Shape, x), *begin = emit_ints(b, axis),
                 *end = emit_ints(b, axis + 1);

    return emit(b, OP_StridedSlice, VALUES(sizes, begin, end, emit_ints(b, 1)),
                ATTRS(INT_ATTR("shrink_axis_mask", 1)));
}

static struct value *slice_vector(struct builder *b, struct value *x, int begin, int end,
                                  const char *mask)
{
    return emit(b, OP_StridedSlice,
                VALUES(x, emit_ints(b, begin), emit_ints(b, end), emit_ints(b, 1)),
                mask ? ATTRS(INT_ATTR(mask, 1)) : NO_ATTRS);
}

struct value *emit_element(struct builder *b, struct value *x, int index)
{
    if (element_of(x, index) != UNKNOWN_INT)
        return emit_int(b, element_of(x, index));
    return slice_vector(b, emit_flatten(b, x), index, index + 1, "shrink_axis_mask");
}

struct value *emit_sizes(struct builder *b, struct value *x, int begin, int end)
{
    struct value *sizes = emit1(b, OP_Shape, x);

    if (end == ALL_AXES)
        return begin == 0 ? sizes : slice_vector(b, sizes, begin, 0, "end_mask");
    return slice_vector(b, sizes, begin, end, NULL);
}

struct value *emit_size(struct builder *b, struct value *x, int begin, int end)
{
    struct value *sizes = emit_sizes(b, x, begin, end);

    if (dim_of(sizes, 0) == 1)
        return emit_element(b, sizes, 0);
    if (begin == 0 && end == ALL_AXES)
        return emit1(b, OP_Size, x);
    /* The extra 1 keeps the vector from being empty, which some runtimes cannot reduce. */
    if (dim_of(sizes, 0) == UNKNOWN)
        sizes = emit_vector(b, VALUES(emit_ints(b, 1), sizes));
    return emit_reduce(b, OP_Prod, sizes, emit_ints(b, 0), false);
}

struct value *emit_vector(struct builder *b, struct values parts)
{
    value_vec vectors = {0};

    for (int i = 0; i < parts.count; i++)
        if (!is_empty(parts.items[i]))
            vec_push(&vectors, emit_flatten(b, parts.items[i]));

    struct value *joined =
        vectors.count > 0 ? emit_concat(b, VALUES_OF(vectors), 0) : emit_flatten(b, parts.items[0]);

    vec_free(&vectors);
    return joined;
}

struct value *emit_target_shape(struct builder *b, struct value *x)
{
    int open_axes = 0;

    for (int axis = 0; axis < rank_of(x); axis++)
        open_axes += dim_of(x, axis) < 1;
    if (rank_of(x) == UNKNOWN || open_axes > 1)
        return emit1(b, OP_Shape, x);
    return emit_int_vector(b, shape_of(x)->dims, rank_of(x));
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

struct value *emit_packed_sizes(struct builder *b, const struct sizes *sizes)
{
    if (sizes->count == 0)
        return emit_int_vector(b, (int64_t[]){0}, 0);
    return emit(b, OP_Pack, (struct values){sizes->at, sizes->count}, NO_ATTRS);
}
