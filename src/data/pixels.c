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

static double between(double low, double high, double weight)
{
    return low + (high - low) * weight;
}

/* The part of the picture that is used along one axis, and the part of the input that it fills. */
struct fitted_axis {
    int64_t from_start, from_size, to_start, to_size;
};

/* As Keras's crop_to_aspect_ratio. `other` is the other axis. */
static struct fitted_axis cropped(struct fitted_axis axis, struct fitted_axis other)
{
    int64_t size = MAX(MIN(other.from_size * axis.to_size / other.to_size, axis.from_size), 1);

    return (struct fitted_axis){(axis.from_size - size) / 2, size, 0, axis.to_size};
}

/* As tf.image.resize_with_pad, which computes in float32. */
static struct fitted_axis letterboxed(struct fitted_axis axis, struct fitted_axis other)
{
    float ratio = fmaxf((float)axis.from_size / (float)axis.to_size,
                        (float)other.from_size / (float)other.to_size);
    float size = (float)axis.from_size / ratio;

    return (struct fitted_axis){0, axis.from_size,
                                MAX((int64_t)(((float)axis.to_size - size) / 2), 0),
                                MAX(MIN((int64_t)size, axis.to_size), 1)};
}

static struct fitted_axis fitted(struct fitted_axis axis, struct fitted_axis other,
                                 enum image_fit fit)
{
    return fit == FIT_CROP        ? cropped(axis, other)
           : fit == FIT_LETTERBOX ? letterboxed(axis, other)
                                  : axis;
}

/* Gives a pair for each place along the input's axis. One in the black border has `low` UNKNOWN. */
static struct pixel_pair *pairs_along(struct fitted_axis axis, struct fitted_axis other,
                                      enum image_fit fit)
{
    struct pixel_pair *pairs = xcalloc((size_t)axis.to_size, sizeof *pairs);
    struct fitted_axis used = fitted(axis, other, fit);

    for (int64_t i = 0; i < axis.to_size; i++) {
        int64_t position = i - used.to_start;

        pairs[i] = pair_at(position, used.from_size, used.to_size);
        pairs[i].low =
            position >= 0 && position < used.to_size ? pairs[i].low + used.from_start : UNKNOWN;
        pairs[i].high += used.from_start;
    }
    return pairs;
}

static double blend(const struct tensor *pixels, struct pixel_pair row, struct pixel_pair column,
                    int channel)
{
    int64_t channels = pixels->shape.dims[2], row_size = pixels->shape.dims[1] * channels;

    if (row.low == UNKNOWN || column.low == UNKNOWN)
        return 0;

    const uint8_t *above = pixels->u8 + row.low * row_size,
                  *below = pixels->u8 + row.high * row_size;
    int64_t left = column.low * channels + channel, right = column.high * channels + channel;

    return between(between(above[left], above[right], column.weight),
                   between(below[left], below[right], column.weight), row.weight);
}

static void resize(const struct tensor *pixels, const struct image_layout *layout,
                   const struct image_settings *settings, float *to)
{
    int64_t width = layout->width, pixel_step = layout->channels_first ? 1 : layout->channels,
            channel_step = layout->channels_first ? layout->height * width : 1;
    struct fitted_axis down = {0, pixels->shape.dims[0], 0, layout->height},
                       across = {0, pixels->shape.dims[1], 0, width};
    struct pixel_pair *rows = pairs_along(down, across, settings->fit),
                      *columns = pairs_along(across, down, settings->fit);

    for (int64_t y = 0; y < layout->height; y++)
        for (int64_t x = 0; x < width; x++)
            for (int c = 0; c < layout->channels; c++)
                to[(y * width + x) * pixel_step + c * channel_step] =
                    image_value(settings, blend(pixels, rows[y], columns[x], c), c);
    free(rows);
    free(columns);
}

void field_scale_pixels(const struct field *field, struct tensor *pixels)
{
    struct image_layout layout;
    int channels = image_layout_of(&field->shape, &layout) ? layout.channels : 1;
    int64_t channel_step = layout.channels_first ? pixels->count / channels : 1;

    for (int64_t i = 0; i < pixels->count; i++)
        tensor_set(pixels, i,
                   image_value(&field->input->image, tensor_get(pixels, i),
                               (int)(i / channel_step % channels)));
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
        resize(pixels, &layout, &field->input->image, resized->f32);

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
