/* Batch normalization, local response normalization, softmax and the L2 loss. */
#include "gl/core/kernels.h"

enum { SCALE = 1, OFFSET, MEAN, VARIANCE };

/* Vectors with an element for each channel. */
struct norm_vectors {
    struct tensor *scale, *offset, *mean, *variance;
};

static struct tensor *normalize(struct gl_call *call, int axis, struct norm_vectors by,
                                float epsilon)
{
    struct tensor *factor = gl_apply(call, "a * inverse_root(b + c)",
                                     OPERANDS(by.scale, by.variance, gl_number(call, epsilon)));

    return gl_apply(call, "(a - b) * c + d",
                    OPERANDS(call->in[0], gl_along_axis(call, by.mean, axis),
                             gl_along_axis(call, factor, axis),
                             gl_along_axis(call, by.offset, axis)));
}

static struct tensor *channel_mean(struct gl_call *call, struct tensor *x, int axis)
{
    int channels = dim(x, axis);
    int64_t samples = x->count / channels;
    struct tensor *sum = gl_reduce_axes(call, OP_Sum, x, ~(1U << axis));

    return gl_apply(
        call, "a / b",
        OPERANDS(gl_reshape(call, sum, &SHAPE(channels)), gl_number(call, (double)samples)));
}

/* At a rate of 1 the old value is not read, and may be empty. */
static struct tensor *running_average(struct gl_call *call, struct tensor *old, struct tensor *seen)
{
    float rate = attr_float(call->node, "exponential_avg_factor");

    if (rate == 1)
        return seen;
    return gl_apply(call, "(1.0 - c) * a + c * b", OPERANDS(old, seen, gl_number(call, rate)));
}

/* The running variance has Bessel's correction. */
static void measure_batch(struct gl_call *call, int axis, struct norm_vectors *by)
{
    struct tensor *x = call->in[0];
    int64_t samples = x->count / dim(x, axis);
    struct tensor *correction = gl_number(call, (double)samples / (double)MAX(samples - 1, 1));

    by->mean = channel_mean(call, x, axis);
    by->variance = channel_mean(
        call, gl_apply(call, "(a - b) * (a - b)", OPERANDS(x, gl_along_axis(call, by->mean, axis))),
        axis);
    call->out[1] = running_average(call, call->in[MEAN], by->mean);
    call->out[2] = running_average(call, call->in[VARIANCE],
                                   gl_apply(call, "a * b", OPERANDS(by->variance, correction)));
}

bool gl_batch_norm(struct gl_call *call)
{
    struct tensor *const *in = call->in;
    struct norm_vectors by = {in[SCALE], in[OFFSET], in[MEAN], in[VARIANCE]};
    int axis =
        starts_with(attr_string(call->node, "data_format"), "NC") ? 1 : in[0]->shape.rank - 1;

    call->out[1] = by.mean;
    call->out[2] = by.variance;
    if (attr_bool(call->node, "is_training"))
        measure_batch(call, axis, &by);
    call->out[MEAN] = by.mean;
    call->out[VARIANCE] = by.variance;
    if (call->out_count > VARIANCE + 1)
        call->out[VARIANCE + 1] = gl_number(call, 0);
    return give_output(call, normalize(call, axis, by, attr_float(call->node, "epsilon")));
}

bool gl_global_norm(struct gl_call *call)
{
    struct tensor *const *in = call->in;
    struct norm_vectors by = {.mean = in[1], .variance = in[2], .offset = in[3], .scale = in[4]};

    if (!attr_bool(call->node, "scale_after_normalization"))
        by.scale = gl_number(call, 1);
    return give_output(call, normalize(call, 3, by, attr_float(call->node, "variance_epsilon")));
}

bool gl_lrn(struct gl_call *call)
{
    struct tensor *x = call->in[0];
    int channels = dim(x, -1);
    int radius = (int)MIN(attr_int(call->node, "depth_radius"), channels - 1);
    struct shader shader =
        shader_begin(call, DT_FLOAT, &SHAPE(x->count / channels, channels), false);

    shader_input(&shader, "x", x, &shader.shape);
    shader_float(&shader, "bias", attr_float(call->node, "bias"));
    shader_float(&shader, "alpha", attr_float(call->node, "alpha"));
    shader_float(&shader, "beta", attr_float(call->node, "beta"));
    shader_code(&shader, "result = 0.0;\n");
    shader_loop(&shader, 2 * radius + 1, 0);
    shader_code(&shader,
                "int i = o1 + step - %d;\nif (uint(i) < %du) result += x(o0, i) * x(o0, i);",
                radius, channels);
    shader_end_loop(&shader);
    shader_code(&shader, "result = x(o0, o1) * power(bias + alpha * result, -beta);");
    return give_output(call, shader_run(&shader));
}

bool gl_softmax(struct gl_call *call)
{
    struct tensor *x = call->in[0];
    unsigned last = 1U << MAX(x->shape.rank - 1, 0);
    struct tensor *top = gl_reduce_axes(call, OP_Max, x, last);
    struct tensor *powers = gl_apply(call, "exponential(a - b)", OPERANDS(x, top));
    struct tensor *sum = gl_reduce_axes(call, OP_Sum, powers, last);

    if (call->node->op == OP_Softmax)
        return give_output(call, gl_apply(call, "a / b", OPERANDS(powers, sum)));
    return give_output(call, gl_apply(call, "(a - b) - logarithm(c)", OPERANDS(x, top, sum)));
}

bool gl_l2_loss(struct gl_call *call)
{
    struct tensor *halves = gl_apply(call, "0.5 * a * a", OPERANDS(call->in[0]));

    return give_output(call, gl_reduce_axes(call, OP_Sum, halves, ~0U));
}
