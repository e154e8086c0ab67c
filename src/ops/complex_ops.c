/* Making complex numbers, taking them apart, and their Fourier transforms. */
#include "ops/arithmetic.h"
#include "ops/broadcast.h"
#include "ops/fourier.h"
#include "ops/operands.h"
#include "ops/ops.h"

static enum dtype complex_dtype(enum dtype real)
{
    return real == DT_DOUBLE ? DT_COMPLEX128 : DT_COMPLEX64;
}

static enum dtype real_dtype(enum dtype pair)
{
    return pair == DT_COMPLEX128 ? DT_DOUBLE : DT_FLOAT;
}

static double complex load_pair(const struct tensor *tensor, int64_t index)
{
    union number number = number_load(tensor, index);

    return dtype_is_complex(tensor->dtype) ? number.pair : number.real;
}

/* A real tensor gets the real part. */
static void store_pair(struct tensor *tensor, int64_t index, double complex z)
{
    number_store(tensor, index,
                 dtype_is_complex(tensor->dtype) ? (union number){.pair = z}
                                                 : (union number){.real = creal(z)});
}

bool shape_complex(struct shape_call *call)
{
    call->out[0].dtype = complex_dtype(call->in[0].dtype);
    return shape_elementwise(call);
}

static void join_parts(void *context, const struct stretch *at)
{
    const struct kernel_call *call = context;

    for (int64_t i = 0; i < at->count; i++) {
        union {
            double parts[2];
            double complex z;
        } joined = {{tensor_get(call->in[0], stretch_index(at, 0, i)),
                     tensor_get(call->in[1], stretch_index(at, 1, i))}};

        store_pair(call->out[0], at->out + i, joined.z);
    }
}

bool cpu_complex(struct kernel_call *call)
{
    for_each_stretch_of(call, join_parts);
    return true;
}

bool shape_complex_part(struct shape_call *call)
{
    call->out[0].dtype = real_dtype(call->in[0].dtype);
    return shape_same(call);
}

static void take_parts(void *context, int64_t begin, int64_t end)
{
    const struct kernel_call *call = context;
    enum op op = call->node->op;

    for (int64_t i = begin; i < end; i++) {
        double complex z = load_pair(call->in[0], i);

        store_pair(call->out[0], i,
                   op == OP_Conj         ? conj(z)
                   : op == OP_Imag       ? cimag(z)
                   : op == OP_ComplexAbs ? cabs(z)
                   : op == OP_Angle      ? carg(z)
                                         : z);
    }
}

bool cpu_complex_part(struct kernel_call *call)
{
    parallel_for(call->runtime->pool, call->out[0]->count, ELEMENTWISE_GRAIN, take_parts, call);
    return true;
}

bool cpu_conjugate_transpose(struct kernel_call *call)
{
    if (!cpu_transpose(call))
        return false;
    if (!dtype_is_complex(call->out[0]->dtype))
        return true;

    struct tensor *moved = tensor_retain(call->out[0]);
    bool ok = kernel_output(call, 0, &moved->shape) != NULL;

    for (int64_t i = 0; ok && i < moved->count; i++)
        store_pair(call->out[0], i, conj(load_pair(moved, i)));
    tensor_release(moved);
    return ok;
}

static int transformed_axes(const struct node *node)
{
    return strstr(op_name(node->op), "2D") ? 2 : 1;
}

static bool is_inverse(const struct node *node)
{
    return op_name(node->op)[0] == 'I';
}

bool shape_fft(struct shape_call *call)
{
    return require_rank_at_least(call, 0, transformed_axes(call->node)) && shape_same(call);
}

bool shape_real_fft(struct shape_call *call)
{
    int axes = transformed_axes(call->node);
    bool inverse = is_inverse(call->node);
    struct shape *shape = &call->out[0].shape, lengths;

    call->out[0].dtype = (inverse ? real_dtype : complex_dtype)(call->in[0].dtype);
    if (!require_rank(call, 1, 1) || !require_count(call, 1, axes) ||
        !shape_from_input(call, 1, &lengths) || !shape_fft(call))
        return false;
    for (int axis = -axes; shape->rank != UNKNOWN && axis < 0; axis++) {
        int64_t length = shape_dim(&lengths, axis);

        shape->dims[shape->rank + axis] =
            axis == -1 && !inverse && length > 0 ? length / 2 + 1 : length;
    }
    return true;
}

/* Along one axis, from `in` to `out`, which may differ in size there. */
struct transform {
    const struct tensor *in;
    struct tensor *out;
    int axis;
    int64_t length;
    bool inverse;
};

/* A real result stands for a spectrum whose second half mirrors the first. */
static double complex load_term(const struct transform *t, int64_t start, int64_t step, int64_t i)
{
    bool is_mirrored = !dtype_is_complex(t->out->dtype) && 2 * i > t->length;
    int64_t at = is_mirrored ? t->length - i : i;
    double complex z = at < t->in->shape.dims[t->axis] ? load_pair(t->in, start + at * step) : 0;

    return is_mirrored ? conj(z) : z;
}

static void transform_lines(void *context, int64_t begin, int64_t end)
{
    const struct transform *t = context;
    struct fourier fourier = fourier_new(t->length, t->inverse);
    int64_t step = shape_product(&t->in->shape, t->axis + 1, t->in->shape.rank);
    int64_t given = t->in->shape.dims[t->axis], wanted = t->out->shape.dims[t->axis];
    double scale = t->inverse ? 1 / (double)t->length : 1;

    for (int64_t line = begin; line < end; line++) {
        int64_t outer = line / step * step, inner = line % step;

        for (int64_t i = 0; i < t->length; i++)
            fourier.values[i] = load_term(t, outer * given + inner, step, i);
        fourier_run(&fourier);
        for (int64_t i = 0; i < wanted; i++)
            store_pair(t->out, outer * wanted + inner + i * step, fourier.values[i] * scale);
    }
    fourier_free(&fourier);
}

/* `axis` counts from the end. */
static void transform_axis(struct kernel_call *call, const struct tensor *in, struct tensor *out,
                           int axis)
{
    struct transform t = {in, out, in->shape.rank + axis, shape_dim(&in->shape, axis),
                          is_inverse(call->node)};

    if (call->in_count == 2)
        t.length = tensor_get_int(call->in[1], call->in[1]->count + axis);
    parallel_for(call->runtime->pool, out->count / out->shape.dims[t.axis],
                 ELEMENTWISE_GRAIN / t.length + 1, transform_lines, &t);
}

/* In two dimensions, the last axis is the one on which the numbers are real. */
bool cpu_fft(struct kernel_call *call)
{
    const struct tensor *in = call->in[0];
    struct tensor *out = call->out[0];

    if (transformed_axes(call->node) == 1) {
        transform_axis(call, in, out, -1);
        return true;
    }

    int first = is_inverse(call->node) ? -2 : -1;
    struct shape shape = in->shape;

    shape.dims[shape.rank + first] = shape_dim(&out->shape, first);

    struct tensor *between =
        tensor_new_checked(DT_COMPLEX128, &shape, call->runtime->limits, call->err);

    if (!between)
        return false;
    transform_axis(call, in, between, first);
    transform_axis(call, between, out, -3 - first);
    tensor_release(between);
    return true;
}
