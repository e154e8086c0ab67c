#ifndef PASSES_STRIP_BATCH_STATISTICS_H
#define PASSES_STRIP_BATCH_STATISTICS_H

#include "ir/graph.h"

/* Replaces a batch's means and variances by their moving averages. Returns how many. */
int use_moving_averages(struct graph *graph);

#endif
