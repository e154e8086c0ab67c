/* A Keras model as its file describes it: a tree of layers, each with its settings and weights. */
#ifndef KERAS_MODEL_H
#define KERAS_MODEL_H

#include "base/arena.h"
#include "base/strmap.h"
#include "keras/config.h"
#include "keras/layer_types.h"
#include "tensor/constant.h"

/* The weight constraints that TF.js has. */
#define TFJS_CONSTRAINTS "MaxNorm MinMaxNorm NonNeg UnitNorm"

enum { MOST_REFUSALS_SHOWN = 8 };

struct layer_weight {
    const char *name;
    bool trainable;
    struct constant *constant;
};

struct layer {
    const struct layer_type *type;
    const char *name, *class_name;
    const cJSON *entry; /* holds the config, and in a Functional model the inbound nodes */
    const cJSON *config;
    bool trainable; /* by its own setting */
    bool frozen;    /* by its own setting or an enclosing layer's */
    bool is_unused; /* it serves only a loss or a metric, so its type is Identity */
    /* If it cannot be converted, why: "is a Lambda layer". Its type is then Identity. */
    const char *refusal;
    bool is_refused_as_quantized; /* which an export would not cure */
    /* A model's layers, what a wrapper wraps, or a recurrent layer's cells. */
    struct layer *children;
    int child_count;
    struct layer_weight *weights;
    int weight_count;
    const char *stray_weight; /* one that the file stores for it besides `weights`, or NULL */
    bool has_namesake;        /* another layer has the same name and settings, and other weights */
};

typedef VEC(const struct layer *) layer_vec;

struct keras_model {
    enum dialect dialect;
    const char *version; /* "2.2.4-tf"; empty if the file does not say */
    const char *backend;
    bool is_archive; /* it comes from a .keras file, or from the same files in a folder */
    struct layer root;
    /* Some layer keeps state, or calls a function that may have the batch size built in. */
    bool relies_on_batch_size;
    name_vec allowed_settings; /* NAME or LAYER.NAME, which the user says are harmless */
    bool allows_stand_ins;     /* see stand_ins.h */
    name_vec cut_inputs;       /* NAME or NAME[SHAPE], where the user cuts the model */

    /* For the reader that fills it. */
    cJSON *json;
    VEC(struct constant *) constants;
    struct arena arena;
};

/* The tree (model.c). A reader sets `json`, reads the tree from it, and binds each weight. */

struct keras_model *keras_new(enum dialect dialect, const char *version);
void keras_close(struct keras_model *model);
/*
 * Fills `root` from `json`. A layer that cannot be converted gets a `refusal`. Where no cut could
 * help, that is an error, which names all such layers.
 */
MUST_CHECK bool read_layer_tree(struct keras_model *model, struct diagnostic *err);
/* Gives the layer a refusal, and leaves it without weights and children. */
void mark_refused(struct layer *layer, const char *refusal);
/* Likewise for a layer that holds quantized ones. Keras does not save their settings in attention,
 * and ignores their scales in TimeDistributed. */
void refuse_quantized_parts(struct layer *layer);
/* Refuses the layer as a whole if one inside it is refused, and returns whether it did. */
bool refuse_with_its_parts(struct arena *arena, struct layer *layer);
void bind_weight(struct keras_model *model, struct layer_weight *weight, struct constant *constant);

#define layer_is(layer, class_id) ((layer)->type->id == (class_id))
bool layer_is_model(const struct layer *layer);
/* Whether it is a model of a custom class, which an .h5 file describes by its graph of layers. */
bool layer_is_subclass(const struct layer *layer);
bool layer_has_vocabulary(const struct layer *layer);
/* These return NULL if the layer's settings leave that weight out. */
struct layer_weight *layer_weight_slot(const struct layer *layer, const char *name);
struct constant *layer_weight(const struct layer *layer, const char *name);
/* Returns the layers that hold the settings and weights of a recurrent layer's cells, in order. */
const struct layer *layer_cells(const struct layer *layer, int *count);
/* Sets the remedy for a model that only Python can run. Returns false. */
bool suggest_saved_model(enum dialect dialect, struct diagnostic *err);

/* TF.js's dialect (tfjs.c). */

/* Reads a layers model's topology. `weights` maps names to constants. Messages name no file. */
MUST_CHECK struct keras_model *
keras_from_topology(const cJSON *topology, const struct strmap *weights, struct diagnostic *err);
/* Edits a layer's entry so that it means in Keras what it does in TF.js. Fails where TF.js does. */
MUST_CHECK bool apply_tfjs_dialect(cJSON *entry, struct diagnostic *err);
/* Indexes a weight also as TF.js finds it: "lstm/lstm_cell/kernel" as "lstm/kernel". */
void index_short_name(struct strmap *by_name, const char *name, void *weight, struct arena *arena);
/* Whether TF.js has an activation of this name, spelled as in Keras. */
bool tfjs_has_activation(const char *name);

#endif
