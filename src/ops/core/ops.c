/* The shape rules and kernels that belong to no family. */
#include "ops/core/ops.h"

bool shape_unknown(struct shape_call *call)
{
    for (int i = 0; i < call->out_count; i++)
        call->out[i].dtype = DT_UNKNOWN;
    return true;
}

bool shape_same(struct shape_call *call)
{
    call->out[0].shape = call->in[0].shape;
    return true;
}

bool cpu_none(struct kernel_call *call)
{
    /* A reader turns a node that it cannot accept into an unknown one, whose flaw says why. */
    if (call->node->op == OP_Unknown && call->node->flaw)
        return unsupported(call->err, "%s", call->node->flaw);
    return unsupported(call->err, "tf2js cannot execute the op %s", call->node->op_name);
}

bool cpu_view(struct kernel_call *call)
{
    for (int i = 0; i < call->out_count; i++) {
        const struct tensor *tensor = call->in[i];
        const struct shape *shape = &call->out_types[i].shape;

        call->out[i] = shape_equal(shape, &tensor->shape) ? tensor_retain(tensor)
                                                          : tensor_view(tensor, 0, shape);
    }
    return true;
}
