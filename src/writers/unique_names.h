/* TF.js has one namespace for the nodes and weights of all graphs, where the IR has only labels. */
#ifndef WRITERS_UNIQUE_NAMES_H
#define WRITERS_UNIQUE_NAMES_H

#include "base/arena.h"
#include "base/strmap.h"

/* A zeroed struct has given out no names. */
struct unique_names {
    struct strmap taken; /* to how often each was asked for */
    struct arena arena;
};

/* `label` itself if it is free and TF.js can use it, else something like it. */
const char *unique_name(struct unique_names *names, const char *label) NEVER_NULL;
void unique_names_free(struct unique_names *names);

#endif
