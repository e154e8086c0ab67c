/*
 * Per-channel 8-bit weights. TF.js has one range for a whole tensor, so each output channel is
 * divided by a scale of its own before it is stored, and the layer's result is multiplied by it:
 *
 *     relu(conv(x, w) + bias)   =>   relu(conv(x, w / s) + bias / s) * s
 *
 * Multiplying the weights instead would make wasm pack them again on every call.
 */
#ifndef QUANTIZE_CHANNELS_H
#define QUANTIZE_CHANNELS_H

#include "ir/graph.h"

/* Returns how many output channels the weights have, or 0 if a reader of theirs cannot be scaled.
 */
int64_t scalable_channels(const struct value *weights);
/* Returns a vector of each channel's largest magnitude, as a share of the largest of all. */
struct tensor *channel_scales(const struct tensor *weights, int64_t channels) NEVER_NULL;
struct tensor *divide_channels(const struct tensor *weights,
                               const struct tensor *scales) NEVER_NULL;
void multiply_channels(struct tensor *weights, const struct tensor *scales);
/*
 * Moves the weights onto the levels, so that each channel's errors add up to less than one step.
 * A layer's inputs are mostly positive, and would otherwise turn that sum into a bias.
 */
void round_without_bias(struct tensor *weights, int64_t channels,
                        const struct quant_params *levels);
/* Makes a Const hold `divided`, and multiplies the results of its readers by the scales. */
void store_by_channel(struct node *weights, struct constant *divided, struct tensor *scales);

#endif
