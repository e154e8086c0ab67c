/*
 * The sample pipeline: list, shuffle, decode in parallel, cache, batch, prefetch. What it yields
 * does not depend on the number of threads.
 */
#ifndef DATA_DATASET_H
#define DATA_DATASET_H

#include "base/diagnostic_list.h"
#include "data/image_settings.h"
#include "formats/protobuf/wire.h"
#include "tensor/named.h"

/* An input of the model. */
struct data_input {
    const char *name;
    enum dtype dtype;
    struct shape shape;
    const char *key; /* of its array or feature; NULL to go by its name */
    struct image_settings image;
};

struct data_options {
    name_vec paths; /* files, folders, globs, or KEY=FILE for an .npy */
    VEC(struct data_input) inputs;
    const char *label_key;  /* NULL: one of the usual names, if any is there */
    int64_t samples, batch; /* 0 means all, and the default */
    bool keeps_order;       /* no shuffling, unless `samples` leaves some out */
    uint64_t seed, cache_bytes;
    int threads; /* for decoding */
    const struct limits *limits;
    struct diagnostics *diagnostics;
};

struct batch {
    named_tensors inputs;
    int64_t count; /* of real samples */
    int64_t rows;  /* more than `count` where the last sample is repeated to fill a fixed batch */
    struct tensor *labels; /* int64 [count], or NULL */
};

/* Decodes one picture for an input, as a sample would be. A fixed batch gets it in every row. */
MUST_CHECK struct tensor *input_from_image(const struct data_input *input, struct span encoded,
                                           const struct data_options *options,
                                           struct diagnostic *err);

struct dataset;

/* Lists the samples, and reads none but the first. `options` must outlive the dataset. */
MUST_CHECK struct dataset *dataset_open(const struct data_options *options, struct diagnostic *err);
void dataset_close(struct dataset *dataset);
int64_t dataset_size(const struct dataset *dataset);
int64_t dataset_batch_size(const struct dataset *dataset);
bool dataset_has_images(const struct dataset *dataset);

/* The samples [first, first + count) of the shuffled list. */
struct stretch {
    int64_t first, count;
    bool is_repeated; /* they will be visited again, so they are cached */
};

void batch_free(struct batch *batch);

typedef bool batch_visitor(void *context, const struct batch *batch, struct diagnostic *err);

/* Visits the batches in order while threads load the next. Adds the seconds idle to `waited`. */
MUST_CHECK bool dataset_visit(struct dataset *dataset, struct stretch stretch, batch_visitor *visit,
                              void *context, double *waited, struct diagnostic *err);

#endif
