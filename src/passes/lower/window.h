/* What the lowerings of products, convolutions and pools share. */
#ifndef PASSES_LOWER_WINDOW_H
#define PASSES_LOWER_WINDOW_H

#include "passes/lower/array.h"
#include "targets/tfjs/tfjs_window.h"

/* A window that would take more nodes than this, one for each tap or group, is left alone. */
enum { MOST_PIECES = 1024 };

/* `op` with the window's attributes, for channels last, and the other attributes of `model`. */
struct value *emit_window_op(struct builder *b, enum op op, const struct node *model,
                             struct values inputs, const struct window *window);
/* A window of two axes that takes them from `window`; UNKNOWN stands for an axis of one tap. */
struct window flat_window(const struct window *window, int down, int across);

/* The rest take an image with its channels last, and a window whose sizes are known. */

/* The padding at the start of an axis, as an int32 scalar. `size` is the image's along it. */
struct value *padding_before(struct builder *b, const struct window *window, int axis,
                             struct value *size);
/* Writes the padding out, and makes the window VALID. */
struct value *pad_image(struct builder *b, struct value *x, struct window *window, double filler);
/* What one tap along one axis reads of an image that is padded already. */
struct value *tap_along(struct builder *b, struct value *x, const struct window *window, int axis,
                        int64_t tap);

/* Rules for several families. */
rule_function empty_to_zeros, unfuse, channels_to_last, window_in_float;
/* Those of lower_matmul_rules and lower_conv_rules that have files of their own. */
rule_function einsum_to_matmul, expand_lstm_cell, expand_lstm_sequence, expand_gru_cell;
rule_function complete_input_sizes, transpose_by_spreading, transpose_3d_by_planes;

#endif
