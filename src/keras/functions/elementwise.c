/* Element-wise functions and casts. */
#include <float.h>
#include <math.h>

#include "keras/functions/functions.h"

/* Keras 3 casts an operand to a dtype that the op takes. TensorFlow would have rejected it. */
bool function_unary(struct function_call *f)
{
    enum op op = f->function->op;
    struct value *x = function_operand(f, 0);

    if (op == OP_Abs && (dtype_of(x) == DT_BOOL || dtype_is_unsigned(dtype_of(x))))
        return function_return_operand(f);
    if (op == OP_LogicalNot)
        x = emit_cast(f->b, x, DT_BOOL);
    else if (op_among(op, OP_Abs, OP_Neg, OP_Sign, OP_Square))
        x = as_number(f->b, x);
    else if (op != OP_Identity)
        x = function_as_float(f, x);
    return call_return(f->call, emit1(f->b, op, x));
}

bool function_logarithm(struct function_call *f)
{
    struct value *natural = emit1(f->b, OP_Log, function_float(f, 0));

    return call_return(f->call, emit_with_scalar(f->b, OP_RealDiv, natural,
                                                 streq(f->name, "Log2") ? M_LN2 : M_LN10));
}

bool function_exp2(struct function_call *f)
{
    return call_return(f->call, emit_from_scalar(f->b, OP_Pow, 2, function_float(f, 0)));
}

bool function_round(struct function_call *f)
{
    struct builder *b = f->b;
    struct value *x = function_operand(f, 0);
    int64_t decimals = function_int(f, "decimals", 0);
    double factor = pow(10, (double)decimals);

    if (dtype_is_integer(dtype_of(x)) && decimals >= 0)
        return function_return_operand(f);
    if (decimals == 0)
        return call_return(f->call, emit1(b, OP_Round, function_as_float(f, x)));

    struct value *rounded = emit1(b, OP_Round, emit_scaled(b, function_as_float(f, x), factor));

    return call_return(f->call,
                       emit_cast(b, emit_with_scalar(b, OP_RealDiv, rounded, factor), dtype_of(x)));
}

bool function_truncate(struct function_call *f)
{
    struct value *x = function_operand(f, 0);

    if (!dtype_is_float(dtype_of(x)))
        return function_return_operand(f);

    struct value *up = emit1(f->b, OP_Ceil, x), *down = emit1(f->b, OP_Floor, x);

    return call_return(f->call, emit_select(f->b, emit_is_negative(f->b, x), up, down));
}

/* Returns the largest finite value, counting float64 as the float32 that it is in TF.js. */
static double highest(enum dtype dtype)
{
    if (dtype_is_float(dtype))
        return dtype == DT_HALF ? 65504 : FLT_MAX;
    if (dtype == DT_BOOL)
        return 1;
    return ldexp(1, 8 * (int)dtype_size(dtype) - !dtype_is_unsigned(dtype)) - 1;
}

static double lowest(enum dtype dtype)
{
    if (dtype == DT_BOOL || dtype_is_unsigned(dtype))
        return 0;
    return -highest(dtype) - dtype_is_integer(dtype);
}

bool function_nan_to_num(struct function_call *f)
{
    struct builder *b = f->b;
    struct value *x = function_operand(f, 0);
    double nan = function_number(f, "nan", 0);
    double high = function_number(f, "posinf", highest(dtype_of(x)));
    double low = function_number(f, "neginf", lowest(dtype_of(x)));

    if (!dtype_is_float(dtype_of(x)))
        return function_return_operand(f);
    x = emit_scalar_where(b, emit1(b, OP_IsNan, x), nan, x);

    struct value *low_value = emit_scalar(b, dtype_of(x), low);
    struct value *is_positive = emit_with_scalar(b, OP_Greater, x, 0);
    struct value *bound = emit_scalar_where(b, is_positive, high, low_value);

    return call_return(f->call, emit_select(b, emit1(b, OP_IsInf, x), bound, x));
}

/* Says how Keras 3 promotes the operands of the op. */
static unsigned promotion_for(enum op op)
{
    if (op_among(op, OP_RealDiv, OP_DivNoNan))
        return TO_FLOAT;
    if (op == OP_Atan2)
        return STRONG_SCALARS | TO_FLOAT;
    return op_among(op, OP_FloorMod, OP_Equal, OP_NotEqual, OP_Greater, OP_GreaterEqual, OP_Less,
                    OP_LessEqual)
               ? STRONG_SCALARS
               : WEAK_SCALARS;
}

static void binary_operands(struct function_call *f, struct value **pair)
{
    enum op op = f->function->op;

    function_pair(f, 0, promotion_for(op), pair);
    for (int i = 0; i < 2 && op != OP_Equal && op != OP_NotEqual; i++)
        pair[i] = as_number(f->b, pair[i]);
}

bool function_binary(struct function_call *f)
{
    struct value *pair[2];

    binary_operands(f, pair);
    return call_return(f->call, emit2(f->b, f->function->op, pair[0], pair[1]));
}

/* Returns the only axis of x whose size is not 1, or UNKNOWN. */
static int only_long_axis(const struct value *x)
{
    int found = UNKNOWN, count = 0;

    for (int axis = 0; axis < rank_of(x); axis++)
        if (dim_of(x, axis) != 1) {
            found = axis;
            count++;
        }
    return count == 1 && dim_of(x, found) > 1 ? found : UNKNOWN;
}

/*
 * On TensorFlow, Keras 3 takes any y with one long axis for a bias, if it is as long as the last or
 * the second axis of x. It then adds y along that axis, wherever broadcasting would have put it.
 */
static struct value *as_keras_3_adds(struct function_call *f, struct value *x, struct value *y)
{
    const char *backend = f->call->network->model->backend;
    int rank = rank_of(x), long_axis = only_long_axis(y);

    if (long_axis == UNKNOWN || rank < 2 || (backend[0] && !streq(backend, "tensorflow")))
        return y;

    int64_t size = dim_of(y, long_axis);
    int axis = dim_of(x, -1) == size ? rank - 1 : 1;

    if (dim_of(x, axis) != size || (rank_of(y) <= rank && rank_of(y) - long_axis == rank - axis))
        return y;
    call_warn(f->call,
              "Keras on TensorFlow adds this operand as a bias, against the rules of broadcasting, "
              "and so does the converted model",
              "If the model ran on JAX or PyTorch, swap the operands and save it again.");
    return emit_aligned_with(f->b, emit_flatten(f->b, y), x, axis);
}

bool function_add(struct function_call *f)
{
    struct value *pair[2];

    binary_operands(f, pair);
    if (f->in_keras_3)
        pair[1] = as_keras_3_adds(f, pair[0], pair[1]);
    return call_return(f->call, emit_add(f->b, pair[0], pair[1]));
}

bool function_logical(struct function_call *f)
{
    struct value *x = function_value_as(f, function_item(f, 0), DT_BOOL);
    struct value *y = function_value_as(f, function_item(f, 1), DT_BOOL);

    return call_return(f->call, emit2(f->b, f->function->op, x, y));
}

/* max(x, y) + log(1 + exp(-|x - y|)), where equal infinities count as a distance of 0 */
bool function_log_add_exp(struct function_call *f)
{
    struct builder *b = f->b;
    struct value *pair[2];

    function_pair(f, 0, STRONG_SCALARS | TO_FLOAT, pair);

    struct value *distance = emit1(b, OP_Abs, emit_sub(b, pair[0], pair[1]));

    distance = emit_scalar_where(b, emit2(b, OP_Equal, pair[0], pair[1]), 0, distance);

    struct value *excess = emit1(b, OP_Softplus, emit1(b, OP_Neg, distance));

    return call_return(f->call, emit_add(b, emit2(b, OP_Maximum, pair[0], pair[1]), excess));
}

bool function_bias_add(struct function_call *f)
{
    struct value *pair[2];

    function_pair(f, 0, WEAK_SCALARS, pair);
    if (function_channels_first(f) && call_require_rank(f->call, pair[0], 2, MAX_RANK))
        pair[1] = emit_aligned_with(f->b, pair[1], pair[0], 1);
    return call_return(f->call, emit_add(f->b, pair[0], pair[1]));
}

bool function_add_n(struct function_call *f)
{
    const cJSON *list = function_item(f, 0), *first = is_python_list(list) ? list->child : NULL;
    value_vec terms = {0};

    if (function_list(f, first, WEAK_SCALARS, &terms)) {
        struct value *sum = terms.items[0];

        for (int i = 1; i < terms.count; i++)
            sum = emit_add(f->b, sum, terms.items[i]);
        /* A lone term is returned as it is. */
        if (terms.count == 1)
            f->call->output_mask = call_tensor(f->call, first)->mask;
        call_return(f->call, sum);
    }
    vec_free(&terms);
    return call_is_sound(f->call);
}

bool function_clip(struct function_call *f)
{
    const cJSON *items[] = {function_item(f, 0), function_item(f, 1), function_item(f, 2)};
    struct value *values[3];

    function_promote(f, items, 3, WEAK_SCALARS, values);
    for (int i = 0; i < 3; i++)
        values[i] = as_number(f->b, values[i]);
    return call_return(f->call, emit_clamp(f->b, values[0], values[1], values[2]));
}

bool function_where(struct function_call *f)
{
    struct value *condition = function_value_as(f, function_item(f, 0), DT_BOOL), *choices[2];

    if (!function_item(f, 1) && !function_item(f, 2))
        return call_refuse(f->call, "with a condition alone");
    function_pair(f, 1, WEAK_SCALARS, choices);
    return call_return(f->call, emit3(f->b, f->function->op, condition, choices[0], choices[1]));
}

bool function_cast(struct function_call *f)
{
    const cJSON *item = function_item(f, 0);
    enum dtype own = dtype_of(function_value(f, item)), dtype = function_dtype(f, "dtype", own);

    function_forbid(f, "sparse");
    function_forbid(f, "ragged");
    /* A hint applies only to literals. */
    if (config_reference(item, NULL))
        function_ignore(f, "dtype_hint|preferred_dtype");
    return dtype == own ? function_return_operand(f)
                        : call_return(f->call, function_value_as(f, item, dtype));
}

struct value *saturate_cast(struct builder *b, struct value *x, enum dtype dtype)
{
    enum dtype own = dtype_of(x);
    double high = highest(dtype);

    /* The largest int32 is no float32, and must not be rounded up to one. */
    if (dtype_is_float(own) && (double)(float)high > high)
        high = nextafterf((float)high, 0);
    if (dtype_is_float(own) || high < highest(own))
        x = emit_with_scalar(b, OP_Minimum, x, high);
    if (dtype_is_float(own) || lowest(dtype) > lowest(own))
        x = emit_with_scalar(b, OP_Maximum, x, lowest(dtype));
    return emit_cast(b, x, dtype);
}

bool function_saturate_cast(struct function_call *f)
{
    struct value *x = function_operand(f, 0);

    return call_return(f->call, saturate_cast(f->b, x, function_dtype(f, "dtype", dtype_of(x))));
}
