/* Recognizes dropout by what it computes: x * mask / keep, with a mask drawn from RandomUniform. */
#ifndef PASSES_STRIP_DROPOUT_H
#define PASSES_STRIP_DROPOUT_H

#include "ir/graph.h"

/* Ones with probability `keep`, else zeros. */
struct mask {
    struct node *random;
    double keep; /* NAN if it is not a constant */
};

/* Takes floor(keep + u), u >= rate and u < keep, also behind a Cast. */
bool match_mask(const struct value *value, struct mask *mask);

/* Of dropout layers that were replaced by their inputs. */
struct dropout_count {
    int idle;   /* they kept everything anyway */
    int active; /* they ran at a constant rate */
};

struct dropout_count bypass_all_dropout(struct module *module);

#endif
