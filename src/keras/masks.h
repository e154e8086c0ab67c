/*
 * How masks travel. Keras keeps a mask as an attribute of a Python tensor, so a layer that returns
 * its input keeps the mask, and one that changes the attribute does so for all who hold the tensor.
 */
#ifndef KERAS_MASKS_H
#define KERAS_MASKS_H

#include "keras/call.h"

/* Records that in Python the new `tensor` is the same object as `original`. */
void alias_tensor(struct layer_tensor *tensor, struct layer_tensor *original);
/* Changes the mask of the tensor and of all its aliases. */
void set_mask(struct layer_tensor *tensor, struct mask mask);
/* Makes a built call's output an alias of its input, if Keras's layer returns that unchanged. */
void alias_unchanged_output(struct layer_call *call);

/* Whether the call is told which mask to use. In Keras 2, `mask=None` says to use none. */
bool call_has_mask_argument(const struct layer_call *call);
/* Emits one mask of an argument, which may be None. Returns `own` if the argument spells it out. */
struct mask call_given_mask(struct layer_call *call, const cJSON *item, struct mask own);
/* Returns the mask that comes as an argument, or else with the first input. */
struct mask call_input_mask(struct layer_call *call);
/* Likewise, and records in `used_mask` that the result depends on it. */
struct mask call_use_mask(struct layer_call *call);
/* Returns the mask that a layer which supports masking gives its output. */
struct mask call_passed_mask(struct layer_call *call);

#endif
