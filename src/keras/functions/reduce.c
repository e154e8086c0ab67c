/* Reductions, norms and scans. */
#include <math.h>

#include "keras/functions/functions.h"

static bool keeps_dims(struct function_call *f)
{
    return function_flag(f, "keepdims|keep_dims");
}

/* Reduces x as the call's axis and keepdims say. */
static struct value *reduce(struct function_call *f, enum op op, struct value *x)
{
    return emit_reduce(f->b, op, x, emit_axes(f->b, function_axes(f, rank_of(x))), keeps_dims(f));
}

static struct value *reduce_keeping_dims(struct function_call *f, enum op op, struct value *x)
{
    return emit_reduce(f->b, op, x, emit_axes(f->b, function_axes(f, rank_of(x))), true);
}

/* Returns the dtype in which Keras 3 sums and multiplies. */
static enum dtype accumulator(enum dtype dtype)
{
    if (dtype_is_float(dtype) || dtype_size(dtype) >= 4)
        return dtype;
    return dtype_is_unsigned(dtype) ? DT_UINT32 : DT_INT32;
}

bool function_reduce(struct function_call *f)
{
    enum op op = f->function->op;
    struct value *x = function_operand(f, 0);

    if (op == OP_Any || op == OP_All)
        x = emit_cast(f->b, x, DT_BOOL);
    else if (f->in_keras_3 && op == OP_Mean)
        x = function_as_float(f, x);
    else if (f->in_keras_3 && !function_option(f, "dtype"))
        x = emit_cast(f->b, x, accumulator(dtype_of(x)));
    else if (function_dtype(f, "dtype", dtype_of(x)) != dtype_of(x))
        return call_refuse(f->call, "with a dtype, on which Keras's back ends disagree,");
    return call_return(f->call, reduce(f, op, x));
}

bool function_extreme(struct function_call *f)
{
    enum op op = f->function->op;
    const cJSON *initial = function_option(f, "initial");
    struct value *x = function_operand(f, 0), *y = reduce(f, op, as_number(f->b, x));

    if (initial)
        y = emit2(f->b, op == OP_Max ? OP_Maximum : OP_Minimum, y,
                  function_value_as(f, initial, dtype_of(y)));
    return call_return(f->call, emit_cast(f->b, y, dtype_of(x)));
}

static struct value *variance(struct function_call *f, struct value *x)
{
    struct value *mean = reduce_keeping_dims(f, OP_Mean, x);

    return reduce(f, OP_Mean, emit2(f->b, OP_SquaredDifference, x, mean));
}

bool function_variance(struct function_call *f)
{
    return call_return(f->call, emit1(f->b, f->function->op, variance(f, function_float(f, 0))));
}

bool function_moments(struct function_call *f)
{
    struct value *x = function_operand(f, 0);

    function_ignore(f, "synchronized");
    return call_return(f->call, reduce(f, OP_Mean, x)) && call_return(f->call, variance(f, x));
}

bool function_average(struct function_call *f)
{
    struct value *pair[2];

    if (!function_item(f, 1))
        return call_return(f->call, reduce(f, OP_Mean, function_float(f, 0)));
    function_pair(f, 0, STRONG_SCALARS | TO_FLOAT, pair);

    struct value *x = pair[0], *weights = pair[1];
    struct axes axes = function_axes(f, rank_of(x));
    bool lines_up = rank_of(weights) == rank_of(x);
    struct value *total =
        emit_reduce(f->b, OP_Sum, weights,
                    emit_axes(f->b, lines_up ? axes : axes_between(0, rank_of(weights))), false);

    if (!lines_up && function_axis_item(f)) {
        if (axes.count != 1 || rank_of(weights) != 1)
            return call_refuse(f->call, "with weights of this shape");
        weights = emit_aligned_with(f->b, weights, x, (int)axes.at[0]);
    }
    return call_return(f->call,
                       emit_div(f->b, reduce(f, OP_Sum, emit_mul(f->b, x, weights)), total));
}

/* log(sum(exp(x - m))) + m, where m is the maximum if that is finite, and otherwise 0 */
bool function_log_sum_exp(struct function_call *f)
{
    struct builder *b = f->b;
    struct value *x = function_float(f, 0), *largest = reduce_keeping_dims(f, OP_Max, x);

    largest = emit_scalar_where(b, emit1(b, OP_IsInf, largest), 0, largest);

    struct value *sum = reduce(f, OP_Sum, emit1(b, OP_Exp, emit_sub(b, x, largest)));

    /* Reducing the maximum again only drops its axes of size 1. */
    return call_return(f->call, emit_add(b, emit1(b, OP_Log, sum), reduce(f, OP_Max, largest)));
}

bool function_count_nonzero(struct function_call *f)
{
    struct value *is_nonzero = emit_cast(f->b, function_operand(f, 0), DT_BOOL);
    struct value *count = reduce(f, OP_Sum, as_number(f->b, is_nonzero));

    return call_return(f->call, emit_cast(f->b, count, function_dtype(f, "dtype", DT_INT32)));
}

typedef struct value *reducer(struct function_call *f, enum op op, struct value *x);

static struct value *vector_norm(struct function_call *f, reducer *over_axes, struct value *x,
                                 double order)
{
    struct builder *b = f->b;

    if (order == 2)
        return emit1(b, OP_Sqrt, over_axes(f, OP_Sum, emit1(b, OP_Square, x)));
    if (order == 0)
        return over_axes(f, OP_Sum, emit_cast(b, emit_cast(b, x, DT_BOOL), dtype_of(x)));
    x = emit1(b, OP_Abs, x);
    if (order == 1 || isinf(order))
        return over_axes(f, order == 1 ? OP_Sum : order > 0 ? OP_Max : OP_Min, x);
    x = over_axes(f, OP_Sum, emit_with_scalar(b, OP_Pow, x, order));
    return emit_with_scalar(b, OP_Pow, x, 1 / order);
}

/* Two axes mean a matrix norm. If none is given, TensorFlow takes any tensor for a vector. */
static bool is_over_matrices(struct function_call *f, const struct value *x)
{
    return function_axes(f, rank_of(x)).count > 1 && (f->in_keras_3 || function_axis_item(f));
}

bool function_norm(struct function_call *f)
{
    struct value *x = function_float(f, 0);
    const cJSON *item = function_option(f, "ord");
    bool is_euclidean =
        !item || (cJSON_IsString(item) && is_one_of(item->valuestring, "euclidean fro"));

    if (!is_euclidean && (!cJSON_IsNumber(item) || is_over_matrices(f, x)))
        return call_refuse(f->call, "for a matrix norm with this ord");
    return call_return(f->call, vector_norm(f, reduce, x, is_euclidean ? 2 : item->valuedouble));
}

bool function_normalize(struct function_call *f)
{
    struct value *x = function_float(f, 0);
    double epsilon = function_number(f, "epsilon", f->in_keras_3 ? 1e-7 : 1e-12);
    int64_t order = function_int(f, "order", 2);

    /* Keras 3's epsilon bounds the length, and TensorFlow's its square. */
    if (order == 2)
        return call_return(f->call, unit_length(f->b, x, function_axes(f, rank_of(x)),
                                                f->in_keras_3 ? epsilon * epsilon : epsilon));
    if (is_over_matrices(f, x))
        return call_refuse(f->call, "by a matrix norm of this order");

    struct value *length = vector_norm(f, reduce_keeping_dims, x, (double)order);

    return call_return(f->call,
                       emit_div(f->b, x, emit_with_scalar(f->b, OP_Maximum, length, epsilon)));
}

bool function_arg_extreme(struct function_call *f)
{
    struct value *x = as_number(f->b, function_operand(f, 0));
    int rank = rank_of(x), axis = function_axis_or_flat(f, &x);
    int restored = !keeps_dims(f) ? 0 : function_axis_item(f) ? 1 : rank;
    enum dtype dtype = function_dtype(f, "output_type", f->in_keras_3 ? DT_INT32 : DT_INT64);

    x = emit(f->b, f->function->op, VALUES(x, emit_int(f->b, axis)),
             ATTRS(TYPE_ATTR("output_type", dtype)));
    for (int i = 0; i < restored; i++)
        x = emit_expand(f->b, x, axis);
    return call_return(f->call, x);
}

bool function_scan(struct function_call *f)
{
    struct value *x = function_operand(f, 0);

    x = as_number(f->b, emit_cast(f->b, x, function_dtype(f, "dtype", dtype_of(x))));

    struct value *axis = emit_int(f->b, function_axis_or_flat(f, &x));

    return call_return(f->call, emit(f->b, f->function->op, VALUES(x, axis),
                                     ATTRS(BOOL_ATTR("exclusive", function_flag(f, "exclusive")),
                                           BOOL_ATTR("reverse", function_flag(f, "reverse")))));
}
