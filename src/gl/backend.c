#include "gl/device.h"
#include "gl/gl.h"

struct gl {
    struct backend backend;
    struct device *device;
    struct gl_report report;
};

static bool run_node(struct backend *self, struct kernel_call *call)
{
    struct gl *gl = (struct gl *)self;

    gl->report.nodes_on_cpu++;
    gl->report.cpu_ops[call->node->op]++;
    return kernel_run(call);
}

static bool download(struct backend *self, struct tensor *tensor, struct error *err)
{
    (void)self, (void)tensor, (void)err;
    return true;
}

static void finish(struct backend *self)
{
    struct device *device = ((struct gl *)self)->device;

    device->finish(device);
}

static size_t device_bytes(const struct backend *self)
{
    return ((const struct gl *)self)->report.peak_bytes;
}

struct gl *gl_new(const struct gl_options *options, struct error *err)
{
    struct device *device = device_open(err);

    if (!device)
        return NULL;

    struct gl *gl = xcalloc(1, sizeof *gl);

    if (options->texture_side > 0)
        device->texture_side = MIN(device->texture_side, options->texture_side);
    gl->backend = (struct backend){run_node, download, finish, device_bytes};
    gl->device = device;
    gl->report.renderer = device->renderer;
    return gl;
}

void gl_free(struct gl *gl)
{
    if (gl)
        gl->device->close(gl->device);
    free(gl);
}

struct backend *gl_backend(struct gl *gl)
{
    return &gl->backend;
}

const struct gl_report *gl_report(const struct gl *gl)
{
    return &gl->report;
}
