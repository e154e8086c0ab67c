/* The FFT ops: complex and real, forward and inverse, in one and two dimensions. */
#include <inttypes.h>

#include "ops/core/broadcast.h"
#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/core/pairs.h"
#include "ops/signal/fourier.h"

static int transformed_axes(const struct node *node)
{
    return op_among(node->op, OP_FFT2D, OP_IFFT2D, OP_RFFT2D, OP_IRFFT2D) ? 2 : 1;
}

static bool is_inverse(const struct node *node)
{
    return op_among(node->op, OP_IFFT, OP_IFFT2D, OP_IRFFT, OP_IRFFT2D);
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
    int64_t length, given, wanted; /* of the transform, of `in` and of `out` */
    int64_t step;                  /* between neighbours along the axis */
    bool inverse;
};

/* A real result stands for a spectrum whose second half mirrors the first. */
static void load_line(const struct transform *t, int64_t line, struct fourier_term *terms, int lane)
{
    int64_t start = line / t->step * t->step * t->given + line % t->step;
    int64_t last_own = dtype_is_complex(t->out->dtype) ? t->length : t->length / 2;

    for (int64_t i = 0; i < t->length; i++) {
        int64_t at = i > last_own ? t->length - i : i;
        double complex z = at < t->given ? load_pair(t->in, start + at * t->step) : 0;

        terms[i].re[lane] = creal(z);
        terms[i].im[lane] = i > last_own ? -cimag(z) : cimag(z);
    }
}

static void store_line(const struct transform *t, int64_t line, const struct fourier_term *terms,
                       int lane)
{
    int64_t start = line / t->step * t->step * t->wanted + line % t->step;
    double scale = t->inverse ? 1 / (double)t->length : 1;

    for (int64_t i = 0; i < t->wanted; i++)
        store_parts(t->out, start + i * t->step, terms[i].re[lane] * scale,
                    terms[i].im[lane] * scale);
}

static void transform_lines(void *context, int64_t begin, int64_t end)
{
    const struct transform *t = context;
    struct fourier fourier = fourier_new(t->length, t->inverse);

    for (int64_t line = begin; line < end; line += FOURIER_LANES) {
        int lanes = (int)MIN(end - line, FOURIER_LANES);

        for (int lane = 0; lane < lanes; lane++)
            load_line(t, line + lane, fourier.terms, lane);
        fourier_run(&fourier);
        for (int lane = 0; lane < lanes; lane++)
            store_line(t, line + lane, fourier.terms, lane);
    }
    fourier_free(&fourier);
}

/* `axis` counts from the end. */
static bool transform_axis(struct kernel_call *call, const struct tensor *in, struct tensor *out,
                           int axis)
{
    struct transform t = {.in = in,
                          .out = out,
                          .given = shape_dim(&in->shape, axis),
                          .wanted = shape_dim(&out->shape, axis),
                          .step = axis == -1 ? 1 : shape_dim(&out->shape, -1),
                          .inverse = is_inverse(call->node)};

    t.length =
        call->in_count == 2 ? tensor_get_int(call->in[1], call->in[1]->count + axis) : t.given;
    if (!fourier_is_feasible(t.length))
        return unsupported(call->err, "a transform of length %" PRId64 " would take too long",
                           t.length);
    if (out->count > 0)
        parallel_for(call->runtime->pool, out->count / t.wanted,
                     FOURIER_LANES * (ELEMENTWISE_GRAIN / FOURIER_LANES / t.length + 1),
                     transform_lines, &t);
    return true;
}

/* A 2-D transform is two 1-D ones, ordered so that the real side is along the last axis. */
bool cpu_fft(struct kernel_call *call)
{
    const struct tensor *in = call->in[0];
    struct tensor *out = call->out[0];

    if (transformed_axes(call->node) == 1)
        return transform_axis(call, in, out, -1);

    int first = is_inverse(call->node) ? -2 : -1;
    struct shape shape = in->shape;

    shape.dims[shape.rank + first] = shape_dim(&out->shape, first);

    struct tensor *between =
        tensor_new_checked(DT_COMPLEX128, &shape, call->runtime->limits, call->err);
    bool ok = between && transform_axis(call, in, between, first) &&
              transform_axis(call, between, out, -3 - first);

    tensor_release(between);
    return ok;
}
