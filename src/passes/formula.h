/* Pieces of arithmetic that several passes emit. All work with unknown ranks. */
#ifndef PASSES_FORMULA_H
#define PASSES_FORMULA_H

#include "passes/passes.h"

struct value *emit_float(struct builder *b, double number);
/* A scalar that is zero, false or the empty string. */
struct value *emit_zero(struct builder *b, enum dtype dtype);
/* k op x, with k a scalar of x's dtype. */
struct value *emit_from_scalar(struct builder *b, enum op op, double k, struct value *x);
/* `k` where the condition holds, else `x`. */
struct value *emit_scalar_where(struct builder *b, struct value *condition, double k,
                                struct value *x);
/* Where the bounds cross, `low` wins. */
struct value *emit_clamp(struct builder *b, struct value *x, struct value *low, struct value *high);
/* The coefficients run from the constant term upwards. There are at least two. */
struct value *emit_polynomial(struct builder *b, struct value *x, const double *coefficients,
                              int count);
/* Ties round away from 0, where Round takes them to even. */
struct value *emit_round_away(struct builder *b, struct value *x);
/* 0, 1, ... count - 1, for an int32 scalar. */
struct value *emit_count_to(struct builder *b, struct value *count);

/* The shape as an int32 vector: a constant, with -1 if need be, unless that would be ambiguous. */
struct value *emit_target_shape(struct builder *b, struct value *x);
/* Returns a vector itself. */
struct value *flatten(struct builder *b, struct value *x);
/* All the elements along the first axis, followed by `count` axes of size 1. */
struct value *emit_with_unit_axes(struct builder *b, struct value *x, int count);
/* A new last axis of size 1. */
struct value *emit_as_column(struct builder *b, struct value *x);
/* Appends axes of size 1 to `x`, so that its first axis meets axis `axis` of `other`. */
struct value *emit_aligned_with(struct builder *b, struct value *x, struct value *other, int axis);
/* Swaps the last two of `rank` axes. */
struct value *emit_matrix_transpose(struct builder *b, struct value *x, int rank);

#endif
