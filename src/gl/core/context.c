#include "gl/core/context.h"

#ifdef HAVE_EPOXY

#include <dlfcn.h>
#include <epoxy/egl.h>

#include "base/text.h"

enum { MAX_DEVICES = 16 };

static bool has_extension(const char *extensions, const char *name)
{
    return extensions && is_one_of(name, extensions);
}

/* Epoxy aborts at the first call into a library that is missing, so look first. */
static bool has_libraries(void)
{
    return epoxy_has_egl() && dlopen("libGLESv2.so.2", RTLD_LAZY | RTLD_LOCAL);
}

static bool open_on(struct context *context, EGLDisplay display)
{
    static const EGLint wanted[] = {EGL_RENDERABLE_TYPE, EGL_OPENGL_ES3_BIT, EGL_SURFACE_TYPE, 0,
                                    EGL_NONE};
    static const EGLint version[] = {EGL_CONTEXT_CLIENT_VERSION, 3, EGL_NONE};
    EGLConfig config;
    EGLint count = 0;

    if (display == EGL_NO_DISPLAY || !eglInitialize(display, NULL, NULL) ||
        !eglBindAPI(EGL_OPENGL_ES_API) || !eglChooseConfig(display, wanted, &config, 1, &count) ||
        count == 0)
        return false;
    context->display = display;
    context->handle = eglCreateContext(display, config, EGL_NO_CONTEXT, version);
    if (context->handle == EGL_NO_CONTEXT)
        return false;
    if (eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context->handle) &&
        epoxy_has_gl_extension("GL_EXT_color_buffer_float"))
        return true;
    context_close(context);
    return false;
}

/* The device platform is the one way to a GPU without a display that NVIDIA's driver offers too. */
static bool open_on_gpu(struct context *context)
{
    /* Epoxy looks for these among a display's extensions, and there is no display yet. */
    PFNEGLQUERYDEVICESEXTPROC list =
        (PFNEGLQUERYDEVICESEXTPROC)eglGetProcAddress("eglQueryDevicesEXT");
    PFNEGLQUERYDEVICESTRINGEXTPROC describe =
        (PFNEGLQUERYDEVICESTRINGEXTPROC)eglGetProcAddress("eglQueryDeviceStringEXT");
    EGLDeviceEXT devices[MAX_DEVICES];
    EGLint count = 0;

    if (!list || !describe || !list(MAX_DEVICES, devices, &count))
        return false;
    for (int i = 0; i < count; i++)
        if (!has_extension(describe(devices[i], EGL_EXTENSIONS), "EGL_MESA_device_software") &&
            open_on(context, eglGetPlatformDisplayEXT(EGL_PLATFORM_DEVICE_EXT, devices[i], NULL)))
            return true;
    return false;
}

static bool open_on_any_platform(struct context *context)
{
    const char *platforms = eglQueryString(EGL_NO_DISPLAY, EGL_EXTENSIONS);

    if (has_extension(platforms, "EGL_EXT_platform_device") && open_on_gpu(context))
        return true;
    if (has_extension(platforms, "EGL_MESA_platform_surfaceless"))
        return open_on(context, eglGetPlatformDisplayEXT(EGL_PLATFORM_SURFACELESS_MESA,
                                                         EGL_DEFAULT_DISPLAY, NULL));
    return open_on(context, eglGetDisplay(EGL_DEFAULT_DISPLAY));
}

bool context_open(struct context *context, struct diagnostic *err)
{
    if (!has_libraries())
        error_set(err, CAUSE_SYSTEM, "GL is not available: libEGL or libGLESv2 is missing");
    else if (!open_on_any_platform(context))
        error_set(err, CAUSE_SYSTEM,
                  "GL is not available: no EGL driver offers OpenGL ES 3.0 with float textures");
    else
        return true;
    return with_remedy(
        err, "Install libegl1, libgles2, libegl-mesa0 and libgl1-mesa-dri (on "
             "Fedora: mesa-libEGL, libglvnd-gles and mesa-dri-drivers), or use " CPU_EXECUTOR ".");
}

void context_make_current(const struct context *context)
{
    if (eglGetCurrentContext() != context->handle)
        eglMakeCurrent(context->display, EGL_NO_SURFACE, EGL_NO_SURFACE, context->handle);
}

/* The display stays initialized, because every context of the process shares it. */
void context_close(const struct context *context)
{
    eglMakeCurrent(context->display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    eglDestroyContext(context->display, context->handle);
}

#endif
