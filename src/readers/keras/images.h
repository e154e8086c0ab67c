/* Resizing, padding and cropping, which several families of layers do. */
#ifndef READERS_KERAS_IMAGES_H
#define READERS_KERAS_IMAGES_H

#include "readers/keras/call.h"

/* As tf.image.resize, to the height and width that `size` holds. The channels are last. */
struct value *resize_images(struct layer_call *call, struct value *x, struct value *size,
                            const char *interpolation);
/* How much to pad or crop at the start (side 0) or the end of a spatial axis. */
int64_t setting_margin(struct layer_call *call, const char *key, int axis, int side);

#endif
