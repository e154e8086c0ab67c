#include "ops/core/shape_rule.h"

#include <ctype.h>
#include <inttypes.h>

#include "ops/core/ops.h"

bool type_ints(const struct type *type, struct ints *ints)
{
    const struct tensor *known = type->value ? type->value : type->partial;
    int64_t count = shape_elements(&type->shape);
    bool complete = true;

    ints->count = count <= MAX_INTS && dtype_is_integer(type->dtype) ? (int)count : UNKNOWN;
    for (int i = 0; i < ints->count; i++) {
        ints->at[i] = known && known->data ? tensor_get_int(known, i) : UNKNOWN_INT;
        complete = complete && ints->at[i] != UNKNOWN_INT;
    }
    return complete && ints->count != UNKNOWN;
}

bool type_int(const struct type *type, int64_t *value)
{
    if (!type->value || !type->value->data || type->value->count != 1 ||
        !dtype_is_integer(type->dtype))
        return false;
    *value = tensor_get_int(type->value, 0);
    return true;
}

bool shape_from_input(struct shape_call *call, int index, struct shape *shape)
{
    struct ints sizes;

    if (shape_elements(&call->in[index].shape) > MAX_RANK)
        return unsupported(call->err, "input %d asks for a rank above %d", index, MAX_RANK);
    type_ints(&call->in[index], &sizes);
    if (sizes.count == UNKNOWN) {
        *shape = UNKNOWN_SHAPE;
        return true;
    }
    for (int i = 0; i < sizes.count; i++)
        if (sizes.at[i] < 0 && (sizes.at[i] != UNKNOWN_INT || call->in[index].value))
            return bad_input(call->err, "input %d holds the negative size %" PRId64, index,
                             sizes.at[i]);
    return shape_from_dims(shape, sizes.at, sizes.count, call->err);
}

bool require_rank(struct shape_call *call, int index, int rank)
{
    const struct shape *shape = &call->in[index].shape;

    if (shape->rank == UNKNOWN || shape->rank == rank)
        return true;
    return bad_input(call->err, "input %d has the shape %s, but needs rank %d", index,
                     shape_label(shape).text, rank);
}

bool require_rank_at_least(struct shape_call *call, int index, int rank)
{
    const struct shape *shape = &call->in[index].shape;

    if (shape->rank == UNKNOWN || shape->rank >= rank)
        return true;
    return bad_input(call->err, "input %d has the shape %s, but needs rank %d or more", index,
                     shape_label(shape).text, rank);
}

bool resolve_axis(int64_t axis, int rank, int *resolved, struct diagnostic *err)
{
    if (axis < -rank || axis >= rank)
        return bad_input(err, "a tensor of rank %d has no axis %" PRId64, rank, axis);
    *resolved = (int)(axis < 0 ? axis + rank : axis);
    return true;
}

struct shape input_shape(const struct shape_call *call, int index, int rank)
{
    return call->in[index].shape.rank == UNKNOWN ? shape_of_rank(rank) : call->in[index].shape;
}

static bool suits_letter(enum dtype dtype, int letter)
{
    bool is_real = dtype_is_float(dtype) || dtype_is_integer(dtype) || dtype_is_quantized(dtype);

    switch (letter) {
    case 'f':
        return dtype_is_float(dtype);
    case 'i':
        return dtype_is_integer(dtype);
    case 'q':
        return dtype_is_quantized(dtype);
    case 'c':
        return dtype_is_complex(dtype);
    case 'r':
        return is_real;
    case 'n':
        return is_real || dtype_is_complex(dtype);
    case 'b':
        return dtype == DT_BOOL;
    case 's':
        return dtype == DT_STRING;
    case 'd':
        return !dtype_is_handle(dtype);
    case 'h':
        return dtype_is_handle(dtype);
    default:
        return true;
    }
}

static bool check_input_dtypes(struct shape_call *call, enum dtype *shared)
{
    for (int i = 0; i < call->in_count; i++) {
        int letter = (unsigned char)op_input_letter(call->node->op, call->in_count, i);
        enum dtype dtype = call->in[i].dtype;

        if (!suits_letter(dtype, tolower(letter)))
            return bad_input(call->err, "input %d of %s cannot be %s", i, call->node->op_name,
                             dtype_name(dtype));
        if (isupper(letter) && *shared != DT_UNKNOWN && dtype != *shared)
            return bad_input(call->err, "%s cannot mix %s with %s", call->node->op_name,
                             dtype_name(*shared), dtype_name(dtype));
        if (isupper(letter))
            *shared = dtype;
    }
    return true;
}

bool shape_rule_run(struct shape_call *call)
{
    enum dtype dtype = DT_UNKNOWN;
    bool suits = check_input_dtypes(call, &dtype);

    if (dtype == DT_UNKNOWN && call->in_count > 0)
        dtype = call->in[0].dtype;
    for (int i = 0; i < call->out_count; i++)
        call->out[i] = (struct type){.dtype = dtype, .shape.rank = UNKNOWN};
    if (!suits || !op_shape_rule(call->node->op)(call))
        return false;
    for (int i = 0; i < call->out_count; i++) {
        struct shape shape = call->out[i].shape;

        if (shape.rank != UNKNOWN &&
            !shape_from_dims(&call->out[i].shape, shape.dims, shape.rank, call->err))
            return false;
    }
    return true;
}
