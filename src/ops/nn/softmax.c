/* Softmax, and the losses. */
#include <inttypes.h>
#include <math.h>

#include "ops/core/broadcast.h"
#include "ops/core/ops.h"
#include "ops/elementwise/float_loops.h"

enum { CHUNK = 256 };

static void apply_scalar(const struct float_loops *loops, enum op op, float *out, const float *in,
                         float scalar, int64_t count)
{
    loops->combine(op, out, (struct float_operand){in, false},
                   (struct float_operand){&scalar, true}, count);
}

static void softmax_row(const struct float_loops *loops, float *out, const float *in, int64_t count)
{
    apply_scalar(loops, OP_Sub, out, in, (float)loops->fold(OP_Maximum, in, count), count);
    loops->map(OP_Exp, 0, out, out, count);
    apply_scalar(loops, OP_Mul, out, out, (float)(1 / loops->fold(OP_AddV2, out, count)), count);
}

static void log_softmax_row(const struct float_loops *loops, float *out, const float *in,
                            int64_t count)
{
    float powers[CHUNK];
    double total = 0;

    apply_scalar(loops, OP_Sub, out, in, (float)loops->fold(OP_Maximum, in, count), count);
    for (int64_t done = 0; done < count; done += CHUNK) {
        loops->map(OP_Exp, 0, powers, out + done, MIN(CHUNK, count - done));
        total += loops->fold(OP_AddV2, powers, MIN(CHUNK, count - done));
    }
    apply_scalar(loops, OP_Sub, out, out, (float)log(total), count);
}

bool shape_softmax(struct shape_call *call)
{
    return require_rank_at_least(call, 0, 1) && shape_same(call);
}

static void softmax_rows(void *context, int64_t begin, int64_t end)
{
    const struct kernel_call *call = context;
    const struct float_loops *loops = float_loops(call->runtime->fast_simd);
    int64_t classes = shape_dim(&call->in[0]->shape, -1);

    for (int64_t at = begin * classes; at < end * classes; at += classes)
        (call->node->op == OP_Softmax ? softmax_row : log_softmax_row)(
            loops, call->out[0]->f32 + at, call->in[0]->f32 + at, classes);
}

bool cpu_softmax(struct kernel_call *call)
{
    int64_t classes = shape_dim(&call->in[0]->shape, -1);

    parallel_for(call->runtime->pool, call->in[0]->count / classes, ELEMENTWISE_GRAIN / classes,
                 softmax_rows, call);
    return true;
}

bool shape_l2_loss(struct shape_call *call)
{
    call->out[0].shape = SCALAR_SHAPE;
    return true;
}

bool cpu_l2_loss(struct kernel_call *call)
{
    const struct tensor *in = call->in[0];
    double total = 0;

    for (int64_t i = 0; i < in->count; i++)
        total += tensor_get(in, i) * tensor_get(in, i);
    tensor_set(call->out[0], 0, total / 2);
    return true;
}

static bool shape_loss_and_gradient(struct shape_call *call, const struct shape *gradient)
{
    call->out[0].shape = SHAPE(gradient->dims[0]);
    call->out[1].shape = *gradient;
    return true;
}

bool shape_cross_entropy(struct shape_call *call)
{
    struct shape shape = shape_of_rank(2);

    if (!shape_elementwise(call))
        return false;
    if (!shape_merge(&shape, &call->out[0].shape))
        return bad_input(call->err, "logits and labels must make a matrix, not %s",
                         shape_label(&call->out[0].shape).text);
    return shape_loss_and_gradient(call, &shape);
}

/* An element of a tensor that broadcasts to a matrix. */
static float element_at(const struct tensor *tensor, int64_t row, int64_t column)
{
    int64_t rows = MAX(shape_dim(&tensor->shape, -2), 1),
            columns = MAX(shape_dim(&tensor->shape, -1), 1);

    return tensor->f32[row % rows * columns + column % columns];
}

bool cpu_cross_entropy(struct kernel_call *call)
{
    int64_t classes = call->out[1]->shape.dims[1];

    for (int64_t row = 0; row < call->out[0]->count; row++) {
        float *gradient = call->out[1]->f32 + row * classes;
        double loss = 0;

        for (int64_t i = 0; i < classes; i++)
            gradient[i] = element_at(call->in[0], row, i);
        log_softmax_row(float_loops(call->runtime->fast_simd), gradient, gradient, classes);
        for (int64_t i = 0; i < classes; i++) {
            double label = element_at(call->in[1], row, i);

            loss -= label * gradient[i];
            gradient[i] = (float)(exp((double)gradient[i]) - label);
        }
        call->out[0]->f32[row] = (float)loss;
    }
    return true;
}

bool shape_sparse_cross_entropy(struct shape_call *call)
{
    struct shape shape = input_shape(call, 0, 2);

    if (!require_rank(call, 0, 2) || !require_rank(call, 1, 1))
        return false;
    if (!dim_merge(&shape.dims[0], shape_dim(&call->in[1].shape, 0)))
        return bad_input(call->err, "there must be one label for each row of logits");
    return shape_loss_and_gradient(call, &shape);
}

bool cpu_sparse_cross_entropy(struct kernel_call *call)
{
    const struct float_loops *loops = float_loops(call->runtime->fast_simd);
    int64_t classes = call->out[1]->shape.dims[1];

    for (int64_t row = 0; row < call->out[0]->count; row++) {
        float *gradient = call->out[1]->f32 + row * classes;
        int64_t label = tensor_get_int(call->in[1], row);

        if (label < 0 || label >= classes)
            return bad_input(call->err, "the label %" PRId64 " is not among %" PRId64 " classes",
                             label, classes);
        log_softmax_row(loops, gradient, call->in[0]->f32 + row * classes, classes);
        call->out[0]->f32[row] = -gradient[label];
        loops->map(OP_Exp, 0, gradient, gradient, classes);
        gradient[label] -= 1;
    }
    return true;
}
