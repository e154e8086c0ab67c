/* ONNX's ops that measure, reshape, join and cut. */
#include "readers/onnx/reader.h"

enum { MOST_STEPS_TO_SIZES = 1000 };

struct value *emit_wide_element(struct builder *b, struct value *vector, int index)
{
    int64_t known = element_of(vector, index);

    if (known != UNKNOWN_INT)
        return emit_tensor(b, tensor_from(DT_INT64, &SCALAR_SHAPE, &known));
    return emit_cast(b, emit_element(b, vector, index), DT_INT64);
}

/* Returns how many integers a vector has, or 0 after refusing. */
static int vector_length(struct imported_op *c, const struct value *vector, const char *what)
{
    if (rank_of(vector) == 1 && dim_of(vector, 0) != UNKNOWN && dim_of(vector, 0) <= MAX_RANK)
        return (int)dim_of(vector, 0);
    refuse_op(c, "its %s must be a vector of a known length, up to %d", what, MAX_RANK);
    return 0;
}

struct value *onnx_shape(struct builder *b, struct imported_op *c)
{
    struct value *sizes =
        emit(b, OP_Shape, VALUES(c->in[0]), ATTRS(TYPE_ATTR("out_type", DT_INT64)));
    int64_t start = int_setting(c, "start", 0), end = int_setting(c, "end", MAX_RANK);

    if (start == 0 && end >= MAX_RANK)
        return sizes;
    return emit(b, OP_StridedSlice,
                VALUES(sizes, emit_ints(b, MAX(MIN(start, MAX_RANK), -MAX_RANK)),
                       emit_ints(b, MAX(MIN(end, MAX_RANK), -MAX_RANK)), emit_ints(b, 1)),
                NO_ATTRS);
}

struct value *onnx_size(struct builder *b, struct imported_op *c)
{
    return emit(b, OP_Size, VALUES(c->in[0]), ATTRS(TYPE_ATTR("out_type", DT_INT64)));
}

/* Whether only constants and tensors' sizes go into the value. It gives up after `*steps` nodes. */
static bool is_made_of_sizes(const struct value *value, int *steps)
{
    const struct node *node = value->def;

    if (value->type.value || op_has(node->op, MEASURES))
        return true;
    for (int i = 0; i < node->input_count; i++)
        if (--*steps < 0 || !is_made_of_sizes(input(node, i), steps))
            return false;
    return node->input_count > 0;
}

/* A 0 copies a size. What is computed from sizes is spared that test, since it is 0 only for an
 * empty tensor. */
struct value *onnx_reshape(struct builder *b, struct imported_op *c)
{
    struct value *x = c->in[0], *wanted = c->in[1];
    int count = int_setting(c, "allowzero", 0) || dim_of(wanted, 0) == UNKNOWN
                    ? 0
                    : vector_length(c, wanted, "shape");
    struct sizes sizes = {0};
    bool is_data = !is_made_of_sizes(wanted, &(int){MOST_STEPS_TO_SIZES}), copies = false;

    for (int i = 0; i < count; i++)
        copies = copies || is_data || element_of(wanted, i) == 0;
    if (!copies)
        return emit2(b, OP_Reshape, x, wanted);
    for (int i = 0; i < count; i++) {
        struct value *size = emit_wide_element(b, wanted, i);

        if (element_of(wanted, i) == 0 || (is_data && i < rank_of(x)))
            size = emit_select(b, emit_is_zero(b, size), emit_cast(b, emit_dim(b, x, i), DT_INT64),
                               size);
        sizes_add(&sizes, size);
    }
    return emit2(b, OP_Reshape, x, emit_packed_sizes(b, &sizes));
}

struct value *onnx_flatten(struct builder *b, struct imported_op *c)
{
    int64_t axis = int_setting(c, "axis", 1);
    int rank = rank_of(c->in[0]);

    if (axis == 0 || axis == rank)
        return emit_expand(b, emit_flatten(b, c->in[0]), axis != 0);
    return emit_as_matrix(b, c->in[0], valid_axis(c, axis, rank));
}

struct value *onnx_squeeze(struct builder *b, struct imported_op *c)
{
    struct value *x = c->in[0];
    struct ints axes =
        valid_axes(c, constant_ints(c, setting_or_operand(b, c, "axes", 1), "axes"), rank_of(x));

    return emit(b, OP_Squeeze, VALUES(x),
                ATTRS(LIST_ATTR("squeeze_dims", ATTR_INT, axes.count, axes.at)));
}

struct value *onnx_unsqueeze(struct builder *b, struct imported_op *c)
{
    struct value *x = c->in[0];
    struct ints axes = constant_ints(c, setting_or_operand(b, c, "axes", 1), "axes");
    int rank = rank_of(x) + axes.count;

    if (rank > MAX_RANK)
        return refuse_op(c, "its result has more than %d axes", MAX_RANK);
    axes = valid_axes(c, axes, rank);
    for (int axis = 0; axis < rank; axis++)
        for (int i = 0; i < axes.count; i++)
            x = axes.at[i] == axis ? emit_expand(b, x, axis) : x;
    return x;
}

struct value *onnx_transpose(struct builder *b, struct imported_op *c)
{
    int rank = rank_of(c->in[0]);
    struct ints order = valid_axes(c, ints_setting(c, "perm"), rank);

    for (; !find_setting(c, "perm") && order.count < rank; order.count++)
        order.at[order.count] = rank - 1 - order.count;
    if (order.count != rank)
        return refuse_op(c, "its perm does not have %d axes", rank);
    return emit_transpose(b, c->in[0], order.at, rank);
}

struct value *onnx_concat(struct builder *b, struct imported_op *c)
{
    return emit_concat(b, (struct values){c->in, c->in_count},
                       valid_axis(c, int_setting(c, "axis", INT64_MAX), rank_of(c->in[0])));
}

/* Parts of the rounded-up size, and what is left. */
static struct value *emit_uneven_sizes(struct builder *b, struct value *size, int count)
{
    struct value *part = emit_with_scalar(b, OP_FloorDiv, emit_add_int(b, size, count - 1), count);

    return emit_vector(b, VALUES(emit2(b, OP_Fill, emit_ints(b, count - 1), part),
                                 emit_sub(b, size, emit_scaled(b, part, count - 1))));
}

struct value *onnx_split(struct builder *b, struct imported_op *c)
{
    struct value *x = c->in[0], *sizes = setting_or_operand(b, c, "split", 1);
    int axis = valid_axis(c, int_setting(c, "axis", 0), rank_of(x));
    int count = (int)((struct onnx_call *)c)->node->n_output;

    if (count < 1 || int_setting(c, "num_outputs", count) != count)
        return refuse_op(c, "num_outputs is not the number of its outputs");
    if (!sizes && find_setting(c, "num_outputs") &&
        (dim_of(x, axis) == UNKNOWN || dim_of(x, axis) % count != 0))
        sizes = emit_uneven_sizes(b, emit_dim(b, x, axis), count);

    struct node *split = sizes ? emit_node(b, OP_SplitV, VALUES(x, sizes, emit_int(b, axis)),
                                           ATTRS(INT_ATTR("num_split", count)))
                               : emit_split(b, x, axis, count);

    for (int i = 1; i < c->out_count; i++)
        c->out[i] = output(split, i);
    return output(split, 0);
}

/* A bound beyond int32 stands for the very end. Sets the axis's bit in `mask` for one that may be
 * left open. */
static struct value *emit_bound(struct builder *b, struct value *bounds, int index, int64_t open,
                                int axis, int64_t *mask)
{
    const struct tensor *known = bounds->type.value;
    int64_t bound = known ? tensor_get_int(known, index) : element_of(bounds, index);

    if (!known && bound == UNKNOWN_INT)
        return emit_wide_element(b, bounds, index);
    bound = MAX(MIN(bound, INT32_MAX), -INT32_MAX);
    *mask |= (int64_t)(bound == open) << axis;
    return emit_scalar(b, DT_INT64, bound == open ? 0 : (double)bound);
}

/* Going backwards, ONNX begins at the first element if the start lies before it. */
static struct value *emit_backward_start(struct builder *b, struct value *start, struct value *x,
                                         int axis)
{
    if (element_of(start, 0) >= -1)
        return start;
    return emit2(b, OP_Maximum, start,
                 emit_cast(b, emit1(b, OP_Neg, emit_dim(b, x, axis)), DT_INT64));
}

struct value *onnx_slice(struct builder *b, struct imported_op *c)
{
    struct value *x = c->in[0], *starts = setting_or_operand(b, c, "starts", 1),
                 *ends = setting_or_operand(b, c, "ends", 2);
    struct ints axes =
        valid_axes(c, constant_ints(c, setting_or_operand(b, c, "axes", 3), "axes"), rank_of(x));
    struct ints steps = constant_ints(c, operand_at(c, 4), "steps");
    int count =
        starts && ends && dtype_is_integer(dtype_of(starts)) && dtype_is_integer(dtype_of(ends))
            ? vector_length(c, starts, "starts")
            : UNKNOWN;
    int64_t begin_mask = (1 << rank_of(x)) - 1, end_mask = begin_mask;
    struct sizes begins = {0};

    if (count == UNKNOWN || count > rank_of(x) || vector_length(c, ends, "ends") != count ||
        (axes.count && axes.count != count) || (steps.count && steps.count != count))
        return refuse_op(c, "its starts, ends, axes and steps differ in length");
    while (begins.count < rank_of(x))
        sizes_add(&begins, emit_scalar(b, DT_INT64, 0));

    struct sizes limits = begins, strides = begins;

    for (int axis = 0; axis < rank_of(x); axis++)
        strides.at[axis] = emit_scalar(b, DT_INT64, 1);
    for (int i = 0; i < count; i++) {
        int axis = axes.count ? (int)axes.at[i] : i;
        int64_t step = steps.count ? MAX(MIN(steps.at[i], INT32_MAX), -INT32_MAX) : 1,
                far = step > 0 ? INT32_MAX : -INT32_MAX;

        begin_mask &= ~(1 << axis);
        end_mask &= ~(1 << axis);
        begins.at[axis] = emit_bound(b, starts, i, -far, axis, &begin_mask);
        limits.at[axis] = emit_bound(b, ends, i, far, axis, &end_mask);
        strides.at[axis] = emit_scalar(b, DT_INT64, (double)step);
        if (step < 0)
            begins.at[axis] = emit_backward_start(b, begins.at[axis], x, axis);
        if (step < 0 && element_of(limits.at[axis], 0) == INT32_MAX)
            refuse_op(c, "runtimes disagree on a negative step to the largest end");
    }
    return count == 0
               ? x
               : emit(b, OP_StridedSlice,
                      VALUES(x, emit_packed_sizes(b, &begins), emit_packed_sizes(b, &limits),
                             emit_packed_sizes(b, &strides)),
                      ATTRS(INT_ATTR("begin_mask", begin_mask), INT_ATTR("end_mask", end_mask)));
}

/* Either side may have the 1 that is broadcast. */
struct value *onnx_expand(struct builder *b, struct imported_op *c)
{
    struct value *x = c->in[0], *wanted = c->in[1];
    int count = vector_length(c, wanted, "shape"), rank = MAX(count, rank_of(x));
    struct sizes sizes = {0};

    for (int back = rank; back > 0; back--) {
        struct value *own = back > rank_of(x) ? emit_scalar(b, DT_INT64, 1)
                                              : emit_cast(b, emit_dim(b, x, -back), DT_INT64);
        struct value *asked = back > count ? own : emit_wide_element(b, wanted, count - back);

        if (own->type.value && !asked->type.value)
            sizes_add(&sizes, is_uniformly(own, 1) ? asked : own);
        else
            sizes_add(&sizes, emit_select(b, emit_with_scalar(b, OP_Equal, asked, 1), own, asked));
    }
    return emit2(b, OP_BroadcastTo, x, emit_packed_sizes(b, &sizes));
}

/* In the mode CRD, PyTorch's, the channel comes before the place within the block. */
struct value *onnx_depth_to_space(struct builder *b, struct imported_op *c)
{
    int64_t block = count_setting(c, "blocksize", 0, 1);
    struct value *x = emit_move_axis(b, c->in[0], 1, -1);

    if (rank_of(x) != 4)
        return refuse_op(c, "its operand must have 4 axes");
    if (choice_setting(c, "mode", "DCR CRD")) {
        struct value *channels = emit_count_to(b, emit_int(b, fixed_size(c, x, -1)));
        struct value *by_place =
            emit_reshape(b, channels, &SHAPE(UNKNOWN, MIN(block * block, INT32_MAX)));

        x = emit_gather(b, x, emit_flatten(b, emit_matrix_transpose(b, by_place, 2)), 3);
    }
    return block == 1
               ? c->in[0]
               : emit_move_axis(
                     b, emit(b, c->twin, VALUES(x), ATTRS(INT_ATTR("block_size", block))), -1, 1);
}

struct value *onnx_reverse_sequence(struct builder *b, struct imported_op *c)
{
    return emit(b, OP_ReverseSequence, VALUES(c->in[0], c->in[1]),
                ATTRS(INT_ATTR("seq_dim", valid_axis(c, int_setting(c, "time_axis", 0), 2)),
                      INT_ATTR("batch_dim", valid_axis(c, int_setting(c, "batch_axis", 1), 2))));
}
