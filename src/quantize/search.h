/* Picks a precision for each weight: the smallest download whose error stays within a budget. */
#ifndef QUANTIZE_SEARCH_H
#define QUANTIZE_SEARCH_H

#include "exec/exec.h"
#include "quantize/weights.h"
#include "verify/inputs/samples.h"

struct search;

/*
 * Runs the float module on the samples, and measures how much each large weight matters. All the
 * arguments must outlive the search.
 */
MUST_CHECK struct search *search_new(const struct module *module, weight_vec *weights,
                                     const struct samples *samples, const struct exec_options *exec,
                                     struct diagnostic *err);
void search_free(struct search *search);
/*
 * Sets each weight's `chosen`, and `error` to what that causes on the samples. Each later call
 * quantizes strictly less than the one before, until nothing is quantized.
 */
MUST_CHECK bool search_choose(struct search *search, double budget, double *error,
                              struct diagnostic *err);

#endif
