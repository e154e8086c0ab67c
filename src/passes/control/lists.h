/* Building and rewriting TensorLists. */
#ifndef PASSES_CONTROL_LISTS_H
#define PASSES_CONTROL_LISTS_H

#include "passes/rewrite.h"

/* The rules for lists among control_rules, and their builders (list_rules.c). */
rule_function read_known_items, read_known_rows, known_list_length, known_element_shape,
    scatter_in_order, read_optional;
struct value *emit_element_shape(struct builder *b, const struct shape *shape);
struct value *emit_empty_list(struct builder *b, enum dtype dtype);
/* Emits a list of the tensor's rows. */
struct value *emit_list_of(struct builder *b, struct value *rows);
/* Whether the value is 0, 1, 2 and so on. */
bool counts_up(const struct value *indices);

/* A list as one tensor, with a row for each element (dense_lists.c). */

/* What holds for all the elements of the lists that flow into each other. */
struct elements {
    enum dtype dtype;
    struct shape shape;
};

/* Emits `count` rows of zeros. The elements' rank must be known. A size that neither they nor the
 * operand `declared` give is 1, so that the first element to be written broadcasts it. */
struct value *emit_blank_rows(struct builder *b, struct value *count,
                              const struct elements *elements, struct value *declared);
/* Emits the first `count` rows, padded with rows of zeros. */
struct value *emit_resized(struct builder *b, struct value *rows, struct value *count);
/* Replaces a list op, whose list is a tensor already, by ops on tensors. */
void make_dense(struct node *node, const struct elements *elements);

#endif
