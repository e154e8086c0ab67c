/* Pooling, Dilation2D and patch extraction. */
#include <float.h>

#include "gl/nn/sweep.h"

static struct shader begin_pool(struct gl_call *call, const struct window *window, struct tensor *x)
{
    struct shape shape = sweep_shape(call, window);
    struct shader shader = shader_begin(call, DT_FLOAT, &shape, true);

    shader_input(&shader, "x", x, &x->shape);
    return shader;
}

/* `candidate` is GLSL for what one tap offers. */
static struct tensor *largest(struct shader *shader, const struct window *window,
                              const char *candidate)
{
    shader_float(shader, "LOWEST", -FLT_MAX);
    shader_formula(shader, "combine", gl_formula(OP_Max, DT_FLOAT),
                   (enum dtype[]){DT_FLOAT, DT_FLOAT}, 2);
    shader_code(shader, "result = V(LOWEST);\n");
    begin_sweep(shader, window, 1, 0);
    shader_code(shader, "result = combine(result, %s);", candidate);
    end_sweep(shader);
    return shader_run(shader);
}

/* Computes MaxPoolWithArgmax's indices: the first element under each window that is its maximum. */
static struct tensor *find_maxima(struct gl_call *call, const struct window *window,
                                  struct tensor *maxima)
{
    struct tensor *x = call->in[0];
    struct shader shader = shader_begin(call, call->out_types[1].dtype, &maxima->shape, false);

    shader_input(&shader, "x", x, &x->shape);
    shader_input(&shader, "maximum", maxima, &maxima->shape);
    shader_code(&shader, "result = -1;\n");
    begin_sweep(&shader, window, 1, 0);
    shader_code(&shader,
                "float value = x(PIXEL, o3);\n"
                "if (result < 0 && (is_nan(value) || value == maximum(o0, o1, o2, o3)))\n"
                "    result = ((o0 * %d + i1) * %d + i2) * %d + o3;",
                attr_bool(call->node, "include_batch_in_index") ? dim(x, 1) : 0, dim(x, 2),
                dim(x, 3));
    end_sweep(&shader);
    return shader_run(&shader);
}

bool gl_max_pool(struct gl_call *call)
{
    struct window window;

    if (!sweep_window(call, call->in, &window))
        return false;

    struct tensor *x = to_channels_last(call, &window, call->in[0]);

    if (window.channel_size > 1) {
        struct shape shape = sweep_shape(call, &window);

        x = gl_reduce_axes(call, OP_Max,
                           gl_reshape(call, x, &SHAPE(shape_elements(&shape), window.channel_size)),
                           1U << 1);
        return give_output(call, from_channels_last(call, &window, gl_reshape(call, x, &shape)));
    }

    struct shader shader = begin_pool(call, &window, x);
    struct tensor *maxima = largest(&shader, &window, "x(PIXEL, CHANNEL)");

    if (call->node->op == OP_MaxPoolWithArgmax)
        call->out[1] = find_maxima(call, &window, maxima);
    return give_output(call, from_channels_last(call, &window, maxima));
}

/* The divisor counts only the taps inside the image. */
bool gl_avg_pool(struct gl_call *call)
{
    struct window window;

    if (!sweep_window(call, call->in, &window))
        return false;

    struct shader shader = begin_pool(call, &window, to_channels_last(call, &window, call->in[0]));

    shader_code(&shader, "result = V(0);\n");
    begin_sweep(&shader, &window, 1, 0);
    shader_code(&shader, "result += x(PIXEL, CHANNEL);");
    end_sweep(&shader);
    shader_code(&shader, "int count = 1, first;\n");
    for (int i = 0; i < window.rank; i++) {
        const struct window_axis *axis = &window.axes[i];

        shader_code(&shader,
                    "first = o%d * %d - %d; count *= min(first + %d, %d) - max(first, 0);\n", i + 1,
                    (int)axis->stride, (int)axis->before, (int)axis->size, (int)axis->in);
    }
    shader_code(&shader, "result /= float(count);");
    return give_output(call, from_channels_last(call, &window, shader_run(&shader)));
}

bool gl_dilation(struct gl_call *call)
{
    struct window window;

    if (!sweep_window(call, call->in, &window))
        return false;

    struct shader shader = begin_pool(call, &window, call->in[0]);

    shader_input(&shader, "w", call->in[1], &SHAPE(window_taps(&window), window.in_channels));
    return give_output(call, largest(&shader, &window, "x(PIXEL, CHANNEL) + w(tap, CHANNEL)"));
}

bool gl_extract_patches(struct gl_call *call)
{
    struct tensor *x = call->in[0];
    struct shape shape = *output_shape(call);
    struct window window;

    if (!sweep_window(call, call->in, &window))
        return false;
    shape.dims[shape.rank - 1] = window_taps(&window);
    shape_append(&shape, window.in_channels);

    struct shader shader = shader_begin(call, x->dtype, &shape, true);

    shader_input(&shader, "x", x, &x->shape);
    shader_code(&shader, "int tap = o%d;\n", window.rank + 1);
    write_tap(&shader, &window);
    shader_code(&shader, "result = inside ? x(PIXEL, CHANNEL) : V(0);");
    return give_output(call, shader_run(&shader));
}
