#include "formats/images/image.h"

bool is_jpeg(struct span bytes)
{
    return bytes.size >= 3 && memcmp(bytes.data, "\xff\xd8\xff", 3) == 0;
}

#ifdef HAVE_JPEG

#include <setjmp.h>
#include <stdio.h>

#include <jerror.h>
#include <jpeglib.h>

struct jpeg_job {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    jmp_buf escape;
    struct tensor *pixels;
    struct diagnostic *err;
};

static void on_error(j_common_ptr jpeg)
{
    struct jpeg_job *decoder = (struct jpeg_job *)jpeg;
    char message[JMSG_LENGTH_MAX];

    jpeg->err->format_message(jpeg, message);
    if (jpeg->err->msg_code == JERR_OUT_OF_MEMORY)
        error_set(decoder->err, CAUSE_MEMORY, "the JPEG image does not fit");
    else
        error_set(decoder->err, CAUSE_INPUT, "the JPEG image is damaged: %s", message);
    longjmp(decoder->escape, 1);
}

/* libjpeg would fill the rest of a truncated image with grey. */
static void on_warning(j_common_ptr jpeg, int level)
{
    if (level < 0 && jpeg->err->msg_code == JWRN_JPEG_EOF)
        on_error(jpeg);
}

/* Adobe's files store the inks inverted. */
static void cmyk_to_rgb(const struct jpeg_decompress_struct *jpeg, const uint8_t *inks,
                        uint8_t *rgb)
{
    for (int i = 0; i < 3; i++)
        rgb[i] = (uint8_t)(jpeg->saw_Adobe_marker ? inks[i] * inks[3] / 255
                                                  : (255 - inks[i]) * (255 - inks[3]) / 255);
}

static void store_row(const struct jpeg_decompress_struct *jpeg, const uint8_t *row, uint8_t *to,
                      int channels)
{
    for (JDIMENSION x = 0; x < jpeg->output_width;
         x++, row += jpeg->output_components, to += channels) {
        uint8_t pixel[4] = {0, 0, 0, UINT8_MAX};

        if (jpeg->output_components == 4)
            cmyk_to_rgb(jpeg, row, pixel);
        else
            memcpy(pixel, row, (size_t)jpeg->output_components);
        if (jpeg->output_components == 4 && channels == 1)
            pixel[0] = (uint8_t)((299 * pixel[0] + 587 * pixel[1] + 114 * pixel[2]) / 1000);
        memcpy(to, pixel, (size_t)channels);
    }
}

static bool read_pixels(struct jpeg_job *decoder, struct span bytes, int channels,
                        const struct limits *limits)
{
    struct jpeg_decompress_struct *jpeg = &decoder->jpeg;

    jpeg_mem_src(jpeg, bytes.data, bytes.size);
    jpeg_read_header(jpeg, TRUE);
    jpeg->out_color_space = jpeg->num_components == 4 ? JCS_CMYK
                            : channels == 1           ? JCS_GRAYSCALE
                                                      : JCS_RGB;
    jpeg->dct_method = JDCT_IFAST; /* TensorFlow's choice */
    decoder->pixels = tensor_new_checked(
        DT_UINT8, &SHAPE(jpeg->image_height, jpeg->image_width, channels), limits, decoder->err);
    if (!decoder->pixels)
        return false;
    jpeg_start_decompress(jpeg);

    JSAMPARRAY spare =
        jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, jpeg->output_width * 4, 1);

    for (uint8_t *to = decoder->pixels->u8; jpeg->output_scanline < jpeg->output_height;
         to += (size_t)jpeg->output_width * (size_t)channels) {
        bool is_direct = jpeg->output_components == channels && channels != 4;

        jpeg_read_scanlines(jpeg, is_direct ? &to : spare, 1);
        if (!is_direct)
            store_row(jpeg, *spare, to, channels);
    }
    return true;
}

static bool decode(struct jpeg_job *decoder, struct span bytes, int channels,
                   const struct limits *limits)
{
    if (setjmp(decoder->escape))
        return false;
    jpeg_create_decompress(&decoder->jpeg);
    return read_pixels(decoder, bytes, channels, limits);
}

struct tensor *jpeg_decode(struct span bytes, int channels, const struct limits *limits,
                           struct diagnostic *err)
{
    struct jpeg_job decoder = {.err = err};

    decoder.jpeg.err = jpeg_std_error(&decoder.errors);
    decoder.errors.error_exit = on_error;
    decoder.errors.emit_message = on_warning;
    if (!decode(&decoder, bytes, channels, limits))
        tensors_release(&decoder.pixels, 1);
    jpeg_destroy_decompress(&decoder.jpeg);
    return decoder.pixels;
}

#else

struct tensor *jpeg_decode(struct span bytes, int channels, const struct limits *limits,
                           struct diagnostic *err)
{
    (void)bytes, (void)channels, (void)limits;
    error_set(err, CAUSE_SYSTEM, "this build of tf2js cannot read JPEG images");
    set_remedy(err, "Install libjpeg-dev and build it again.");
    return NULL;
}

#endif
