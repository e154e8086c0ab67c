/* Ops that make a tensor of one repeated element. */
#include "ops/core/operands.h"
#include "ops/core/ops.h"

bool shape_fill(struct shape_call *call)
{
    call->out[0].dtype = call->in[1].dtype;
    return require_count(call, 1, 1) && shape_from_input(call, 0, &call->out[0].shape);
}

bool cpu_fill(struct kernel_call *call)
{
    tensor_fill(call->out[0], 0, call->out[0]->count, call->in[1], 0);
    return true;
}

/* Ones and Zeros, which TensorFlow lacks, but converted models may hold. */
bool shape_typed_fill(struct shape_call *call)
{
    call->out[0].dtype = attr_dtype(call->node, "T");
    if (!dtype_is_plain(call->out[0].dtype))
        return bad_input(call->err, "%s cannot make %s", call->node->op_name,
                         dtype_name(call->out[0].dtype));
    return shape_from_input(call, 0, &call->out[0].shape);
}

bool cpu_ones(struct kernel_call *call)
{
    struct tensor *out = call->out[0];

    if (out->dtype == DT_STRING)
        return bad_input(call->err, "%s cannot make strings", call->node->op_name);
    tensor_set(out, 0, 1);
    tensor_fill(out, 1, out->count - 1, out, 0);
    return true;
}

bool cpu_zeros(struct kernel_call *call)
{
    tensor_clear(call->out[0]);
    return true;
}
