/*
 * On TensorFlow, Keras 3 adds a bias along the last axis, or else axis 1, if that has
 * the bias's size, whichever axis it belongs to. The model was trained so, and is converted so.
 */
#ifndef KERAS_BIAS_H
#define KERAS_BIAS_H

#include "keras/call.h"

/* Returns the axis along which Keras adds a vector that belongs to `axis` of this shape. */
int bias_axis(const struct layer_call *call, const struct shape *shape, int axis);
/* Adds a bias that broadcasts against x. Warns if it is misplaced and the back end is unknown. */
struct value *add_broadcast_bias(struct layer_call *call, struct value *x, struct value *bias);

#endif
