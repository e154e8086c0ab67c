/* Shortens chains of reshapes, and frees them from shape arithmetic. */
#include "ops/layout/geometry.h"
#include "passes/passes.h"

static bool adds_or_drops_units(const struct node *node)
{
    return (node->op == OP_ExpandDims && is_constant(input(node, 1))) || node->op == OP_Squeeze;
}

static struct node *reshaper_of(const struct value *value)
{
    struct node *node = value->def;

    return !node->flaw && (node->op == OP_Reshape || adds_or_drops_units(node)) ? node : NULL;
}

/* With as many elements on both sides, a lone unknown size is the same on both. */
static bool keeps_shape(const struct value *from, const struct value *to)
{
    return shape_equal(shape_of(from), shape_of(to)) && is_reshape_target(shape_of(to));
}

/* reshape(x, shape(x)) => x */
static struct value *drop_idle_reshape(struct builder *b, struct node *node)
{
    const struct node *sizes = made_by(input(node, 1), OP_Shape);
    struct value *x = input(node, 0);

    (void)b;
    return keeps_shape(x, output(node, 0)) || (sizes && has_shape_of(input(sizes, 0), x)) ? x
                                                                                          : NULL;
}

/* reshape(x, [batch, 7, 64]) => reshape(x, [-1, 7, 64]), whatever computes the batch */
static struct value *reshape_by_constant(struct builder *b, struct node *node)
{
    const struct shape *shape = shape_of(output(node, 0));

    return !is_constant(input(node, 1)) && is_reshape_target(shape)
               ? emit_reshape(b, input(node, 0), shape)
               : NULL;
}

/* Returns the scalar or vector from which one element of `sizes` is copied, and updates `index`. */
static const struct value *trace_element(const struct value *sizes, int64_t *index)
{
    const struct node *node = sizes->def;
    struct slice slice;

    for (int i = 0; op_among(node->op, OP_ConcatV2, OP_Pack) && i < node->input_count; i++) {
        int64_t count = shape_elements(shape_of(input(node, i)));

        if (count == UNKNOWN || *index < count)
            return count == UNKNOWN ? NULL : input(node, i);
        *index -= count;
    }
    if (node->op == OP_SplitV && sizes->index == 0)
        return input(node, 0);
    if (node->op != OP_StridedSlice || !slice_of_node(node, &slice) || slice.rank != 1 ||
        slice.axes[0].begin == UNKNOWN_INT || slice.axes[0].stride != 1)
        return NULL;
    *index += slice.axes[0].begin;
    return input(node, 0);
}

/* Whether one element of `sizes` is shape(x)[axis], however it was picked out and put back. */
static bool is_size_of(const struct value *sizes, int64_t index, const struct value *x, int axis)
{
    enum { MOST_STEPS = 6 };

    for (int step = 0; sizes && !sizes->def->flaw && rank_of(sizes) <= 1 && step < MOST_STEPS;
         step++) {
        if (sizes->def->op == OP_Shape)
            return input(sizes->def, 0) == x && index == axis;
        sizes = trace_element(sizes, &index);
    }
    return false;
}

/* x[0:shape(x)[0], ...] => x, as tf.signal.frame leaves it */
static struct value *drop_whole_slice(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);
    struct slice slice;

    (void)b;
    if (!slice_of_node(node, &slice) || slice.shape.rank != slice.rank)
        return NULL;
    for (int axis = 0; axis < slice.rank; axis++) {
        const struct slice_axis *cut = &slice.axes[axis];
        bool reaches_end = cut->begin == 0 && cut->stride == 1 && cut->entry != UNKNOWN &&
                           is_size_of(input(node, 2), cut->entry, x, axis);

        if (cut->shrinks || (!cut->is_whole && !reaches_end))
            return NULL;
    }
    return x;
}

/* reshape([batch, 8, 8, 30], [batch, -1, 10]) => reshape(x, [-1, 192, 10]) */
static struct value *reshape_within_batch(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);
    struct shape shape = *shape_of(output(node, 0));
    int64_t left = rank_of(x) > 0 ? shape_product(shape_of(x), 1, rank_of(x)) : UNKNOWN;
    int open = UNKNOWN;

    if (left <= 0 || !is_size_of(input(node, 1), 0, x, 0))
        return NULL;
    for (int axis = 1; axis < shape.rank; axis++) {
        int64_t size = element_of(input(node, 1), axis);

        if (size == -1 && open == UNKNOWN)
            open = axis;
        else if (size > 0 && left % size == 0)
            left /= size;
        else
            return NULL;
    }
    if (open == UNKNOWN)
        return NULL;
    shape.dims[open] = left;
    return emit_reshape(b, x, &shape);
}

/* reshape(reshape(x)) => reshape(x) */
static struct value *merge_reshapes(struct builder *b, struct node *node)
{
    const struct node *inner = reshaper_of(input(node, 0));
    const struct shape *shape = shape_of(output(node, 0));

    if (!inner)
        return NULL;

    struct value *x = input(inner, 0);

    /* Unit axes come and go without disturbing the order of the unknown sizes. */
    if (adds_or_drops_units(inner) && adds_or_drops_units(node) && shape->rank != UNKNOWN &&
        shape_equal(shape_of(x), shape))
        return x;
    if (node->op == OP_Reshape)
        return emit_with_input(b, node, 0, x);
    return is_reshape_target(shape) ? emit_reshape(b, x, shape) : NULL;
}

/* x[0] => squeeze(x), where there is no other x[i] */
static struct value *slice_as_squeeze(struct builder *b, struct node *node)
{
    int64_t axes[MAX_RANK];
    int count = 0;
    struct slice slice;

    if (!slice_of_node(node, &slice))
        return NULL;
    for (int axis = 0; axis < slice.rank; axis++) {
        if (slice.axes[axis].shrinks ? dim_of(input(node, 0), axis) != 1
                                     : !slice.axes[axis].is_whole)
            return NULL;
        if (slice.axes[axis].shrinks)
            axes[count++] = axis;
    }
    if (count == 0 || slice.shape.rank != slice.rank - count)
        return NULL;
    return emit(b, OP_Squeeze, VALUES(input(node, 0)),
                ATTRS(LIST_ATTR("squeeze_dims", ATTR_INT, count, axes)));
}

/* reshape(mean(x)) => mean(x, keep_dims), where that only puts the reduced axes back */
static struct value *reshape_into_reduction(struct builder *b, struct node *node)
{
    const struct node *reduction = input(node, 0)->def;

    if (!has_one_use(input(node, 0)) ||
        !op_among(reduction->op, OP_Mean, OP_Sum, OP_Max, OP_Min, OP_Prod) || reduction->flaw ||
        attr_bool(reduction, "keep_dims"))
        return NULL;

    struct value *kept =
        emit_reduce(b, reduction->op, input(reduction, 0), input(reduction, 1), true);

    return keeps_shape(kept, output(node, 0)) ? kept : NULL;
}

/* Whether the operand spans the last axes of `reshaped` and no others, as a bias for each head
 * does. */
static bool spans_last_axes(const struct value *operand, const struct value *reshaped)
{
    int rank = rank_of(reshaped);

    for (int axes = 1; axes <= MIN(rank, rank_of(operand)); axes++)
        if (shape_product(shape_of(operand), rank_of(operand) - axes, rank_of(operand)) ==
            shape_elements(shape_of(operand)))
            return shape_product(shape_of(reshaped), rank - axes, rank) ==
                   shape_elements(shape_of(operand));
    return false;
}

/* Emits a constant operand shaped to broadcast against x before its reshape, or returns NULL. */
static struct value *emit_before_reshape(struct builder *b, struct value *operand,
                                         const struct value *x, const struct value *reshaped)
{
    int64_t count = shape_elements(shape_of(operand));
    bool per_channel = count == dim_of(x, -1) && spans_last_axes(operand, reshaped);

    if (!operand->type.value || !broadcasts_into(operand, reshaped) || (count != 1 && !per_channel))
        return NULL;
    if (count == 1)
        return rank_of(operand) == 0 ? operand : emit_reshape(b, operand, &SCALAR_SHAPE);
    return rank_of(operand) == 1 ? operand : emit_reshape(b, operand, &SHAPE(count));
}

/* op(reshape(x), k) => reshape(op(x, k)), which brings biases and activations to their layers */
static struct value *sink_reshape(struct builder *b, struct node *node)
{
    if (!op_has(node->op, ELEMENTWISE) || node->input_count > 2 ||
        dtype_of(output(node, 0)) != DT_FLOAT || node->op == OP_Cast)
        return NULL;

    int at = node->input_count == 2 && is_constant(input(node, 0));
    const struct node *reshape = has_one_use(input(node, at)) ? reshaper_of(input(node, at)) : NULL;

    if (!reshape || is_constant(input(reshape, 0)))
        return NULL;

    struct value *operands[2];

    operands[at] = input(reshape, 0);
    if (node->input_count == 2) {
        operands[1 - at] =
            emit_before_reshape(b, input(node, 1 - at), operands[at], input(node, at));
        if (!operands[1 - at])
            return NULL;
    }
    return emit_with_input(
        b, reshape, 0,
        emit(b, node->op, (struct values){operands, node->input_count}, node->attrs));
}

static const struct rule rules[] = {
    RULE(Reshape, drop_idle_reshape),
    RULE(Reshape, reshape_by_constant),
    RULE(Reshape, reshape_within_batch),
    RULE(Reshape, merge_reshapes),
    RULE(ExpandDims, merge_reshapes),
    RULE(Squeeze, merge_reshapes),
    RULE(StridedSlice, slice_as_squeeze),
    RULE(StridedSlice, drop_whole_slice),
    RULE(Reshape, reshape_into_reduction),
    RULE(ExpandDims, reshape_into_reduction),
    ANY_OP_RULE(sink_reshape),
};

const struct rule_set reshape_rules = RULE_SET(rules);
