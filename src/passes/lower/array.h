/*
 * What the lowerings of the array ops share: sizes and indices as int32 values, which are constants
 * where the shapes are known and are computed at run time where they are not.
 */
#ifndef PASSES_LOWER_ARRAY_H
#define PASSES_LOWER_ARRAY_H

#include "passes/passes.h"
#include "targets/tfjs/tfjs_array.h"

/* The Max, Min or Prod of the rows that share an id, or `filler` for an id that has none. */
struct value *reduce_by_id(struct builder *b, enum op op, struct value *rows, struct value *ids,
                           struct value *count, struct value *filler);

/* Whether the first input or output has more axes than wasm and webgl take. */
bool has_too_many_axes(const struct node *node);
/* The input's value as an axis of `rank` axes; UNKNOWN if either is unknown. */
int known_axis(const struct value *axis, int rank);

/* Rules that the guards against empty tensors use too. */
struct value *expand_strided_slice(struct builder *b, struct node *node);
struct value *work_out_open_size(struct builder *b, struct node *node);
struct value *broadcast_by_tiling(struct builder *b, struct node *node);
struct value *gather_nd_by_rows(struct builder *b, struct node *node);

#endif
