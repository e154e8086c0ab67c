/* What the predicates of the image ops share with their lowerings. */
#ifndef TARGETS_TFJS_TFJS_IMAGE_H
#define TARGETS_TFJS_TFJS_IMAGE_H

#include "ir/graph.h"

/* Of a resized axis. */
enum { LARGEST_CHECKED_SIZE = 1 << 16 };

/* Whether cpu, which computes in double precision, picks other pixels than TensorFlow. */
bool picks_other_pixels(const struct node *resize);
/* One float that is known before the run. */
bool known_float(const struct value *value, float *number);
/* For a NonMaxSuppression: whether sigma is known to be 0, or the op has none. */
bool suppresses_hard(const struct node *node);

#endif
