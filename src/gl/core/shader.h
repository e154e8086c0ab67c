/*
 * The shader compiler. A kernel writes GLSL that sets `result` for the output coordinates o0, o1
 * and so on, and reads inputs by their coordinates. The compiler maps both to textures.
 *
 * T is the output's scalar type, float or int; a bool is an int. V is T, or in a packed shader four
 * of them: those from the last coordinate on, which is then a multiple of four. Lanes beyond the
 * end of a row hold anything, so a kernel must not mix them into others.
 */
#ifndef GL_CORE_SHADER_H
#define GL_CORE_SHADER_H

#include "gl/core/call.h"

/*
 * The loop iterations that one fragment may spend. llvmpipe silently ends all loops after 65,535,
 * and a GPU's watchdog ends long draws.
 */
enum { LOOP_BUDGET = 16384 };

struct shader {
    struct gl_call *call;
    enum dtype dtype;
    struct shape shape;
    int lanes;
    enum texel_kind kind; /* of the output */
    struct text globals;  /* functions and macros, which see the output coordinates */

    /* Private. */
    struct layout layout;
    struct resident *inputs[MAX_SAMPLERS];
    int input_count, uniform_count;
    int32_t uniforms[UNIFORM_COUNT];
    enum { BEFORE_LOOP, IN_LOOP, AFTER_LOOP, SECTION_COUNT } section;
    struct text code[SECTION_COUNT];
    int64_t steps, steps_per_round;
};

/* `may_pack` says that the code is also right for four lanes. */
struct shader shader_begin(struct gl_call *call, enum dtype dtype, const struct shape *shape,
                           bool may_pack);
/*
 * Defines name_at(i, j, ...), which is one element of the tensor seen under `shape`, and
 * name(i, j, ...), which is as many as the shader has lanes. Along a dimension of size 1 the
 * coordinate is ignored, which is broadcasting.
 */
void shader_input(struct shader *shader, const char *name, struct tensor *tensor,
                  const struct shape *shape);
/* The same for an input that is read so often that repacking it first pays. */
void shader_hot_input(struct shader *shader, const char *name, struct tensor *tensor,
                      const struct shape *shape);
/* Defines name(): the tensor, broadcast as by NumPy, at the output coordinates. */
void shader_broadcast_input(struct shader *shader, const char *name, struct tensor *tensor);
/* Defines a float with exactly this value. */
void shader_float(struct shader *shader, const char *name, float value);
/* An expression for an int that may change without the shader being compiled again. */
struct label shader_uniform(struct shader *shader, int64_t value);

void shader_code(struct shader *shader, const char *format, ...) PRINTF_LIKE(2);
/*
 * The code up to shader_end_loop runs for each `step` in [0, steps) and may spend `inner`
 * iterations of its own. Only `result`, which the code before sets, may carry over between steps:
 * beyond LOOP_BUDGET the loop is split over several draws.
 */
void shader_loop(struct shader *shader, int64_t steps, int64_t inner);
void shader_end_loop(struct shader *shader);
/* Compiles the shader unless that was done before, draws, and frees it. */
struct tensor *shader_run(struct shader *shader) NEVER_NULL;

/* "float", "vec4", "int" or "ivec4". */
const char *glsl_type(enum dtype dtype, int lanes);
/* "o2, o3, o4" for the prefix "o" and the axes [2, 5). */
struct label glsl_list(const char *prefix, int begin, int end);

/* The parts of the compiler. */

/* Appends the accessors of shader_input for sampler `index` (accessors.c). */
void write_accessors(struct shader *shader, const char *name, int index, enum dtype dtype,
                     const struct shape *shape);
/* Whether the shader can read its lanes of a row of this length with one fetch. */
bool reads_whole_texels(const struct shader *shader, const struct layout *layout, int64_t row);
/* Appends the functions of the math library that `source` needs (library.c). */
void write_library(struct text *text, const char *source);

#endif
