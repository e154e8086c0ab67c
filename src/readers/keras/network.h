/* Builds the IR from a model's layers, and keeps a record of how each layer was called. */
#ifndef READERS_KERAS_NETWORK_H
#define READERS_KERAS_NETWORK_H

#include "ir/build/build.h"
#include "readers/keras/model.h"

/* Says which time steps are real, and which are padding. */
struct mask {
    struct value *value;             /* NULL if there is no mask */
    const struct layer_call *origin; /* the call that made it */
};

struct layer_tensor {
    int id; /* below the network's tensor_count */
    struct value *value;
    struct mask mask;
    /* Set where a model or a wrapper only hands a tensor on: the one that it stands for. */
    const struct layer_tensor *source;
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
    const char *name;       /* the layer's, after those of the models around it */
    const cJSON *node;      /* its arguments, in a Functional model */
    int node_index;         /* among the layer's calls in that model */
    struct scope *scope;    /* where its references lead, while it is being built */
    bool training;          /* the model insists on training=True here */
    int time_distributions; /* how many TimeDistributed layers are around it */
    layer_tensor_vec inputs, outputs;
    layer_tensor_vec arguments; /* every tensor that it has looked up by reference */
    struct mask output_mask;    /* what call_return gives an output */

    /* What the builder found, for the writer of layers models. */
    struct mask used_mask;        /* the mask that the result depends on */
    struct activation activation; /* if that is all that the layer does */
};

struct network {
    const struct keras_model *model;
    struct module *module;
    layer_tensor_vec inputs, outputs;
    /* Each after those that it depends on. A wrapper or model comes after the calls inside it. */
    VEC(struct layer_call *) calls;
    int tensor_count;
    struct diagnostics *diagnostics;
    struct diagnostic *err;
    bool failed;

    /* Private. */
    struct strmap names;
    /* TF.js hands all layers one dictionary of arguments, and never takes anything out of it. */
    struct leftovers {
        bool exist, has_initial_state;
        struct mask mask;
    } leftovers;
    struct arena arena;
};

/* The model must outlive the network. Messages name the layer, but not the file. */
MUST_CHECK struct network *network_build(const struct keras_model *model,
                                         const struct read_options *options,
                                         struct diagnostic *err);
struct module *network_take_module(struct network *network);
void network_free(struct network *network);

/* For the builders. */

struct layer_tensor *network_add_tensor(struct network *network, struct value *value,
                                        struct mask mask, const struct layer_tensor *source);
/* Starts a call of one of the caller's layers. Give it inputs, and then pass it to call_run. */
struct layer_call *call_begin(const struct layer_call *caller, const struct layer *layer);
MUST_CHECK bool call_run(struct layer_call *call);
/* Hands on the outputs of a call inside a model or wrapper as the caller's own. */
bool call_forward(struct layer_call *call, const layer_tensor_vec *outputs);
/* Appends the tensors that nested references name. Fails the call on a dangling one. */
bool call_resolve(struct layer_call *call, const cJSON *item, layer_tensor_vec *tensors);

#endif
