/* Ops that read a shape, or give the same elements another. */
#include <inttypes.h>

#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/core/region.h"

bool shape_measure(struct shape_call *call)
{
    enum op op = call->node->op;
    enum dtype dtype = op == OP_Rank ? DT_INT32 : attr_dtype(call->node, "out_type");

    for (int i = 0; i < call->out_count; i++) {
        call->out[i].dtype = dtype;
        call->out[i].shape =
            op == OP_Size || op == OP_Rank ? SCALAR_SHAPE : SHAPE(call->in[i].shape.rank);
    }
    return require_index_dtype(call, dtype);
}

bool cpu_measure(struct kernel_call *call)
{
    for (int i = 0; i < call->out_count; i++) {
        struct shape sizes = call->in[i]->shape;

        if (call->node->op == OP_Size)
            sizes = SHAPE(call->in[i]->count);
        else if (call->node->op == OP_Rank)
            sizes = SHAPE(sizes.rank);
        for (int k = 0; k < sizes.rank; k++) {
            tensor_set_int(call->out[i], k, sizes.dims[k]);
            if (tensor_get_int(call->out[i], k) != sizes.dims[k])
                return bad_input(call->err, "the size %" PRId64 " does not fit in %s",
                                 sizes.dims[k], dtype_name(call->out[i]->dtype));
        }
    }
    return true;
}

static int64_t product_without(const struct shape *shape, int64_t left_out)
{
    int64_t product = 1;

    for (int i = 0; i < shape->rank; i++)
        if (shape->dims[i] != left_out)
            product = dim_mul(product, shape->dims[i]);
    return product;
}

/* Finds the one open dimension of `to`. Beside a zero, TensorFlow ignores the zeros of both. */
static void solve_dim(const struct shape *from, struct shape *to, int axis)
{
    to->dims[axis] = 1;

    int64_t total = shape_elements(to) == 0 ? product_without(from, 0) : shape_elements(from);

    to->dims[axis] = total / product_without(to, 0);
}

bool shape_reshape(struct shape_call *call)
{
    const struct shape *from = &call->in[0].shape;
    int64_t rank = shape_elements(&call->in[1].shape);
    int open_axis = 0, open_count = 0, wildcards = 0;

    if (call->in[1].shape.rank > 1 || rank > MAX_RANK)
        return bad_input(call->err, "the new shape must be a vector of at most %d sizes", MAX_RANK);

    struct shape to = shape_of_rank((int)rank);

    for (int i = 0; i < rank; i++) {
        int64_t size = type_element(&call->in[1], i);

        wildcards += size == -1;
        if (wildcards > 1 || (size < -1 && size != UNKNOWN_INT))
            return bad_input(call->err, "a new shape can have one -1, and no other negative size");
        to.dims[i] = dim_from_int(size);
        if (to.dims[i] == UNKNOWN) {
            open_axis = i;
            open_count++;
        }
    }
    call->out[0].shape = to;
    if (rank == UNKNOWN || open_count > 1 || !shape_is_known(from))
        return true;
    if (open_count == 1 && wildcards == 0 && product_without(&to, UNKNOWN) == 0)
        return true;
    if (open_count == 1)
        solve_dim(from, &call->out[0].shape, open_axis);
    return shape_elements(&call->out[0].shape) == shape_elements(from) ||
           bad_input(call->err, "the shape %s cannot be reshaped to %s", shape_label(from).text,
                     shape_label(&to).text);
}

bool shape_squeeze(struct shape_call *call)
{
    const struct shape *from = &call->in[0].shape;
    const struct attr *axes = attr_get(call->node, "squeeze_dims");
    bool named[MAX_RANK] = {0};
    struct shape to = SCALAR_SHAPE;

    if (from->rank == UNKNOWN || (axes->count == 0 && !shape_is_known(from)))
        return true;
    for (int i = 0, axis; i < axes->count; i++) {
        if (!resolve_axis(axes->ints[i], from->rank, &axis, call->err))
            return false;
        if (from->dims[axis] != 1 && from->dims[axis] != UNKNOWN)
            return bad_input(call->err, "axis %d of the shape %s is not 1, and cannot be squeezed",
                             axis, shape_label(from).text);
        named[axis] = true;
    }
    for (int i = 0; i < from->rank; i++)
        if (axes->count > 0 ? !named[i] : from->dims[i] != 1)
            shape_append(&to, from->dims[i]);
    call->out[0].shape = to;
    return true;
}

bool shape_expand_dims(struct shape_call *call)
{
    int rank = call->in[0].shape.rank, axis;

    if (!axis_from_input(call, 1, rank == UNKNOWN ? UNKNOWN : rank + 1, &axis))
        return false;
    if (rank == UNKNOWN)
        return true;
    call->out[0].shape = axis == UNKNOWN ? shape_of_rank(rank) : call->in[0].shape;
    return insert_dim(call, &call->out[0].shape, MAX(axis, 0), axis == UNKNOWN ? UNKNOWN : 1);
}

bool shape_broadcast_args(struct shape_call *call)
{
    int64_t a = shape_dim(&call->in[0].shape, 0), b = shape_dim(&call->in[1].shape, 0);

    call->out[0].shape = SHAPE(a == UNKNOWN || b == UNKNOWN ? UNKNOWN : MAX(a, b));
    return require_rank(call, 0, 1) && require_rank(call, 1, 1);
}

bool cpu_broadcast_args(struct kernel_call *call)
{
    const struct tensor *a = call->in[0], *b = call->in[1];

    for (int64_t back = 1; back <= call->out[0]->count; back++) {
        int64_t x = back <= a->count ? tensor_get_int(a, a->count - back) : 1;
        int64_t y = back <= b->count ? tensor_get_int(b, b->count - back) : 1;

        if (x != y && x != 1 && y != 1)
            return bad_input(call->err, "the sizes %" PRId64 " and %" PRId64 " do not broadcast", x,
                             y);
        tensor_set_int(call->out[0], call->out[0]->count - back, x == 1 ? y : x);
    }
    return true;
}

bool shape_broadcast_to(struct shape_call *call)
{
    const struct shape *from = &call->in[0].shape;
    struct shape *to = &call->out[0].shape;

    if (!shape_from_input(call, 1, to))
        return false;
    if (to->rank == UNKNOWN)
        return true;

    bool fits = from->rank <= to->rank;

    for (int i = 0; fits && i < from->rank; i++)
        fits = from->dims[i] == 1 || dim_merge(&to->dims[i + to->rank - from->rank], from->dims[i]);
    return fits || bad_input(call->err, "the shape %s cannot be broadcast to %s",
                             shape_label(from).text, shape_label(to).text);
}

bool cpu_broadcast_to(struct kernel_call *call)
{
    struct region spread = region_broadcast(&call->in[0]->shape, &call->out[0]->shape);

    region_read(call->runtime->pool, call->out[0], call->in[0], &spread);
    return true;
}
