/* The gradients of activations, and of other functions of one tensor. */
#include "ops/elementwise/gradient.h"

#include <math.h>

#include "ops/core/broadcast.h"
#include "ops/core/ops.h"
#include "ops/elementwise/float_math.h"

int incoming_gradient(enum op op)
{
    return op_among(op, OP_SigmoidGrad, OP_TanhGrad, OP_SqrtGrad, OP_RsqrtGrad, OP_ReciprocalGrad);
}

/* The function's slope, given its input x or its result y, whichever the op takes. */
static double slope(enum op op, double alpha, double x)
{
    double y = x;

    switch (op) {
    case OP_ReluGrad:
        return x > 0;
    case OP_Relu6Grad:
        return x > 0 && x < 6;
    case OP_LeakyReluGrad:
        return x > 0 ? 1 : alpha;
    case OP_SoftplusGrad:
        return 1 / (1 + exp(-x));
    case OP_SoftsignGrad:
        return pow(1 + fabs(x), -2);
    case OP_EluGrad:
        return y < 0 ? y + 1 : 1;
    case OP_SeluGrad:
        return y < 0 ? y + SELU_SCALE_ALPHA : SELU_SCALE;
    case OP_SigmoidGrad:
        return y * (1 - y);
    case OP_TanhGrad:
        return 1 - y * y;
    case OP_SqrtGrad:
        return 0.5 / y;
    case OP_RsqrtGrad:
        return -0.5 * y * y * y;
    default:
        return -y * y;
    }
}

static void scale_by_slopes(void *context, const struct broadcast_stretch *at)
{
    const struct kernel_call *call = context;
    enum op op = call->node->op;
    int given = incoming_gradient(op);
    double alpha = op == OP_LeakyReluGrad ? attr_float(call->node, "alpha") : 0;

    for (int64_t i = 0; i < at->count; i++)
        call->out[0]->f32[at->out + i] =
            (float)(call->in[given]->f32[stretch_index(at, given, i)] *
                    slope(op, alpha, call->in[!given]->f32[stretch_index(at, !given, i)]));
}

bool cpu_unary_grad(struct kernel_call *call)
{
    for_each_stretch_of(call, scale_by_slopes);
    return true;
}

int bias_grad_axis(const struct node *node, int rank)
{
    return attr_is(node, "data_format", "NCHW") ? 1 : rank - 1;
}

bool shape_bias_add_grad(struct shape_call *call)
{
    call->out[0].shape = SHAPE(shape_dim(&call->in[0].shape, bias_grad_axis(call->node, 0)));
    if (!is_one_of(attr_string(call->node, "data_format"), "NHWC NCHW"))
        return bad_input(call->err, "data_format is neither NHWC nor NCHW");
    return require_rank_at_least(call, 0, 2);
}

bool cpu_bias_add_grad(struct kernel_call *call)
{
    const struct tensor *in = call->in[0];
    int axis = bias_grad_axis(call->node, in->shape.rank);
    int64_t inner = shape_product(&in->shape, axis + 1, in->shape.rank);

    tensor_clear(call->out[0]);
    for (int64_t i = 0; i < in->count; i++)
        call->out[0]->f32[i / inner % call->out[0]->count] += in->f32[i];
    return true;
}
