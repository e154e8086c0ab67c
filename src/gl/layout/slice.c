/* Slicing, splitting, joining and padding. */
#include <stdio.h>

#include "gl/core/kernels.h"
#include "ops/core/operands.h"
#include "ops/layout/geometry.h"

/* How many tensors one shader joins. */
enum { JOINED_AT_ONCE = 8 };

/* The offsets are uniforms, so that a loop over a sequence compiles one shader. */
static struct tensor *cut(struct gl_call *call, struct tensor *x, const struct slice_axis *axes)
{
    struct shape shape = x->shape;
    int last = shape.rank - 1;

    for (int axis = 0; axis <= last; axis++)
        shape.dims[axis] = axes[axis].size;

    bool is_aligned = last >= 0 && axes[last].stride == 1 && axes[last].begin % PACKED_LANES == 0;
    struct shader shader = shader_begin(call, x->dtype, &shape, is_aligned);

    shader_input(&shader, "x", x, &x->shape);
    shader_code(&shader, "result = x(");
    for (int axis = 0; axis <= last; axis++)
        shader_code(&shader, "%s%s + o%d * %d", axis ? ", " : "",
                    shader_uniform(&shader, axes[axis].begin).text, axis,
                    axes[axis].size > 1 ? (int)axes[axis].stride : 0);
    shader_code(&shader, ");");
    return shader_run(&shader);
}

bool gl_slice(struct gl_call *call)
{
    struct kernel_call geometry = {
        .node = call->node, .in_count = call->in_count, .in = call->in, .err = call->err};
    struct slice slice;

    return slice_of_call(&geometry, &slice) &&
           give_output(call, cut(call, call->in[0], slice.axes));
}

/* Splitting and joining see a tensor as a matrix whose rows start at the axis. */
static struct tensor *as_rows(struct gl_call *call, const struct tensor *x, int64_t rows)
{
    return gl_reshape(call, x, &SHAPE(rows, x->count / rows));
}

/* Split, SplitV and Unpack. */
bool gl_split(struct gl_call *call)
{
    enum op op = call->node->op;
    struct tensor *x = call->in[op == OP_Split];
    int axis = op == OP_Unpack ? attribute_axis(call->node, x->shape.rank)
                               : checked_axis(call->in[op == OP_Split ? 0 : 2], 0, x->shape.rank);
    int64_t rows = shape_product(&x->shape, 0, axis);
    struct slice_axis axes[] = {{.size = rows, .stride = 1}, {.stride = 1}};

    x = as_rows(call, x, rows);
    for (int i = 0; i < call->out_count; i++) {
        axes[1].begin += axes[1].size;
        axes[1].size = shape_elements(&call->out_types[i].shape) / rows;
        if (axes[1].size > 0)
            call->out[i] = cut(call, x, axes);
    }
    return true;
}

static struct tensor *join(struct gl_call *call, struct tensor *const *parts, int count)
{
    int width = 0, begin = 0;
    bool is_aligned = true;

    for (int i = 0; i < count; i++) {
        is_aligned = is_aligned && width % PACKED_LANES == 0;
        width += dim(parts[i], 1);
    }

    struct shader shader =
        shader_begin(call, parts[0]->dtype, &SHAPE(dim(parts[0], 0), width), is_aligned);

    for (int i = 0; i < count; i++) {
        char name[16];

        snprintf(name, sizeof name, "x%d", i);
        shader_input(&shader, name, parts[i], &parts[i]->shape);
        if (i + 1 < count)
            shader_code(&shader, "if (o1 < %d) ", begin + dim(parts[i], 1));
        shader_code(&shader, "result = %s(o0, o1 - %d);\n%s", name, begin,
                    i + 1 < count ? "else " : "");
        begin += dim(parts[i], 1);
    }
    return shader_run(&shader);
}

/* Concat, ConcatV2, Pack and TensorListStack. */
bool gl_concat(struct gl_call *call)
{
    enum op op = call->node->op;
    const struct shape *shape = output_shape(call);
    int axis_input = op == OP_Concat ? 0 : op == OP_ConcatV2 ? call->in_count - 1 : UNKNOWN;
    int axis = op == OP_Pack ? attribute_axis(call->node, shape->rank) : 0;
    tensor_vec parts = {0};

    if (axis_input != UNKNOWN)
        axis = checked_axis(call->in[axis_input], 0, shape->rank);
    for (int i = 0; i < call->in_count; i++)
        if (i != axis_input && call->in[i]->count > 0)
            vec_push(&parts, as_rows(call, call->in[i], shape_product(shape, 0, axis)));
    while (parts.count > 1) {
        int joined = 0;

        for (int i = 0; i < parts.count; i += JOINED_AT_ONCE)
            parts.items[joined++] =
                join(call, parts.items + i, MIN(JOINED_AT_ONCE, parts.count - i));
        parts.count = joined;
    }
    call->out[0] = parts.count > 0 ? parts.items[0] : NULL;
    vec_free(&parts);
    return true;
}

struct tensor *gl_pad_to(struct gl_call *call, struct tensor *x, const struct tensor *margins,
                         const struct shape *shape)
{
    bool mirrors = attr_find(call->node, "mode") != NULL;
    int repeats_edge = mirrors && attr_is(call->node, "mode", "SYMMETRIC");
    struct shader shader = shader_begin(call, x->dtype, shape, shape_dim(shape, -1) == dim(x, -1));

    shader_input(&shader, "x", x, &x->shape);
    if (call->node->op == OP_PadV2)
        shader_input(&shader, "fill", call->in[2], &SCALAR_SHAPE);
    shader_code(&shader, "bool inside = true;\n");
    for (int axis = 0; axis < shape->rank; axis++) {
        shader_code(&shader, "int i%d = o%d - %d;\n", axis, axis,
                    (int)margins_of_tensor(margins, axis).before);
        if (mirrors)
            shader_code(&shader, "i%d = min(max(i%d, -i%d - %d), %d - i%d);\n", axis, axis, axis,
                        repeats_edge, 2 * (dim(x, axis) - 1) + repeats_edge, axis);
        else
            shader_code(&shader, "inside = inside && uint(i%d) < %du;\n", axis, dim(x, axis));
    }
    shader_code(&shader, "result = inside ? x(%s) : %s;", glsl_list("i", 0, shape->rank).text,
                call->node->op == OP_PadV2 ? "fill()" : "V(0)");
    return shader_run(&shader);
}

/* Pad, PadV2 and MirrorPad. */
bool gl_pad(struct gl_call *call)
{
    return give_output(call, gl_pad_to(call, call->in[0], call->in[1], output_shape(call)));
}
