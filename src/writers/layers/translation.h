/*
 * Translates one call of a source layer into a chain of TF.js layers. Only settings that TF.js
 * honours are written. The network keeps the first failure, so a translator may carry on after one.
 */
#ifndef WRITERS_LAYERS_TRANSLATION_H
#define WRITERS_LAYERS_TRANSLATION_H

#include "keras/settings.h"
#include "writers/layers/draft.h"
#include "writers/layers_model.h"

struct translation {
    const struct layers_options *options;
    struct draft draft;
    struct draft_port *ports; /* by the id of the source's tensor */
    struct layer_call *call;
    struct draft_port x; /* the end of the chain so far */
    unsigned backends;   /* those that compute everything so far correctly */
    struct strmap warned;
    /* By tensor id: the origin of the mask at whose padding TF.js has other values than Keras. */
    const struct layer_call **differs_under;
    const struct layer_call *last_mask_user;
};

typedef void translator(struct translation *t);

#define refuse_layer(t, ...) call_unsupported((t)->call, "TF.js layers have no " __VA_ARGS__)
#define shape_in(t) shape_of(call_input((t)->call, 0))
#define shape_out(t) shape_of((t)->call->outputs.items[0]->value)

/* translation.c */

/* Gives each message only for the first layer that it applies to. */
void warn_once(struct translation *t, const char *message);
/* Reports that the back ends in `names` get `what`, a layer or an op, wrong. */
void exclude_backends(struct translation *t, const char *names, const char *what, const char *why);
/* Looks through models and wrappers to the tensor that a layer computed. */
const struct layer_tensor *original_tensor(const struct layer_tensor *tensor);
struct draft_port port_of(const struct translation *t, const struct layer_tensor *tensor);

/* These add a layer to the chain, and return its config. */
cJSON *append_layer(struct translation *t, enum layer_class class);
/* These two start the chain anew: from the given tensors, and from all of the call's inputs. */
cJSON *append_joining(struct translation *t, enum layer_class class,
                      const struct draft_port *inputs, int count);
cJSON *append_on_inputs(struct translation *t, enum layer_class class);
void append_reshape(struct translation *t, const struct shape *shape);
/* `order` counts the batch axis, which stays first. */
void append_permute(struct translation *t, const int64_t *order, int rank);
/* Moves one axis. Adds no layer if `from` equals `to`. */
void append_move(struct translation *t, int from, int to, int rank);
void append_rescaling(struct translation *t, double scale, double offset);
void append_activation(struct translation *t, const struct activation *activation);
/* Whether TF.js has the activation, parameters and all, under its name. */
bool is_tfjs_activation(const struct activation *activation);

/* Copies those of the space-separated settings that `from` has and `config` lacks. */
void copy_settings(cJSON *config, const cJSON *from, const char *keys);
/* Copies what training needs: whether the layer is frozen, its regularizers and constraints. */
void copy_training(struct translation *t, cJSON *config, const struct layer *layer);
cJSON *ints_json(const int64_t *ints, int count);
/* Gives the newest layer a weight, as float32. Takes over the reference to `constant`. */
void attach_weight(struct translation *t, const char *name, struct constant *constant);
/* Attaches all the weights of `layer`, with `prefix` before their names. */
void attach_weights(struct translation *t, const struct layer *layer, const char *prefix);

/* core.c */
translator translate_dense, translate_embedding, translate_unchanged, translate_identity,
    translate_noise, translate_dropout, translate_activation, translate_prelu, translate_softmax,
    translate_batch_norm, translate_layer_norm, translate_merge, translate_concatenate,
    translate_dot, translate_reshape;

/* spatial.c */
translator translate_conv, translate_pool, translate_global_pool, translate_margins,
    translate_up_sampling, translate_resizing;
/* `op` is Max or Mean. The input has its channels last. */
void append_global_pool(struct translation *t, enum op op, const struct shape *in,
                        const struct shape *out);

/* recurrent.c and from_graph.c */
translator translate_recurrent, translate_bidirectional, translate_from_graph;

/* masks.c. The first follows the translation of each call, and may add to its chain. */
void follow_masks(struct translation *t);
/* Fails if the masks change a result. `written` is the draft as TF.js reads it. */
void compare_masks(struct translation *t, const struct network *source,
                   const struct network *written);

#endif
