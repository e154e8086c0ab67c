/* A headless EGL context for OpenGL ES 3.0. Exists only in a build with libepoxy. */
#ifndef GL_CORE_CONTEXT_H
#define GL_CORE_CONTEXT_H

#include "base/mention.h"

/* The remedy for any failure of GL. */
#define CPU_EXECUTOR OPTION_IS("executor", "cpu")

struct context {
    void *display, *handle;
};

/* Prefers a GPU to a software renderer. The context is current afterwards. */
MUST_CHECK bool context_open(struct context *context, struct diagnostic *err);
void context_make_current(const struct context *context);
void context_close(const struct context *context);

#endif
