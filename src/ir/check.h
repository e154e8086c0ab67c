/* Checks the IR's own invariants, in tests and between passes. */
#ifndef IR_CHECK_H
#define IR_CHECK_H

#include "ir/graph.h"

/* Checks links, arities, attributes, functions and cycles. A failure is a bug in what ran last. */
MUST_CHECK bool ir_check(const struct module *module, struct diagnostic *err);

#endif
