/* Resizing images: along the width and then along the height, each in one draw. */
#include "gl/kernels.h"

/* Source pixels to a pixel of the result, rounded as TensorFlow rounds it. */
static float scale_of(const struct node *node, int64_t from, int64_t to)
{
    int corners = attr_bool(node, "align_corners") && to > 1;

    return (float)(from - corners) / (float)(to - corners);
}

static bool has_half_pixels(const struct node *node)
{
    return node->op != OP_ResizeArea && attr_bool(node, "half_pixel_centers");
}

static void write_nearest(struct shader *shader, const struct node *node)
{
    shader_code(shader, "float at = (float(o1) + %s) * scale;\n",
                has_half_pixels(node) ? "0.5" : "0.0");
    shader_code(shader, "result = pixel(int(at) + int(%s));",
                attr_bool(node, "align_corners") ? "fract(at) >= 0.5" : "false");
}

static void write_position(struct shader *shader, const struct node *node)
{
    shader_code(shader, "float at = %s, t = fract(at);\nint i = int(floor(at));\n",
                has_half_pixels(node) ? "(float(o1) + 0.5) * scale - 0.5" : "float(o1) * scale");
}

static void write_linear(struct shader *shader, const struct node *node)
{
    write_position(shader, node);
    shader_code(shader, "V low = pixel(i);\nresult = low + (pixel(int(ceil(at))) - low) * t;");
}

/*
 * Keys's cubic, at TensorFlow's 1,024 positions between two pixels. With half-pixel centres it is
 * flatter, and pixels outside the image have no weight.
 */
static void write_cubic(struct shader *shader, const struct node *node)
{
    shader_float(shader, "A", has_half_pixels(node) ? -0.5F : -0.75F);
    write_position(shader, node);
    shader_code(shader,
                "t = roundEven(t * 1024.0) / 1024.0;\n"
                "float total = 0.0;\n"
                "result = V(0);\n"
                "for (int k = -1; k <= 2; k++) {\n"
                "    float d = abs(float(k) - t);\n"
                "    float weight = d <= 1.0 ? ((A + 2.0) * d - (A + 3.0)) * d * d + 1.0\n"
                "                            : ((A * d - 5.0 * A) * d + 8.0 * A) * d - 4.0 * A;\n"
                "    if (%s) weight = 0.0;\n"
                "    result += pixel(i + k) * weight;\n"
                "    total += weight;\n"
                "}\n"
                "result /= total;",
                has_half_pixels(node) ? "i + k < 0 || i + k > LAST" : "false");
}

/* Each source pixel weighs as much of it as the result's pixel covers. */
static void write_area(struct shader *shader, float scale)
{
    shader_code(shader, "float begin = float(o1) * scale, end = float(o1 + 1) * scale;\n"
                        "result = V(0);");
    shader_loop(shader, (int64_t)scale + 2, 0);
    shader_code(shader, "float left = floor(begin) + float(step);\n"
                        "float covered = min(left + 1.0, end) - max(left, begin);\n"
                        "if (covered > 0.0) result += pixel(int(left)) * covered;");
    shader_end_loop(shader);
    shader_code(shader, "result /= scale;");
}

static struct tensor *resize_axis(struct gl_call *call, struct tensor *x, int axis)
{
    const struct node *node = call->node;
    struct shape from = around_axis(&x->shape, axis), to = from, whole = x->shape;

    to.dims[1] = whole.dims[axis] = output_shape(call)->dims[axis];

    struct shader shader = shader_begin(call, call->out_types[0].dtype, &to, true);
    float scale = scale_of(node, from.dims[1], to.dims[1]);

    shader_input(&shader, "x", x, &from);
    shader_float(&shader, "scale", scale);
    text_addf(&shader.globals,
              "#define LAST %d\nV pixel(int i) { return V(x(o0, clamp(i, 0, LAST), o2)); }\n",
              dim(x, axis) - 1);
    if (node->op == OP_ResizeNearestNeighbor)
        write_nearest(&shader, node);
    else if (node->op == OP_ResizeBilinear)
        write_linear(&shader, node);
    else if (node->op == OP_ResizeBicubic)
        write_cubic(&shader, node);
    else
        write_area(&shader, scale);
    return gl_reshape(call, shader_run(&shader), &whole);
}

bool gl_resize(struct gl_call *call)
{
    struct tensor *x = call->in[0];
    struct shape between = x->shape;

    between.dims[2] = output_shape(call)->dims[2];
    return gl_fits(call, &between) &&
           give_output(call, resize_axis(call, resize_axis(call, x, 2), 1));
}
