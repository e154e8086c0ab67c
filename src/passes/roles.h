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
/* Returns a plural noun phrase for the summary, such as "gradient nodes". */
const char *role_label(enum role role);
/* Whether the node applies weights: a matrix multiplication, a convolution or a recurrent cell. */
bool is_layer(const struct node *node);
/* Of the ops that decode, these tell the tf.Example parsers from those for images and audio. */
bool is_example_parser(enum op op);
bool is_media_decoder(enum op op);
/* Whether the name holds one of the space-separated lower-case words, in any case. */
bool name_mentions(const char *name, const char *words);

#endif
