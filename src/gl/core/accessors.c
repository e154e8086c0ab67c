/* Generates the GLSL that turns a tensor's logical coordinates into texture fetches. */
#include "gl/core/shader.h"

bool reads_whole_texels(const struct shader *shader, const struct layout *layout, int64_t row)
{
    struct layout wanted =
        layout_new(layout->count, row, shader->lanes, shader->call->engine->device->texture_side);

    return layout_equal(layout, &wanted);
}

/* The row-major index over the axes [0, end), in units of `unit`. */
static void write_index(struct text *text, const struct shape *shape, int end, int64_t unit)
{
    text_add(text, "0");
    for (int axis = 0; axis < end; axis++)
        if (shape->dims[axis] > 1)
            text_addf(text, " + i%d * %d", axis, (int)(shape_product(shape, axis + 1, end) * unit));
}

static void write_element_reader(struct text *text, const char *name, const struct layout *layout,
                                 const struct shape *shape)
{
    int padding = layout_row_texels(layout) * layout->lanes - layout->row;

    text_add(text, "    int i = ");
    write_index(text, shape, shape->rank, 1);
    text_add(text, ";\n");
    if (layout->row < layout->count)
        text_addf(text, "    i += i / %d * %d;\n", layout->row, padding);
    if (layout->lanes == 1)
        text_addf(text, "    return %s_texel(i).x;\n", name);
    else
        text_addf(text, "    return %s_texel(i >> 2)[i & 3];\n", name);
}

static void write_lane_reader(struct shader *shader, const char *name, const struct layout *layout,
                              enum dtype dtype, const struct shape *shape)
{
    struct text *text = &shader->globals;
    const char *type = glsl_type(dtype, shader->lanes);
    int last = shape->rank - 1, row = last < 0 ? 1 : (int)shape->dims[last];
    struct label coordinates = glsl_list("i", 0, shape->rank);

    if (shader->lanes == 1 || row == 1) {
        text_addf(text, "    return %s(%s_at(%s));\n", type, name, coordinates.text);
    } else if (reads_whole_texels(shader, layout, row)) {
        text_addf(text, "    return %s_texel(", name);
        write_index(text, shape, last, (row + PACKED_LANES - 1) / PACKED_LANES);
        text_addf(text, " + (i%d >> 2));\n", last);
    } else {
        text_addf(text, "    %s lanes;\n", type);
        for (int lane = 0; lane < PACKED_LANES; lane++)
            text_addf(text, "    lanes[%d] = %s_at(%s); i%d = min(i%d + 1, %d);\n", lane, name,
                      coordinates.text, last, last, row - 1);
        text_add(text, "    return lanes;\n");
    }
}

void write_accessors(struct shader *shader, const char *name, int index, enum dtype dtype,
                     const struct shape *shape)
{
    struct text *text = &shader->globals;
    const struct layout *layout = &shader->inputs[index]->layout;
    struct label parameters = glsl_list("int i", 0, shape->rank);

    text_addf(text, "uniform highp %ssampler2D t%d;\n", dtype == DT_FLOAT ? "" : "i", index);
    text_addf(text, "%s %s_texel(int i) { return texelFetch(t%d, ivec2(i & %d, i >> %d), 0); }\n",
              glsl_type(dtype, PACKED_LANES), name, index, (1 << layout->width_log2) - 1,
              layout->width_log2);
    text_addf(text, "%s %s_at(%s) {\n", glsl_type(dtype, 1), name, parameters.text);
    write_element_reader(text, name, layout, shape);
    text_addf(text, "}\n%s %s(%s) {\n", glsl_type(dtype, shader->lanes), name, parameters.text);
    write_lane_reader(shader, name, layout, dtype, shape);
    text_add(text, "}\n");
}
