/* Making complex numbers, and taking them apart. */
#include <math.h>

#include "ops/core/broadcast.h"
#include "ops/core/ops.h"
#include "ops/core/pairs.h"

bool shape_complex(struct shape_call *call)
{
    call->out[0].dtype = complex_dtype(call->in[0].dtype);
    return shape_elementwise(call);
}

static void join_parts(void *context, const struct broadcast_stretch *at)
{
    const struct kernel_call *call = context;

    for (int64_t i = 0; i < at->count; i++)
        store_parts(call->out[0], at->out + i, tensor_get(call->in[0], stretch_index(at, 0, i)),
                    tensor_get(call->in[1], stretch_index(at, 1, i)));
}

bool cpu_complex(struct kernel_call *call)
{
    for_each_stretch_of(call, join_parts);
    return true;
}

bool shape_complex_part(struct shape_call *call)
{
    call->out[0].dtype = real_dtype(call->in[0].dtype);
    return shape_same(call);
}

/* The squares of float32 parts cannot overflow a double, so they need no slow hypot(). */
static double part_of(enum op op, enum dtype dtype, double re, double im)
{
    if (op == OP_ComplexAbs)
        return dtype == DT_COMPLEX64 ? sqrt(re * re + im * im) : hypot(re, im);
    return op == OP_Imag ? im : op == OP_Angle ? atan2(im, re) : re;
}

static void take_parts(void *context, int64_t begin, int64_t end)
{
    const struct kernel_call *call = context;
    const struct tensor *in = call->in[0];

    for (int64_t i = begin; i < end; i++) {
        double complex z = load_pair(in, i);

        store_parts(call->out[0], i, part_of(call->node->op, in->dtype, creal(z), cimag(z)),
                    -cimag(z));
    }
}

bool cpu_complex_part(struct kernel_call *call)
{
    parallel_for(call->runtime->pool, call->out[0]->count, ELEMENTWISE_GRAIN, take_parts, call);
    return true;
}

bool cpu_conjugate_transpose(struct kernel_call *call)
{
    if (!cpu_transpose(call))
        return false;
    if (!dtype_is_complex(call->out[0]->dtype))
        return true;

    struct tensor *moved = tensor_retain(call->out[0]);
    bool ok = kernel_output(call, 0, &moved->shape) != NULL;

    for (int64_t i = 0; ok && i < moved->count; i++)
        store_parts(call->out[0], i, creal(load_pair(moved, i)), -cimag(load_pair(moved, i)));
    tensor_release(moved);
    return ok;
}
