/* The parts of narrow_types. */
#ifndef TARGETS_TFJS_NARROW_NARROW_H
#define TARGETS_TFJS_NARROW_NARROW_H

#include "targets/tfjs/lowering.h"

typedef enum dtype dtype_map(enum dtype dtype);

/* Returns the dtype that stands in for this one in TF.js. */
dtype_map narrow_dtype;
/* Changes every type attribute, constant and value, and infers again. Wide constants saturate. */
MUST_CHECK bool retype_module(struct module *module, dtype_map *map, struct diagnostic *err);

/* Reports the constants and computations that 32 bits cannot hold. Fails if one cannot be read. */
MUST_CHECK bool check_ranges(struct pass *pass, struct graph *graph);

/* Whether the node's result depends on its dtype having fewer than 32 bits. */
bool needs_emulation(const struct node *node);
/* Makes a node that is already retyped wrap or round as the dtype `original` did. */
void emulate_dtype(struct node *node, enum dtype original);

#endif
