/* What merging layers and function calls share with the normalization layers. */
#ifndef READERS_KERAS_NORMALIZATION_H
#define READERS_KERAS_NORMALIZATION_H

#include "ir/build/build.h"

/* x / sqrt(max(sum(x^2), least_square)) */
struct value *unit_length(struct builder *b, struct value *x, struct axes axes,
                          double least_square);

#endif
