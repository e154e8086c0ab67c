/* The functions that measure a tensor, or make a new one from sizes. */
#include "keras/functions/functions.h"

bool function_measure(struct function_call *f)
{
    struct value *measure = emit1(f->b, f->function->op, function_operand(f, 0));

    return call_return(f->call, emit_cast(f->b, measure, function_dtype(f, "out_type", DT_INT32)));
}

/* Fills with ones, with zeros, or with operand 1, as the row's op says. */
static bool return_filled(struct function_call *f, struct value *shape, enum dtype fallback)
{
    enum op op = f->function->op;
    enum dtype dtype = function_dtype(f, "dtype", fallback);

    if (!dtype_is_plain(dtype))
        return call_refuse(f->call, "of the dtype %s", dtype_name(dtype));

    struct value *filler = op == OP_Fill ? function_value_as(f, function_item(f, 1), dtype)
                                         : emit_scalar(f->b, dtype, op == OP_OnesLike);

    return call_return(f->call, rank_of(filler) == 0 ? emit2(f->b, OP_Fill, shape, filler)
                                                     : emit2(f->b, OP_BroadcastTo, filler, shape));
}

bool function_like(struct function_call *f)
{
    struct value *x = function_operand(f, 0);

    function_ignore(f, "optimize");
    return return_filled(f, emit1(f->b, OP_Shape, x), dtype_of(x));
}

bool function_fill(struct function_call *f)
{
    struct value *shape = function_ints(f, function_item(f, 0));

    return return_filled(f, rank_of(shape) == 0 ? emit_expand(f->b, shape, 0) : shape,
                         f->function->op == OP_Fill ? dtype_of(function_operand(f, 1)) : DT_FLOAT);
}

bool function_range(struct function_call *f)
{
    bool has_start = function_item(f, 1) != NULL;
    struct value *bounds[3] = {has_start ? function_operand(f, 0) : emit_int(f->b, 0)};
    enum dtype dtype = DT_INT32;

    bounds[1] = function_operand(f, has_start ? 1 : 0);
    bounds[2] = function_item(f, 2) ? function_operand(f, 2) : emit_int(f->b, 1);
    for (int i = 0; i < 3; i++)
        if (!dtype_is_float(dtype) && dtype_of(bounds[i]) != DT_INT32)
            dtype = dtype_of(bounds[i]);
    dtype = function_dtype(f, "dtype", dtype);
    for (int i = 0; i < 3; i++)
        bounds[i] = emit_cast(f->b, bounds[i], dtype);
    return call_return(f->call, emit(f->b, OP_Range, (struct values){bounds, 3}, NO_ATTRS));
}

bool function_sequence_mask(struct function_call *f)
{
    struct builder *b = f->b;
    struct value *lengths = function_operand(f, 0);

    if (!dtype_is_integer(dtype_of(lengths)))
        return call_refuse(f->call, "with lengths that are not integers");
    lengths = emit_cast(b, lengths, DT_INT32);

    struct value *longest =
        function_item(f, 1) ? function_ints(f, function_item(f, 1)) : emit_largest(b, lengths);
    struct value *steps = emit_count_to(b, longest);
    struct value *mask = emit2(b, OP_Less, steps, emit_expand(b, lengths, -1));

    return call_return(f->call, emit_cast(b, mask, function_dtype(f, "dtype", DT_BOOL)));
}
