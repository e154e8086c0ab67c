/* Recognizes dropout by what it computes: x * mask / keep, with a mask drawn from RandomUniform. */
#ifndef PASSES_DROPOUT_H
#define PASSES_DROPOUT_H

#include "ir/graph.h"

/* Replaces each dropout layer by its input, and returns how many there were. */
int bypass_all_dropout(struct module *module);

#endif
