/* What the predicates of the shape, layout, index and sparse ops share. */
#ifndef TARGETS_TFJS_TFJS_ARRAY_H
#define TARGETS_TFJS_TFJS_ARRAY_H

#include "targets/tfjs/predicates.h"

/* The most axes that wasm and webgl take at all. */
enum { HIGHEST_RANK = 6 };
/* The most axes that some webgl shaders take, and the most coordinates that a scatter takes. */
enum { SHADER_RANK = 4 };

/* These go by the dtype of output 0. */
void judge_strings(const struct node *node, struct verdict *verdict, unsigned lacking);
void judge_bools(const struct node *node, struct verdict *verdict, unsigned lacking);
void judge_shader_rank(int rank, struct verdict *verdict);
/* For an operand that TensorFlow also takes as a scalar. */
void judge_vector(const struct value *operand, struct verdict *verdict);

#endif
