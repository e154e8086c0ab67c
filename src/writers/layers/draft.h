/* A layers model under construction: flat, whatever the nesting of its source. */
#ifndef WRITERS_LAYERS_DRAFT_H
#define WRITERS_LAYERS_DRAFT_H

#include "readers/keras/network.h"
#include "writers/model_files.h"

struct port {
    struct draft_node *node;
    int output;
};

typedef VEC(struct port) port_vec;

/* One call of a layer. */
struct draft_node {
    struct draft_layer *layer;
    port_vec inputs;
    const struct layer_call *origin; /* the source's call that it is part of */
    int round, index;                /* private */
};

struct draft_layer {
    const char *class_name, *name;
    cJSON *config;
    VEC(struct named_weight) weights;    /* named within the layer; it holds a reference to each */
    const struct constant *first_weight; /* as the source has it, which tells a shared layer */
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

/* A new layer, still without a name, and its one call. */
struct draft_node *draft_add(struct draft *draft, const char *class_name, const struct port *inputs,
                             int input_count);
/* Merges each layer from `first` on into an earlier one with the same weights and settings. */
void draft_share(struct draft *draft, int first);
/* Whether TF.js takes the name, and no layer has it. */
bool draft_name_is_free(const struct draft *draft, const char *name);
/* Changes the name as far as it must. */
void draft_name(struct draft *draft, struct draft_layer *layer, const char *name);
/* The modelTopology. It is a Sequential model if that is wanted and possible. */
cJSON *draft_topology(struct draft *draft, const char *name, bool wants_sequential);
void draft_free(struct draft *draft);

#endif
