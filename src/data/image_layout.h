/* The layout of the image that an input takes, guessed from its shape. */
#ifndef DATA_IMAGE_LAYOUT_H
#define DATA_IMAGE_LAYOUT_H

#include "tensor/shape.h"

struct image_layout {
    int64_t height, width; /* each may be UNKNOWN */
    int channels;          /* 1, 3 or 4 */
    bool channels_first;
};

/* Whether an input's shape is that of one image, with no batch axis before it. */
bool image_lacks_batch(const struct shape *input);
/* Recognizes the shape of one image: [h,w,c], [c,h,w], grey [h,w], or a flattened square. */
bool image_layout_of(const struct shape *shape, struct image_layout *layout);
/* The inverse of image_layout_of. `rank` is that of the shape that gave the layout. */
struct shape image_shape(const struct image_layout *layout, int rank);

#endif
