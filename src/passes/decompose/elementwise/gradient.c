/* Decomposes the gradients of element-wise ops, and of broadcasting. */
#include "ops/elementwise/gradient.h"
#include "ops/elementwise/float_math.h"
#include "passes/decompose/decompose.h"

static struct value *emit_slope(struct builder *b, const struct node *node, struct value *x)
{
    struct value *is_positive = emit_with_scalar(b, OP_Greater, x, 0), *one = emit_float(b, 1);

    switch (node->op) {
    case OP_ReluGrad:
        return emit_cast(b, is_positive, DT_FLOAT);
    case OP_Relu6Grad:
        return emit_cast(b, emit_and(b, is_positive, emit_with_scalar(b, OP_Less, x, 6)), DT_FLOAT);
    case OP_LeakyReluGrad:
        return emit_select(b, is_positive, one, emit_float(b, attr_float(node, "alpha")));
    case OP_SoftplusGrad:
        return emit1(b, OP_Sigmoid, x);
    case OP_SoftsignGrad:
        return emit1(b, OP_Reciprocal, emit1(b, OP_Square, emit_add(b, emit1(b, OP_Abs, x), one)));
    case OP_EluGrad:
        return emit_add(b, emit_with_scalar(b, OP_Minimum, x, 0), one);
    case OP_SeluGrad:
        return emit_select(b, emit_is_negative(b, x), emit_shifted(b, x, SELU_SCALE_ALPHA),
                           emit_float(b, SELU_SCALE));
    case OP_SigmoidGrad:
        return emit_mul(b, x, emit_sub(b, one, x));
    case OP_TanhGrad:
        return emit_sub(b, one, emit1(b, OP_Square, x));
    case OP_SqrtGrad:
        return emit_from_scalar(b, OP_RealDiv, 0.5, x);
    case OP_RsqrtGrad:
        return emit_mul(b, emit_scaled(b, x, -0.5), emit1(b, OP_Square, x));
    default:
        return emit1(b, OP_Neg, emit1(b, OP_Square, x));
    }
}

/* f_grad(gradient, x) => gradient * f'(x) */
struct value *multiply_by_slope(struct builder *b, struct node *node)
{
    int given = incoming_gradient(node->op);

    return emit_mul(b, input(node, given), emit_slope(b, node, input(node, !given)));
}

/* bias_add_grad(x) => the sum over all axes but the channels */
struct value *sum_by_channel(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);
    int axis = bias_grad_axis(node, rank_of(x));

    if (rank_of(x) == UNKNOWN)
        return NULL;
    return emit_reduce(b, OP_Sum, x,
                       emit_axes(b, axes_except(axes_between(axis, axis + 1), rank_of(x))), false);
}

/* Sums x, keeping its rank, over those of its first axes where the shape `sizes` has a 1. */
static struct value *sum_down_to(struct builder *b, struct value *x, struct value *sizes, int rank)
{
    struct axes ones = {0};

    for (int axis = 0; axis < rank; axis++)
        if (element_of(sizes, axis) == 1)
            ones.at[ones.count++] = axis;
    if (ones.count > 0)
        x = emit_reduce(b, OP_Sum, x, emit_axes(b, ones), true);
    for (int axis = 0; axis < rank; axis++) {
        if (element_of(sizes, axis) != UNKNOWN_INT)
            continue;

        /* This size may turn out to be 1 or all of the axis, so the axis is split to suit both. */
        struct value *size = emit_element(b, sizes, axis);
        struct value *copies =
            emit2(b, OP_FloorDiv, emit_dim(b, x, axis), emit_at_least(b, size, 1));
        struct value *rest = emit_mul(b, size, emit_size(b, x, axis + 1, ALL_AXES));
        struct value *split = emit_reshape_to(b, x, VALUES(emit_size(b, x, 0, axis), copies, rest));

        x = emit_unfold(b, emit_reduce(b, OP_Sum, split, emit_ints(b, 1), false), x, axis, size);
    }
    return x;
}

static bool ignores_dropped_axes(const struct node *sum)
{
    for_each_use (use, output(sum, 0))
        if (!attr_bool(sum, "keep_dims") &&
            (use->user->op != OP_Reshape || use != use->user->inputs))
            return false;
    return true;
}

/* Gives the sums over these axes fixed axes, which keeps their shapes known. */
static void fix_axes_of_sums(struct builder *b, const struct value *axes, struct value *sizes,
                             int rank)
{
    for_each_use (use, axes) {
        const struct node *sum = use->user;

        if (sum->op == OP_Sum && input(sum, 0) != axes && rank_of(input(sum, 0)) >= rank &&
            ignores_dropped_axes(sum))
            value_replace(output(sum, 0), sum_down_to(b, input(sum, 0), sizes, rank));
    }
}

/* broadcast_gradient_args(s0, s1) => for each, where it has a 1, unless the two are equal */
struct value *find_broadcast_axes(struct builder *b, struct node *node)
{
    int64_t ranks[] = {dim_of(input(node, 0), 0), dim_of(input(node, 1), 0)};
    int rank = (int)MIN(MAX(ranks[0], ranks[1]), MAX_RANK + 1);
    struct value *sizes[2], *axes[2];

    if (MIN(ranks[0], ranks[1]) == UNKNOWN || rank > MAX_RANK)
        return NULL;
    for (int i = 0; i < 2; i++) {
        struct value *ones = emit2(b, OP_Fill, emit_ints(b, rank - ranks[i]), emit_int(b, 1));

        sizes[i] = ranks[i] == rank ? input(node, i) : emit_vector(b, VALUES(ones, input(node, i)));
        fix_axes_of_sums(b, output(node, i), sizes[i], rank);
    }

    struct value *differ =
        emit_reduce(b, OP_Any, emit2(b, OP_NotEqual, sizes[0], sizes[1]), emit_ints(b, 0), false);

    for (int i = 0; i < 2; i++) {
        struct value *is_one = emit_with_scalar(b, OP_Equal, sizes[i], 1);

        axes[i] = emit_flatten(
            b,
            emit(b, OP_Where, VALUES(ranks[0] == ranks[1] ? emit_and(b, is_one, differ) : is_one),
                 ATTRS(TYPE_ATTR("out_type", DT_INT32))));
    }
    return replace_outputs(node, axes);
}
