/* Comparing a tensor with its reference. */
#ifndef VERIFY_COMPARE_H
#define VERIFY_COMPARE_H

#include "tensor/named.h"

/* Reordered float32 arithmetic is well within the first; half floats need the second. */
#define FLOAT_TOLERANCE 2e-4
#define HALF_TOLERANCE 2e-2
/* A score this near to 0 or 1 hides all but gross errors. */
#define SATURATION 1e-3

struct comparison {
    bool same_form;    /* shape, and kind of dtype */
    int64_t differing; /* elements beyond the tolerance */
    int64_t worst;     /* the index of the one furthest beyond it */
    double peak, rms;  /* of the reference */
    /* Of the differences. They are infinite if only one side is finite, or the forms differ. */
    double largest, total, squares;
    double max_error; /* largest / peak */
    int64_t nans;     /* elements that are NaN on both sides, which agree but prove nothing */
};

struct leeway {
    double tolerance;
    const double *noise; /* more for each number; may be NULL */
    /* Ignore the reference's NaNs and infinities, and integers beyond int32. Inside a model those
     * are sentinels or are discarded later, and conversion may have chosen others. */
    bool is_inner;
};

/* Floats may differ by tolerance * (|reference| + the reference's RMS), other types not at all. */
struct comparison compare_tensors(const struct tensor *got, const struct tensor *reference,
                                  double tolerance);
/* The same, but a huge RMS gives no slack to the small elements beside the huge ones. */
struct comparison compare_strictly(const struct tensor *got, const struct tensor *reference,
                                   struct leeway leeway);
bool comparison_agrees(const struct comparison *comparison);
/* "3 of 10 values differ: [4] is 0.5 instead of 0.7" */
struct label describe_difference(const struct comparison *comparison, const struct tensor *got,
                                 const struct tensor *reference);

/* Narrowing changes a dtype's width, and turns quantized numbers into others, but not its kind. */
bool same_dtype_kind(enum dtype a, enum dtype b);
/* These two see a complex element as two numbers. */
int64_t number_count(const struct tensor *tensor);
double number_at(const struct tensor *tensor, int64_t index);

/* Returns why a wrong model could match the tensor by luck, such as "constant", or NULL. */
const char *why_uninformative(const struct tensor *tensor);
/* The same for an output of a batch of different samples, which should differ too. */
const char *why_batch_uninformative(const struct tensor *tensor, int64_t samples);
/* Whether every element is within SATURATION of 0, 1 or -1. */
bool is_saturated(const struct tensor *tensor);

#endif
