#include "gl/core/shader.h"

#include <assert.h>
#include <stdio.h>

/* The part of a shader's loop that one draw runs. */
struct round {
    int64_t first, end;
    struct tensor *carried; /* the round before's `result`; NULL in the first */
};

const char *glsl_type(enum dtype dtype, int lanes)
{
    if (dtype == DT_FLOAT)
        return lanes == 1 ? "float" : "vec4";
    return lanes == 1 ? "int" : "ivec4";
}

struct label glsl_list(const char *prefix, int begin, int end)
{
    struct label list = {""};
    size_t size = 0;

    for (int i = begin; i < end; i++)
        size += (size_t)snprintf(list.text + size, sizeof list.text - size, "%s%s%d",
                                 i > begin ? ", " : "", prefix, i);
    return list;
}

static int64_t row_length(const struct shape *shape)
{
    return shape->rank > 0 ? shape->dims[shape->rank - 1] : 1;
}

static struct layout layout_for(const struct shader *shader, const struct shape *shape)
{
    return layout_new(shape_elements(shape), row_length(shape), shader->lanes,
                      shader->call->engine->device->texture_side);
}

struct shader shader_begin(struct gl_call *call, enum dtype dtype, const struct shape *shape,
                           bool may_pack)
{
    bool packs = may_pack && !call->engine->options.unpacked && row_length(shape) > 1;
    struct shader shader = {.call = call,
                            .dtype = dtype,
                            .shape = *shape,
                            .lanes = packs ? PACKED_LANES : 1,
                            .kind = dtype == DT_FLOAT ? TEXEL_FLOAT : TEXEL_INT};

    shader.layout = layout_for(&shader, shape);
    return shader;
}

/* Gives a tensor that no shader has used yet the texture layout that suits this one. */
static struct resident *settle_layout(const struct shader *shader, struct tensor *tensor,
                                      const struct shape *shape)
{
    struct resident *resident = store_adopt(shader->call->engine->store, tensor);

    assert(shape_elements(shape) == tensor->count);
    if (resident->layout.count == 0)
        resident->layout = layout_for(shader, shape);
    return resident;
}

void shader_input(struct shader *shader, const char *name, struct tensor *tensor,
                  const struct shape *shape)
{
    assert(shader->input_count < MAX_SAMPLERS - 1); /* one is for what a loop carries over */
    shader->inputs[shader->input_count] = settle_layout(shader, tensor, shape);
    write_accessors(shader, name, shader->input_count++, tensor->dtype, shape);
}

void shader_hot_input(struct shader *shader, const char *name, struct tensor *tensor,
                      const struct shape *shape)
{
    const struct resident *resident = settle_layout(shader, tensor, shape);
    int64_t row = row_length(shape);

    if (shader->lanes > 1 && row > 1 && !reads_whole_texels(shader, &resident->layout, row)) {
        struct shader repack =
            shader_begin(shader->call, tensor->dtype, &SHAPE(tensor->count / row, row), true);

        shader_input(&repack, "x", tensor, &repack.shape);
        shader_code(&repack, "result = x(o0, o1);");
        tensor = shader_run(&repack);
    }
    shader_input(shader, name, tensor, shape);
}

void shader_broadcast_input(struct shader *shader, const char *name, struct tensor *tensor)
{
    int rank = shader->shape.rank;
    char inner[32];

    snprintf(inner, sizeof inner, "%s_of", name);
    shader_input(shader, inner, tensor, &tensor->shape);
    text_addf(&shader->globals, "%s %s() { return ", glsl_type(tensor->dtype, shader->lanes), name);
    /* Laid out like the output, it needs no coordinates, and the driver drops their divisions. */
    if (layout_equal(&shader->inputs[shader->input_count - 1]->layout, &shader->layout))
        text_addf(&shader->globals, "%s_texel(texel)%s; }\n", inner, shader->lanes > 1 ? "" : ".x");
    else
        text_addf(&shader->globals, "%s(%s); }\n", inner,
                  glsl_list("o", rank - tensor->shape.rank, rank).text);
}

void shader_float(struct shader *shader, const char *name, float value)
{
    uint32_t bits;

    memcpy(&bits, &value, sizeof bits);
    text_addf(&shader->globals, "#define %s uintBitsToFloat(0x%xu)\n", name, bits);
}

struct label shader_uniform(struct shader *shader, int64_t value)
{
    struct label expression;

    assert(shader->uniform_count < UNIFORM_COUNT - 2); /* two are for a loop's bounds */
    snprintf(expression.text, sizeof expression.text, "uniforms[%d]", shader->uniform_count);
    shader->uniforms[shader->uniform_count++] = (int32_t)value;
    return expression;
}

void shader_code(struct shader *shader, const char *format, ...)
{
    va_list args;

    va_start(args, format);

    char *code = xvformat(format, args);

    va_end(args);
    text_add(&shader->code[shader->section], code);
    free(code);
}

void shader_loop(struct shader *shader, int64_t steps, int64_t inner)
{
    shader->section = IN_LOOP;
    shader->steps = steps;
    shader->steps_per_round = MAX(LOOP_BUDGET / (inner + 1), 1);
}

void shader_end_loop(struct shader *shader)
{
    shader->section = AFTER_LOOP;
}

/* Finds the output coordinates from the fragment's position. */
static void write_coordinates(struct text *text, const struct shader *shader)
{
    const struct shape *shape = &shader->shape;

    text_addf(text, "texel = (int(gl_FragCoord.y) << %d) + int(gl_FragCoord.x);\n",
              shader->layout.width_log2);
    /* Spare texels repeat the last, so that nothing reads outside a texture. */
    text_addf(text, "texel = min(texel, %d);\nuint rest = uint(texel);\n",
              shader->layout.texels - 1);
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        int lanes = axis == shape->rank - 1 ? shader->lanes : 1;
        int size = (int)(shape->dims[axis] + lanes - 1) / lanes;

        if (size == 1)
            text_addf(text, "o%d = 0;\n", axis);
        else
            text_addf(text, "o%d = int(rest %% %du) * %d; rest /= %du;\n", axis, size, lanes, size);
    }
}

static void write_loop(struct text *text, const struct shader *shader, const struct round *round)
{
    if (round->carried)
        text_addf(text, "result = V(texelFetch(t%d, ivec2(gl_FragCoord.xy), 0));\n",
                  shader->input_count);
    if (shader->steps <= shader->steps_per_round)
        text_addf(text, "for (int step = 0; step < %d; step++) {\n", (int)shader->steps);
    else
        text_addf(text, "for (int step = uniforms[%d]; step < uniforms[%d]; step++) {\n",
                  UNIFORM_COUNT - 2, UNIFORM_COUNT - 1);
    text_addf(text, "%s\n}\n", text_string(&shader->code[IN_LOOP]));
}

static void write_source(struct text *text, const struct shader *shader, const struct round *round)
{
    const char *texel_type = glsl_type(shader->dtype, PACKED_LANES);

    text_addf(text, "#define T %s\n#define V %s\n", glsl_type(shader->dtype, 1),
              glsl_type(shader->dtype, shader->lanes));
    text_addf(text, "uniform int uniforms[%d];\nout %s color;\nint texel%s%s;\n", UNIFORM_COUNT,
              texel_type, shader->shape.rank > 0 ? ", " : "",
              glsl_list("o", 0, shader->shape.rank).text);
    if (round->carried)
        text_addf(text, "uniform highp %ssampler2D t%d;\n", shader->dtype == DT_FLOAT ? "" : "i",
                  shader->input_count);
    text_addf(text, "%svoid main() {\nV result;\n", text_string(&shader->globals));
    write_coordinates(text, shader);
    text_addf(text, "%s\n", text_string(&shader->code[BEFORE_LOOP]));
    if (shader->steps > 0)
        write_loop(text, shader, round);
    if (round->end == shader->steps)
        text_add(text, text_string(&shader->code[AFTER_LOOP]));
    text_addf(text, "\ncolor = %s(result);\n}\n", texel_type);
}

static unsigned find_program(struct engine *engine, const char *source, struct diagnostic *err)
{
    const unsigned *cached = strmap_get(&engine->programs, source);
    struct text whole = {0};

    if (cached)
        return *cached;
    text_add(&whole, "#version 300 es\nprecision highp float;\nprecision highp int;\n");
    write_library(&whole, source);
    text_add(&whole, source);

    unsigned *program = arena_alloc(&engine->arena, 1, sizeof *program);

    *program = engine->device->compile(engine->device, text_string(&whole), err);
    text_free(&whole);
    if (*program) {
        strmap_put(&engine->programs, arena_strdup(&engine->arena, source), program);
        engine->report.programs++;
    }
    return *program;
}

/* The last of the residents is the target. */
static bool draw_pinned(struct gl_call *call, struct draw *draw, struct resident *const *residents)
{
    struct device *device = call->engine->device;
    bool ok = true;

    for (int i = 0; ok && i <= draw->input_count; i++)
        ok = store_pin(residents[i], call->err);
    for (int i = 0; i < draw->input_count; i++)
        draw->inputs[i] = &residents[i]->texture;
    draw->target = &residents[draw->input_count]->texture;
    ok = ok && device->draw(device, draw, call->err);
    for (int i = 0; i <= draw->input_count; i++)
        residents[i]->is_pinned = false;
    call->engine->report.draws++;
    return ok;
}

static bool draw_round(const struct shader *shader, const struct round *round,
                       const struct tensor *target)
{
    struct gl_call *call = shader->call;
    struct resident *residents[MAX_SAMPLERS + 1];
    struct draw draw = {.input_count = shader->input_count};
    struct text source = {0};

    write_source(&source, shader, round);
    draw.program = find_program(call->engine, text_string(&source), call->err);
    text_free(&source);
    memcpy(draw.uniforms, shader->uniforms, sizeof draw.uniforms);
    draw.uniforms[UNIFORM_COUNT - 2] = (int32_t)round->first;
    draw.uniforms[UNIFORM_COUNT - 1] = (int32_t)round->end;
    memcpy(residents, shader->inputs, sizeof shader->inputs);
    if (round->carried)
        residents[draw.input_count++] = resident_of(call, round->carried);
    residents[draw.input_count] = resident_of(call, target);
    return draw.program && draw_pinned(call, &draw, residents);
}

struct tensor *shader_run(struct shader *shader)
{
    struct gl_call *call = shader->call;
    struct round round = {0};

    do {
        struct tensor *target = store_new_tensor(call->engine->store, shader->dtype, &shader->shape,
                                                 &shader->layout, shader->kind);

        round.first = round.end;
        round.end = MIN(round.first + shader->steps_per_round, shader->steps);
        call->failed = call->failed || !draw_round(shader, &round, target);
        tensor_release(round.carried);
        round.carried = target;
    } while (round.end < shader->steps);
    text_free(&shader->globals);
    for (int i = 0; i < SECTION_COUNT; i++)
        text_free(&shader->code[i]);
    return gl_keep(call, round.carried);
}
