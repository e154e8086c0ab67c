/*
 * What ONNX's convolutions and pools share. They work with the channels last, and on at least two
 * spatial axes. The transposes before and after them cancel in conversion.
 */
#ifndef READERS_ONNX_WINDOW_H
#define READERS_ONNX_WINDOW_H

#include "ir/build/window.h"
#include "readers/onnx/reader.h"

enum auto_pad { AUTO_PAD_NOTSET, AUTO_PAD_VALID, AUTO_PAD_SAME_UPPER, AUTO_PAD_SAME_LOWER };

/*
 * Reads the sizes, strides, dilations and explicit pads for the operand x. A lone spatial axis
 * becomes the second. `filter` gives the sizes, and is NULL for a pool. Refuses if they do not fit.
 */
struct window read_window(struct imported_op *c, const struct value *x, const struct value *filter);
enum auto_pad read_auto_pad(struct imported_op *c);
/* Applies auto_pad. The padding becomes SAME or VALID if it equals that, and else EXPLICIT. */
void settle_padding(struct imported_op *c, struct window *window);
struct value *emit_channels_last(struct builder *b, struct value *x);
/* Undoes that, for a result of the op whose operand was `like`. */
struct value *emit_channels_first(struct builder *b, struct value *y, const struct value *like);
/* Emits a convolution or a pool, whose padding is not EXPLICIT. */
struct value *emit_sliding(struct builder *b, enum op op, struct values inputs,
                           const struct window *window);

#endif
