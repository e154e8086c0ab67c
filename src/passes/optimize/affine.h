/* Scales and shifts: float32 arithmetic with a constant that leaves the shape as it is. */
#ifndef PASSES_OPTIMIZE_AFFINE_H
#define PASSES_OPTIMIZE_AFFINE_H

#include "passes/match.h"

/*
 * Rounding at this size is 3e-5. Rewrites do not move a larger shift, since a model that subtracts
 * a large mean counts on that being exact.
 */
enum { LARGEST_SHIFT = 512 };

struct affine_step {
    const struct node *node;
    struct value *x;
    struct value *k; /* NULL for Neg */
};

/* Matches x * k, x / k or -x, with a finite factor. */
bool as_scale(const struct node *node, struct affine_step *step);
/* Matches x + k or x - k. */
bool as_shift(const struct node *node, struct affine_step *step);
/* These match the node that makes a value, if that has one use. */
bool is_lone_scale(const struct value *value, struct affine_step *step);
bool is_lone_shift(const struct value *value, struct affine_step *step);

/* Emits the step's amount: what it multiplies by, or adds. */
struct value *emit_amount(struct builder *b, const struct affine_step *step);
/* Returns the amount's largest magnitude, which is infinite if any element is not finite. */
double amount_size(const struct affine_step *step);
/* Whether the amount is one number. */
bool amount_is_uniform(const struct affine_step *step, double *amount);
/* Whether the amount varies along the last axis at most. */
bool amount_is_per_channel(const struct affine_step *step);
/* Emits such an amount as a vector. */
struct value *emit_channel_amount(struct builder *b, const struct affine_step *step,
                                  int64_t channels);
struct value *emit_vector_of(struct builder *b, double number, int64_t count);

/* Whether arithmetic on the constant folds away, which it does not if it would copy a large one. */
bool is_own_constant(const struct value *value);
/* Whether only arithmetic leads from the value to a Floor or the like, which magnifies an ulp. */
bool feeds_rounding(const struct value *value);

#endif
