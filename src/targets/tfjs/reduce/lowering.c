/* Lowers reductions and scans for TF.js. */
#include <math.h>

#include "passes/value_facts.h"
#include "targets/tfjs/lowering.h"

static bool mark_axes(const struct node *node, bool reduced[MAX_RANK])
{
    int rank = rank_of(input(node, 0));
    struct ints axes;

    if (rank == UNKNOWN || !known_ints(input(node, 1), &axes))
        return false;
    for (int i = 0; i < axes.count; i++)
        reduced[(axes.at[i] + rank) % rank] = true;
    return true;
}

static double neutral_element(enum op op, enum dtype dtype)
{
    if (op == OP_Max)
        return dtype == DT_INT32 ? (double)INT32_MIN : -INFINITY;
    if (op == OP_Min)
        return dtype == DT_INT32 ? (double)INT32_MAX : INFINITY;
    return op == OP_Prod || op == OP_All;
}

/* Pads each reduced axis that may be empty with the reduction's neutral element. */
static struct value *pad_empty_axes(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);
    int64_t margins[2 * MAX_RANK] = {0};
    bool reduced[MAX_RANK] = {0}, pads = false;
    enum dtype dtype = dtype_of(x), padded_dtype = dtype == DT_BOOL ? DT_INT32 : dtype;

    if (dtype == DT_COMPLEX64 || !mark_axes(node, reduced))
        return NULL;
    for (int axis = 0; axis < rank_of(x); axis++) {
        int64_t dim = dim_of(x, axis);

        margins[2 * axis + 1] = reduced[axis] && (dim == 0 || (dim == UNKNOWN && is_filtered(x)));
        pads = pads || margins[2 * axis + 1];
    }
    if (!pads)
        return NULL;
    x = emit3(b, OP_PadV2, emit_cast(b, x, padded_dtype),
              emit_tensor(b, tensor_from_ints(DT_INT32, &SHAPE(rank_of(x), 2), margins)),
              emit_scalar(b, padded_dtype, neutral_element(node->op, dtype)));
    if (dtype != DT_BOOL)
        return emit_with_input(b, node, 0, x);
    x = emit_like(b, node->op == OP_All ? OP_Min : OP_Max, node, VALUES(x, input(node, 1)),
                  NO_ATTRS);
    return emit_cast(b, x, DT_BOOL);
}

/* Merges neighbouring axes that are both reduced or both kept, and drops those of size 1. */
static struct value *join_reduced_axes(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);
    struct shape joined = SCALAR_SHAPE, axes = SCALAR_SHAPE;
    bool reduced[MAX_RANK] = {0};

    if (rank_of(x) <= HIGHEST_RANK || !mark_axes(node, reduced) || !is_reshape_target(shape_of(x)))
        return NULL;
    for (int axis = 0, last = UNKNOWN; axis < rank_of(x); axis++) {
        if (dim_of(x, axis) == 1)
            continue;
        if (last != UNKNOWN && reduced[axis] == reduced[last]) {
            joined.dims[joined.rank - 1] = dim_mul(joined.dims[joined.rank - 1], dim_of(x, axis));
            continue;
        }
        if (reduced[axis])
            shape_append(&axes, joined.rank);
        shape_append(&joined, dim_of(x, axis));
        last = axis;
    }
    if (joined.rank > HIGHEST_RANK)
        return NULL;
    if (axes.rank > 0)
        x = emit_reduce(b, node->op, emit_reshape(b, x, &joined),
                        emit_int_vector(b, axes.dims, axes.rank), false);
    return emit_reshape(b, x, shape_of(output(node, 0)));
}

/* sum(x, [a, b]) => sum(sum(x, b), [a, b]), and the same for a mean */
static struct value *sum_in_stages(struct builder *b, struct node *node)
{
    int axis = last_axis_of_long_sum(node);

    if (axis == UNKNOWN)
        return NULL;
    return emit_with_input(b, node, 0,
                           emit_reduce(b, node->op, input(node, 0), emit_ints(b, axis), true));
}

static struct value *scan_from_the_front(struct builder *b, struct node *node)
{
    struct value *axis = input(node, 1);

    if (is_never_negative(axis))
        return NULL;
    return emit_with_input(b, node, 1,
                           emit2(b, OP_FloorMod, axis, emit1(b, OP_Rank, input(node, 0))));
}

static struct value *scan_at_rank_3(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);
    int axis = known_axis(input(node, 1), rank_of(x));

    if (rank_of(x) <= SHADER_RANK || axis == UNKNOWN)
        return NULL;

    struct value *scan =
        emit(b, node->op, VALUES(emit_fold(b, x, axis), emit_int(b, 1)), node->attrs);

    return emit2(b, OP_Reshape, scan, emit_target_shape(b, x));
}

#define REDUCTION_RULES(op) RULE(op, pad_empty_axes), RULE(op, join_reduced_axes)
#define SCAN_RULES(op) RULE(op, scan_from_the_front), RULE(op, scan_at_rank_3)

static const struct rule rules[] = {
    REDUCTION_RULES(Sum),
    REDUCTION_RULES(Prod),
    REDUCTION_RULES(Max),
    REDUCTION_RULES(Min),
    REDUCTION_RULES(All),
    REDUCTION_RULES(Any),
    SCAN_RULES(Cumsum),
    SCAN_RULES(Cumprod),
    RULE(Sum, sum_in_stages),
    RULE(Mean, join_reduced_axes),
    RULE(Mean, sum_in_stages),
    RULE(Mean, mean_from_sum),
    RULE(EuclideanNorm, lower_euclidean_norm),
};

const struct rule_set lower_reduce_rules = RULE_SET(rules);
