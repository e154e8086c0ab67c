#include "ops/elementwise/arithmetic.h"

#include <complex.h>
#include <math.h>

union number number_load(const struct tensor *tensor, int64_t index)
{
    if (tensor->dtype == DT_COMPLEX64)
        return (union number){.pair = ((const float complex *)tensor->data)[index]};
    if (tensor->dtype == DT_COMPLEX128)
        return (union number){.pair = ((const double complex *)tensor->data)[index]};
    if (dtype_is_float(tensor->dtype))
        return (union number){.real = tensor_get(tensor, index)};
    return (union number){.integer = tensor_get_int(tensor, index)};
}

void number_store(struct tensor *tensor, int64_t index, union number number)
{
    if (tensor->dtype == DT_COMPLEX64)
        ((float complex *)tensor->data)[index] = (float complex)number.pair;
    else if (tensor->dtype == DT_COMPLEX128)
        ((double complex *)tensor->data)[index] = number.pair;
    else if (dtype_is_float(tensor->dtype))
        tensor_set(tensor, index, number.real);
    else
        tensor_set_int(tensor, index, number.integer);
}

union number number_from_int(enum dtype dtype, int64_t value)
{
    if (dtype_is_complex(dtype))
        return (union number){.pair = (double)value};
    if (dtype_is_float(dtype))
        return (union number){.real = (double)value};
    return (union number){.integer = value};
}

int64_t lowest_integer(enum dtype dtype)
{
    return dtype_is_unsigned(dtype) ? 0 : INT64_MIN >> (64 - 8 * dtype_size(dtype));
}

int64_t highest_integer(enum dtype dtype)
{
    if (dtype_is_unsigned(dtype))
        return (int64_t)(UINT64_MAX >> (64 - 8 * dtype_size(dtype)));
    return ~lowest_integer(dtype);
}

int fraction_bits(enum dtype dtype)
{
    return dtype == DT_BFLOAT16 ? 7 : dtype == DT_HALF ? 10 : dtype == DT_FLOAT ? 23 : 52;
}

enum op arithmetic_op(enum op op, enum dtype dtype)
{
    switch (op) {
    case OP_Add:
    case OP_AddN:
    case OP_BiasAdd:
    case OP_BiasAddV1:
        return OP_AddV2;
    case OP_Div:
    case OP_RealDiv:
        return dtype_is_float(dtype) || dtype_is_complex(dtype) ? OP_RealDiv : OP_TruncateDiv;
    case OP_Mod:
        return OP_TruncateMod;
    case OP_LogicalAnd:
        return OP_BitwiseAnd;
    case OP_LogicalOr:
        return OP_BitwiseOr;
    default:
        return op;
    }
}

bool can_combine(enum op op, enum dtype dtype)
{
    switch (op) {
    case OP_BitwiseAnd:
    case OP_BitwiseOr:
        return true;
    case OP_MulNoNan:
    case OP_DivNoNan:
    case OP_Xdivy:
    case OP_Xlogy:
    case OP_Xlog1py:
        return dtype_is_float(dtype) || dtype_is_complex(dtype);
    case OP_FloorDiv:
    case OP_TruncateDiv:
        return !dtype_is_complex(dtype);
    default:
        return dtype_is_plain(dtype) && dtype != DT_BOOL;
    }
}

static double floor_mod(double x, double y)
{
    double rest = fmod(x, y);

    return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

static double combine_reals(enum op op, double x, double y)
{
    switch (op) {
    case OP_AddV2:
        return x + y;
    case OP_Sub:
        return x - y;
    case OP_Mul:
        return x * y;
    case OP_MulNoNan:
        return y == 0 ? 0 : x * y;
    case OP_RealDiv:
        return x / y;
    case OP_DivNoNan:
        return y == 0 ? 0 : x / y;
    case OP_FloorDiv:
        return floor(x / y);
    case OP_TruncateDiv:
        return trunc(x / y);
    case OP_FloorMod:
        return floor_mod(x, y);
    case OP_TruncateMod:
        return fmod(x, y);
    case OP_Maximum:
        return isnan(y) || x < y ? y : x;
    case OP_Minimum:
        return isnan(y) || x > y ? y : x;
    case OP_Pow:
        return pow(x, y);
    case OP_SquaredDifference:
        return (x - y) * (x - y);
    case OP_Atan2:
        return atan2(x, y);
    case OP_Xdivy:
        return x == 0 ? 0 : x / y;
    case OP_Xlogy:
        return x == 0 ? 0 : x * log(y);
    case OP_Xlog1py:
        return x == 0 ? 0 : x * log1p(y);
    default: /* Prelu */
        return x < 0 ? x * y : x;
    }
}

static double complex combine_pairs(enum op op, double complex x, double complex y)
{
    switch (op) {
    case OP_AddV2:
        return x + y;
    case OP_Sub:
        return x - y;
    case OP_Mul:
        return x * y;
    case OP_MulNoNan:
        return y == 0 ? 0 : x * y;
    case OP_RealDiv:
        return x / y;
    case OP_DivNoNan:
        return y == 0 ? 0 : x / y;
    case OP_Pow:
        return y == 0 ? 1 : cpow(x, y);
    case OP_SquaredDifference:
        return conj(x - y) * (x - y);
    case OP_Xdivy:
        return x == 0 ? 0 : x / y;
    case OP_Xlogy:
        return x == 0 ? 0 : x * clog(y);
    default: /* Xlog1py */
        return x == 0 ? 0 : x * clog(1 + y);
    }
}

static uint64_t integer_power(uint64_t base, uint64_t exponent)
{
    uint64_t power = 1;

    for (; exponent > 0; exponent >>= 1, base *= base)
        if (exponent & 1)
            power *= base;
    return power;
}

static int64_t divide_integers(enum op op, enum dtype dtype, int64_t x, int64_t y)
{
    bool wants_rest = op == OP_FloorMod || op == OP_TruncateMod;

    if (dtype == DT_UINT64)
        return (int64_t)(wants_rest ? (uint64_t)x % (uint64_t)y : (uint64_t)x / (uint64_t)y);
    if (y == -1) /* the lowest number would overflow */
        return wants_rest ? 0 : (int64_t)(0 - (uint64_t)x);

    bool steps_down = (op == OP_FloorDiv || op == OP_FloorMod) && x % y != 0 && (x < 0) != (y < 0);

    return wants_rest ? x % y + (steps_down ? y : 0) : x / y - steps_down;
}

/* TensorFlow clamps the distance to the width of the dtype. */
static int64_t shift_integer(enum op op, enum dtype dtype, int64_t x, int64_t distance)
{
    uint64_t most = 8 * dtype_size(dtype) - 1;
    uint64_t bits = distance < 0 && dtype != DT_UINT64 ? 0 : MIN((uint64_t)distance, most);

    if (op == OP_LeftShift)
        return (int64_t)((uint64_t)x << bits);
    return dtype == DT_UINT64 ? (int64_t)((uint64_t)x >> bits) : x >> bits;
}

static int64_t combine_integers(enum op op, enum dtype dtype, int64_t x, int64_t y)
{
    uint64_t a = (uint64_t)x, b = (uint64_t)y; /* these wrap, where int64 would overflow */
    bool is_less = dtype == DT_UINT64 ? a < b : x < y;

    switch (op) {
    case OP_AddV2:
        return (int64_t)(a + b);
    case OP_Sub:
        return (int64_t)(a - b);
    case OP_Mul:
        return (int64_t)(a * b);
    case OP_SquaredDifference:
        return (int64_t)((a - b) * (a - b));
    case OP_Pow:
        return (int64_t)integer_power(a, b);
    case OP_Maximum:
        return is_less ? y : x;
    case OP_Minimum:
        return is_less ? x : y;
    case OP_BitwiseAnd:
        return x & y;
    case OP_BitwiseOr:
        return x | y;
    case OP_BitwiseXor:
        return x ^ y;
    case OP_LeftShift:
    case OP_RightShift:
        return shift_integer(op, dtype, x, y);
    default:
        return divide_integers(op, dtype, x, y);
    }
}

union number number_combine(enum op op, enum dtype dtype, union number x, union number y)
{
    if (dtype_is_float(dtype))
        return (union number){.real = combine_reals(op, x.real, y.real)};
    if (dtype_is_complex(dtype))
        return (union number){.pair = combine_pairs(op, x.pair, y.pair)};
    return (union number){.integer = combine_integers(op, dtype, x.integer, y.integer)};
}

void combine_into(enum op op, struct tensor *to, int64_t to_index, const struct tensor *from,
                  int64_t from_index, int64_t count)
{
    if (op == OP_Identity) {
        tensor_copy(to, to_index, from, from_index, count);
    } else if (op == OP_AddV2 && to->dtype == DT_FLOAT) {
        for (int64_t i = 0; i < count; i++)
            to->f32[to_index + i] += from->f32[from_index + i];
    } else {
        for (int64_t i = 0; i < count; i++)
            number_store(to, to_index + i,
                         number_combine(op, to->dtype, number_load(to, to_index + i),
                                        number_load(from, from_index + i)));
    }
}
