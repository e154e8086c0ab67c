/* The IR's own invariants, for tests and for --check-passes. */
#ifndef IR_CHECK_H
#define IR_CHECK_H

#include "ir/graph.h"

/* Links, arities, attributes, functions and cycles. A failure is a bug in whatever ran last. */
MUST_CHECK bool ir_check(const struct module *module, struct diagnostic *err);

#endif
