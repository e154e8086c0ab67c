/* Inputs to measure a model on: a range of the user's data, or a few batches held in memory. */
#ifndef VERIFY_INPUTS_SAMPLES_H
#define VERIFY_INPUTS_SAMPLES_H

#include "base/progress.h"
#include "data/dataset.h"
#include "verify/inputs/synthetic.h"

struct samples {
    struct dataset *dataset; /* borrowed; NULL if they are held */
    struct stretch stretch;
    const named_tensors *feeds; /* go with every batch of the dataset */
    VEC(struct batch) held;
};

/* Where the time of a pass over samples went. */
struct sample_times {
    double waiting, computing;
};

/* Adds a batch of the feeds, with synthetic values for the module's other inputs. */
MUST_CHECK bool samples_synthesize(struct samples *samples, const struct module *module,
                                   const named_tensors *feeds, struct guess guess,
                                   struct diagnostic *err);
int64_t samples_count(const struct samples *samples);
/* Returns a borrowed view of the first `batches`. */
struct samples samples_head(const struct samples *samples, int batches);
/* `progress` and `times` may be NULL. */
MUST_CHECK bool samples_visit(const struct samples *samples, batch_visitor *visit, void *context,
                              struct progress *progress, struct sample_times *times,
                              struct diagnostic *err);
void samples_free(struct samples *samples);

/* The size of the batch axis that the module leaves open, else 1. */
int64_t batch_size_of(const struct module *module, const named_tensors *inputs);

#endif
