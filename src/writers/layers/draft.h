/* A layers model under construction. It is flat, even if its source has nested models. */
#ifndef WRITERS_LAYERS_DRAFT_H
#define WRITERS_LAYERS_DRAFT_H

#include "keras/network.h"
#include "writers/model_files.h"

struct draft_port {
    struct draft_node *node;
    int output;
};

typedef VEC(struct draft_port) port_vec;

/* One call of a layer. */
struct draft_node {
    struct draft_layer *layer;
    port_vec inputs;
    const struct layer_call *origin; /* the source's call that it is part of */
    int round, index;                /* private */
};

struct draft_layer {
    enum layer_class class;
    const char *name;
    cJSON *config;
    VEC(struct named_weight) weights;    /* named within the layer; it holds a reference to each */
    const struct constant *first_weight; /* the source's, to recognize a shared layer */
    int time_distributions;              /* how many TimeDistributed layers to put around it */
    VEC(struct draft_node *) nodes;
    int position; /* private */
};

/* A zeroed struct is empty. */
struct draft {
    VEC(struct draft_layer *) layers;
    VEC(struct draft_node *) nodes; /* each after its inputs */
    port_vec inputs, outputs;
    struct strmap by_name, by_first_weight;
    struct arena arena;
};

/* Adds a layer, still without a name, and returns its one call. */
struct draft_node *draft_add(struct draft *draft, enum layer_class class,
                             const struct draft_port *inputs, int input_count);
/* Merges each layer from `first` on into an earlier one with the same weights and settings. */
void draft_share(struct draft *draft, int first);
/* Whether TF.js takes the name, and no layer has it. */
bool draft_name_is_free(const struct draft *draft, const char *name);
/* Names the layer, changing `name` if it is taken or if TF.js would refuse it. */
void draft_name(struct draft *draft, struct draft_layer *layer, const char *name);
/* Returns the modelTopology, as a Sequential model if that is wanted and possible. */
cJSON *draft_topology(struct draft *draft, const char *name, bool wants_sequential);
void draft_free(struct draft *draft);

#endif
