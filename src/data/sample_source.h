/* What each kind of data gives the pipeline: a count, and any one sample on demand. */
#ifndef DATA_SAMPLE_SOURCE_H
#define DATA_SAMPLE_SOURCE_H

#include "data/dataset.h"
#include "formats/protobuf/wire.h"

/* What one sample holds for one input. */
struct field {
    const struct data_input *input;
    bool is_whole; /* the input has no batch axis, so a sample is all of it */
    struct shape shape;
};

struct sample_source {
    const struct data_options *options;
    struct field *fields; /* one for each input */
    int64_t count;
    bool has_labels, has_images;
    struct arena arena;

    void *state;
    /* Gives a tensor for each field, of its dtype. Called from several threads at once. */
    bool (*load)(const struct sample_source *self, int64_t index, struct tensor **tensors,
                 int64_t *label, struct diagnostic *err);
    void (*destroy)(void *state);
};

/* Each of these completes a source whose options and fields are set. */
MUST_CHECK bool open_arrays(struct sample_source *source, const name_vec *paths,
                            struct diagnostic *err);
MUST_CHECK bool open_image_files(struct sample_source *source, const name_vec *paths,
                                 struct diagnostic *err);
MUST_CHECK bool open_examples(struct sample_source *source, const name_vec *paths,
                              struct diagnostic *err);
/* Calls whichever of them suits the content of the paths. */
MUST_CHECK bool open_sample_source(struct sample_source *source, struct diagnostic *err);
bool has_image_extension(const char *path);

/* Fields (field.c). */

/* Takes the input's first axis for the batch. */
struct field field_of(const struct data_input *input);
void field_make_whole(struct field *field);
/*
 * Gives the position among `keys` for each input, and then for the label, which may be UNKNOWN.
 * `lone` is what a model's only input takes if no name matches; it may be UNKNOWN.
 */
MUST_CHECK bool match_keys(const struct data_options *options, const name_vec *keys, int lone,
                           int *positions, struct diagnostic *err);
/* Converts values to the field's dtype and shape, of which one size may be open. */
MUST_CHECK struct tensor *field_from_values(const struct field *field, const struct tensor *values,
                                            struct diagnostic *err);
/* Returns a lone number, or the index of the largest in a one-hot vector. */
int64_t label_from_values(const struct tensor *values);

/* Images (pixels.c). */

/* Fails unless the field can take an image. Makes it whole if the input has no batch axis. */
MUST_CHECK bool field_expect_images(struct field *field, struct diagnostic *err);
/* Scales values from 0 to 255 in place. */
void field_scale_pixels(const struct field *field, struct tensor *pixels);
/* Decodes, resizes as tf.image.resize does, and scales. */
MUST_CHECK struct tensor *field_from_image(const struct field *field, struct span encoded,
                                           const struct data_options *options,
                                           struct diagnostic *err);

#endif
