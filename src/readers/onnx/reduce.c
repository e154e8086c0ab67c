/* ONNX's reductions, softmaxes and losses. */
#include "readers/onnx/reader.h"

enum loss_reduction { LOSS_MEAN, LOSS_SUM, LOSS_NONE };

/* An infinite largest value would turn the sum into NaN. */
static struct value *emit_log_sum_exp(struct builder *b, struct value *x, struct value *axes,
                                      bool keeps)
{
    struct value *largest = emit_reduce(b, OP_Max, x, axes, true);
    struct value *shift =
        emit_select(b, emit1(b, OP_IsFinite, largest), largest, emit_zero(b, dtype_of(x)));
    struct value *sum =
        emit_reduce(b, OP_Sum, emit1(b, OP_Exp, emit_sub(b, x, shift)), axes, keeps);

    return emit_add(b, emit1(b, OP_Log, sum), emit2(b, OP_Reshape, shift, emit1(b, OP_Shape, sum)));
}

/* The twin is the reduction itself, or the step that sets it apart from a sum. */
struct value *onnx_reduce(struct builder *b, struct imported_op *c)
{
    struct value *x = c->in[0], *axes = setting_or_operand(b, c, "axes", 1);
    bool keeps = int_setting(c, "keepdims", 1);

    if (axes && !shape_is_known(shape_of(axes)))
        return refuse_op(c, "the number of its axes is not known");
    if (!axes || is_empty(axes))
        axes = emit_axes(
            b, axes_between(0, int_setting(c, "noop_with_empty_axes", 0) ? 0 : rank_of(x)));
    switch (c->twin) {
    case OP_Abs:
    case OP_Square:
        return emit_reduce(b, OP_Sum, emit1(b, c->twin, x), axes, keeps);
    case OP_Sqrt:
    case OP_Log:
        return emit1(
            b, c->twin,
            emit_reduce(b, OP_Sum, c->twin == OP_Sqrt ? emit1(b, OP_Square, x) : x, axes, keeps));
    case OP_Exp:
        return emit_log_sum_exp(b, x, axes, keeps);
    default:
        return emit_reduce(b,
                           dtype_of(x) != DT_BOOL ? c->twin
                           : c->twin == OP_Max    ? OP_Any
                                                  : OP_All,
                           x, axes, keeps);
    }
}

struct value *onnx_arg_extreme(struct builder *b, struct imported_op *c)
{
    struct value *x = c->in[0];
    int axis = valid_axis(c, int_setting(c, "axis", 0), rank_of(x));
    bool takes_last = int_setting(c, "select_last_index", 0);
    struct value *found =
        emit2(b, c->twin, takes_last ? emit2(b, OP_ReverseV2, x, emit_ints(b, axis)) : x,
              emit_int(b, axis));

    if (takes_last)
        found =
            emit_sub(b, emit_cast(b, emit_add_int(b, emit_dim(b, x, axis), -1), DT_INT64), found);
    return int_setting(c, "keepdims", 1) ? emit_expand(b, found, axis) : found;
}

struct value *onnx_cumulative(struct builder *b, struct imported_op *c)
{
    return emit(b, c->twin, VALUES(c->in[0], emit_reshape(b, c->in[1], &SCALAR_SHAPE)),
                ATTRS(BOOL_ATTR("exclusive", int_setting(c, "exclusive", 0) != 0),
                      BOOL_ATTR("reverse", int_setting(c, "reverse", 0) != 0)));
}

/* ArgMax stands for Hardmax. */
struct value *emit_softmax_along(struct builder *b, enum op op, struct value *x, int axis)
{
    enum dtype dtype = dtype_of(x);

    if (op == OP_ArgMax)
        return emit(b, OP_OneHot,
                    VALUES(emit2(b, op, x, emit_int(b, axis)), emit_dim(b, x, axis),
                           emit_scalar(b, dtype, 1), emit_zero(b, dtype)),
                    ATTRS(INT_ATTR("axis", axis)));
    return emit_move_axis(b, emit1(b, op, emit_move_axis(b, x, axis, -1)), -1, axis);
}

/* Before opset 13 it ran over all axes from `axis` on. */
struct value *onnx_softmax(struct builder *b, struct imported_op *c)
{
    struct value *x = c->in[0];
    int axis = valid_axis(c, int_setting(c, "axis", opset_of(c) < 13 ? 1 : -1), rank_of(x));

    if (opset_of(c) >= 13 || axis == rank_of(x) - 1)
        return emit_softmax_along(b, c->twin, x, axis);
    return emit2(b, OP_Reshape,
                 emit_softmax_along(b, c->twin, emit_merge_axes(b, x, axis, rank_of(x)), axis),
                 emit_target_shape(b, x));
}

struct value *onnx_loss(struct builder *b, struct imported_op *c)
{
    struct value *scores = c->in[0], *targets = c->in[1];
    enum dtype dtype = dtype_of(scores);
    enum loss_reduction reduction = choice_setting(c, "reduction", "mean sum none");

    if (rank_of(scores) < 2 || rank_of(targets) != rank_of(scores) - 1)
        return refuse_op(c, "its targets need one axis fewer than its scores");
    if (c->twin == OP_LogSoftmax)
        scores = emit_softmax_along(b, OP_LogSoftmax, scores, 1);
    if (c->twin == OP_LogSoftmax && c->out_count > 1)
        c->out[1] = scores;

    struct value *is_ignored = emit_with_scalar(
        b, OP_Equal, targets, count_setting(c, "ignore_index", INT32_MAX, -INT32_MAX));
    struct value *classes = emit_scalar_where(b, is_ignored, 0, targets);
    struct value *picked =
        emit_squeeze(b, emit_gather_elements(b, scores, emit_expand(b, classes, 1), 1), 1);
    struct value *weights = emit_scalar_where(
        b, is_ignored, 0,
        operand_at(c, 2) ? emit_gather(b, c->in[2], classes, 0) : emit_scalar(b, dtype, 1));
    struct value *losses =
        emit_mul(b, emit1(b, OP_Neg, emit_scalar_where(b, is_ignored, 0, picked)), weights);
    struct value *all = emit_axes(b, axes_between(0, rank_of(targets)));

    if (reduction != LOSS_NONE)
        losses = emit_reduce(b, OP_Sum, losses, all, false);
    return reduction == LOSS_MEAN ? emit_div(b, losses, emit_reduce(b, OP_Sum, weights, all, false))
                                  : losses;
}
