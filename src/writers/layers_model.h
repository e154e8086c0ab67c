/* Turns a Keras model into one that TF.js's loadLayersModel can load and train. */
#ifndef WRITERS_LAYERS_MODEL_H
#define WRITERS_LAYERS_MODEL_H

#include "keras/model.h"
#include "passes/target.h"
#include "writers/writers.h"

struct layers_model;

struct layers_options {
    const struct target *target;
    unsigned required; /* a fault on these back ends is an error, and on the others a warning */
    const struct limits *limits;
    struct diagnostics *diagnostics; /* receives those faults, and warnings about training */
};

/*
 * Rewrites what TF.js lacks or computes differently into an exact equivalent, or fails and names
 * the layer. The result does not refer to `source`.
 */
MUST_CHECK struct layers_model *layers_model_from_keras(const struct keras_model *source,
                                                        const struct layers_options *options,
                                                        struct diagnostic *err);
void layers_model_free(struct layers_model *model);
/* Returns the back ends on which it computes correctly. */
unsigned layers_model_backends(const struct layers_model *model);
/* Returns a weight and its name, or NULL after the last. Changing it changes what is written. */
struct constant *layers_model_weight(const struct layers_model *model, int index,
                                     const char **name);
/* Writes the files as write_graph_model does. The summary counts layers as nodes. */
MUST_CHECK bool write_layers_model(struct staging *staging, const struct layers_model *model,
                                   struct write_summary *summary, struct diagnostic *err);

#endif
