/* Replacing a tensor by a constant, for the user's settings and for training switches. */
#ifndef PASSES_PIN_H
#define PASSES_PIN_H

#include "ir/graph.h"

/* Parses "false", "0.5" or "[1,2]" into a constant with the dtype and shape of `value`. */
MUST_CHECK struct constant *parse_setting(const struct value *value, const char *text,
                                          struct diagnostic *err);
/* Returns a constant that repeats one number, in the dtype and shape of `value`. */
struct constant *constant_like(const struct value *value, double number) NEVER_NULL;
/* Replaces the value by the constant, also if it is an argument. Its node is left for pruning. */
void pin_value(struct value *value, struct constant *constant);
/* Gives the uses of `value` to `replacement`, a new node that takes its name. */
void cut_value(struct value *value, struct node *replacement);

#endif
