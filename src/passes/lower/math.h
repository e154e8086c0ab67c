/* Rules that belong to one of the arithmetic rule sets but live in a file of their own. */
#ifndef PASSES_LOWER_MATH_H
#define PASSES_LOWER_MATH_H

#include "passes/passes.h"

/* integer.c */
rule_function lower_floor_div, lower_truncating_div, lower_truncating_mod, lower_integer_pow,
    lower_bitwise, lower_shift;

/* special.c */
rule_function lower_lgamma, lower_digamma;

/* linear_algebra.c */
rule_function lower_linear_system;

/* fourier.c */
rule_function lower_fourier, lower_fourier_2d;

/* audio.c */
rule_function lower_spectrogram, lower_mfcc;

/* random.c. It must run before narrow_types, since the keys need all their 64 bits. */
rule_function draw_in_advance;

/* complex.c: a complex tensor as two real ones of one shape. */

struct pair {
    struct value *re, *im;
};

struct pair emit_parts(struct builder *b, struct value *z);
struct value *emit_pair(struct builder *b, struct pair z);
rule_function lower_complex;

#endif
