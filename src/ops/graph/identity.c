/* Constants, placeholders, and ops that only pass a value on. */
#include <math.h>

#include "ops/core/ops.h"

bool shape_const(struct shape_call *call)
{
    const struct constant *constant = attr_constant(call->node, "value");

    call->out[0].dtype = constant->dtype;
    call->out[0].shape = constant->shape;
    return true;
}

bool cpu_const(struct kernel_call *call)
{
    call->out[0] = constant_load(attr_constant(call->node, "value"), call->err);
    return call->out[0] != NULL;
}

bool shape_placeholder(struct shape_call *call)
{
    call->out[0].dtype = attr_dtype(call->node, "dtype");
    call->out[0].shape = *attr_shape(call->node, "shape");
    return true;
}

bool shape_with_default(struct shape_call *call)
{
    call->out[0].shape = *attr_shape(call->node, "shape");
    return true;
}

bool cpu_default(struct kernel_call *call)
{
    call->out[0] = tensor_retain(call->in[0]);
    return true;
}

bool shape_forward(struct shape_call *call)
{
    for (int i = 0; i < call->out_count; i++) {
        call->out[i] = call->in[i];
        call->out[i].value = call->out[i].partial = NULL;
    }
    return true;
}

bool shape_ensure(struct shape_call *call)
{
    const struct shape *promised = attr_shape(call->node, "shape");

    call->out[0].shape = call->in[0].shape;
    if (shape_merge(&call->out[0].shape, promised))
        return true;
    return bad_input(call->err, "the shape is %s, where the model insists on %s",
                     shape_label(&call->in[0].shape).text, shape_label(promised).text);
}

bool cpu_check_numerics(struct kernel_call *call)
{
    for (int64_t i = 0; i < call->in[0]->count; i++)
        if (!isfinite(tensor_get(call->in[0], i)))
            return bad_input(call->err, "the model found NaN or infinity: %s",
                             attr_string(call->node, "message"));
    return cpu_view(call);
}

bool cpu_assert(struct kernel_call *call)
{
    for (int64_t i = 0; i < call->in[0]->count; i++)
        if (!call->in[0]->u8[i])
            return bad_input(call->err, "the model's own assertion fails on these inputs");
    return true;
}
