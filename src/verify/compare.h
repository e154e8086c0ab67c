/* Comparing a tensor with its reference. */
#ifndef VERIFY_COMPARE_H
#define VERIFY_COMPARE_H

#include "tensor/named.h"

struct comparison {
    bool same_form;    /* shape, and kind of dtype */
    int64_t differing; /* elements beyond the tolerance */
    int64_t worst;     /* the index of the one furthest beyond it */
    double peak;       /* max|reference| */
    /* Of the differences. They are infinite if only one side is finite, or the forms differ. */
    double largest, total, squares;
    double max_error; /* largest / peak */
    int64_t nans;     /* elements that are NaN on both sides, which agree but prove nothing */
};

/* Floats may differ by tolerance * (|reference| + the reference's RMS), other types not at all. */
struct comparison compare_tensors(const struct tensor *got, const struct tensor *reference,
                                  double tolerance);
bool comparison_agrees(const struct comparison *comparison);
/* Whether `got` has a tensor that agrees for each name in `reference`. */
bool all_agree(const named_tensors *got, const named_tensors *reference, double tolerance);
/* "3 of 10 values differ: [4] is 0.5 instead of 0.7" */
struct label describe_difference(const struct comparison *comparison, const struct tensor *got,
                                 const struct tensor *reference);
/* Returns why a wrong model could match the tensor by luck, such as "constant", or NULL. */
const char *why_uninformative(const struct tensor *tensor);

#endif
