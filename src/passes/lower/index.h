/* The rules of lower_index_rules that have files of their own. */
#ifndef PASSES_LOWER_INDEX_H
#define PASSES_LOWER_INDEX_H

#include "passes/lower/array.h"

/* gather.c */
rule_function gather_by_rows, scatter_by_rows, add_scattered, scatter_extremes,
    scatter_by_gathering, partition_by_sorting, stitch_by_gathering;

/* diagonal.c */
rule_function mask_band, gather_matrix_diag, gather_matrix_diag_part, select_matrix_diag,
    diag_as_matrix, diag_part_of_matrix;

/* ctc.c */
rule_function decode_by_masking;

#endif
