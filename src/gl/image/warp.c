/* Sampling images at computed points: crops and projective transforms. */
#include "gl/core/kernels.h"
#include "ops/image/resize.h"

/* Points are (x, y). Both need pixel(row, column). */
static const char nearest[] = "vec2 whole = sign(at) * floor(abs(at) + 0.5);\n"
                              "result = pixel(int(whole.y), int(whole.x));\n";
static const char bilinear[] =
    "ivec2 low = ivec2(floor(at));\n"
    "vec2 t = fract(at);\n"
    "V top = pixel(low.y, low.x) * (1.0 - t.x) + pixel(low.y, low.x + 1) * t.x;\n"
    "V bottom = pixel(low.y + 1, low.x) * (1.0 - t.x) + pixel(low.y + 1, low.x + 1) * t.x;\n"
    "result = top * (1.0 - t.y) + bottom * t.y;\n";

static struct shader begin_sampling(struct gl_call *call)
{
    struct tensor *images = call->in[0];
    struct shader shader = shader_begin(call, DT_FLOAT, output_shape(call), true);

    shader_input(&shader, "image", images, &images->shape);
    shader_input(&shader, "place", call->in[1], &call->in[1]->shape);
    text_addf(&shader.globals, "const ivec2 last = ivec2(%d, %d);\n", dim(images, 2) - 1,
              dim(images, 1) - 1);
    return shader;
}

/* The box's edges are its columns `first` and `first + 2`. A crop of one pixel takes the middle. */
static void write_crop_coordinate(struct shader *shader, char name, int axis, int first)
{
    int steps = (int)shader->shape.dims[axis] - 1;

    shader_code(shader,
                "begin = place_at(o0, %d); end = place_at(o0, %d); span = float(last.%c);\n", first,
                first + 2, name);
    if (steps == 0)
        shader_code(shader, "at.%c = 0.5 * (begin + end) * span;\n", name);
    else
        shader_code(
            shader,
            "at.%c = exact(begin * span) +\n"
            "        exact(float(o%d) * exact(exact((end - begin) * span) / exact(%d.0)));\n",
            name, axis, steps);
}

bool gl_crop_and_resize(struct gl_call *call)
{
    struct tensor *picks = call->in[2];

    if (has_bad_index(picks, call->in[0]->shape.dims, 1))
        return false;

    struct shader shader = begin_sampling(call);

    shader_input(&shader, "pick", picks, &picks->shape);
    shader_float(&shader, "outside", attr_float(call->node, "extrapolation_value"));
    /* The last bit decides whether an edge is inside, so keep the driver from regrouping. */
    text_addf(&shader.globals,
              "float exact(float a) { return intBitsToFloat(floatBitsToInt(a) ^ %s); }\n",
              shader_uniform(&shader, 0).text);
    text_addf(
        &shader.globals,
        "V pixel(int y, int x) {\n"
        "    return V(image(clamp(pick_at(o0), 0, %d), min(y, last.y), min(x, last.x), o3));\n"
        "}\n",
        dim(call->in[0], 0) - 1);
    shader_code(&shader, "float begin, end, span;\nvec2 at;\n");
    write_crop_coordinate(&shader, 'y', 1, 0);
    write_crop_coordinate(&shader, 'x', 2, 1);
    shader_code(&shader,
                "result = V(outside);\n"
                "if (ordered(at.x, at.y) && at == clamp(at, vec2(0), vec2(last))) {\n%s}",
                attr_is(call->node, "method", "nearest") ? nearest : bilinear);
    return give_output(call, shader_run(&shader));
}

/* Brings `a`, a coordinate along an axis of n pixels, back into the image. */
static const char *fill_formula(enum fill_mode mode)
{
    if (mode == FILL_REFLECT)
        return "if (a < 0.0) {\n"
               "    a += 2.0 * n * trunc(-a / (2.0 * n));\n"
               "    a = a < -n ? a + 2.0 * n : -a - 1.0;\n"
               "} else if (a > n - 1.0) {\n"
               "    a -= 2.0 * n * trunc(a / (2.0 * n));\n"
               "    a = a >= n ? 2.0 * n - a - 1.0 : a;\n"
               "}\n"
               "return clamp(a, 0.0, n - 1.0);";
    if (mode == FILL_WRAP)
        return "if (n == 1.0) return 0.0;\n"
               "if (a < 0.0) a += n * (trunc(-a / (n - 1.0)) + 1.0);\n"
               "else if (a > n - 1.0) a -= n * trunc(a / (n - 1.0));\n"
               "return clamp(a, 0.0, n - 1.0);";
    if (mode == FILL_NEAREST)
        return "return clamp(a, 0.0, n - 1.0);";
    return "return clamp(a, -2.0, n + 1.0);";
}

bool gl_projective_transform(struct gl_call *call)
{
    struct shader shader = begin_sampling(call);

    shader_input(&shader, "fill", call->in_count > 3 ? call->in[3] : gl_number(call, 0),
                 &SCALAR_SHAPE);
    text_addf(&shader.globals, "float folded(float a, float n) {\n%s\n}\n",
              fill_formula(fill_mode_of(call->node)));
    text_add(
        &shader.globals,
        "V pixel(int y, int x) {\n"
        "    ivec2 inside = clamp(ivec2(x, y), ivec2(0), last);\n"
        "    return inside == ivec2(x, y) ? image(o0, inside.y, inside.x, o3) : fill();\n"
        "}\n"
        "float row(int i, float constant) {\n"
        "    return place_at(o0, i) * float(o2) + place_at(o0, i + 1) * float(o1) + constant;\n"
        "}\n");
    shader_code(&shader,
                "float depth = row(6, 1.0);\n"
                "vec2 at = vec2(folded(row(0, place_at(o0, 2)) / depth, float(last.x + 1)),\n"
                "               folded(row(3, place_at(o0, 5)) / depth, float(last.y + 1)));\n"
                "%s"
                "if (depth == 0.0) result = fill();",
                attr_is(call->node, "interpolation", "NEAREST") ? nearest : bilinear);
    return give_output(call, shader_run(&shader));
}
