/* Element-wise arithmetic on several tensors. */
#include <inttypes.h>

#include "ops/core/broadcast.h"
#include "ops/core/ops.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/float_loops.h"
#include "ops/string/strings.h"

struct combination {
    enum op op;
    struct tensor *out;
    const struct tensor *x, *y;
    const struct float_loops *loops;
};

static void combine_floats(void *context, const struct broadcast_stretch *at)
{
    const struct combination *c = context;

    c->loops->combine(c->op, c->out->f32 + at->out,
                      (struct float_operand){c->x->f32 + at->in[0], !at->step[0]},
                      (struct float_operand){c->y->f32 + at->in[1], !at->step[1]}, at->count);
}

/* The approximate GELU cubes whole activations, for which pow() is far too slow. */
static void square_or_cube(void *context, const struct broadcast_stretch *at)
{
    const struct combination *c = context;
    const float *x = c->x->f32 + at->in[0];
    float *out = c->out->f32 + at->out;
    bool cubes = c->y->f32[0] == 3;

    for (int64_t i = 0; i < at->count; i++)
        out[i] = x[i] * x[i] * (cubes ? x[i] : 1);
}

static void combine_numbers(void *context, const struct broadcast_stretch *at)
{
    const struct combination *c = context;

    for (int64_t i = 0; i < at->count; i++)
        number_store(c->out, at->out + i,
                     number_combine(c->op, c->out->dtype,
                                    number_load(c->x, stretch_index(at, 0, i)),
                                    number_load(c->y, stretch_index(at, 1, i))));
}

static stretch_task *choose_task(const struct combination *c)
{
    const struct float_operand none = {0};

    if (c->out->dtype != DT_FLOAT)
        return combine_numbers;
    if (c->op == OP_Pow && c->y->count == 1 && (c->y->f32[0] == 2 || c->y->f32[0] == 3) &&
        c->y != c->out)
        return square_or_cube;
    return c->loops->combine(c->op, NULL, none, none, 0) ? combine_floats : combine_numbers;
}

/* Output 0 = op(x, y), with y seen under `y_shape`. */
static void combine(struct kernel_call *call, enum op op, const struct tensor *x,
                    const struct tensor *y, const struct shape *y_shape)
{
    struct combination c = {arithmetic_op(op, x->dtype), call->out[0], x, y,
                            float_loops(call->runtime->fast_simd)};

    for_each_stretch(call->runtime->pool, &c.out->shape, (struct shape[]){x->shape, *y_shape}, 2,
                     choose_task(&c), &c);
}

bool shape_elementwise(struct shape_call *call)
{
    struct shape shape = call->in[0].shape;

    for (int i = 1; i < call->in_count; i++) {
        if (!shape_broadcast(&shape, &call->in[i].shape, &call->out[0].shape))
            return bad_input(call->err, "the shapes %s and %s do not broadcast",
                             shape_label(&shape).text, shape_label(&call->in[i].shape).text);
        shape = call->out[0].shape;
    }
    return true;
}

static bool check_dtype(struct shape_call *call)
{
    enum op op = call->node->op;
    enum dtype dtype = call->in[0].dtype;

    if (can_combine(arithmetic_op(op, dtype), dtype) || (op == OP_Add && dtype == DT_STRING))
        return true;
    return bad_input(call->err, "%s cannot take %s", op_name(op), dtype_name(dtype));
}

bool shape_binary(struct shape_call *call)
{
    return check_dtype(call) && shape_elementwise(call);
}

static bool check_integer_operands(struct kernel_call *call)
{
    const struct tensor *y = call->in[1];
    enum op op = arithmetic_op(call->node->op, y->dtype);
    bool divides = op_among(op, OP_FloorDiv, OP_TruncateDiv, OP_FloorMod, OP_TruncateMod);

    for (int64_t i = 0; (divides || op == OP_Pow) && i < y->count; i++) {
        if (divides && tensor_get_int(y, i) == 0)
            return bad_input(call->err, "an integer is divided by zero");
        if (!divides && tensor_get(y, i) < 0)
            return bad_input(call->err, "an integer is raised to a negative power");
    }
    return true;
}

/* Stretches come in order, since no pool is given. */
static void join_strings(void *context, const struct broadcast_stretch *at)
{
    struct string_writer *writer = context;

    for (int64_t i = 0; !writer->failed && i < at->count; i++) {
        for (int k = 0; k < 2; k++)
            writer_add(writer, writer->call->in[k]->strings[stretch_index(at, k, i)]);
        writer_end_string(writer);
    }
}

bool cpu_binary(struct kernel_call *call)
{
    const struct tensor *x = call->in[0], *y = call->in[1];

    if (x->dtype == DT_STRING) {
        struct string_writer writer = {call, .out = call->out[0]};

        for_each_stretch(NULL, &call->out[0]->shape, (struct shape[]){x->shape, y->shape}, 2,
                         join_strings, &writer);
        return writer_finish(&writer);
    }
    if (!dtype_is_float(y->dtype) && !dtype_is_complex(y->dtype) && !check_integer_operands(call))
        return false;
    combine(call, call->node->op, x, y, &y->shape);
    return true;
}

bool shape_add_n(struct shape_call *call)
{
    for (int i = 0; i < call->in_count; i++)
        if (!shape_merge(&call->out[0].shape, &call->in[i].shape))
            return bad_input(call->err, "input %d has the shape %s, unlike those before it", i,
                             shape_label(&call->in[i].shape).text);
    return check_dtype(call);
}

bool cpu_add_n(struct kernel_call *call)
{
    struct tensor *sum = call->out[0];

    if (call->in_count == 1)
        tensor_copy(sum, 0, call->in[0], 0, sum->count);
    for (int i = 1; i < call->in_count; i++)
        combine(call, OP_AddV2, i == 1 ? call->in[0] : sum, call->in[i], &sum->shape);
    return true;
}

static int channel_axis(const struct node *node, int rank)
{
    return node->op == OP_BiasAdd && attr_is(node, "data_format", "NCHW") ? 1 : rank - 1;
}

bool shape_bias_add(struct shape_call *call)
{
    struct shape *shape = &call->out[0].shape;
    int64_t channels = shape_dim(&call->in[1].shape, 0);

    if (call->node->op == OP_BiasAdd &&
        !is_one_of(attr_string(call->node, "data_format"), "NHWC NCHW"))
        return bad_input(call->err, "data_format must be NHWC or NCHW");
    if (!require_rank_at_least(call, 0, 2) || !require_rank(call, 1, 1))
        return false;
    *shape = call->in[0].shape;
    if (shape->rank == UNKNOWN ||
        dim_merge(&shape->dims[channel_axis(call->node, shape->rank)], channels))
        return true;
    return bad_input(call->err, "%" PRId64 " biases do not suit the channels of %s", channels,
                     shape_label(&call->in[0].shape).text);
}

bool cpu_bias_add(struct kernel_call *call)
{
    int rank = call->in[0]->shape.rank;
    struct shape bias = call->in[1]->shape;

    for (int axis = channel_axis(call->node, rank) + 1; axis < rank; axis++)
        shape_append(&bias, 1);
    combine(call, OP_AddV2, call->in[0], call->in[1], &bias);
    return true;
}

bool shape_clip(struct shape_call *call)
{
    struct shape *shape = &call->out[0].shape;

    *shape = call->in[0].shape;
    for (int i = 1; i < call->in_count; i++)
        if (call->in[i].shape.rank > 0 && !shape_merge(shape, &call->in[i].shape))
            return bad_input(call->err, "a bound must be a scalar or shaped like the values");
    return true;
}

bool cpu_clip(struct kernel_call *call)
{
    combine(call, OP_Minimum, call->in[0], call->in[2], &call->in[2]->shape);
    combine(call, OP_Maximum, call->out[0], call->in[1], &call->in[1]->shape);
    return true;
}

bool shape_cross(struct shape_call *call)
{
    struct shape *shape = &call->out[0].shape;

    *shape = call->in[0].shape;
    if (shape_merge(shape, &call->in[1].shape) &&
        (shape->rank == UNKNOWN ||
         (shape->rank > 0 && dim_merge(&shape->dims[shape->rank - 1], 3))))
        return true;
    return bad_input(call->err, "the operands must have one shape, whose last axis has size 3");
}

static union number product_at(const struct kernel_call *call, int64_t i, int64_t j)
{
    return number_combine(OP_Mul, call->in[0]->dtype, number_load(call->in[0], i),
                          number_load(call->in[1], j));
}

bool cpu_cross(struct kernel_call *call)
{
    struct tensor *out = call->out[0];

    for (int64_t i = 0; i < out->count; i++) {
        int64_t next = i / 3 * 3 + (i + 1) % 3, last = i / 3 * 3 + (i + 2) % 3;

        number_store(out, i,
                     number_combine(OP_Sub, out->dtype, product_at(call, next, last),
                                    product_at(call, last, next)));
    }
    return true;
}
