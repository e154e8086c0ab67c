/* Examining and changing If and While, once control edges are gone. */
#ifndef PASSES_CONTROL_LOOPS_H
#define PASSES_CONTROL_LOOPS_H

#include "ops/control/control_flow.h"
#include "passes/rewrite.h"

struct value *function_arg(const struct graph *function, int index);
struct graph *loop_body(const struct node *loop);
struct graph *loop_cond(const struct node *loop);
/* Adds a loop variable and returns its index. The body leaves it unchanged until loop_set_next. */
int loop_add_variable(struct node *loop, struct value *initial);
void loop_set_next(struct node *loop, int variable, struct value *next);

/* A variable that starts at a known integer and moves by a known step. */
struct counter {
    int64_t start, step;
};

/* Whether `value`, which lies in the loop's body or condition, is a counter. */
bool as_counter(const struct node *loop, const struct value *value, struct counter *counter);
/* Returns how often the body runs, or UNKNOWN. */
int64_t loop_trips(const struct node *loop);
/* Whether the body is sure to run `count` times, for a non-negative value outside the loop. */
bool loop_runs(const struct node *loop, const struct value *count);
/* Whether two values of one graph are sure to be equal, as far as a short look shows. */
bool same_value(const struct value *a, const struct value *b);

/* Empties a function that has been inlined, since the copy now owns the functions within it. */
void discard_function(struct graph *function);
/* Like replace_outputs, but returns the node's own output, so that no result takes its name. */
struct value *replace_by_values(struct node *node, struct values results);

#endif
