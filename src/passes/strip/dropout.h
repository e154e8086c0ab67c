/* Recognizes dropout by what it computes: x * mask / keep, with a mask drawn from RandomUniform. */
#ifndef PASSES_STRIP_DROPOUT_H
#define PASSES_STRIP_DROPOUT_H

#include "ir/graph.h"

/* A tensor of ones with probability `keep`, and else zeros. */
struct dropout_mask {
    struct node *random;
    double keep; /* NAN if it is not a constant */
};

/* Matches floor(keep + u), u >= rate and u < keep, also behind a Cast. */
bool match_mask(const struct value *value, struct dropout_mask *mask);

/* How many dropout layers were replaced by their inputs. */
struct dropout_count {
    int idle;   /* they kept everything anyway */
    int active; /* they ran at a constant rate */
};

struct dropout_count bypass_all_dropout(struct module *module);

#endif
