/*
 * The rules and passes that turn what TF.js lacks or gets wrong into what it runs. Each family's
 * lowering.c holds its workarounds, and a table that picks among them and the decompositions.
 */
#ifndef TARGETS_TFJS_LOWERING_H
#define TARGETS_TFJS_LOWERING_H

#include "passes/decompose/decompose.h"
#include "targets/tfjs/predicates.h"

/* The sets that see only nodes that some back end would get wrong, in order. NULL ends them. */
extern const struct rule_set *const tfjs_lowering[];
extern const struct rule_set lower_control_rules, lower_elementwise_rules, lower_graph_rules,
    lower_image_rules, lower_index_rules, lower_layout_rules, lower_matmul_rules, lower_nn_rules,
    lower_random_rules, lower_reduce_rules, lower_signal_rules, lower_string_rules;
/* These run before narrow_types, which would lose quantized dtypes and 64-bit random keys. */
extern const struct rule_set lower_quantized_rules;
/* These guard against empty tensors and overlap ties. They run last: simplifying undoes them. */
extern const struct rule_set empty_guard_rules, overlap_tie_rules;
/* So do these, which mend what only webgpu gets wrong. */
extern const struct rule_set webgpu_rules;
/* Leaves only the dtypes that TF.js has, after checking that the values fit. */
pass_function narrow_types;

/* Workarounds that a table in another file lists. */
rule_function join_axes, flatten_operands, plain_suppression, work_out_open_size, empty_to_zeros;
rule_function transpose_by_runs, concat_folded, pack_by_concat, split_folded, tile_by_axis,
    reverse_by_axis, pad_by_axis, slice_by_axis, fill_flat, transpose_space_to_batch,
    transpose_batch_to_space;
rule_function move_bools_as_ints, move_string_positions, make_empty_result;

/* Whether the first input or output has more axes than all but cpu take. */
bool has_too_many_axes(const struct node *node);
/* Returns `axis` as a non-negative axis among `rank`, or UNKNOWN if either is unknown. */
int known_axis(const struct value *axis, int rank);

#endif
