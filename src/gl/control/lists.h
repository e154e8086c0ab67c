/* Lists live in main memory, but their items may stay in textures, so that a loop never waits. */
#ifndef GL_CONTROL_LISTS_H
#define GL_CONTROL_LISTS_H

#include "gl/core/store.h"

/* The input that the op puts into a list without reading it, or UNKNOWN. */
int stored_item_input(enum op op);
/* Downloads the items of input 0, if the node's CPU kernel reads them. */
MUST_CHECK bool download_list_items(const struct kernel_call *call);
/*
 * If the node stacks a list of tensors that are all alike, gives the call that packs them instead,
 * and its result's shape.
 */
bool stack_as_pack(const struct kernel_call *call, struct kernel_call *pack, struct shape *shape);

#endif
