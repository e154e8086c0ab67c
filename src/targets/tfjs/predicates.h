/* What the predicates in the families' support.def share with each other and with workarounds. */
#ifndef TARGETS_TFJS_PREDICATES_H
#define TARGETS_TFJS_PREDICATES_H

#include "ops/nn/window.h"
#include "targets/tfjs/tfjs.h"

enum {
    HIGHEST_RANK = 6,               /* the most axes that all but cpu take */
    SHADER_RANK = 4,                /* the most axes or coordinates that some shaders take */
    LARGEST_CHECKED_SIZE = 1 << 16, /* of an axis that picks_other_pixels walks */
};

/*
 * Records a node's faults. tfjs_judge has dealt with dtypes that TF.js lacks, complex numbers on
 * wasm and ranks above 6. Where a fault depends on something unknown, assume that it occurs.
 */
typedef void tfjs_predicate(const struct node *node, struct verdict *verdict);

#define FIRST_OF(first, ...) first
#define SUPPORT(op, backends, ...) tfjs_predicate FIRST_OF(__VA_ARGS__, 0);
#include "targets/tfjs/support.def"
#undef SUPPORT

/* `backends` holds ON_ bits. The strings must outlive the module. The later outcome stays. */
void throws_on(struct verdict *verdict, unsigned backends, const char *why, const char *way_out);
void wrong_on(struct verdict *verdict, unsigned backends, const char *why, const char *way_out);
void erratic_on(struct verdict *verdict, unsigned backends, const char *why, const char *way_out);
void risky_on(struct verdict *verdict, unsigned backends, const char *why, const char *way_out);

/* These record a fault on the `lacking` back ends if output 0 has that dtype. */
void judge_strings(const struct node *node, struct verdict *verdict, unsigned lacking);
void judge_bools(const struct node *node, struct verdict *verdict, unsigned lacking);
/* Records that wasm and webgl throw, if has_empty_operand. */
void judge_empty_operands(const struct node *node, struct verdict *verdict);
/* Judges the bias and the activation of a fused MatMul or convolution. */
void judge_fusion(const struct node *node, struct verdict *verdict);

/* Whether an input or output 0 is sure to have no elements. */
bool has_empty_operand(const struct node *node);
/* Whether the node is in a loop or a branch. */
bool is_in_function(const struct node *node);
/* Whether cpu, which computes in double precision, picks other pixels than TensorFlow. */
bool picks_other_pixels(const struct node *resize);
/* Whether a string attribute is lower-case ASCII, which is all that TF.js loads unchanged. */
bool survives_loading(const struct node *node, const char *name);
/* Reads a value that is one constant float. Returns false for any other. */
bool known_float(const struct value *value, float *number);
/* Whether a NonMaxSuppression has no sigma, or one that is known to be 0. */
bool suppresses_hard(const struct node *node);
/* Whether a batch axis of a MatMul's operand broadcasts after one that does not. TF.js can only
 * cycle through an operand's matrices, which is right for the leading axes. */
bool broadcasts_partly(const struct node *node, int operand);
/* Whether another MatMul takes this one's second operand, reshaped, as its own second operand. */
bool shares_packed_operand(const struct node *node);
/* Whether a SplitV's first size may be -1, which TF.js works out only for the others. */
bool may_leave_first_size_open(const struct node *split);
/* Whether an Equal or NotEqual may be asked if tensors of unlike shapes are the same. */
bool may_compare_unlike_shapes(const struct node *node);
/* Whether SAME's formula may come out below 0, which some of TF.js's kernels do not clamp. */
bool may_pad_negatively(const struct window *window);
/* Returns the last reduced axis of a Sum or Mean over several axes and so many floats that adding
 * them one by one, as wasm does, loses 1e-4 or more. Returns UNKNOWN for any other node. */
int last_axis_of_long_sum(const struct node *node);

#endif
