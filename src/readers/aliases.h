/* Second names for a model's inputs and outputs, such as the keys of Keras's dictionaries. */
#ifndef READERS_ALIASES_H
#define READERS_ALIASES_H

#include "ir/graph.h"

struct alias {
    const char *alias, *name;
    bool is_output;
};

typedef VEC(struct alias) alias_vec;

/*
 * Puts an Identity with each alias as its name after the argument, or before the result. An alias
 * is left out if the graph lacks that argument or result, or already has something of that name.
 */
void add_aliases(struct graph *graph, const alias_vec *aliases);

#endif
