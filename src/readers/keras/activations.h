/* Activation functions, whether a layer's setting, a layer of their own or a function call. */
#ifndef READERS_KERAS_ACTIVATIONS_H
#define READERS_KERAS_ACTIVATIONS_H

#include "readers/keras/call.h"

/*
 * With its default parameters, under one name for all its spellings. leaky_relu is "relu" with an
 * alpha, and Keras 3's gentler hard_sigmoid is "relu6_sigmoid". Fails the call if there is none.
 */
struct activation activation_named(struct layer_call *call, const char *name);
struct activation setting_activation(struct layer_call *call, const char *key,
                                     const char *fallback);
struct value *activate(struct builder *b, const struct activation *activation, struct value *x);
/* Applies the layer's "activation" setting. */
struct value *call_activate(struct layer_call *call, struct value *x);
/* `op` is Softmax or LogSoftmax. */
struct value *softmax_along(struct builder *b, enum op op, struct value *x, int axis);

#endif
