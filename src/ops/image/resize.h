/* Resampling images. */
#ifndef OPS_IMAGE_RESIZE_H
#define OPS_IMAGE_RESIZE_H

#include "ops/core/kernel.h"

enum resize_filter {
    FILTER_LANCZOS,
    FILTER_GAUSSIAN,
    FILTER_BOX,
    FILTER_TRIANGLE,
    FILTER_KEYS,
    FILTER_MITCHELL,
};

struct sampling_kernel {
    const char *name;
    enum resize_filter filter;
    float radius;
};

/* What a projective transform reads beyond the image's edge. */
enum fill_mode { FILL_INVALID = UNKNOWN, FILL_CONSTANT, FILL_NEAREST, FILL_REFLECT, FILL_WRAP };

enum fill_mode fill_mode_of(const struct node *node);

/* ResizeBicubic rounds positions to this fraction of a pixel. */
enum { BICUBIC_STEPS = 1024 };

/* Returns the kernel that a ScaleAndTranslate names, or NULL if there is no such kernel. */
const struct sampling_kernel *sampling_kernel_of(const struct node *node);
/* The shape of input 0, an image, at the height and width that input `size` holds. */
MUST_CHECK bool resized_shape(struct shape_call *call, int size, struct shape *shape);
/* The position among `in` that a ResizeNearestNeighbor copies to position i of `out`. */
int64_t nearest_source(const struct node *node, int64_t in, int64_t out, int64_t i);
/* The resize whose gradient that op is. */
enum op differentiated_resize(enum op gradient);
/* Resizes `image` to the shape of `out`. Both are float32 and not empty. */
void resize_bilinear(const struct runtime *runtime, struct tensor *out, const struct tensor *image,
                     bool align_corners);

#endif
