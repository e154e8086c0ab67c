/* Cast and Bitcast. */
#include "ops/core/broadcast.h"
#include "ops/core/ops.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/float_math.h"

bool shape_cast(struct shape_call *call)
{
    enum dtype from = call->in[0].dtype, to = attr_dtype(call->node, "DstT");

    call->out[0].dtype = to;
    if (from != to && (!dtype_is_plain(from) || !dtype_is_plain(to)))
        return bad_input(call->err, "%s cannot be cast to %s", dtype_name(from), dtype_name(to));
    return shape_same(call);
}

/* Drops the bits that the narrower float lacks, so that storing it does not round. */
static void cast_truncating(struct tensor *out, const struct tensor *in)
{
    int dropped = fraction_bits(DT_DOUBLE) - fraction_bits(out->dtype);

    for (int64_t i = 0; i < out->count; i++) {
        union {
            double value;
            uint64_t bits;
        } x = {tensor_get(in, i)};

        if (!isnan(x.value))
            x.bits = x.bits >> dropped << dropped;
        tensor_set(out, i, x.value);
    }
}

/* Images and masks become floats in most models, so those casts have their own loops. */
static void cast_range(void *context, int64_t begin, int64_t end)
{
    const struct kernel_call *call = context;
    const struct tensor *in = call->in[0];
    struct tensor *out = call->out[0];

    if (out->dtype == DT_FLOAT && (in->dtype == DT_UINT8 || in->dtype == DT_BOOL)) {
        for (int64_t i = begin; i < end; i++)
            out->f32[i] = in->u8[i];
    } else if (out->dtype == DT_FLOAT && in->dtype == DT_INT32) {
        for (int64_t i = begin; i < end; i++)
            out->f32[i] = (float)in->i32[i];
    } else {
        struct tensor *to = tensor_view(out, begin, &SHAPE(end - begin)),
                      *from = tensor_view(in, begin, &to->shape);

        tensor_convert(to, from);
        tensor_release(to);
        tensor_release(from);
    }
}

bool cpu_cast(struct kernel_call *call)
{
    const struct tensor *in = call->in[0];
    enum dtype to = call->out_types[0].dtype;

    if (in->dtype == to)
        return cpu_view(call);
    if (!kernel_output(call, 0, &in->shape))
        return false;
    if (attr_bool(call->node, "Truncate") && dtype_is_float(in->dtype) && dtype_is_float(to))
        cast_truncating(call->out[0], in);
    else
        parallel_for(call->runtime->pool, in->count, ELEMENTWISE_GRAIN, cast_range, call);
    return true;
}

/* A wide element splits along a new last axis, and narrow ones join along theirs. */
bool shape_bitcast(struct shape_call *call)
{
    enum dtype to = attr_dtype(call->node, "type");
    int64_t from_size = (int64_t)dtype_size(call->in[0].dtype), to_size = (int64_t)dtype_size(to);
    struct shape *shape = &call->out[0].shape;

    call->out[0].dtype = to;
    if (!dtype_is_plain(to) || to == DT_BOOL)
        return bad_input(call->err, "Bitcast cannot give %s", dtype_name(to));
    *shape = call->in[0].shape;
    if (shape->rank == UNKNOWN || from_size == to_size)
        return true;
    if (from_size > to_size)
        return shape_append(shape, from_size / to_size) ||
               unsupported(call->err, "the result's rank is above %d", MAX_RANK);
    if (shape->rank == 0 || !dim_merge(&shape->dims[shape->rank - 1], to_size / from_size))
        return bad_input(call->err, "the last axis of %s does not make up one %s",
                         shape_label(shape).text, dtype_name(to));
    shape_remove(shape, shape->rank - 1);
    return true;
}

bool cpu_bitcast(struct kernel_call *call)
{
    memcpy(call->out[0]->data, call->in[0]->data, tensor_bytes(call->out[0]));
    return true;
}
