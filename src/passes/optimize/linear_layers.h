/* Convolutions and MatMuls with constant weights, which can absorb scales and shifts. */
#ifndef PASSES_OPTIMIZE_LINEAR_LAYERS_H
#define PASSES_OPTIMIZE_LINEAR_LAYERS_H

#include "passes/optimize/affine.h"

/* Channels are last in its data and its result. */
struct linear_layer {
    struct node *node;
    int data, weights;     /* input positions */
    int in_axis, out_axis; /* of the weights; a depthwise filter spreads its outputs over both */
    int64_t in_channels, out_channels;
    bool is_depthwise;
};

/* Matches a float32 layer whose weights no other node uses. */
bool as_layer(struct node *node, struct linear_layer *layer);
/* Matches the layer that makes a value, if that has one use. */
bool is_lone_layer(const struct value *value, struct linear_layer *layer);
/* Whether a scale per channel of the value folds into the weights that made it. */
bool takes_scale(const struct value *value);
/* Whether every use of the value leads to weights that would absorb a uniform scale of it. */
bool passes_scale_on(const struct value *value, bool is_positive);
/* Whether op(x * k) is op(x) * k, for the operand at that position and a uniform k. */
bool commutes_with_scale(const struct node *node, int position, bool is_positive);

#endif
