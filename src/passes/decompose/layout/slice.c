/* Decomposes strided slices and their updates. */
#include "ops/layout/geometry.h"
#include "passes/decompose/decompose.h"

/* The positions begin + i * stride, for i below count. */
struct axis_span {
    struct value *begin, *stride, *count;
};

static bool is_masked(const struct node *node, const char *mask, int entry)
{
    return (uint64_t)attr_int(node, mask) >> entry & 1;
}

/* Resolves a negative position, which counts from the end. */
static struct value *from_start(struct builder *b, struct value *position, struct value *size)
{
    return emit_select(b, emit_is_negative(b, position), emit_add(b, position, size), position);
}

/* Computes the span of one axis at run time, by Python's rules for slices. */
static struct axis_span computed_span(struct builder *b, const struct node *node, int axis,
                                      int entry)
{
    struct value *size = emit_dim(b, input(node, 0), axis);
    struct value *stride = emit_element(b, input(node, 3), entry), *bounds[2];
    struct value *is_backward = emit_is_negative(b, stride);
    struct value *lowest = emit_select(b, is_backward, emit_int(b, -1), emit_int(b, 0));
    struct value *limits[2] = {lowest,
                               emit_select(b, is_backward, emit_add_int(b, size, -1), size)};

    for (int i = 0; i < 2; i++) {
        struct value *given = from_start(b, emit_element(b, input(node, 1 + i), entry), size);

        if (is_masked(node, "shrink_axis_mask", entry))
            return (struct axis_span){given, emit_int(b, 1), emit_int(b, 1)};
        bounds[i] = is_masked(node, i == 0 ? "begin_mask" : "end_mask", entry)
                        ? emit_select(b, is_backward, limits[1 - i], limits[i])
                        : emit2(b, OP_Minimum, emit2(b, OP_Maximum, given, limits[0]), limits[1]);
    }

    /* ceil((end - begin) / stride) = -floor((begin - end) / stride) */
    struct value *count =
        is_uniformly(stride, 1)
            ? emit_sub(b, bounds[1], bounds[0])
            : emit_sub(b, emit_int(b, 0),
                       emit2(b, OP_FloorDiv, emit_sub(b, bounds[0], bounds[1]), stride));

    return (struct axis_span){bounds[0], stride, emit_at_least(b, count, 0)};
}

static struct axis_span span_of(struct builder *b, const struct node *node,
                                const struct slice *slice, int axis)
{
    const struct slice_axis *known = &slice->axes[axis];

    if (known->is_whole)
        return (struct axis_span){emit_int(b, 0), emit_int(b, 1),
                                  emit_dim(b, input(node, 0), axis)};
    if (known->begin == UNKNOWN_INT || known->size == UNKNOWN)
        return computed_span(b, node, axis, known->entry);
    return (struct axis_span){emit_int(b, known->size > 0 ? known->begin : 0),
                              emit_int(b, known->size > 1 ? known->stride : 1),
                              emit_int(b, known->size)};
}

/* Drops the indexed axes and adds the new ones. Both have size 1; the rest keep their order. */
static struct value *shape_result(struct builder *b, struct value *x, const struct slice *slice,
                                  const struct axis_span *spans)
{
    struct value *sizes[MAX_RANK];

    if (slice->shape.rank == 0)
        return emit_reshape(b, x, &SCALAR_SHAPE);
    for (int i = 0, axis = 0; i < slice->shape.rank; i++) {
        while (slice->shape.dims[i] != 1 && slice->axes[axis].size == 1)
            axis++;
        sizes[i] = slice->shape.dims[i] == 1 ? emit_int(b, 1) : spans[axis++].count;
    }
    return emit_reshape_to(b, x, (struct values){sizes, slice->shape.rank});
}

/* strided_slice => a Slice for the axes without a stride, a Gather for each other, and a Reshape */
struct value *expand_strided_slice(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *begins[MAX_RANK], *counts[MAX_RANK];
    struct axis_span spans[MAX_RANK];
    struct slice slice;
    bool needs_slice = false;

    if (!slice_of_node(node, &slice))
        return NULL;
    for (int i = 0; i < slice.rank; i++) {
        spans[i] = span_of(b, node, &slice, i);

        bool is_sliced = !slice.axes[i].is_whole && is_uniformly(spans[i].stride, 1);

        begins[i] = is_sliced ? spans[i].begin : emit_int(b, 0);
        counts[i] = is_sliced ? spans[i].count : emit_int(b, -1);
        needs_slice = needs_slice || is_sliced;
    }
    if (needs_slice)
        x = emit3(b, OP_Slice, x, emit(b, OP_Pack, (struct values){begins, slice.rank}, NO_ATTRS),
                  emit(b, OP_Pack, (struct values){counts, slice.rank}, NO_ATTRS));
    for (int i = 0; i < slice.rank; i++) {
        struct value *steps = emit_mul(b, emit_count_to(b, spans[i].count), spans[i].stride);

        if (!is_uniformly(spans[i].stride, 1))
            x = emit_gather(b, x, emit_add(b, steps, spans[i].begin), i);
    }
    return shape_result(b, x, &slice, spans);
}

/* x[slice] = y => a scatter of y to the positions that the slice picks */
struct value *update_slice_by_scatter(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0), *sizes = emit1(b, OP_Shape, x);
    struct value *everywhere = emit2(b, OP_Reshape, emit_count_to(b, emit1(b, OP_Size, x)), sizes);
    struct value *positions =
        emit_like(b, OP_StridedSlice, node,
                  VALUES(everywhere, input(node, 1), input(node, 2), input(node, 3)), NO_ATTRS);
    struct value *updates = emit2(b, OP_BroadcastTo, input(node, 4), emit1(b, OP_Shape, positions));
    struct value *updated =
        emit3(b, OP_TensorScatterUpdate, emit_flatten(b, x),
              emit_reshape(b, positions, &SHAPE(UNKNOWN, 1)), emit_flatten(b, updates));

    return emit2(b, OP_Reshape, updated, sizes);
}

/* strided_slice_grad(shape, slice, y) => zeros(shape)[slice] = y */
struct value *update_slice_of_zeros(struct builder *b, struct node *node)
{
    struct value *zeros = emit2(b, OP_Fill, input(node, 0), emit_zero(b, dtype_of(input(node, 4))));

    return emit_like(b, OP_TensorStridedSliceUpdate, node,
                     VALUES(zeros, input(node, 1), input(node, 2), input(node, 3), input(node, 4)),
                     NO_ATTRS);
}
