#include "formats/images/image.h"

bool is_png(struct span bytes)
{
    return bytes.size >= 8 && memcmp(bytes.data, "\x89PNG\r\n\x1a\n", 8) == 0;
}

#ifdef HAVE_PNG

#include <png.h>

/* Deflate shrinks by about a thousand at best, and a pixel takes at least a bit. */
enum { MOST_PIXELS_PER_BYTE = 8 * 1100 };

struct png_job {
    png_structp png;
    png_infop info;
    struct span rest;
    struct tensor *pixels;
    struct diagnostic *err;
};

static void on_error(png_structp png, const char *message)
{
    struct png_job *decoder = png_get_error_ptr(png);

    /* libpng has no error codes. It says "Out of memory" or "insufficient memory". */
    if (ends_with(message, " memory"))
        error_set(decoder->err, CAUSE_MEMORY, "the PNG image does not fit");
    else
        error_set(decoder->err, CAUSE_INPUT, "the PNG image is damaged: %s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, const char *message)
{
    (void)png, (void)message;
}

static void on_read(png_structp png, png_bytep to, size_t size)
{
    struct png_job *decoder = png_get_io_ptr(png);
    struct span taken;

    if (!span_take(&decoder->rest, size, &taken))
        png_error(png, "it is cut short");
    memcpy(to, taken.data, size);
}

static void ask_for_channels(png_structp png, int colour_type, int channels)
{
    png_set_expand(png);
    png_set_strip_16(png);
    if (channels == 4)
        png_set_add_alpha(png, UINT8_MAX, PNG_FILLER_AFTER);
    else
        png_set_strip_alpha(png);
    if (channels > 1)
        png_set_gray_to_rgb(png);
    else if (colour_type & PNG_COLOR_MASK_COLOR)
        png_set_rgb_to_gray(png, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
}

static bool read_pixels(struct png_job *decoder, int channels, const struct limits *limits)
{
    png_structp png = decoder->png;

    png_read_info(png, decoder->info);

    int64_t height = png_get_image_height(png, decoder->info),
            width = png_get_image_width(png, decoder->info);

    if ((uint64_t)(height * width / MOST_PIXELS_PER_BYTE) > decoder->rest.size)
        png_error(png, "it is too short for its size");
    ask_for_channels(png, png_get_color_type(png, decoder->info), channels);

    int passes = png_set_interlace_handling(png);

    png_read_update_info(png, decoder->info);
    if (png_get_rowbytes(png, decoder->info) != (size_t)(width * channels))
        png_error(png, "its kind of pixel is unknown");
    decoder->pixels =
        tensor_new_checked(DT_UINT8, &SHAPE(height, width, channels), limits, decoder->err);
    for (int64_t row = 0; decoder->pixels && row < passes * height; row++)
        png_read_row(png, decoder->pixels->u8 + row % height * width * channels, NULL);
    return decoder->pixels != NULL;
}

static bool decode(struct png_job *decoder, int channels, const struct limits *limits)
{
    if (setjmp(png_jmpbuf(decoder->png)))
        return false;
    png_set_read_fn(decoder->png, decoder, on_read);
    return read_pixels(decoder, channels, limits);
}

struct tensor *png_decode(struct span bytes, int channels, const struct limits *limits,
                          struct diagnostic *err)
{
    struct png_job decoder = {.rest = bytes, .err = err};

    decoder.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &decoder, on_error, on_warning);
    decoder.info = decoder.png ? png_create_info_struct(decoder.png) : NULL;
    if (!decoder.info)
        out_of_memory(sizeof decoder);
    if (!decode(&decoder, channels, limits))
        tensors_release(&decoder.pixels, 1);
    png_destroy_read_struct(&decoder.png, &decoder.info, NULL);
    return decoder.pixels;
}

#else

struct tensor *png_decode(struct span bytes, int channels, const struct limits *limits,
                          struct diagnostic *err)
{
    (void)bytes, (void)channels, (void)limits;
    error_set(err, CAUSE_SYSTEM, "this build of tf2js cannot read PNG images");
    set_remedy(err, "Install libpng-dev and build it again.");
    return NULL;
}

#endif
