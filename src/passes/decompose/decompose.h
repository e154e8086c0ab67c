/*
 * Rules that express an op by simpler ones, and hold for any target. A target's rule tables pick
 * those that it needs. Each is named here under its file, and described at its definition.
 */
#ifndef PASSES_DECOMPOSE_DECOMPOSE_H
#define PASSES_DECOMPOSE_DECOMPOSE_H

#include "passes/rewrite.h"

/* A rule that would build more nodes than this, one for each tap or group, declines. */
enum { MOST_PIECES = 1024 };
/* The most rows of a general and of a triangular matrix whose elimination is unrolled. */
enum { LARGEST_SYSTEM = 32, LARGEST_TRIANGLE = 128 };
/* With more, the sum of two remainders of a feature cross would not be exact as a float. */
enum { MOST_CROSS_BUCKETS = 1 << 23 };

/* control.c */
rule_function case_as_if;

/* elementwise/: unary.c, gamma.c, binary.c, integer.c, bitcast.c, gradient.c */
rule_function inv_as_reciprocal, rint_as_round, lower_invert, lower_softsign, erfc_from_erf,
    erfc_with_tail, bitcast_to_same, lower_bucketize;
rule_function lower_lgamma, lower_digamma;
rule_function lower_guarded, prelu_as_select, lower_bias_add, lower_approximate_equal,
    compare_unlike_shapes, select_as_v2, select_bools, clip_as_extremes, lower_cross;
rule_function lower_truncating_div, lower_truncating_mod, lower_integer_pow, lower_bitwise,
    lower_shift;
rule_function compute_bitcast;
rule_function multiply_by_slope, sum_by_channel, find_broadcast_axes;

/* image/: colour.c, resize.c, warp.c, suppression.c */
rule_function expand_rgb_to_hsv, expand_hsv_to_rgb, expand_colour_adjustment, expand_contrast;
rule_function resize_by_taps, multiply_by_resize_matrices;
rule_function add_fill_value, transform_by_gathering;
rule_function combined_suppression_by_loop;

/*
 * index/: scatter.c, diagonal.c, search.c, segments.c, sparse.c, sparse_dense.c, ragged.c, sets.c
 */
rule_function gather_nd_by_rows, scatter_by_rows, add_scattered, scatter_by_gathering,
    scatter_extremes, partition_by_sorting, stitch_by_gathering;
rule_function mask_band, gather_matrix_diag, gather_matrix_diag_part, select_matrix_diag,
    diag_as_matrix, diag_part_of_matrix;
rule_function invert_by_sorting, top_k_as_v2, nth_from_top_k, unravel_by_dividing,
    count_higher_scores, count_unique;
rule_function sum_by_scatter, sum_all_rows, divide_sums, sum_and_divide, reduce_padded_segments;
rule_function scatter_over_default, sort_by_coordinates, filter_entries, sum_scaled_rows,
    count_in_flat_bins;
rule_function gather_dense_operand, scatter_into_dense, reduce_entries_by_place;
rule_function gather_ranges, ranges_from_splits, gather_ragged_values, ragged_coordinates;
rule_function set_operation_by_sorting;

/* layout/: slice.c, dynamic_slice.c, reorder.c, shape.c, gradient.c */
rule_function expand_strided_slice, update_slice_by_scatter, update_slice_of_zeros;
rule_function clamp_slice_start, update_slice_by_select;
rule_function gather_reversed_sequences, roll_by_splitting, square_blocks_as_nd,
    transpose_depth_blocks;
rule_function separate_shapes, broadcast_by_tiling, range_from_integers, lin_space_from_integers;
rule_function add_up_offsets, fold_margins_back;

/* matmul/: matmul.c, einsum.c, linear_system.c, triangular.c */
rule_function plain_matmul, multiply_integers_by_terms, unfuse;
rule_function einsum_to_matmul;
rule_function lower_linear_system;
rule_function unroll_cholesky, unroll_substitution;

/*
 * nn/: conv.c, conv_transpose.c, pool.c, pool_gradient.c, batch_norm.c, recurrent.c, cudnn.c,
 * ctc.c, losses.c
 */
rule_function channels_to_last, conv_1d_as_2d, merge_batch_axes, conv_of_fixed_rank,
    groups_to_depthwise, split_groups, separate_stride_from_dilation, expand_mirrored_conv,
    dilation_by_taps, patches_by_slicing;
rule_function complete_input_sizes, transpose_by_spreading, transpose_3d_by_planes;
rule_function pool_operands_to_attributes, write_out_pool_padding, pool_channels_by_reducing,
    pool_3d_by_planes, expand_argmax_pool;
rule_function spread_average_gradient, route_gradient_to_maxima, route_gradient_to_ties;
rule_function expand_batch_statistics, expand_batch_norm_gradient, plain_batch_norm,
    global_norm_to_batch_norm;
rule_function expand_lstm_cell, expand_lstm_sequence, expand_gru_cell;
rule_function expand_cudnn_rnn, join_cudnn_params;
rule_function decode_by_masking;
rule_function lower_l2_loss, lower_cross_entropy;

/* quantized.c, random.c, reduce.c */
rule_function lower_fake_quant, lower_round_trip, lower_quantize, lower_dequantize;
rule_function integers_from_uniform, multinomial_by_gumbel, draw_in_advance;
rule_function mean_from_sum, lower_euclidean_norm;

/* signal/: complex.c, fourier.c, audio.c */
rule_function lower_complex, lower_conjugate_transpose;
rule_function lower_fourier, lower_fourier_2d;
rule_function lower_spectrogram, lower_mfcc;

/* string/: cross.c */
rule_function hash_crosses_by_bits;

/* Emits x >> dropped for an int32 x. It is exact on any back end if the result fits 24 bits. */
struct value *emit_high_bits(struct builder *b, struct value *x, int dropped);

/* A complex tensor as two real ones of one shape. These two convert from and to complex64. */
struct pair {
    struct value *re, *im;
};

struct pair emit_parts(struct builder *b, struct value *z);
struct value *emit_pair(struct builder *b, struct pair z);

#endif
