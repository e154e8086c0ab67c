/* Samples from TFRecord files of tf.Example. The first record decides which feature goes where. */
#include "data/sample_source.h"
#include "formats/images/image.h"
#include "formats/samples/example.h"
#include "formats/samples/tfrecord.h"

struct examples {
    struct records records;
    name_vec keys;
    int *positions; /* for each input, and then the label */
};

static struct span span_of_string(struct string string)
{
    return (struct span){(const uint8_t *)string.bytes, string.size};
}

static bool is_one_string(const struct tensor *values)
{
    return values->dtype == DT_STRING && values->count == 1;
}

static bool is_encoded_image(const struct tensor *values)
{
    return is_one_string(values) &&
           (is_jpeg(span_of_string(*values->strings)) || is_png(span_of_string(*values->strings)));
}

/* Decodes NumPy's tobytes(): the input's own dtype, or pixels if there is one byte a value. */
static struct tensor *from_raw_bytes(const struct field *field, struct string raw,
                                     struct diagnostic *err)
{
    enum dtype dtype = field->input->dtype;
    bool is_pixels = (int64_t)raw.size == shape_elements(&field->shape);
    enum dtype stored = is_pixels ? DT_UINT8 : dtype;
    struct tensor *values =
        tensor_from(stored, &SHAPE((int64_t)(raw.size / dtype_size(stored))), raw.bytes);
    struct tensor *tensor =
        tensor_bytes(values) == raw.size ? field_from_values(field, values, err) : NULL;

    if (tensor_bytes(values) != raw.size)
        error_set(err, CAUSE_INPUT, "%zu bytes are neither an image nor an array of %s", raw.size,
                  dtype_name(dtype));
    if (tensor && is_pixels && dtype_is_float(dtype))
        field_scale_pixels(field, tensor);
    tensor_release(values);
    return tensor;
}

static struct tensor *convert_values(const struct sample_source *self, int position,
                                     const struct tensor *values, struct diagnostic *err)
{
    struct field field = self->fields[position];

    if (!dtype_is_plain(field.input->dtype) || !is_one_string(values))
        return field_from_values(&field, values, err);
    if (!is_encoded_image(values))
        return from_raw_bytes(&field, *values->strings, err);
    return field_expect_images(&field, err)
               ? field_from_image(&field, span_of_string(*values->strings), self->options, err)
               : NULL;
}

static bool take_features(const struct sample_source *self, const feature_vec *features,
                          struct tensor **tensors, int64_t *label, struct diagnostic *err)
{
    const struct examples *examples = self->state;
    int inputs = self->options->inputs.count;

    for (int i = 0; i < inputs + self->has_labels; i++) {
        const char *key = examples->keys.items[examples->positions[i]];
        const struct feature *feature = example_find(features, key);

        if (!feature && i == inputs)
            break;
        if (!feature)
            return bad_input(err, "it lacks the feature %s", key);

        struct tensor *values = feature_values(feature, err);

        if (values && i == inputs)
            *label = label_from_values(values);
        else if (values)
            tensors[i] = convert_values(self, i, values, err);
        tensor_release(values);
        if (!values || (i < inputs && !tensors[i]))
            return with_context(err, "%s", key);
    }
    return true;
}

static bool load_example(const struct sample_source *self, int64_t index, struct tensor **tensors,
                         int64_t *label, struct diagnostic *err)
{
    const struct records *records = &((const struct examples *)self->state)->records;
    struct buffer *record = records_read(records, (int)index, err);
    feature_vec features = {0};

    if (!record)
        return false;

    bool ok = example_parse(span_of_buffer(record), &features, err) &&
              take_features(self, &features, tensors, label, err);

    vec_free(&features);
    buffer_release(record);
    return ok || records_add_context(records, (int)index, err);
}

static bool holds_image(const struct feature *feature)
{
    struct tensor *values = feature_values(feature, NULL);
    bool is_image = values && is_encoded_image(values);

    tensor_release(values);
    return is_image;
}

static bool match_features(struct sample_source *source, const feature_vec *features,
                           struct diagnostic *err)
{
    struct examples *examples = source->state;
    int inputs = source->options->inputs.count, images = 0, image = UNKNOWN;

    for (int i = 0; i < features->count; i++) {
        struct span name = features->items[i].name;

        vec_push(&examples->keys,
                 arena_strndup(&source->arena, (const char *)name.data, name.size));
        if (holds_image(&features->items[i]))
            image = images++ == 0 ? i : UNKNOWN;
    }
    examples->positions = arena_alloc(&source->arena, (size_t)inputs + 1, sizeof(int));
    if (!match_keys(source->options, &examples->keys, image, examples->positions, err))
        return false;
    source->has_labels = examples->positions[inputs] != UNKNOWN;
    for (int i = 0; i < inputs; i++) {
        if (!dtype_is_plain(source->fields[i].input->dtype) ||
            !holds_image(&features->items[examples->positions[i]]))
            continue;
        source->has_images = true;
        if (!field_expect_images(&source->fields[i], err))
            return false;
    }
    return true;
}

static void destroy(void *state)
{
    struct examples *examples = state;

    records_free(&examples->records);
    vec_free(&examples->keys);
}

bool open_examples(struct sample_source *source, const name_vec *paths, struct diagnostic *err)
{
    struct examples *examples = arena_alloc(&source->arena, 1, sizeof *examples);
    feature_vec features = {0};

    source->state = examples;
    source->load = load_example;
    source->destroy = destroy;
    for (int i = 0; i < paths->count; i++)
        if (!records_add_file(&examples->records, paths->items[i], source->options->limits, err))
            return false;
    source->count = examples->records.places.count;
    if (source->count == 0)
        return true;

    struct buffer *first = records_read(&examples->records, 0, err);

    if (!first)
        return false;

    bool ok = example_parse(span_of_buffer(first), &features, err) &&
              match_features(source, &features, err);

    vec_free(&features);
    buffer_release(first);
    return ok || records_add_context(&examples->records, 0, err);
}
