/* Cuts small models out of large ones, since a fuzzer gets much further with those. */
#ifndef FUZZ_EXCERPT_H
#define FUZZ_EXCERPT_H

#include "ir/graph.h"

/*
 * Writes a text GraphDef of the node and of those up to `depth` steps before it. Other inputs
 * become constants or Placeholders. Returns how many nodes it took, or 0 if one of them calls a
 * function.
 */
int write_excerpt(const struct node *node, int depth, struct text *out);
/* A text GraphDef that returns its one input. */
void write_echo(const char *name, enum dtype dtype, const struct shape *shape, struct text *out);

#endif
