/*
 * The sample pipeline: list, shuffle, decode in parallel, cache, batch, prefetch. What it yields
 * does not depend on the number of threads.
 */
#ifndef DATA_DATASET_H
#define DATA_DATASET_H

#include "base/diagnostic_list.h"
#include "tensor/named.h"

/* An input of the model. */
struct data_input {
    const char *name;
    enum dtype dtype;
    struct shape shape;
    const char *key; /* of its array or feature; NULL to go by its name */
};

/* What pixel values 0 and 255 become. */
struct image_range {
    float low, high;
};

struct data_options {
    name_vec paths; /* files, folders, globs, or KEY=FILE for an .npy */
    VEC(struct data_input) inputs;
    const char *label_key;    /* NULL: one of the usual names, if any is there */
    struct image_range range; /* for float inputs; integers get 0 to 255 */
    int64_t samples, batch;   /* 0 means all, and the default */
    bool keeps_order;         /* unless `samples` leaves some out */
    uint64_t seed, cache_bytes;
    int threads; /* that decode */
    const struct limits *limits;
    struct diagnostics *diagnostics;
};

struct batch {
    named_tensors inputs;
    int64_t count; /* a model whose batch is fixed gets the last sample repeated beyond this */
    int64_t rows;
    struct tensor *labels; /* int64 [count], or NULL */
};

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
    bool is_repeated; /* it is worth caching */
};

/* A bad sample's message names its file and position. Safe from any thread. */
MUST_CHECK bool dataset_load(struct dataset *dataset, struct stretch stretch, struct batch *batch,
                             struct diagnostic *err);
void batch_free(struct batch *batch);

typedef bool batch_visitor(void *context, const struct batch *batch, struct diagnostic *err);

/* Visits each batch in order while other threads load the next. Adds the time lost to `waited`. */
MUST_CHECK bool dataset_visit(struct dataset *dataset, struct stretch stretch, batch_visitor *visit,
                              void *context, double *waited, struct diagnostic *err);
int dataset_threads(const struct dataset *dataset);

#endif
