/* The GL executor: runs nodes as OpenGL ES 3.0 fragment shaders, with tensors in textures. */
#ifndef GL_GL_H
#define GL_GL_H

#include "exec/exec.h"

/* A zeroed struct gives packed 32-bit floats, and no memory limit. */
struct gl_options {
    bool half_floats;    /* store floats in 16 bits, and watch for values that do not fit */
    bool unpacked;       /* never put four values in a texel */
    size_t memory_limit; /* bytes of textures above which they page to main memory; 0 for none */
    int texture_side;    /* lowers the driver's largest texture side; 0 leaves it */
};

/* The first value that half floats cannot hold. */
struct gl_half_fault {
    enum { HALF_FITS, HALF_OVERFLOWS, HALF_FLUSHES_TO_ZERO } kind;
    const char *node; /* a constant, or the node that computed or first read the value */
    const char *op;
    double value;
};

/*
 * Each node counts once, however often it runs. Constants, and nodes that only pass a tensor on or
 * rename its shape, compute nothing and are not counted.
 */
struct gl_report {
    const char *renderer;
    int nodes_on_gl;
    int nodes_on_cpu; /* that compute tensors; cpu_ops divides them by op */
    int shape_nodes;  /* that compute shapes and loop counters, also on the CPU */
    int cpu_ops[OP_COUNT];
    struct gl_half_fault half_fault;
    int programs;
    int64_t draws, uploads, downloads, textures_made, page_outs;
    size_t peak_bytes; /* of textures */
};

struct gl;

/* Fails with CAUSE_SYSTEM, and the packages to install as the remedy, where there is no EGL. */
MUST_CHECK struct gl *gl_new(const struct gl_options *options, struct diagnostic *err);
/* Free its sessions first. Their results stay valid. */
void gl_free(struct gl *gl);
/*
 * Returns the back end for exec_options. Use it only on the thread that called gl_new. Each
 * executor has its own context, so several threads may each have one.
 */
struct backend *gl_backend(struct gl *gl) NEVER_NULL;
/* Stays up to date, and lives as long as `gl`. */
const struct gl_report *gl_report(const struct gl *gl) NEVER_NULL;

#endif
