/* Random generators whose state is a variable: Keras 3's SeedGenerator and tf.random.Generator. */
#ifndef PASSES_STRIP_GENERATORS_H
#define PASSES_STRIP_GENERATORS_H

#include "passes/pass.h"

#define INFERENCE_REMEDY                                                                           \
    "Export the model for inference, and convert that:\n"                                          \
    "    model.__call__ = lambda x: model(x, training=False)\n"                                    \
    "    model.export(\"inference\")"

/* Whether the node draws random numbers, also if tf2js does not know its op. */
bool is_draw(const struct node *node);
/* Whether the node is the variable that holds a generator's state. */
bool is_generator_state(const struct node *node);
bool has_generators(const struct module *module);
/* Returns the node that reads the state from which a draw's seed is computed, or NULL. */
struct node *generator_behind(const struct node *draw);

#endif
