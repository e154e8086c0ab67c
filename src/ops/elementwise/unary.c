/* Element-wise functions of one tensor. */
#include <complex.h>

#include "ops/core/broadcast.h"
#include "ops/core/ops.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/float_loops.h"
#include "ops/elementwise/float_math.h"
#include "ops/signal/fourier.h"

/* From here on, the series for Lgamma and Digamma are as good as doubles. */
enum { ASYMPTOTIC_FROM = 100 };

static double real_digamma(double x)
{
    double sum = 0;

    if (x <= 0) {
        sum = x == rint(x) ? NAN : -FULL_TURN / 2 / tan(FULL_TURN / 2 * (x - rint(x)));
        x = 1 - x;
    }
    while (x < ASYMPTOTIC_FROM)
        sum -= 1 / x++;

    double w = 1 / (x * x);

    return sum + log(x) - 0.5 / x - w * (1.0 / 12 - w * (1.0 / 120 - w / 252));
}

static double stirling_series(double z)
{
    return (z - 0.5) * log(z) - z + log(FULL_TURN) / 2 + (1.0 / 12 - 1 / (360 * z * z)) / z;
}

/* lgamma() itself writes a global, which threads must not. */
static double real_lgamma(double x)
{
    double sine = fabs(sin(FULL_TURN / 2 * (x - rint(x)))), z = x < 0 ? 1 - x : x;
    double y = z < ASYMPTOTIC_FROM ? log(tgamma(z)) : isinf(z) ? z : stirling_series(z);

    return x < 0 ? log(FULL_TURN / 2 / sine) - y : y;
}

/* Each defines a function that libm lacks, for the table below. */
#define DEFINE(type, name, formula)                                                                \
    static type name(type x)                                                                       \
    {                                                                                              \
        return formula;                                                                            \
    }

DEFINE(double, real_elu, x < 0 ? expm1(x) : x)
DEFINE(double, real_negative, -x)
DEFINE(double, real_reciprocal, 1 / x)
DEFINE(double, real_relu, x < 0 ? 0 : x)
DEFINE(double, real_relu6, x > 6 ? 6 : real_relu(x))
DEFINE(double, real_rsqrt, 1 / sqrt(x))
DEFINE(double, real_selu, x < 0 ? SELU_SCALE_ALPHA * expm1(x) : SELU_SCALE * x)
DEFINE(double, real_sigmoid, 1 / (1 + exp(-x)))
DEFINE(double, real_sign, x > 0 ? 1 : x < 0 ? -1 : x)
DEFINE(double, real_softplus, real_relu(x) + log1p(exp(-fabs(x))))
DEFINE(double, real_softsign, x / (fabs(x) + 1))
DEFINE(double, real_square, (x * x))
DEFINE(double complex, complex_expm1, cexp(x) - 1)
DEFINE(double complex, complex_log1p, clog(1 + x))
DEFINE(double complex, complex_negative, -x)
DEFINE(double complex, complex_reciprocal, 1 / x)
DEFINE(double complex, complex_rsqrt, 1 / csqrt(x))
DEFINE(double complex, complex_sigmoid, 1 / (1 + cexp(-x)))
DEFINE(double complex, complex_sign, x == 0 ? 0 : x / cabs(x))
DEFINE(double complex, complex_square, (x * x))

/* Float32 without a vectorized loop is computed in double too, which hides libm's last bits. */
static const struct {
    double (*real)(double);
    double complex (*pair)(double complex);
    bool takes_integers;
} functions[OP_COUNT] = {
    [OP_Abs] = {fabs, NULL, true},
    [OP_Acos] = {acos, cacos, false},
    [OP_Acosh] = {acosh, cacosh, false},
    [OP_Asin] = {asin, casin, false},
    [OP_Asinh] = {asinh, casinh, false},
    [OP_Atan] = {atan, catan, false},
    [OP_Atanh] = {atanh, catanh, false},
    [OP_Ceil] = {ceil, NULL, false},
    [OP_Cos] = {cos, ccos, false},
    [OP_Cosh] = {cosh, ccosh, false},
    [OP_Digamma] = {real_digamma, NULL, false},
    [OP_Elu] = {real_elu, NULL, false},
    [OP_Erf] = {erf, NULL, false},
    [OP_Erfc] = {erfc, NULL, false},
    [OP_Exp] = {exp, cexp, false},
    [OP_Expm1] = {expm1, complex_expm1, false},
    [OP_Floor] = {floor, NULL, false},
    [OP_Inv] = {real_reciprocal, complex_reciprocal, false},
    [OP_Invert] = {NULL, NULL, true},
    [OP_Lgamma] = {real_lgamma, NULL, false},
    [OP_Log] = {log, clog, false},
    [OP_Log1p] = {log1p, complex_log1p, false},
    [OP_LogicalNot] = {NULL, NULL, true},
    [OP_Neg] = {real_negative, complex_negative, true},
    [OP_Reciprocal] = {real_reciprocal, complex_reciprocal, false},
    [OP_Relu] = {real_relu, NULL, true},
    [OP_Relu6] = {real_relu6, NULL, true},
    [OP_Rint] = {rint, NULL, false},
    [OP_Round] = {rint, NULL, true},
    [OP_Rsqrt] = {real_rsqrt, complex_rsqrt, false},
    [OP_Selu] = {real_selu, NULL, false},
    [OP_Sigmoid] = {real_sigmoid, complex_sigmoid, false},
    [OP_Sign] = {real_sign, complex_sign, true},
    [OP_Sin] = {sin, csin, false},
    [OP_Sinh] = {sinh, csinh, false},
    [OP_Softplus] = {real_softplus, NULL, false},
    [OP_Softsign] = {real_softsign, NULL, false},
    [OP_Sqrt] = {sqrt, csqrt, false},
    [OP_Square] = {real_square, complex_square, true},
    [OP_Tan] = {tan, ctan, false},
    [OP_Tanh] = {tanh, ctanh, false},
};

static int64_t map_integer(enum op op, enum dtype dtype, int64_t x)
{
    bool is_negative = x < 0 && dtype != DT_UINT64;
    uint64_t bits = (uint64_t)x;

    switch (op) {
    case OP_Abs:
        return is_negative ? (int64_t)-bits : x;
    case OP_Invert:
        return ~x;
    case OP_LogicalNot:
        return !x;
    case OP_Neg:
        return (int64_t)-bits;
    case OP_Relu:
        return is_negative ? 0 : x;
    case OP_Relu6:
        return is_negative ? 0 : (int64_t)MIN(bits, 6);
    case OP_Sign:
        return is_negative ? -1 : x != 0;
    case OP_Square:
        return (int64_t)(bits * bits);
    default: /* Round */
        return x;
    }
}

bool shape_unary(struct shape_call *call)
{
    enum op op = call->node->op;
    enum dtype dtype = call->in[0].dtype;

    if (dtype_is_complex(dtype) ? !functions[op].pair
                                : !dtype_is_float(dtype) && !functions[op].takes_integers)
        return bad_input(call->err, "%s cannot take %s", op_name(op), dtype_name(dtype));
    return shape_same(call);
}

static void map_range(void *context, int64_t begin, int64_t end)
{
    const struct kernel_call *call = context;
    const struct tensor *in = call->in[0];
    struct tensor *out = call->out[0];
    enum op op = call->node->op;
    float alpha = op == OP_LeakyRelu ? attr_float(call->node, "alpha") : 0;

    if (in->dtype == DT_FLOAT &&
        float_loops(call->runtime->fast_simd)
            ->map(op, alpha, out->f32 + begin, in->f32 + begin, end - begin))
        return;
    for (int64_t i = begin; i < end; i++) {
        union number x = number_load(in, i);

        if (op == OP_LeakyRelu)
            x.real *= x.real > 0 ? 1 : alpha;
        else if (dtype_is_float(in->dtype))
            x.real = functions[op].real(x.real);
        else if (dtype_is_complex(in->dtype))
            x.pair = functions[op].pair(x.pair);
        else
            x.integer = map_integer(op, in->dtype, x.integer);
        number_store(out, i, x);
    }
}

bool cpu_unary(struct kernel_call *call)
{
    parallel_for(call->runtime->pool, call->out[0]->count, ELEMENTWISE_GRAIN, map_range, call);
    return true;
}

bool shape_classify(struct shape_call *call)
{
    call->out[0].dtype = DT_BOOL;
    return shape_same(call);
}

bool cpu_classify(struct kernel_call *call)
{
    enum op op = call->node->op;

    for (int64_t i = 0; i < call->out[0]->count; i++) {
        double x = tensor_get(call->in[0], i);

        call->out[0]->u8[i] = (op == OP_IsNan   ? isnan(x)
                               : op == OP_IsInf ? isinf(x)
                                                : isfinite(x)) != 0;
    }
    return true;
}

bool shape_bucketize(struct shape_call *call)
{
    const struct attr *boundaries = attr_get(call->node, "boundaries");

    call->out[0].dtype = DT_INT32;
    for (int i = 1; i < boundaries->count; i++)
        if (boundaries->floats[i] < boundaries->floats[i - 1])
            return bad_input(call->err, "the boundaries are not sorted");
    return shape_same(call);
}

/* Counts the boundaries that are not above each element. Integers are compared as float32. */
bool cpu_bucketize(struct kernel_call *call)
{
    const struct attr *boundaries = attr_get(call->node, "boundaries");

    for (int64_t i = 0; i < call->out[0]->count; i++) {
        double x = tensor_get(call->in[0], i);
        int low = 0, high = boundaries->count;

        if (call->in[0]->dtype != DT_DOUBLE)
            x = (float)x;
        while (low < high) {
            int middle = low + (high - low) / 2;

            if (x < boundaries->floats[middle])
                high = middle;
            else
                low = middle + 1;
        }
        call->out[0]->i32[i] = low;
    }
    return true;
}
