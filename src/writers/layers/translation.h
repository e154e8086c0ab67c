/*
 * Translates one call of a source layer into a chain of TF.js layers. Only settings that TF.js
 * honours are written. As in the reader, a failure sticks and the translator may carry on.
 */
#ifndef WRITERS_LAYERS_TRANSLATION_H
#define WRITERS_LAYERS_TRANSLATION_H

#include "readers/keras/call.h"
#include "writers/layers/draft.h"
#include "writers/layers_model.h"

struct translation {
    struct draft draft;
    struct port *ports; /* by the id of the source's tensor */
    struct layer_call *call;
    struct port x; /* the end of the chain so far */
    const struct layers_options *options;
    unsigned backends; /* those that compute everything so far correctly */
    struct strmap warned;
};

typedef void translator(struct translation *t);

/* steps.c */

/* `what` continues "TF.js layers have no ". */
void refuse_layer(struct translation *t, const char *what);
/* Each message is given once, for the first layer that it is true of. */
void warn_once(struct translation *t, const char *message);
/* `why` says what these back ends get wrong. */
void exclude_backends(struct translation *t, unsigned backends, const char *why);
/* The tensor that a layer of the source really made. */
const struct layer_tensor *made_tensor(const struct layer_tensor *tensor);
struct port port_of(const struct translation *t, const struct layer_tensor *tensor);
const struct shape *shape_in(const struct translation *t);
const struct shape *shape_out(const struct translation *t);

/* These add a layer to the chain, and return its config. */
cJSON *append_layer(struct translation *t, const char *class_name);
/* Starts the chain anew from several tensors. */
cJSON *append_joining(struct translation *t, const char *class_name, const struct port *inputs,
                      int count);
void append_reshape(struct translation *t, const struct shape *shape);
/* `order` counts the batch axis, which stays first. */
void append_permute(struct translation *t, const int64_t *order, int rank);
/* Moves one axis, and nothing if the two are the same. */
void append_move(struct translation *t, int from, int to, int rank);
void append_rescaling(struct translation *t, double scale, double offset);
void append_activation(struct translation *t, const struct activation *activation);
/* NULL if no single activation of TF.js is the same. */
const char *tfjs_activation(const struct activation *activation);

/* Copies those of the space-separated settings that `from` has. */
void copy_settings(cJSON *config, const cJSON *from, const char *keys);
/* Copies what training needs: whether the layer is frozen, its regularizers and constraints. */
void copy_training(struct translation *t, cJSON *config, const struct layer *layer);
cJSON *ints_json(const int64_t *ints, int count);
/* Gives the newest layer a weight, as float32. Takes over the reference to `constant`. */
void attach_weight(struct translation *t, const char *name, struct constant *constant);
/* Attaches all the weights of `layer`, with `prefix` before their names. */
void attach_weights(struct translation *t, const struct layer *layer, const char *prefix);

/* plain.c */
translator translate_dense, translate_embedding, translate_unchanged, translate_nothing,
    translate_dropout, translate_activation, translate_prelu, translate_softmax,
    translate_batch_norm, translate_layer_norm, translate_merge, translate_concatenate,
    translate_dot, translate_reshape;

/* spatial.c */
translator translate_conv, translate_pool, translate_global_pool, translate_margins,
    translate_up_sampling, translate_resizing;
/* `kind` is "Max" or "Average". The input has its channels last. */
void append_global_pool(struct translation *t, const char *kind, const struct shape *in,
                        const struct shape *out);

/* recurrent.c */
translator translate_recurrent, translate_bidirectional;

/* arithmetic.c */
translator translate_from_graph;

#endif
