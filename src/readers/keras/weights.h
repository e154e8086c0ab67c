/* What the three ways of finding each layer's weights have in common. */
#ifndef READERS_KERAS_WEIGHTS_H
#define READERS_KERAS_WEIGHTS_H

#include "readers/keras/model.h"

void bind_weight(struct keras_model *model, struct layer_weight *weight, struct constant *constant);
/*
 * A layer that several nested models share is described in each, but may be stored only once.
 * `seen` holds the layers so far by name. Returns the earlier one that this one repeats, or NULL.
 */
const struct layer *find_twin(struct strmap *seen, struct layer *layer);
/* Equal settings give equal trees, so the layer takes over its twin's. */
void share_weights(struct layer *layer, const struct layer *twin);
/* Sets the error, and returns false. */
bool wrong_weight_count(const struct keras_model *model, const struct layer *layer, int stored,
                        int wanted, struct diagnostic *err);

#endif
