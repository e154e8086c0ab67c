/* Builds convolutions and pools from a `struct window`, and the padding and taps of one. */
#ifndef IR_BUILD_WINDOW_H
#define IR_BUILD_WINDOW_H

#include "ir/build/build.h"
#include "ops/nn/window.h"

/* Emits `op` with the window's attributes, channels last, and the other attributes of `model`. */
struct value *emit_window_op(struct builder *b, enum op op, const struct node *model,
                             struct values inputs, const struct window *window);
/* Returns the 2-D window over two axes of `window`. UNKNOWN stands for an axis of one tap. */
struct window flat_window(const struct window *window, int down, int across);

/* Whether any axis has a stride, or a dilation, other than 1. */
bool has_stride(const struct window *window);
bool has_dilation(const struct window *window);

/* The rest take an image with its channels last, and a window whose sizes are known. */

/* Emits the padding at the start of an axis as an int32 scalar, for an image of that size. */
struct value *emit_padding_before(struct builder *b, const struct window *window, int axis,
                                  struct value *size);
/* Pads x as the window asks, and makes the window VALID. */
struct value *emit_padded_image(struct builder *b, struct value *x, struct window *window,
                                double filler);
/* Emits the slice of a padded image that one tap along one axis reads. */
struct value *emit_tap(struct builder *b, struct value *x, const struct window *window, int axis,
                       int64_t tap);

#endif
