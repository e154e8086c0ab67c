/* What the lowerings of products, convolutions and pools share. */
#ifndef PASSES_LOWER_WINDOW_H
#define PASSES_LOWER_WINDOW_H

#include "ir/build/window.h"
#include "passes/lower/array.h"
#include "targets/tfjs/tfjs_window.h"

/* A window that would take more nodes than this, one for each tap or group, is left alone. */
enum { MOST_PIECES = 1024 };

/* Rules for several families. */
rule_function empty_to_zeros, unfuse, channels_to_last, window_in_float;
/* Those of lower_matmul_rules and lower_conv_rules that have files of their own. */
rule_function einsum_to_matmul, expand_lstm_cell, expand_lstm_sequence, expand_gru_cell;
rule_function complete_input_sizes, transpose_by_spreading, transpose_3d_by_planes;

#endif
