/*
 * What the ONNX and TFLite readers share. Each op of theirs has a builder, which emits the same
 * thing in the IR's ops. One that cannot is refused: a stand-in takes its place, so that all
 * refusals are reported at once, and so that the user can cut them away.
 */
#ifndef READERS_IMPORT_IMPORT_H
#define READERS_IMPORT_IMPORT_H

#include "passes/match.h"
#include "readers/readers.h"

struct imported_op {
    const char *name, *kind;  /* the kind is the op's name in its own format */
    struct value **in, **out; /* an operand that is left out is NULL */
    int in_count, out_count;
    enum op twin;        /* the IR's op of the same meaning, if the table gives one */
    const char *refusal; /* the first reason that was given */
    struct module *module;
};

/* Returns output 0, and sets any others. It may return anything once it has refused. */
typedef struct value *op_builder(struct builder *b, struct imported_op *c);

/* Returns NULL. The format completes "node (Op): ", as in "its axes must be constants". */
struct value *refuse_op(struct imported_op *c, const char *format, ...) PRINTF_LIKE(2);
/* Returns NULL if it is left out. */
struct value *operand_at(const struct imported_op *c, int index);

/* These refuse the op, and then give a value that is safe to go on with. */

/* Counts a negative axis from the end. */
int valid_axis(struct imported_op *c, int64_t axis, int rank);
/* `what` names the operand in a refusal. NULL gives no integers. */
struct ints constant_ints(struct imported_op *c, const struct value *value, const char *what);
double constant_number(struct imported_op *c, const struct value *value, const char *what);
/* Returns a size that the builder cannot do without, or 1. */
int64_t fixed_size(struct imported_op *c, const struct value *value, int axis);
/* Returns an uninitialized tensor, or NULL if it would exceed the limits. */
struct tensor *checked_tensor(struct imported_op *c, enum dtype dtype, const struct shape *shape);

/*
 * Runs a builder if the operands suit `letters`, and sets every output, to a stand-in's if need be.
 * There is a letter for each operand: f float, i integer, n either, b bool, t any tensor, q a
 * sequence, and a anything. A capital needs a known rank, and a digit is a float of that rank.
 * Those after | may be left out, and * repeats the one before it. `build` may be NULL after a
 * refusal.
 */
void import_op(struct builder *b, struct imported_op *c, const char *letters, op_builder *build);
/* Emits what stands in for a tensor that cannot be read. */
struct value *emit_refused(struct builder *b, const char *name, const char *reason);
bool is_stand_in_value(const struct value *value);
/* Gives the value its name in the file, through an Identity unless its node is new and its own. */
struct value *name_value(struct builder *b, struct value *value, const char *name,
                         int first_new_id);
/* Takes the shape that the option `inputs` gives for this name, if it gives one. */
bool given_shape(const struct read_options *options, const char *name, struct shape *shape);
/* Fails, listing them all, if the outputs need a refused op. */
MUST_CHECK bool check_no_refused_ops(const struct module *module, struct diagnostic *err);

/* Builders that both tables use (formulas.c). */

/* Emits the twin, on all the operands. */
op_builder build_twin;
op_builder build_hard_swish;
/* Emits x / y, which for integers rounds towards zero. */
struct value *emit_quotient(struct builder *b, struct value *x, struct value *y);
/* Multiplies the last axis of x by a matrix. */
struct value *emit_times_matrix(struct builder *b, struct value *x, struct value *matrix);
/* Emits zeros of these sizes, which are scalars and vectors. */
struct value *emit_zeros(struct builder *b, enum dtype dtype, struct values sizes);
/* Gives a loop's state a shape that also covers `next`. Returns whether that changed it. */
bool widen_shape(struct shape *shape, const struct value *next);
void set_arg_shape(struct value *arg, const struct shape *shape);

/* Weights that keep the precision of their file (precision.c). */

/* Emits a constant of half floats as float32. */
struct value *emit_widened(struct builder *b, struct constant *halves);
/* Emits (x - zero) * scale in float32. The last two broadcast against x, and `zero` may be NULL. */
struct value *emit_dequantized(struct builder *b, struct value *x, struct value *scale,
                               struct value *zero);
/*
 * If emit_dequantized gave `weights` a scale for each place along `axis`, takes those off and
 * returns them as a vector, by which the caller multiplies the layer's result. Else returns NULL.
 */
struct value *detach_scales(struct builder *b, struct value **weights, int axis);

#endif
