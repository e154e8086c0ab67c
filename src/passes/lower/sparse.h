/* The rules of lower_sparse_rules that have files of their own. */
#ifndef PASSES_LOWER_SPARSE_H
#define PASSES_LOWER_SPARSE_H

#include "passes/lower/array.h"

/* segments.c */
rule_function sum_by_scatter, sum_all_rows, divide_sums, sum_and_divide, reduce_padded_segments;

/* ragged.c */
rule_function gather_ranges, ranges_from_splits, gather_ragged_values;
/* The row of each of `count` items. */
struct value *rows_of_splits(struct builder *b, struct value *splits, struct value *count);

#endif
