#include "gl/nn/sweep.h"

/* Shaders count in 32 bits, and visit the taps in the padding too. */
enum { FARTHEST = 1 << 29, MOST_TAPS = 1 << 22 };

bool sweep_window(const struct gl_call *call, struct tensor *const *in, struct window *window)
{
    if (!window_of_tensors(call->node, in, window, call->err))
        return false;
    for (int i = 0; i < window->rank; i++) {
        const struct window_axis *axis = &window->axes[i];

        if (dim_mul(axis->out, axis->stride) > FARTHEST || axis->before > FARTHEST ||
            dim_mul(axis->size, axis->dilation) > FARTHEST)
            return false;
    }
    return window_taps(window) <= MOST_TAPS;
}

struct shape sweep_shape(const struct gl_call *call, const struct window *window)
{
    struct shape shape = *output_shape(call);

    if (window->channels_first) {
        shape_append(&shape, shape.dims[1]);
        shape_remove(&shape, 1);
    }
    return shape;
}

/* Rotates the axes after the batch to the left. */
static struct tensor *rotate(struct gl_call *call, struct tensor *x, int by)
{
    int order[MAX_RANK] = {0}, count = x->shape.rank - 1;

    for (int i = 0; i < count; i++)
        order[1 + i] = 1 + (i + by) % count;
    return gl_permute(call, x, order);
}

struct tensor *to_channels_last(struct gl_call *call, const struct window *window, struct tensor *x)
{
    return window->channels_first ? rotate(call, x, 1) : x;
}

struct tensor *from_channels_last(struct gl_call *call, const struct window *window,
                                  struct tensor *x)
{
    return window->channels_first ? rotate(call, x, window->rank) : x;
}

static void write_forward_axis(struct shader *shader, const struct window_axis *axis, int n)
{
    shader_code(shader, "int i%d = o%d * %d + shift;\n", n, n, (int)axis->stride);
    if (axis->before > 0 ||
        (axis->out - 1) * axis->stride + window_extent(axis) > axis->in + axis->before)
        shader_code(shader, "inside = inside && uint(i%d) < %du;\n", n, (int)axis->in);
}

/* Finds the position whose tap reaches this output, if there is one. */
static void write_backward_axis(struct shader *shader, const struct window_axis *axis, int n)
{
    shader_code(shader,
                "int i%d = int(uint(o%d - shift) / %du);\n"
                "inside = inside && uint(i%d) < %du && i%d * %d == o%d - shift;\n",
                n, n, (int)axis->stride, n, (int)axis->out, n, (int)axis->stride, n);
}

void write_tap(struct shader *shader, const struct window *window)
{
    text_addf(&shader->globals, "#define CHANNEL o%d\n#define PIXEL o0, %s\n",
              shader->shape.rank - 1, glsl_list("i", 1, window->rank + 1).text);
    shader_code(shader, "bool inside = true;\nuint digits = uint(tap);\nint shift;\n");
    for (int i = window->rank - 1; i >= 0; i--) {
        const struct window_axis *axis = &window->axes[i];

        shader_code(shader, "shift = int(digits %% %du) * %d - %d; digits /= %du;\n",
                    (int)axis->size, (int)axis->dilation, (int)axis->before, (int)axis->size);
        if (op_has(shader->call->node->op, TRANSPOSED_CONV))
            write_backward_axis(shader, axis, i + 1);
        else
            write_forward_axis(shader, axis, i + 1);
    }
}

void begin_sweep(struct shader *shader, const struct window *window, int64_t parts, int64_t inner)
{
    shader_loop(shader, window_taps(window) * parts, inner);
    shader_code(shader, "int tap = int(uint(step) / %du), part = step - tap * %d;\n", (int)parts,
                (int)parts);
    write_tap(shader, window);
    shader_code(shader, "if (inside) {\n");
}

void end_sweep(struct shader *shader)
{
    shader_code(shader, "\n}");
    shader_end_loop(shader);
}
