#include "gl/core/device.h"

#include "base/os.h"
#include "gl/core/context.h"

#ifndef HAVE_EPOXY

struct device *device_open(struct diagnostic *err)
{
    if (OS_IS_WEBASSEMBLY) {
        error_set(err, CAUSE_SYSTEM, "GL is not available: this tf2js is built as WebAssembly");
        set_remedy(err, USE_NATIVE_PROGRAM " Or use " CPU_EXECUTOR ".");
        return NULL;
    }
    error_set(err, CAUSE_SYSTEM, "GL is not available: this tf2js was built without libepoxy");
    set_remedy(err, "Install libepoxy-dev, libegl1, libgles2, libegl-mesa0 and "
                    "libgl1-mesa-dri and build again, or use " CPU_EXECUTOR ".");
    return NULL;
}

#else

#include <epoxy/gl.h>
#include <stdio.h>

enum { READ_LANES = 4, FENCE_NANOSECONDS = 1000000000 };

struct gles {
    struct device device;
    struct context context;
    GLuint vertex_shader;
};

/* One triangle that covers the viewport. */
static const char vertex_source[] =
    "#version 300 es\n"
    "void main() {\n"
    "    gl_Position = vec4((gl_VertexID & 1) * 4 - 1, (gl_VertexID & 2) * 2 - 1, 0, 1);\n"
    "}\n";

static struct gles *enter(struct device *device)
{
    struct gles *gles = (struct gles *)device;

    context_make_current(&gles->context);
    return gles;
}

static bool driver_failed(struct diagnostic *err, const char *doing, const char *reason)
{
    error_set(err, CAUSE_SYSTEM, "GL failed to %s: %s", doing, reason);
    return with_remedy(err, "Set a lower " OPTION("gl-memory") ", or use " CPU_EXECUTOR ".");
}

static bool check_driver(struct diagnostic *err, const char *doing)
{
    GLenum code = glGetError();
    char reason[32];

    if (code == GL_NO_ERROR)
        return true;
    snprintf(reason, sizeof reason, "error 0x%04x", code);
    driver_failed(err, doing, reason);
    if (err && code == GL_OUT_OF_MEMORY)
        err->cause = CAUSE_MEMORY;
    return false;
}

static GLenum lane_type(const struct texture *texture)
{
    return texture->kind == TEXEL_INT ? GL_INT : GL_FLOAT;
}

static GLenum pixel_format(const struct texture *texture, int lanes)
{
    if (texture->kind == TEXEL_INT)
        return lanes == 1 ? GL_RED_INTEGER : GL_RGBA_INTEGER;
    return lanes == 1 ? GL_RED : GL_RGBA;
}

static bool create_texture(struct device *self, struct texture *texture, struct diagnostic *err)
{
    static const GLenum formats[][2] = {[TEXEL_FLOAT] = {GL_R32F, GL_RGBA32F},
                                        [TEXEL_HALF] = {GL_R16F, GL_RGBA16F},
                                        [TEXEL_INT] = {GL_R32I, GL_RGBA32I}};

    enter(self);
    glGenTextures(1, &texture->name);
    glBindTexture(GL_TEXTURE_2D, texture->name);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    glTexStorage2D(GL_TEXTURE_2D, 1, formats[texture->kind][texture->lanes > 1], texture->width,
                   texture->height);
    if (check_driver(err, "make a texture"))
        return true;
    glDeleteTextures(1, &texture->name);
    texture->name = 0;
    return false;
}

static void destroy_texture(struct device *self, const struct texture *texture)
{
    enter(self);
    glDeleteTextures(1, &texture->name);
}

static void write_texture(struct device *self, const struct texture *texture, const void *lanes)
{
    enter(self);
    glBindTexture(GL_TEXTURE_2D, texture->name);
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, texture->width, texture->height,
                    pixel_format(texture, texture->lanes), lane_type(texture), lanes);
}

static void wait_for_fence(struct device *self)
{
    enter(self);

    GLsync fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);

    while (glClientWaitSync(fence, GL_SYNC_FLUSH_COMMANDS_BIT, FENCE_NANOSECONDS) ==
           GL_TIMEOUT_EXPIRED)
        continue;
    glDeleteSync(fence);
}

static void attach(const struct texture *texture)
{
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture->name, 0);
}

/* Four lanes to a pixel is the only form that every driver must be able to read. */
static bool read_texture(struct device *self, const struct texture *texture, void *lanes,
                         struct diagnostic *err)
{
    size_t texels = (size_t)texture->width * (size_t)texture->height;
    size_t size = texels * READ_LANES * sizeof(uint32_t);
    GLuint buffer;

    enter(self);
    attach(texture);
    glGenBuffers(1, &buffer);
    glBindBuffer(GL_PIXEL_PACK_BUFFER, buffer);
    glBufferData(GL_PIXEL_PACK_BUFFER, (GLsizeiptr)size, NULL, GL_STREAM_READ);
    glReadPixels(0, 0, texture->width, texture->height, pixel_format(texture, READ_LANES),
                 lane_type(texture), NULL);
    wait_for_fence(self);

    const uint32_t *pixels =
        glMapBufferRange(GL_PIXEL_PACK_BUFFER, 0, (GLsizeiptr)size, GL_MAP_READ_BIT);

    if (pixels && texture->lanes == READ_LANES)
        memcpy(lanes, pixels, size);
    else if (pixels)
        for (size_t i = 0; i < texels; i++)
            ((uint32_t *)lanes)[i] = pixels[i * READ_LANES];
    glUnmapBuffer(GL_PIXEL_PACK_BUFFER);
    glDeleteBuffers(1, &buffer);
    return check_driver(err, "read a texture");
}

static GLuint compile_stage(GLenum stage, const char *source)
{
    GLuint shader = glCreateShader(stage);

    glShaderSource(shader, 1, &source, NULL);
    glCompileShader(shader);
    return shader;
}

static void bind_samplers(GLuint program)
{
    glUseProgram(program);
    for (int i = 0; i < MAX_SAMPLERS; i++) {
        char name[16];

        snprintf(name, sizeof name, "t%d", i);
        glUniform1i(glGetUniformLocation(program, name), i);
    }
}

static unsigned compile_program(struct device *self, const char *fragment_source,
                                struct diagnostic *err)
{
    struct gles *gles = enter(self);
    GLuint fragment_shader = compile_stage(GL_FRAGMENT_SHADER, fragment_source);
    GLuint program = glCreateProgram();
    GLint linked = 0;
    char log[1024] = "";

    glAttachShader(program, gles->vertex_shader);
    glAttachShader(program, fragment_shader);
    glLinkProgram(program);
    glGetProgramiv(program, GL_LINK_STATUS, &linked);
    glGetShaderInfoLog(fragment_shader, sizeof log, NULL, log);
    glDeleteShader(fragment_shader);
    if (linked) {
        bind_samplers(program);
        return program;
    }
    if (!log[0])
        glGetProgramInfoLog(program, sizeof log, NULL, log);
    glDeleteProgram(program);
    error_set(err, CAUSE_SYSTEM, "GL failed to compile a shader: %s", log);
    set_remedy(err, "Use " CPU_EXECUTOR ", and report this with the renderer's name, %s.",
               self->renderer);
    return 0;
}

static bool draw_texture(struct device *self, const struct draw *draw, struct diagnostic *err)
{
    enter(self);
    attach(draw->target);
    glViewport(0, 0, draw->target->width, draw->target->height);
    glUseProgram(draw->program);
    glUniform1iv(glGetUniformLocation(draw->program, "uniforms"), UNIFORM_COUNT, draw->uniforms);
    for (int i = 0; i < draw->input_count; i++) {
        glActiveTexture(GL_TEXTURE0 + (GLenum)i);
        glBindTexture(GL_TEXTURE_2D, draw->inputs[i]->name);
    }
    glDrawArrays(GL_TRIANGLES, 0, 3);
    return check_driver(err, "run a shader");
}

static void close_device(struct device *self)
{
    context_close(&enter(self)->context);
    free(self);
}

struct device *device_open(struct diagnostic *err)
{
    struct context context;
    GLuint framebuffer;
    GLint side, viewport[2];

    if (!context_open(&context, err))
        return NULL;

    struct gles *gles = xmalloc(sizeof *gles);

    glGetIntegerv(GL_MAX_TEXTURE_SIZE, &side);
    glGetIntegerv(GL_MAX_VIEWPORT_DIMS, viewport);
    glDisable(GL_DITHER);
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    *gles = (struct gles){.device = {.texture_side = MIN(side, MIN(viewport[0], viewport[1])),
                                     .create = create_texture,
                                     .destroy = destroy_texture,
                                     .write = write_texture,
                                     .read = read_texture,
                                     .compile = compile_program,
                                     .draw = draw_texture,
                                     .finish = wait_for_fence,
                                     .close = close_device},
                          .context = context,
                          .vertex_shader = compile_stage(GL_VERTEX_SHADER, vertex_source)};
    snprintf(gles->device.renderer, sizeof gles->device.renderer, "%s",
             (const char *)glGetString(GL_RENDERER));
    return &gles->device;
}

#endif
