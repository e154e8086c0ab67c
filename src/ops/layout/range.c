/* Arithmetic sequences. */
#include <math.h>

#include "ops/core/operands.h"
#include "ops/core/ops.h"

/* Each operand is a scalar, or holds one number per row. */
struct progression {
    const struct tensor *start, *limit, *delta;
};

static double real_at(const struct tensor *operand, int64_t row)
{
    return tensor_get(operand, operand->count == 1 ? 0 : row);
}

static int64_t integer_at(const struct tensor *operand, int64_t row)
{
    return tensor_get_int(operand, operand->count == 1 ? 0 : row);
}

/* Unsigned, since the distance may not fit in int64. */
static double integer_steps(int64_t start, int64_t limit, int64_t delta)
{
    if (delta > 0 ? limit <= start : limit >= start)
        return 0;

    uint64_t distance =
        delta > 0 ? (uint64_t)limit - (uint64_t)start : (uint64_t)start - (uint64_t)limit;
    uint64_t steps = (distance - 1) / (delta > 0 ? (uint64_t)delta : -(uint64_t)delta) + 1;

    return (double)steps;
}

/* Counts a range's elements: 0 if it steps away from its limit. Floats use their own precision. */
static bool range_length(const struct progression *range, int64_t row, int64_t *length,
                         struct diagnostic *err)
{
    double start = real_at(range->start, row), limit = real_at(range->limit, row),
           delta = real_at(range->delta, row), steps;

    if (delta == 0)
        return bad_input(err, "a range cannot have steps of 0");
    if (!dtype_is_float(range->start->dtype))
        steps = integer_steps(integer_at(range->start, row), integer_at(range->limit, row),
                              integer_at(range->delta, row));
    else if (range->start->dtype == DT_DOUBLE)
        steps = ceil((limit - start) / delta);
    else
        steps = ceilf(((float)limit - (float)start) / (float)delta);
    if (isnan(steps) || steps > (double)MAX_ELEMENTS)
        return bad_input(err, "the range from %g to %g in steps of %g is impossibly long", start,
                         limit, delta);
    *length = steps > 0 ? (int64_t)steps : 0;
    return true;
}

static void write_range(const struct progression *range, int64_t row, struct tensor *to,
                        int64_t first, int64_t length)
{
    if (dtype_is_float(to->dtype)) {
        double start = real_at(range->start, row), delta = real_at(range->delta, row);

        for (int64_t i = 0; i < length; i++)
            tensor_set(to, first + i, start + (double)i * delta);
        return;
    }

    uint64_t start = (uint64_t)integer_at(range->start, row),
             delta = (uint64_t)integer_at(range->delta, row);

    for (int64_t i = 0; i < length; i++)
        tensor_set_int(to, first + i, (int64_t)(start + (uint64_t)i * delta));
}

bool shape_range(struct shape_call *call)
{
    struct progression range = {call->in[0].value, call->in[1].value, call->in[2].value};

    call->out[0].shape = SHAPE(UNKNOWN);
    if (!require_count(call, 0, 1) || !require_count(call, 1, 1) || !require_count(call, 2, 1))
        return false;
    if (!range.start || !range.limit || !range.delta)
        return true;

    double start = real_at(range.start, 0), limit = real_at(range.limit, 0);

    if (real_at(range.delta, 0) > 0 ? start > limit : start < limit)
        return bad_input(call->err, "steps of %g do not lead from %g to %g",
                         real_at(range.delta, 0), start, limit);
    return range_length(&range, 0, &call->out[0].shape.dims[0], call->err);
}

bool cpu_range(struct kernel_call *call)
{
    struct progression range = {call->in[0], call->in[1], call->in[2]};

    write_range(&range, 0, call->out[0], 0, call->out[0]->count);
    return true;
}

bool shape_ragged_range(struct shape_call *call)
{
    int64_t rows = UNKNOWN;
    bool all_scalars = true;

    call->out[0].dtype = attr_dtype(call->node, "Tsplits");
    for (int i = 0; i < call->in_count; i++) {
        const struct shape *shape = &call->in[i].shape;

        all_scalars = all_scalars && shape->rank == 0;
        if (shape->rank > 1 || !dim_merge(&rows, shape_dim(shape, 0)))
            return bad_input(call->err, "the inputs must be scalars, or vectors of one length");
    }
    call->out[0].shape = SHAPE(dim_add(all_scalars ? 1 : rows, 1));
    call->out[1].shape = SHAPE(UNKNOWN);
    return require_index_dtype(call, call->out[0].dtype);
}

bool cpu_ragged_range(struct kernel_call *call)
{
    struct progression range = {call->in[0], call->in[1], call->in[2]};
    struct tensor *splits = call->out[0];
    int64_t total = 0, length;

    tensor_set_int(splits, 0, 0);
    for (int64_t row = 0; row + 1 < splits->count; row++) {
        if (!range_length(&range, row, &length, call->err))
            return false;
        total = dim_add(total, length);
        tensor_set_int(splits, row + 1, total);
        if (tensor_get_int(splits, row + 1) != total)
            return bad_input(call->err, "the ranges are too long for %s",
                             dtype_name(splits->dtype));
    }
    if (!kernel_output(call, 1, &SHAPE(total)))
        return false;
    for (int64_t row = 0; row + 1 < splits->count; row++) {
        int64_t first = tensor_get_int(splits, row);

        write_range(&range, row, call->out[1], first, tensor_get_int(splits, row + 1) - first);
    }
    return true;
}

bool shape_lin_space(struct shape_call *call)
{
    call->out[0].shape = SHAPE(UNKNOWN);
    if (!require_count(call, 0, 1) || !require_count(call, 1, 1) ||
        !size_from_input(call, 2, &call->out[0].shape.dims[0]))
        return false;
    return call->out[0].shape.dims[0] != 0 ||
           bad_input(call->err, "LinSpace must make at least one number");
}

bool cpu_lin_space(struct kernel_call *call)
{
    double start = tensor_get(call->in[0], 0), stop = tensor_get(call->in[1], 0);
    int64_t last = call->out[0]->count - 1;

    tensor_set(call->out[0], last, stop);
    tensor_set(call->out[0], 0, start);
    for (int64_t i = 1; i < last; i++)
        tensor_set(call->out[0], i, start + (stop - start) / (double)last * (double)i);
    return true;
}
