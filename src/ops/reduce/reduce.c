/* Reductions and scans. */
#include <complex.h>
#include <math.h>

#include "ops/core/broadcast.h"
#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/float_loops.h"

enum { COLUMN_BLOCK = 256 };

/* A tensor seen as [outer, length, inner], to be worked on along the middle axis. */
struct lines {
    int64_t outer, length, inner;
};

static struct lines lines_along(const struct shape *shape, int begin, int end)
{
    return (struct lines){shape_product(shape, 0, begin), shape_product(shape, begin, end),
                          shape_product(shape, end, shape->rank)};
}

/* Where the line with this number starts. Its elements are `inner` apart. */
static int64_t line_start(struct lines lines, int64_t line)
{
    return line / lines.inner * lines.length * lines.inner + line % lines.inner;
}

bool shape_reduce(struct shape_call *call)
{
    const struct shape *in = &call->in[0].shape;
    struct shape *out = &call->out[0].shape;
    bool keeps = attr_bool(call->node, "keep_dims"), reduced[MAX_RANK] = {0};
    struct ints axes;

    if (shape_elements(&call->in[1].shape) > MAX_INTS)
        return unsupported(call->err, "there are more than %d axes to reduce", MAX_INTS);
    if (in->rank == UNKNOWN)
        return true;
    if (!type_ints(&call->in[1], &axes)) {
        if (call->in[1].value)
            return bad_input(call->err, "an axis is out of range");
        if (keeps || (axes.count != UNKNOWN && axes.count <= in->rank))
            *out = shape_of_rank(keeps ? in->rank : in->rank - axes.count);
        return true;
    }
    if (!require_axes(call, 1, true, reduced))
        return false;
    *out = SCALAR_SHAPE;
    for (int axis = 0; axis < in->rank; axis++)
        if (keeps || !reduced[axis])
            shape_append(out, reduced[axis] ? 1 : in->dims[axis]);
    return true;
}

static enum op combining_op(enum op op)
{
    switch (op) {
    case OP_Prod:
    case OP_Cumprod:
        return OP_Mul;
    case OP_Max:
        return OP_Maximum;
    case OP_Min:
        return OP_Minimum;
    case OP_All:
        return OP_BitwiseAnd;
    case OP_Any:
        return OP_BitwiseOr;
    default:
        return OP_AddV2;
    }
}

/* What combining no elements gives. */
static union number neutral_element(enum op op, enum dtype dtype)
{
    if (op != OP_Maximum && op != OP_Minimum)
        return number_from_int(dtype, op == OP_Mul || op == OP_BitwiseAnd);
    if (dtype_is_float(dtype))
        return (union number){.real = op == OP_Maximum ? -INFINITY : INFINITY};
    return number_from_int(dtype,
                           op == OP_Maximum ? lowest_integer(dtype) : highest_integer(dtype));
}

struct folding {
    enum op op;
    struct lines lines;
    const struct tensor *in;
    struct tensor *out;
    const struct float_loops *loops;
};

static void fold_numbers(void *context, int64_t begin, int64_t end)
{
    const struct folding *f = context;
    enum dtype dtype = f->in->dtype;

    for (int64_t line = begin; line < end; line++) {
        union number total = neutral_element(f->op, dtype);
        int64_t at = line_start(f->lines, line);

        for (int64_t i = 0; i < f->lines.length; i++, at += f->lines.inner)
            total = number_combine(f->op, dtype, total, number_load(f->in, at));
        number_store(f->out, line, total);
    }
}

static void fold_float_rows(void *context, int64_t begin, int64_t end)
{
    const struct folding *f = context;

    for (int64_t line = begin; line < end; line++)
        f->out->f32[line] =
            (float)f->loops->fold(f->op, f->in->f32 + line * f->lines.length, f->lines.length);
}

/* Folds `width` neighbouring lines at once. */
static void fold_float_block(const struct folding *f, int64_t line, int64_t width)
{
    const float *in = f->in->f32 + line_start(f->lines, line);
    float *out = f->out->f32 + line;
    double totals[COLUMN_BLOCK] = {0};

    if (f->op != OP_AddV2) {
        memcpy(out, in, (size_t)width * sizeof *out);
        for (int64_t i = 1; i < f->lines.length; i++)
            f->loops->combine(f->op, out, (struct float_operand){out, false},
                              (struct float_operand){in + i * f->lines.inner, false}, width);
        return;
    }
    for (int64_t i = 0; i < f->lines.length; i++)
        f->loops->accumulate(totals, in + i * f->lines.inner, width);
    for (int64_t i = 0; i < width; i++)
        out[i] = (float)totals[i];
}

static void fold_float_columns(void *context, int64_t begin, int64_t end)
{
    const struct folding *f = context;

    for (int64_t line = begin, width; line < end; line += width) {
        width = MIN(MIN(end - line, COLUMN_BLOCK), f->lines.inner - line % f->lines.inner);
        fold_float_block(f, line, width);
    }
}

/* Reduces the axes [begin, end) of a tensor that is not empty, and keeps them with size 1. */
static struct tensor *fold_axes(struct runtime *runtime, enum op op, const struct tensor *in,
                                int begin, int end)
{
    struct folding f = {op, lines_along(&in->shape, begin, end), in, NULL,
                        float_loops(runtime->fast_simd)};
    struct shape shape = in->shape;
    int64_t grain = ELEMENTWISE_GRAIN / f.lines.length;

    for (int axis = begin; axis < end; axis++)
        shape.dims[axis] = 1;
    f.out = tensor_new(in->dtype, &shape);
    if (in->dtype != DT_FLOAT || op == OP_Mul)
        parallel_for(runtime->pool, f.out->count, grain, fold_numbers, &f);
    else if (f.lines.inner == 1)
        parallel_for(runtime->pool, f.out->count, grain, fold_float_rows, &f);
    else
        parallel_for(runtime->pool, f.out->count, MAX(grain, COLUMN_BLOCK), fold_float_columns, &f);
    return f.out;
}

/* Sums of narrow types are kept wider, so that a mean is right even where the sum would wrap. */
static enum dtype working_dtype(enum op op, enum dtype dtype)
{
    if (dtype == DT_HALF || dtype == DT_BFLOAT16)
        return DT_FLOAT;
    return op == OP_Mean && dtype_is_integer(dtype) && dtype != DT_UINT64 ? DT_INT64 : dtype;
}

static struct tensor *squared_sizes(const struct tensor *in, enum dtype dtype)
{
    struct tensor *squares = tensor_new(dtype, &in->shape);
    const union number zero = number_from_int(dtype, 0);

    for (int64_t i = 0; i < in->count; i++)
        number_store(squares, i,
                     number_combine(OP_SquaredDifference, dtype, number_load(in, i), zero));
    return squares;
}

/* Takes over `totals`, and folds each run of neighbouring reduced axes in one step. */
static struct tensor *fold_marked_axes(struct runtime *runtime, enum op op, struct tensor *totals,
                                       const bool reduced[MAX_RANK])
{
    for (int end = totals->shape.rank, begin; end > 0; end = begin - 1) {
        for (begin = end; begin > 0 && reduced[begin - 1];)
            begin--;
        if (shape_product(&totals->shape, begin, end) > 1) {
            struct tensor *folded = fold_axes(runtime, op, totals, begin, end);

            tensor_release(totals);
            totals = folded;
        }
    }
    return totals;
}

static union number finish(enum op op, enum dtype dtype, union number total, int64_t length)
{
    bool is_integer = !dtype_is_float(dtype) && !dtype_is_complex(dtype);

    if (op == OP_Mean && (length > 0 || !is_integer))
        return number_combine(arithmetic_op(OP_Div, dtype), dtype, total,
                              number_from_int(dtype, length));
    if (op == OP_EuclideanNorm && is_integer)
        total.integer = (int64_t)sqrt((double)MAX(total.integer, 0));
    else if (op == OP_EuclideanNorm && dtype_is_complex(dtype))
        total.pair = csqrt(total.pair);
    else if (op == OP_EuclideanNorm)
        total.real = sqrt(total.real);
    return total;
}

bool cpu_reduce(struct kernel_call *call)
{
    const struct tensor *in = call->in[0];
    struct tensor *out = call->out[0], *totals = NULL;
    enum op op = call->node->op;
    enum dtype dtype = working_dtype(op, in->dtype);
    bool reduced[MAX_RANK] = {0};
    int64_t length = in->count / out->count;

    for (int64_t i = 0; i < call->in[1]->count; i++)
        reduced[checked_axis(call->in[1], i, in->shape.rank)] = true;
    if (length > 0)
        totals = fold_marked_axes(
            call->runtime, combining_op(op),
            op == OP_EuclideanNorm ? squared_sizes(in, dtype) : tensor_cast(in, dtype), reduced);
    if (totals && op != OP_Mean && op != OP_EuclideanNorm) {
        tensor_convert(out, totals);
    } else if (totals && op == OP_Mean && out->dtype == DT_FLOAT) {
        float_loops(call->runtime->fast_simd)
            ->combine(OP_RealDiv, out->f32, (struct float_operand){totals->f32, false},
                      (struct float_operand){&(float){(float)length}, true}, out->count);
    } else {
        for (int64_t i = 0; i < out->count; i++) {
            union number total =
                totals ? number_load(totals, i) : neutral_element(combining_op(op), dtype);

            number_store(out, i, finish(op, dtype, total, length));
        }
    }
    tensor_release(totals);
    return true;
}

/* Reads input 1 as an axis of input 0. It is UNKNOWN until both are known. */
static bool read_axis(struct shape_call *call, int *axis)
{
    return require_rank_at_least(call, 0, 1) &&
           axis_from_input(call, 1, call->in[0].shape.rank, axis);
}

static struct lines lines_of_call(const struct kernel_call *call)
{
    const struct shape *shape = &call->in[0]->shape;
    int axis = checked_axis(call->in[1], 0, shape->rank);

    return lines_along(shape, axis, axis + 1);
}

bool shape_arg_extreme(struct shape_call *call)
{
    const struct type *in = &call->in[0];
    int axis;

    call->out[0].dtype = attr_dtype(call->node, "output_type");
    if (!dtype_is_plain(in->dtype) || dtype_is_complex(in->dtype) ||
        !dtype_is_integer(call->out[0].dtype))
        return bad_input(call->err, "%s cannot take %s and give %s", call->node->op_name,
                         dtype_name(in->dtype), dtype_name(call->out[0].dtype));
    if (!read_axis(call, &axis))
        return false;
    if (axis == UNKNOWN) {
        call->out[0].shape =
            shape_of_rank(in->shape.rank == UNKNOWN ? UNKNOWN : in->shape.rank - 1);
        return true;
    }
    call->out[0].shape = in->shape;
    shape_remove(&call->out[0].shape, axis);
    return in->shape.dims[axis] != 0 || bad_input(call->err, "axis %d is empty", axis);
}

/* NaN is beaten by everything. */
static bool real_beats(double x, double best, bool wants_max)
{
    return (wants_max ? x > best : x < best) || (isnan(best) && !isnan(x));
}

static bool beats(const struct tensor *in, int64_t at, int64_t best, bool wants_max)
{
    if (in->dtype == DT_FLOAT)
        return real_beats(in->f32[at], in->f32[best], wants_max);
    if (in->dtype != DT_INT64 && in->dtype != DT_UINT64)
        return real_beats(tensor_get(in, at), tensor_get(in, best), wants_max);

    uint64_t sign = in->dtype == DT_INT64 ? UINT64_C(1) << 63 : 0;
    uint64_t x = (uint64_t)in->i64[at] ^ sign, y = (uint64_t)in->i64[best] ^ sign;

    return wants_max ? x > y : x < y;
}

static void find_extremes(void *context, int64_t begin, int64_t end)
{
    const struct kernel_call *call = context;
    struct lines lines = lines_of_call(call);
    bool wants_max = call->node->op == OP_ArgMax;

    for (int64_t line = begin; line < end; line++) {
        int64_t start = line_start(lines, line), best = 0;

        for (int64_t i = 1; i < lines.length; i++)
            if (beats(call->in[0], start + i * lines.inner, start + best * lines.inner, wants_max))
                best = i;
        tensor_set_int(call->out[0], line, best);
    }
}

bool cpu_arg_extreme(struct kernel_call *call)
{
    parallel_for(call->runtime->pool, call->out[0]->count,
                 ELEMENTWISE_GRAIN / lines_of_call(call).length, find_extremes, call);
    return true;
}

bool shape_scan(struct shape_call *call)
{
    int axis;

    return read_axis(call, &axis) && shape_same(call);
}

bool cpu_scan(struct kernel_call *call)
{
    const struct tensor *in = call->in[0];
    struct lines lines = lines_of_call(call);
    enum op op = combining_op(call->node->op);
    bool exclusive = attr_bool(call->node, "exclusive"), reverse = attr_bool(call->node, "reverse");

    for (int64_t line = 0; line < lines.outer * lines.inner; line++) {
        union number total = neutral_element(op, in->dtype);
        int64_t start = line_start(lines, line);

        for (int64_t i = 0; i < lines.length; i++) {
            int64_t at = start + (reverse ? lines.length - 1 - i : i) * lines.inner;
            union number next = number_combine(op, in->dtype, total, number_load(in, at));

            number_store(call->out[0], at, exclusive ? total : next);
            total = next;
        }
    }
    return true;
}
