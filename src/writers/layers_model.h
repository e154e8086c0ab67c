/* Turns a Keras model into one that TF.js's loadLayersModel loads and can go on training. */
#ifndef WRITERS_LAYERS_MODEL_H
#define WRITERS_LAYERS_MODEL_H

#include "readers/keras/model.h"
#include "targets/tfjs/tfjs.h"
#include "writers/writers.h"

struct layers_model;

/*
 * Rewrites exactly what TF.js lacks or computes differently, or else fails, naming the layer. A
 * fault on some back ends only is a diagnostic, and an error if they are among `required`.
 */
MUST_CHECK struct layers_model *layers_model_new(const struct keras_model *source,
                                                 const struct read_options *options,
                                                 unsigned required, struct diagnostic *err);
void layers_model_free(struct layers_model *model);
/* The ON_ bits of the back ends on which it computes rightly. */
unsigned layers_model_backends(const struct layers_model *model);
/* NULL after the last. The constants are the very ones that get written. */
struct constant *layers_model_weight(const struct layers_model *model, int index,
                                     const char **name);
/* As write_graph_model. The summary counts layers as nodes. */
MUST_CHECK bool write_layers_model(struct staging *staging, const struct layers_model *model,
                                   struct write_summary *summary, struct diagnostic *err);

#endif
