/* Errors and accuracy, summed over batches. A zeroed struct is empty. */
#ifndef VERIFY_SCORE_H
#define VERIFY_SCORE_H

#include "verify/inputs/samples.h"

struct output_score {
    double peak;                    /* max|reference| */
    double largest, total, squares; /* of the differences */
    int64_t count;
};

struct accuracy {
    int64_t labelled, right;
};

struct score {
    int64_t samples;
    VEC(struct output_score) outputs; /* in the reference's order */
    int64_t classified, agreeing;     /* samples with a top class, and with the same one in both */
    struct accuracy reference, model;
    struct sample_times times;
};

/* `got` must have each of the reference's outputs. */
void score_add(struct score *score, const struct batch *batch, const named_tensors *got,
               const named_tensors *reference);
void accuracy_add(struct accuracy *accuracy, const struct batch *batch,
                  const named_tensors *outputs);
void score_free(struct score *score);

/* Each returns the error of the worst output, relative to max|reference|. */
double score_max_error(const struct score *score);
double score_mean_error(const struct score *score);
double score_mean_square(const struct score *score);
/* The position of the output that gives score_max_error. */
int score_worst_output(const struct score *score);

#endif
