/* JPEG and PNG images, decoded as TensorFlow's decode_image does. */
#ifndef FORMATS_IMAGES_IMAGE_H
#define FORMATS_IMAGES_IMAGE_H

#include "formats/protobuf/wire.h"
#include "tensor/tensor.h"

bool is_jpeg(struct span bytes);
bool is_png(struct span bytes);

/* Both give uint8 [height, width, channels], for 1, 3 or 4 channels. Safe from any thread. */
MUST_CHECK struct tensor *jpeg_decode(struct span bytes, int channels, const struct limits *limits,
                                      struct diagnostic *err);
MUST_CHECK struct tensor *png_decode(struct span bytes, int channels, const struct limits *limits,
                                     struct diagnostic *err);

#endif
