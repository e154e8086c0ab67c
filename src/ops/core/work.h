/* Estimates of how much a node has to do, for a batch of 1. */
#ifndef OPS_CORE_WORK_H
#define OPS_CORE_WORK_H

#include "ir/graph.h"

/* What an open size is taken to be, unless it is the batch. */
enum { LIKELY_SIZE = 256 };

/* A first axis that has absorbed others, as in [batch * 64, 128], is traced back to them. */
double likely_elements(const struct value *value);
/* The same for one axis, which counts from the end if it is negative. The rank must be known. */
double likely_dim(const struct value *value, int axis);
/* Returns 0 unless the node is a matrix multiplication or a convolution. */
double multiply_adds(const struct node *node);
/* A multiply-add counts as two, and any other arithmetic as one for each element. */
double likely_flops(const struct node *node);

#endif
