/* Verification over many samples. */
#ifndef VERIFY_EVALUATE_H
#define VERIFY_EVALUATE_H

#include "verify/score.h"
#include "verify/verify.h"

/*
 * Like verify_conversion, on each batch. A budget applies to the errors of all samples together,
 * and may be infinite, to measure without judging.
 */
MUST_CHECK bool verify_on_samples(const struct module *source, const struct module *converted,
                                  const struct samples *samples,
                                  const struct verify_options *options, struct verification *result,
                                  struct score *score, struct diagnostic *err);

#endif
