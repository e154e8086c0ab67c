/* The products that dense, convolutional, recurrent and attention layers have in common. */
#ifndef READERS_KERAS_LINEAR_H
#define READERS_KERAS_LINEAR_H

#include "readers/keras/call.h"

enum { MAX_SPATIAL_RANK = 3 };

/* How a convolution or a pooling slides over its input. */
struct window {
    int rank;
    int64_t size[MAX_SPATIAL_RANK], strides[MAX_SPATIAL_RANK], dilation[MAX_SPATIAL_RANK];
    const char *padding; /* "valid", "same" or "causal" */
    bool channels_first;
};

/* `bias` may be NULL (core.c). */
struct value *add_bias(struct builder *b, struct value *x, struct value *bias);
/* Multiplies the last axis by a matrix, and adds the bias (core.c). */
struct value *project(struct builder *b, struct value *x, struct value *kernel, struct value *bias);

/* The rest are in convolution.c. Tensors have their channels last. */

/* `size_key` is "kernel_size" or "pool_size". */
struct window setting_window(struct layer_call *call, const char *size_key);
/* Input 0 as float32, with its channels last, after checking its rank. */
struct value *window_input(struct layer_call *call, const struct window *window);
/* Puts the channels back where the layer has them. */
struct value *window_output(struct builder *b, const struct window *window, struct value *y);
/* The window's sizes, and then these two. */
struct shape kernel_shape(const struct window *window, int64_t from, int64_t to);
/*
 * How much longer than input * stride a transposed convolution's output is, without and with the
 * layer's output_padding.
 */
int64_t usual_excess(const struct window *window, int axis);
int64_t transposed_excess(struct layer_call *call, const struct window *window, int axis);
/*
 * `op` is Conv2D, DepthwiseConv2dNative, MaxPool or AvgPool, whatever the window's rank. A pooling
 * has no kernel.
 */
struct value *slide(struct builder *b, enum op op, const struct window *window, struct value *x,
                    struct value *kernel, struct value *bias);

#endif
