/* From an encoded image to the tensor that an input wants. */
#include <math.h>

#include "data/image_layout.h"
#include "data/sample_source.h"
#include "formats/images/image.h"

/* The two neighbouring pixels of the original that bilinear resizing blends. */
struct pixel_pair {
    int64_t low, high;
    float weight; /* of `high` */
};

bool field_expect_images(struct field *field, struct diagnostic *err)
{
    struct image_layout layout;

    if (image_lacks_batch(&field->input->shape))
        field_make_whole(field);
    if (dtype_is_plain(field->input->dtype) && image_layout_of(&field->shape, &layout))
        return true;
    return bad_usage(err, "%s: an input of type %s%s cannot take an image", field->input->name,
                     dtype_name(field->input->dtype), shape_label(&field->input->shape).text);
}

/* Bilinear, with half-pixel centres and no antialiasing. */
static struct pixel_pair pair_at(int64_t position, int64_t from, int64_t to)
{
    float place = ((float)position + 0.5F) * ((float)from / (float)to) - 0.5F,
          below = floorf(place);

    return (struct pixel_pair){MAX((int64_t)below, 0), MIN((int64_t)ceilf(place), from - 1),
                               place - below};
}

static float between(float low, float high, float weight)
{
    return low + (high - low) * weight;
}

static void resize(const struct tensor *pixels, const struct image_layout *layout,
                   struct image_range range, float *to)
{
    int64_t channels = layout->channels, width = layout->width,
            row_size = pixels->shape.dims[1] * channels;
    int64_t pixel_step = layout->channels_first ? 1 : channels,
            channel_step = layout->channels_first ? layout->height * width : 1;
    struct pixel_pair *columns = xcalloc((size_t)width, sizeof *columns);
    float scale = (range.high - range.low) / UINT8_MAX;

    for (int64_t x = 0; x < width; x++)
        columns[x] = pair_at(x, pixels->shape.dims[1], width);
    for (int64_t y = 0; y < layout->height; y++) {
        struct pixel_pair row = pair_at(y, pixels->shape.dims[0], layout->height);
        const uint8_t *above = pixels->u8 + row.low * row_size,
                      *below = pixels->u8 + row.high * row_size;

        for (int64_t x = 0; x < width; x++) {
            for (int64_t c = 0; c < channels; c++) {
                int64_t left = columns[x].low * channels + c,
                        right = columns[x].high * channels + c;
                float value =
                    between(between(above[left], above[right], columns[x].weight),
                            between(below[left], below[right], columns[x].weight), row.weight);

                to[(y * width + x) * pixel_step + c * channel_step] = range.low + value * scale;
            }
        }
    }
    free(columns);
}

static struct tensor *decode(struct span encoded, int channels, const struct limits *limits,
                             struct diagnostic *err)
{
    if (is_jpeg(encoded))
        return jpeg_decode(encoded, channels, limits, err);
    if (is_png(encoded))
        return png_decode(encoded, channels, limits, err);
    error_set(err, CAUSE_INPUT, "it is no JPEG or PNG image");
    return NULL;
}

struct tensor *field_from_image(const struct field *field, struct span encoded,
                                const struct data_options *options, struct diagnostic *err)
{
    enum dtype dtype = field->input->dtype;
    struct image_layout layout;

    image_layout_of(&field->shape, &layout);

    struct tensor *pixels = decode(encoded, layout.channels, options->limits, err);

    if (!pixels)
        return NULL;
    layout.height = layout.height == UNKNOWN ? pixels->shape.dims[0] : layout.height;
    layout.width = layout.width == UNKNOWN ? pixels->shape.dims[1] : layout.width;

    struct shape shape = image_shape(&layout, field->shape.rank);
    struct tensor *resized = tensor_new_checked(DT_FLOAT, &shape, options->limits, err);

    if (resized)
        resize(pixels, &layout,
               dtype_is_float(dtype) ? options->range : (struct image_range){0, UINT8_MAX},
               resized->f32);

    struct tensor *tensor = resized ? tensor_cast(resized, dtype) : NULL;

    tensor_release(resized);
    tensor_release(pixels);
    return tensor;
}

struct tensor *input_from_image(const struct data_input *input, struct span encoded,
                                const struct data_options *options, struct diagnostic *err)
{
    struct field field = field_of(input);
    struct tensor *sample =
        field_expect_images(&field, err) ? field_from_image(&field, encoded, options, err) : NULL;

    if (!sample || field.is_whole)
        return sample;

    struct shape shape = sample->shape;

    shape_insert(&shape, 0, MAX(shape_dim(&input->shape, 0), 1));

    struct tensor *batch = tensor_new_checked(sample->dtype, &shape, options->limits, err);

    for (int64_t row = 0; batch && row < shape.dims[0]; row++)
        tensor_copy(batch, row * sample->count, sample, 0, sample->count);
    tensor_release(sample);
    return batch;
}
