/* What a node is for in a training job, judged from its op and its scope. */
#ifndef PASSES_ROLES_H
#define PASSES_ROLES_H

#include "ir/graph.h"

enum role {
    ROLE_OTHER,
    ROLE_GRADIENT,
    ROLE_OPTIMIZER,
    ROLE_SAVER,
    ROLE_SUMMARY,
    ROLE_LOSS,
    ROLE_INITIALIZER,
    ROLE_DATA,
    ROLE_COUNT
};

enum role role_of(const struct node *node);
/* A plural noun phrase for the summary: "gradient nodes". */
const char *role_label(enum role role);
/* Whether the node applies weights: a product, a convolution or a recurrent cell. */
bool is_layer(const struct node *node);
/* Whether the name holds one of the space-separated lower-case words, in any case. */
bool name_mentions(const char *name, const char *words);

#endif
