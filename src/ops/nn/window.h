/* How a convolution or a pool slides over its input, for kernels, shaders and rewrites. */
#ifndef OPS_NN_WINDOW_H
#define OPS_NN_WINDOW_H

#include "ir/graph.h"

enum { MAX_SPATIAL = 3 };

enum padding { PADDING_VALID, PADDING_SAME, PADDING_EXPLICIT };

/* Tap t of output position i is input position `i * stride + t * dilation - before`. */
struct window_axis {
    int64_t in, out, size;    /* each may be UNKNOWN */
    int64_t stride, dilation; /* only MaxPoolV2's stride may be UNKNOWN */
    int64_t before, after;    /* the padding; UNKNOWN if SAME makes it depend on an unknown */
};

/* A transposed convolution has the window of the one that it reverses: `in` is its result. */
struct window {
    int rank; /* the number of spatial axes */
    bool channels_first;
    enum padding padding;
    int64_t batch, in_channels, out_channels; /* each may be UNKNOWN */
    int64_t groups;                           /* of a convolution; may be UNKNOWN */
    int64_t channel_size;                     /* above 1 if a MaxPool runs across channels */
    struct window_axis axes[MAX_SPATIAL];     /* those beyond the rank are all ones, unpadded */
};

/* For convolutions, pools, pool gradients, Dilation2D and patches. `in` has the inputs' types. */
MUST_CHECK bool window_resolve(const struct node *node, const struct type *in,
                               struct window *window, struct diagnostic *err);
/* The same from the node's inferred types. False if it is invalid. */
bool window_of_node(const struct node *node, struct window *window);
/* The same at run time, when all is known. Only integer operands need their elements. */
MUST_CHECK bool window_of_tensors(const struct node *node, struct tensor *const *in,
                                  struct window *window, struct diagnostic *err);

/* From the first tap to the last, or UNKNOWN. */
int64_t window_extent(const struct window_axis *axis);
/* The number of taps, or UNKNOWN. */
int64_t window_taps(const struct window *window);
/* The shapes of the two sides, in the window's layout. */
struct shape window_in_shape(const struct window *window);
struct shape window_out_shape(const struct window *window);

#endif
