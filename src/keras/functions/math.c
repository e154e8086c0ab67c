/* Element-wise functions, reductions, matrix multiplication and activations. */
#include <math.h>

#include "keras/functions/functions.h"

static struct value *as_float(struct builder *b, struct value *x)
{
    return dtype_is_float(dtype_of(x)) ? x : emit_cast(b, x, DT_FLOAT);
}

/* Casts x to a dtype that the op takes, as Keras 3 does. TensorFlow would have refused it. */
static struct value *suited_to(struct builder *b, enum op op, struct value *x)
{
    if (op_among(op, OP_LogicalNot, OP_LogicalAnd, OP_LogicalOr, OP_Any, OP_All))
        return emit_cast(b, x, DT_BOOL);
    if (op_among(op, OP_Identity, OP_Shape, OP_Equal, OP_NotEqual))
        return x;
    if (op_among(op, OP_Abs, OP_Neg, OP_Sign, OP_Square, OP_AddV2, OP_Sub, OP_Mul, OP_FloorDiv,
                 OP_FloorMod, OP_Pow, OP_Maximum, OP_Minimum, OP_SquaredDifference, OP_Greater,
                 OP_GreaterEqual, OP_Less, OP_LessEqual, OP_Sum, OP_Prod, OP_Max, OP_Min, OP_Cumsum,
                 OP_Cumprod) ||
        (op == OP_Mean && dtype_is_integer(dtype_of(x))))
        return dtype_of(x) == DT_BOOL ? emit_cast(b, x, DT_INT32) : x;
    return as_float(b, x);
}

static struct value *operand(struct function_call *f)
{
    return suited_to(f->b, f->function->op, function_value(f, 0, DT_UNKNOWN));
}

static struct value *float_operand(struct function_call *f)
{
    return as_float(f->b, function_value(f, 0, DT_FLOAT));
}

bool function_unary(struct function_call *f)
{
    return call_return(f->call, emit1(f->b, f->function->op, operand(f)));
}

bool function_round(struct function_call *f)
{
    return function_int(f, 1, 0) == 0 ? function_unary(f) : call_refuse(f->call, "with decimals");
}

bool function_binary(struct function_call *f)
{
    enum op op = f->function->op;
    struct value *operands[2];

    function_operands(f, 0, 2, operands);
    operands[0] = suited_to(f->b, op, operands[0]);
    return call_return(f->call, emit2(f->b, op, operands[0], suited_to(f->b, op, operands[1])));
}

bool function_reduce(struct function_call *f)
{
    struct value *x = operand(f);

    if (f->function->op == OP_Mean && call_dialect(f->call) == KERAS_3)
        x = as_float(f->b, x);
    return call_return(f->call, emit_reduce(f->b, f->function->op, x,
                                            emit_axes(f->b, function_axes(f, 1, rank_of(x))),
                                            config_is_true(f->arguments[2])));
}

bool function_variance(struct function_call *f)
{
    struct builder *b = f->b;
    struct value *x = float_operand(f), *axes = emit_axes(b, function_axes(f, 1, rank_of(x)));
    struct value *squares =
        emit2(b, OP_SquaredDifference, x, emit_reduce(b, OP_Mean, x, axes, true));

    return call_return(
        f->call, emit1(b, f->function->op,
                       emit_reduce(b, OP_Mean, squares, axes, config_is_true(f->arguments[2]))));
}

bool function_norm(struct function_call *f)
{
    struct builder *b = f->b;
    struct value *x = float_operand(f);
    struct axes axes = function_axes(f, 2, rank_of(x));
    const char *name = cJSON_GetStringValue(f->arguments[1]);
    double order = name && is_one_of(name, "euclidean fro")
                       ? 0
                       : read_number(f->call, f->arguments[1], "ord", 0);

    /* Over two axes, a numbered order means a matrix norm. */
    if (order != 0 && (axes.count != 1 || (order != 1 && order != 2)))
        return call_refuse(f->call, "for a norm of this order");
    x = emit_reduce(b, OP_Sum, emit1(b, order == 1 ? OP_Abs : OP_Square, x), emit_axes(b, axes),
                    config_is_true(f->arguments[3]));
    return call_return(f->call, order == 1 ? x : emit1(b, OP_Sqrt, x));
}

bool function_normalize(struct function_call *f)
{
    struct value *x = float_operand(f);
    bool bounds_length = call_dialect(f->call) == KERAS_3;
    double epsilon = read_number(f->call, f->arguments[2], "epsilon", bounds_length ? 1e-7 : 1e-12);

    if (function_int(f, 3, 2) != 2)
        return call_refuse(f->call, "with an order other than 2");
    return call_return(f->call, unit_length(f->b, x, function_axes(f, 1, rank_of(x)),
                                            bounds_length ? epsilon * epsilon : epsilon));
}

/* Without an axis, TensorFlow takes the first, and Keras 3 flattens. */
static int scan_axis(struct function_call *f, struct value **x)
{
    if (f->arguments[1])
        return read_axis(f->call, f->arguments[1], rank_of(*x));
    if (call_dialect(f->call) == KERAS_3)
        *x = emit_reshape(f->b, *x, &SHAPE(UNKNOWN));
    return 0;
}

bool function_arg_extreme(struct function_call *f)
{
    struct value *x = function_value(f, 0, DT_UNKNOWN);
    int axis = scan_axis(f, &x);
    enum dtype dtype = function_dtype(f, 3);
    bool keeps_axis = config_is_true(f->arguments[2]);

    if (keeps_axis && !f->arguments[1])
        return call_refuse(f->call, "with keepdims and no axis");
    if (dtype == DT_UNKNOWN)
        dtype = call_dialect(f->call) == KERAS_3 ? DT_INT32 : DT_INT64;
    x = emit(f->b, f->function->op, VALUES(x, emit_int(f->b, axis)),
             ATTRS(TYPE_ATTR("output_type", dtype)));
    return call_return(f->call, keeps_axis ? emit_expand(f->b, x, axis) : x);
}

bool function_scan(struct function_call *f)
{
    struct value *x = operand(f), *axis = emit_int(f->b, scan_axis(f, &x));

    return call_return(f->call, emit(f->b, f->function->op, VALUES(x, axis),
                                     ATTRS(BOOL_ATTR("exclusive", config_is_true(f->arguments[2])),
                                           BOOL_ATTR("reverse", config_is_true(f->arguments[3])))));
}

bool function_add_n(struct function_call *f)
{
    struct value *sum = NULL;

    json_for_each_item (item, f->arguments[0]) {
        struct value *term = call_value(f->call, item, sum ? dtype_of(sum) : DT_FLOAT);

        sum = sum ? emit_add(f->b, sum, term) : term;
    }
    return sum ? call_return(f->call, sum) : call_fail(f->call, "it has nothing to add");
}

bool function_clip(struct function_call *f)
{
    struct value *operands[3];

    function_operands(f, 0, 3, operands);
    return call_return(f->call, emit_clamp(f->b, operands[0], operands[1], operands[2]));
}

bool function_where(struct function_call *f)
{
    struct value *condition = emit_cast(f->b, function_value(f, 0, DT_BOOL), DT_BOOL), *choices[2];

    function_operands(f, 1, 2, choices);
    return call_return(f->call, emit3(f->b, OP_SelectV2, condition, choices[0], choices[1]));
}

bool function_cast(struct function_call *f)
{
    enum dtype dtype = function_dtype(f, 1);
    struct value *x = function_value(f, 0, dtype);

    return call_return(f->call, dtype == DT_UNKNOWN ? x : emit_cast(f->b, x, dtype));
}

bool function_matmul(struct function_call *f)
{
    struct value *operands[2];

    function_operands(f, 0, 2, operands);
    return call_return(f->call, emit(f->b, OP_BatchMatMulV2, (struct values){operands, 2},
                                     ATTRS(BOOL_ATTR("adj_x", config_is_true(f->arguments[2])),
                                           BOOL_ATTR("adj_y", config_is_true(f->arguments[3])))));
}

bool function_einsum(struct function_call *f)
{
    const char *equation = cJSON_GetStringValue(f->arguments[2]);
    struct value *operands[2];
    int count = f->arguments[1] ? 2 : 1;

    if (!equation)
        return call_refuse(f->call, "of more than two tensors");
    function_operands(f, 0, count, operands);
    return call_return(f->call, emit(f->b, OP_Einsum, (struct values){operands, count},
                                     ATTRS(STRING_ATTR("equation", equation))));
}

bool function_softmax(struct function_call *f)
{
    struct value *x = float_operand(f);
    int axis = read_axis(f->call, f->arguments[1], rank_of(x));

    if (!f->arguments[1] && call_dialect(f->call) == KERAS_3)
        return call_refuse(f->call, "over all axes");
    if (axis == rank_of(x) - 1)
        f->call->activation =
            activation_named(f->call, f->function->op == OP_Softmax ? "softmax" : "log_softmax");
    return call_return(f->call, softmax_along(f->b, f->function->op, x, axis));
}

bool function_activation(struct function_call *f)
{
    struct layer_call *call = f->call;
    struct activation *activation = &call->activation;
    char *name = snake_case(function_name(call->layer));

    *activation = activation_named(call, config_is_true(f->arguments[4]) ? "approximate_gelu"
                                         : streq(name, "re_lu")          ? "relu"
                                                                         : name);
    free(name);
    activation->alpha = read_number(call, f->arguments[1], "alpha", activation->alpha);
    activation->max_value = read_number(call, f->arguments[2], "max_value", INFINITY);
    activation->threshold = read_number(call, f->arguments[3], "threshold", 0);
    return call_return(call, activate(f->b, activation, float_operand(f)));
}
