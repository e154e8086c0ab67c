/* Resizing images: along the width and then along the height, each in one draw. */
#include "ops/image/resize.h"

#include <float.h>

#include "gl/core/kernels.h"
#include "ops/core/operands.h"

/* Source pixels to a pixel of the result, rounded as TensorFlow rounds it. */
static float scale_of(const struct node *node, int64_t from, int64_t to)
{
    int corners =
        (has_flag(node, "align_corners") || has_flag(node, "resize_align_corners")) && to > 1;

    return (float)(from - corners) / (float)(to - corners);
}

static bool has_half_pixels(const struct node *node)
{
    return has_flag(node, "half_pixel_centers");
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

/* The weight at the distance d, which is at most the kernel's radius R. */
static const char *const filters[] = {
    [FILTER_LANCZOS] = "d <= 1e-3 ? 1.0 : R * sin(PI * d) * sin(PI * d / R) / (PI * PI * d * d)",
    [FILTER_GAUSSIAN] = "d < R ? exp(-2.0 * d * d) : 0.0",
    [FILTER_BOX] = "d < 0.5 ? 1.0 : d == 0.5 ? 0.5 : 0.0",
    [FILTER_TRIANGLE] = "1.0 - d",
    [FILTER_KEYS] =
        "d < 1.0 ? (1.5 * d - 2.5) * d * d + 1.0 : ((2.5 - 0.5 * d) * d - 4.0) * d + 2.0",
    [FILTER_MITCHELL] = ("(d < 1.0 ? (21.0 * d - 36.0) * d * d + 16.0 "
                         ": ((36.0 - 7.0 * d) * d - 60.0) * d + 32.0) / 18.0"),
};

/* ScaleAndTranslate. To antialias, the kernel is stretched over the pixels that become one. */
static void write_filter(struct shader *shader, float scale, float translation)
{
    const struct node *node = shader->call->node;
    const struct sampling_kernel *kernel = sampling_kernel_of(node);

    shader_float(shader, "PI", 3.14159265F);
    shader_float(shader, "R", kernel->radius);
    shader_float(shader, "shift", -scale * translation);
    shader_float(shader, "stretch", attr_bool(node, "antialias") ? MAX(scale, 1) : 1);
    shader_code(shader,
                "float centre = (float(o1) + 0.5) * scale + shift, total = 0.0;\n"
                "vec2 ends = clamp(centre - 0.5 + vec2(-R, R) * stretch, 0.0, float(LAST));\n"
                "result = V(0);\n"
                "for (int i = int(ceil(ends.x)); i <= int(ends.y); i++) {\n"
                "    float d = min(abs((float(i) + 0.5 - centre) * (1.0 / stretch)), R);\n"
                "    float weight = %s;\n"
                "    result += pixel(i) * weight;\n"
                "    total += weight;\n"
                "}\n"
                "bool inside = centre >= 0.0 && centre <= float(LAST + 1) && abs(total) > 1e-35;\n"
                "result = inside ? result / total : V(0);",
                filters[kernel->filter]);
}

static struct tensor *resize_axis(struct gl_call *call, struct tensor *x, int axis, int64_t size)
{
    const struct node *node = call->node;
    struct shape from = around_axis(&x->shape, axis), to = from, whole = x->shape;

    to.dims[1] = whole.dims[axis] = size;

    struct shader shader = shader_begin(call, call->out_types[0].dtype, &to, true);
    float scale = node->op == OP_ScaleAndTranslate ? 1 / call->in[2]->f32[axis - 1]
                                                   : scale_of(node, from.dims[1], size);

    shader_input(&shader, "x", x, &from);
    shader_float(&shader, "scale", scale);
    text_addf(&shader.globals,
              "#define LAST %d\nV pixel(int i) { return V(x(o0, clamp(i, 0, LAST), o2)); }\n",
              dim(x, axis) - 1);
    if (node->op == OP_ResizeNearestNeighbor)
        write_nearest(&shader, node);
    else if (node->op == OP_ResizeBicubic)
        write_cubic(&shader, node);
    else if (node->op == OP_ResizeArea)
        write_area(&shader, scale);
    else if (node->op == OP_ScaleAndTranslate)
        write_filter(&shader, scale, call->in[3]->f32[axis - 1]);
    else
        write_linear(&shader, node);
    return gl_reshape(call, shader_run(&shader), &whole);
}

struct tensor *gl_resize_to(struct gl_call *call, struct tensor *x, const struct shape *shape)
{
    struct shape between = x->shape;

    between.dims[2] = shape->dims[2];
    if (!gl_fits(call, &between) || !gl_fits(call, shape))
        return NULL;
    return resize_axis(call, resize_axis(call, x, 2, shape->dims[2]), 1, shape->dims[1]);
}

bool gl_resize(struct gl_call *call)
{
    call->out[0] = gl_resize_to(call, call->in[0], output_shape(call));
    return call->out[0] != NULL;
}

/* A filter's loop, which is never split, may cover a whole axis. */
bool gl_scale_and_translate(struct gl_call *call)
{
    if (call->in[2]->dtype != DT_FLOAT || call->in[3]->dtype != DT_FLOAT)
        return false;
    for (int i = 0; i < 2; i++)
        if (!(call->in[2]->f32[i] >= FLT_MIN && call->in[2]->f32[i] <= FLT_MAX) ||
            dim(call->in[0], 1 + i) > LOOP_BUDGET)
            return false;
    return gl_resize(call);
}
