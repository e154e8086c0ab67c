/* The subset of OpenGL ES that the executor needs. Only context.c and device.c call the driver. */
#ifndef GL_CORE_DEVICE_H
#define GL_CORE_DEVICE_H

#include <stddef.h>
#include <stdint.h>

#include "base/diagnostic.h"

/* OpenGL ES 3.0 promises 16 textures to a fragment shader. */
enum { MAX_SAMPLERS = 16, UNIFORM_COUNT = 16 };

enum texel_kind { TEXEL_FLOAT, TEXEL_HALF, TEXEL_INT };

struct texture {
    unsigned name; /* the driver's; 0 for none */
    enum texel_kind kind;
    int lanes; /* 1 or 4 */
    int width, height;
};

/* The program's samplers are called t0, t1 and so on, and its array of ints `uniforms`. */
struct draw {
    unsigned program;
    const struct texture *target;
    const struct texture *inputs[MAX_SAMPLERS];
    int input_count;
    int32_t uniforms[UNIFORM_COUNT];
};

/* In main memory a lane is 32 bits wide, whatever the texture's kind. */
struct device {
    char renderer[160];
    int texture_side;
    /* Sets the name of a texture whose other fields are set. */
    bool (*create)(struct device *self, struct texture *texture, struct diagnostic *err);
    void (*destroy)(struct device *self, const struct texture *texture);
    void (*write)(struct device *self, const struct texture *texture, const void *lanes);
    /* Waits on a fence for the draws before it. */
    bool (*read)(struct device *self, const struct texture *texture, void *lanes,
                 struct diagnostic *err);
    /* Returns 0 on failure. A program lasts until the device is closed. */
    unsigned (*compile)(struct device *self, const char *fragment_source, struct diagnostic *err);
    bool (*draw)(struct device *self, const struct draw *draw, struct diagnostic *err);
    void (*finish)(struct device *self);
    void (*close)(struct device *self);
};

MUST_CHECK struct device *device_open(struct diagnostic *err);

#endif
