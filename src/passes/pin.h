/* Replacing a tensor by a constant: --set, and training switches. */
#ifndef PASSES_PIN_H
#define PASSES_PIN_H

#include "ir/graph.h"

/* `text` is "false", "0.5" or "[1,2]". The constant has the dtype and shape of `value`. */
MUST_CHECK struct constant *parse_setting(const struct value *value, const char *text,
                                          struct diagnostic *err);
/* One number in the dtype and shape of `value`. */
struct constant *constant_like(const struct value *value, double number) NEVER_NULL;
/* An argument stops being one. The node is left for pruning. */
void pin_value(struct value *value, struct constant *constant);
/* Gives the uses of `value` to `replacement`, a new node that takes its name. */
void cut_value(struct value *value, struct node *replacement);

#endif
