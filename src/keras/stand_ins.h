/*
 * A layer that cannot be converted gets a stand-in: an unknown node with its name and its inputs.
 * The rest of the model is built around that, and it is refused only if no cut has removed it.
 * A layer that cannot be built because of a stand-in before it gets one too.
 */
#ifndef KERAS_STAND_INS_H
#define KERAS_STAND_INS_H

#include "keras/call.h"

/* Fails the call if its layer is refused, or if the rank of a tensor that it takes is unknown. */
MUST_CHECK bool call_is_buildable(struct layer_call *call);
/* Takes back the call's failure, if it can, and makes a stand-in its result. */
MUST_CHECK bool put_stand_in(struct layer_call *call, struct node *first_emitted);
/* Gives the outputs of a stand-in, or of a model that ends in one, the types that are known. */
void type_stand_in(struct layer_call *call);
/* Fails if the module still has stand-ins. One error names each refused layer once. */
MUST_CHECK bool check_no_stand_ins(const struct module *module, struct diagnostic *err);

#endif
