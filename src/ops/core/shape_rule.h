/*
 * Shape rules. One rule serves twice: before the run, on whatever is known, and at run time, where
 * every shape and value is known and it sizes the outputs. It validates all that the kernel relies
 * on, except the values of large inputs. It never fails merely because something is unknown, and
 * it sets the outputs' dtypes first, so that they are there even if it fails.
 */
#ifndef OPS_CORE_SHAPE_RULE_H
#define OPS_CORE_SHAPE_RULE_H

#include "ir/graph.h"

struct shape_call {
    const struct node *node; /* for op and attributes only: it may have been removed */
    int in_count, out_count;
    const struct type *in; /* their dtypes already suit the row's inputs column */
    /* These start with the dtype of the first capital input, else of input 0, and no shape. */
    struct type *out;
    struct diagnostic *err;
};

typedef bool shape_rule(struct shape_call *call);

enum { MAX_INTS = 64 };

/* A few integers, such as a shape or a list of axes. */
struct ints {
    int count;            /* or UNKNOWN */
    int64_t at[MAX_INTS]; /* each may be UNKNOWN_INT */
};

/* What is known of the elements of an integer tensor. Returns whether that is all of them. */
bool type_ints(const struct type *type, struct ints *ints);
/* Whether the type is one known integer. */
bool type_int(const struct type *type, int64_t *value);
/* Reads an input that holds a shape, as far as it is known. Negative sizes are an error. */
MUST_CHECK bool shape_from_input(struct shape_call *call, int index, struct shape *shape);
/* These fail unless the input has that rank. They pass if its rank is unknown. */
MUST_CHECK bool require_rank(struct shape_call *call, int index, int rank);
MUST_CHECK bool require_rank_at_least(struct shape_call *call, int index, int rank);
/* Turns an axis in [-rank, rank) into one in [0, rank). */
MUST_CHECK bool resolve_axis(int64_t axis, int rank, int *resolved, struct diagnostic *err);
/* The input's shape, with that rank if it has none yet. */
struct shape input_shape(const struct shape_call *call, int index, int rank);

/* Checks the input dtypes, sets the defaults above, and runs the op's rule. */
MUST_CHECK bool shape_rule_run(struct shape_call *call);

#endif
