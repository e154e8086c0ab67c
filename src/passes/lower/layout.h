/* The rules of lower_layout_rules that have files of their own. */
#ifndef PASSES_LOWER_LAYOUT_H
#define PASSES_LOWER_LAYOUT_H

#include "passes/lower/array.h"

/* Paddings for what fold_around gives, from one row of those of a node. */
struct value *middle_margins(struct builder *b, struct value *paddings, int row);

/* slice.c */
rule_function slice_by_axis, simplify_strided_slice, update_slice_by_scatter, update_slice_of_zeros;

/* blocks.c */
rule_function square_blocks_as_nd, transpose_space_to_batch, transpose_batch_to_space,
    transpose_depth_blocks;

#endif
