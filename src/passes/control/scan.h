/* Builds a counted While loop that stacks what each of its steps gives. */
#ifndef PASSES_CONTROL_SCAN_H
#define PASSES_CONTROL_SCAN_H

#include "ir/build/build.h"

struct scan {
    struct builder body;
    struct value *step;          /* in the body: 0, 1, ... as an int32 scalar */
    const struct value *goes_on; /* a state that ends the loop early by being false; may be NULL */

    /* Private. */
    struct builder *outer;
    value_vec initial;
    struct node *loop;
};

/* `steps` is an int32 scalar. It must be positive: not every runtime can stack an empty list. */
void scan_begin(struct scan *scan, struct builder *b, struct value *steps);
/* Gives the body a value from outside. */
struct value *scan_capture(struct scan *scan, struct value *value);
/* Emits this step's row of a value from outside. */
struct value *scan_slice(struct scan *scan, struct value *value);
/* These add a value that changes from step to step, and set what it is in the next step. */
struct value *scan_state(struct scan *scan, struct value *initial);
void scan_update(struct scan *scan, const struct value *state, struct value *next);
/* Replaces each of the body's values by the stack of it over all steps. */
void scan_end(struct scan *scan, struct value **collected, int count);
/* Gives the loop up, in place of scan_end. */
void scan_abandon(struct scan *scan);
/* After scan_end, returns what a state is after the last step. */
struct value *scan_final(const struct scan *scan, const struct value *state);

#endif
