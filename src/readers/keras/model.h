/* A Keras model as its file describes it: a tree of layers, each with its settings and weights. */
#ifndef READERS_KERAS_MODEL_H
#define READERS_KERAS_MODEL_H

#include "formats/containers/hdf5.h"
#include "formats/json.h"
#include "readers/readers.h"

/* The three libraries share a vocabulary, but not all its meanings. Each is a bit. */
enum dialect { KERAS_2 = 1, KERAS_3 = 2, TFJS_LAYERS = 4 };

struct layer_call;
typedef bool layer_builder(struct layer_call *call);

#define LAYER(class_name, builder, ...) layer_builder builder;
#include "readers/keras/layers.def"
#undef LAYER

/* A row of layers.def. */
struct layer_type {
    const char *class_name;
    layer_builder *build;
    int rank;
    unsigned keeps_mask;
    const char *settings, *weights;
};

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
    bool frozen;    /* by that, or by an enclosing layer's */
    /* It serves only a loss or a metric. It stands in the tree as an Identity. */
    bool is_unused;
    /* A model's layers, what a wrapper wraps, or a recurrent layer's cells. */
    struct layer *children;
    int child_count;
    struct layer_weight *weights;
    int weight_count;
};

struct keras_model {
    enum model_format format;
    enum dialect dialect;
    const char *version; /* "2.2.4-tf"; empty if the file does not say */
    const char *backend;
    struct layer root;
    /* Some layer keeps state, or calls a function that may have the batch size built in. */
    bool relies_on_batch_size;

    /* Private. */
    cJSON *json;
    VEC(struct constant *) constants;
    struct arena arena;
};

/* Opening (open.c). An error's message starts with the file at fault. */

/* Opens again what model_read has found to be of that format. */
MUST_CHECK struct keras_model *keras_open(const char *path, enum model_format format,
                                          const struct limits *limits, struct diagnostic *err);
/* A layers model from its parts. `weights` maps names to constants. Messages name no file. */
MUST_CHECK struct keras_model *
keras_from_topology(const cJSON *topology, const struct strmap *weights, struct diagnostic *err);
void keras_close(struct keras_model *model);

/* The table and the tree (layer_tree.c). */

const struct layer_type *layer_types(int *count);
/* NULL unless the entry is one of Keras's own layers, and not just named like one. */
const struct layer_type *find_layer_type(const cJSON *entry, enum dialect dialect);
/* Fills `root` from `json`, and refuses together all the layers that cannot be converted. */
MUST_CHECK bool read_layer_tree(struct keras_model *model, struct diagnostic *err);
bool layer_is(const struct layer *layer, const char *class_names);
bool layer_is_model(const struct layer *layer);
/* NULL if the layer's settings leave that weight out. */
struct constant *layer_weight(const struct layer *layer, const char *name);
/* Sets the remedy for whatever only Python can run, and returns false. */
bool suggest_saved_model(enum dialect dialect, struct diagnostic *err);

/* Giving the tree its weights (weights_h5.c, weights_archive.c and weights_tfjs.c). */

MUST_CHECK bool bind_h5_weights(struct keras_model *model, const struct hdf5_file *file,
                                struct diagnostic *err);
MUST_CHECK bool bind_archive_weights(struct keras_model *model, const struct hdf5_file *file,
                                     struct diagnostic *err);
MUST_CHECK bool bind_tfjs_weights(struct keras_model *model, const struct strmap *weights,
                                  struct diagnostic *err);

/* Edits a layer's entry so that Keras would read it as TF.js does (tfjs_meanings.c). */
MUST_CHECK bool apply_tfjs_meanings(cJSON *entry, struct diagnostic *err);
/* Whether TF.js has an activation of this name, spelled as in Keras. */
bool tfjs_has_activation(const char *name);

#endif
