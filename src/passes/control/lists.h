/* The parts of dissolve_lists, and the rules for lists among control_rules. */
#ifndef PASSES_CONTROL_LISTS_H
#define PASSES_CONTROL_LISTS_H

#include "passes/passes.h"

/* list_rules.c */
rule_function read_known_items, read_known_rows, known_list_length, known_element_shape,
    scatter_in_order, read_optional;
struct value *emit_element_shape(struct builder *b, const struct shape *shape);
struct value *emit_empty_list(struct builder *b, enum dtype dtype);
/* A list of the tensor's rows. */
struct value *emit_list_of(struct builder *b, struct value *rows);
/* Whether the value is 0, 1, 2 and so on. */
bool counts_up(const struct value *indices);

/* dense_lists.c: a list as one tensor, with a row for each element. */

/* What holds for all the elements of the lists that flow into each other. */
struct elements {
    enum dtype dtype;
    struct shape shape;
};

/* Rows of zeros. The elements' rank must be known. A size that neither they nor the operand
 * `declared` tell is 1, so that the first element to be written broadcasts it. */
struct value *emit_blank_rows(struct builder *b, struct value *count,
                              const struct elements *elements, struct value *declared);
/* Cuts rows off, or adds zeros. */
struct value *emit_resized(struct builder *b, struct value *rows, struct value *count);
/* Gives the uses of a list op, whose list is a tensor already, to ops on tensors. */
void make_dense(struct node *node, const struct elements *elements);

/* accumulators.c */

/*
 * Rewrites the lists that a loop only fills, in order. Those that are stacked take the one form
 * that TF.js is right and fast for; their first nodes are appended to `kept`.
 */
void rewrite_accumulators(struct node *loop, const struct support_policy *policy, node_vec *kept);

#endif
