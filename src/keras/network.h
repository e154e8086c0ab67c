/* Builds the IR from a model's layers, and keeps a record of how each layer was called. */
#ifndef KERAS_NETWORK_H
#define KERAS_NETWORK_H

#include "base/diagnostic_list.h"
#include "ir/build/build.h"
#include "keras/model.h"

/* Says which time steps are real, and which are padding. */
struct mask {
    struct value *value;             /* NULL if there is no mask */
    const struct layer_call *origin; /* the call that made it */
};

#define NO_MASK ((struct mask){0})

struct layer_tensor {
    int id; /* below the network's tensor_count */
    struct value *value;
    struct mask mask;
    /* If a model or a wrapper only passes the tensor through, the original; else NULL. */
    const struct layer_tensor *source;
    enum dtype dtype; /* in Keras, where it may be float16 while `value` is float32 */
    struct layer_tensor *next_alias; /* in a ring of those that are one object in Python */
};

typedef VEC(struct layer_tensor *) layer_tensor_vec;

struct activation {
    const char *name;
    double alpha;     /* the slope below zero, or the parameter of elu and celu */
    double threshold; /* of relu and the shrinking functions */
    double max_value; /* of relu; INFINITY for none */
};

struct layer_call {
    struct builder b;
    struct network *network;
    const struct layer *layer;
    const char *name;           /* "outer_model/inner_model/layer" */
    const struct layer *parent; /* the model or wrapper that makes the call */
    const cJSON *node;          /* its arguments, in a Functional model */
    int node_index;             /* among the layer's calls in that model */
    struct model_scope *scope;  /* resolves its references while it is being built */
    int first_read_item;        /* where its part of the network's read_items starts */
    bool training;              /* the model insists on training=True here */
    int time_distributions;     /* how many TimeDistributed layers are around it */
    layer_tensor_vec inputs, outputs;
    layer_tensor_vec arguments; /* every tensor that it has looked up by reference */
    struct mask output_mask;    /* what call_return gives an output */

    /* What the builder found, for the writer of layers models. */
    struct mask used_mask;        /* the mask that the result depends on */
    struct activation activation; /* set if the layer is only an activation */
    layer_tensor_vec converted;   /* the inputs that a nested model has reshaped or cast */
};

typedef bool layer_builder(struct layer_call *call);

/* A row of kinds.def. */
struct kind_row {
    layer_builder *build;
    /* How many tensors the first argument holds. With ANY, all may be given by keyword. */
    enum { ONE, SOME, ANY } inputs;
    /* Those of Keras 3's call(), up to the last that takes a tensor; NULL for just "inputs". */
    const char *parameters;
    const char *harmless; /* settings that cannot change a prediction; may be NULL */
};

extern const struct kind_row layer_kinds[KIND_TOTAL];

struct network {
    const struct keras_model *model;
    struct module *module;
    layer_tensor_vec inputs, outputs;
    /* In topological order. A wrapper or model comes after the calls inside it. */
    VEC(struct layer_call *) calls;
    int tensor_count;
    struct diagnostics *diagnostics;
    struct diagnostic *err;
    bool failed;

    /* Private. */
    struct strmap names;
    bool has_stand_ins;
    struct strmap references; /* see stand_ins.c */
    json_vec read_items;      /* the settings and arguments that the running calls have read */
    /* TF.js passes all layers one kwargs object, so a mask or state leaks into later calls. */
    struct leaked_kwargs {
        bool exist, has_initial_state;
        struct mask mask;
    } leaked_kwargs;
    struct arena arena;
};

/* The model must outlive the network. Messages name the layer, but not the file. */
MUST_CHECK struct network *network_new(const struct keras_model *model, const struct limits *limits,
                                       struct diagnostics *warnings, struct diagnostic *err);
struct module *network_take_module(struct network *network);
void network_free(struct network *network);

/* For the builders. */

struct layer_tensor *network_add_tensor(struct network *network, struct value *value,
                                        struct mask mask, const struct layer_tensor *source);
/* Starts a call of one of the caller's layers. Give it inputs or a node, and then run it. */
struct layer_call *call_begin(const struct layer_call *caller, const struct layer *layer);
MUST_CHECK bool call_run(struct layer_call *call);
/* Returns the outputs of an inner call as those of the model or wrapper `call`. */
bool call_forward(struct layer_call *call, const layer_tensor_vec *outputs);
/* Appends the tensors that nested references name. Fails the call on a dangling one. */
bool call_resolve(struct layer_call *call, const cJSON *item, layer_tensor_vec *tensors);

#endif
