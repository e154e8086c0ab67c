/* The functions that build each layer's graph, and what they share. Private to src/keras. */
#ifndef KERAS_LAYERS_BUILDERS_H
#define KERAS_LAYERS_BUILDERS_H

#include "keras/masks.h"
#include "keras/settings.h"
#include "keras/stored_forms.h"

#define KIND(name, builder, ...) layer_builder builder;
#include "keras/kinds.def"

/* activations.c */
struct value *activate(struct builder *b, const struct activation *activation, struct value *x);
/* Applies the layer's "activation" setting. */
struct value *call_activate(struct layer_call *call, struct value *x);
/* `op` is Softmax or LogSoftmax. */
struct value *softmax_along(struct builder *b, enum op op, struct value *x, int axis);
/* Emits x - 1e9 where the mask is 0. A float mask weights that term. */
struct value *penalize_masked(struct builder *b, struct value *x, struct value *mask);
/* Emits what the Softmax layer of the call's Keras computes. The mask may be NULL. */
struct value *masked_softmax(struct layer_call *call, struct value *x, struct axes axes,
                             struct value *mask);

/* nesting.c. Appends the model's inputs as its layers see them. `layers` has the InputLayers. */
void enter_model(struct layer_call *call, const layer_vec *layers, layer_tensor_vec *entered);
/* Returns `outputs` from the model. `before` is the network's leaked_kwargs at its start. */
bool leave_model(struct layer_call *call, const layer_tensor_vec *outputs,
                 struct leaked_kwargs before);

/* core.c. A bias may be NULL. */
struct value *add_bias(struct builder *b, struct value *x, struct value *bias);
/* Multiplies the last axis by a matrix, and adds the bias. */
struct value *apply_dense(struct builder *b, struct value *x, struct value *kernel,
                          struct value *bias);
/* Warns if the model keeps a dropout of this rate on with training=True. */
void warn_of_dropout(struct layer_call *call, const char *rate);

/* convolution.c. The first two move the channels to the last axis, and back. */
struct value *window_input(struct layer_call *call, const struct layer_window *window);
struct value *window_output(struct builder *b, const struct layer_window *window, struct value *y);
/* Returns the shape [window sizes..., from, to]. */
struct shape kernel_shape(const struct layer_window *window, int64_t from, int64_t to);
/* `op` is Conv2D, MaxPool or AvgPool, whatever the window's rank. A pooling has no kernel. */
struct value *apply_window(struct builder *b, enum op op, const struct layer_window *window,
                           struct value *x, struct value *kernel, struct value *bias);

/* cells.c. The first emits what needs no state, for all steps at once. The second takes a step. */
struct value *cell_project(struct cell *cell, struct value *x);
void cell_step(struct cell *cell, struct value *projected, struct value **states);

/* Emits x / sqrt(max(sum(x^2), least_square)) (normalization.c). */
struct value *unit_length(struct builder *b, struct value *x, struct axes axes,
                          double least_square);
/* Resizes as tf.image.resize does, with the channels last (images.c). */
struct value *resize_images(struct layer_call *call, struct value *x, struct value *size,
                            const char *interpolation, bool antialias);
/* Resizes float32 images to the window's size, as the settings of a Resizing layer say. */
struct value *apply_resizing(struct layer_call *call, struct value *x,
                             const struct layer_window *window);

/* precision.c. TensorFlow's CPU kernel rounds a bfloat16 matrix product toward zero. */
struct value *round_product(struct layer_call *call, struct value *x);
/* Rounds x over these axes as a quantized layer does, if this is one. */
struct value *quantize_input(struct layer_call *call, struct value *x, struct axes axes);

/* categories.c */
enum output_mode { MODE_INT, MODE_ONE_HOT, MODE_MULTI_HOT, MODE_COUNT, MODE_TF_IDF };

enum output_mode setting_output_mode(struct layer_call *call, const char *fallback);
/* Returns the layer's dtype if that is an integer, float32 for any float, and else `fallback`. */
enum dtype setting_dtype(const struct layer_call *call, enum dtype fallback);
/* Encodes as float32, counting for MODE_TF_IDF. Ids outside [0, depth) count for nothing. */
struct value *encode_ids(struct builder *b, struct value *ids, enum output_mode mode,
                         int64_t depth);
/* Hashes strings, or numbers by their digits. */
struct value *hash_into_bins(struct layer_call *call, struct value *x, int64_t bins);

#endif
