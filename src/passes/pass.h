/* What every pass is given. */
#ifndef PASSES_PASS_H
#define PASSES_PASS_H

#include "base/diagnostic_list.h"
#include "ir/build/build.h"
#include "passes/target.h"

enum state_mode { STATE_UNSET, STATE_RESET, STATE_IO };

/* What the user asked for. */
struct pass_options {
    name_vec outputs;  /* "a", "b:1" */
    name_vec inputs;   /* "x", "y[1,224,224,3]" */
    name_vec settings; /* "NAME=VALUE" */
    enum state_mode state;
    struct support_policy support;
    unsigned favoured_backends; /* forms that are faster there may be slower elsewhere */
    bool equalizes_layers;      /* cross-layer equalization, for weights stored in 8 bits */
    name_vec disabled;          /* passes and rules */
};

/* An input, with the value that it must be fed for the source and the result to agree. */
struct fixed_input {
    const char *name;
    struct constant *value;
};

/* One line of the summary: `count` times `what`, such as 3 and "dropout layers". */
struct removal {
    const char *what;
    int count;
};

/* The loop's own node may be removed. `break` leaves only the current graph. */
#define for_each_module_node(it, module)                                                           \
    for_each_graph (it##_graph, module)                                                            \
        for_each_node (it, it##_graph)

struct rule;

struct pass {
    struct module *module;
    const struct target *target;
    const struct pass_options *options;
    struct diagnostics *diagnostics; /* an error here ends the conversion, once all are collected */
    VEC(struct fixed_input) pinned_inputs;    /* of the source: training switches and rates */
    VEC(struct fixed_input) fixed_inputs;     /* of the result: variables, under STATE_IO */
    bool bypassed_dropout;                    /* dropout at a constant rate was removed */
    bool bypassed_layers, dropped_generators; /* by strip_training_layers and strip_generators */
    VEC(struct removal) removals;
    void (*on_firing)(const struct rule *rule); /* lets tests see that every rule fires; or NULL */
    struct diagnostic *err;
};

typedef bool pass_function(struct pass *pass);

/* What a pass or a rule does to the nodes of one op, from least to most. */
enum op_fate {
    FATE_KEPT,
    FATE_MAY_GO, /* some nodes are rewritten or removed */
    FATE_GONE,   /* every node is, or else the model is refused */
};
typedef enum op_fate fate_function(enum op op);

/* Adds to the summary. `what` is a plural noun phrase that outlives the pass. */
void pass_count_removed(struct pass *pass, const char *what, int count);
/* Retains `value`. */
void pass_fix_input(struct pass *pass, const char *name, struct constant *value);
bool pass_is_disabled(const struct pass *pass, const char *name);
/* Frees what the passes collected, but not the module. */
void pass_free(struct pass *pass);

/* A strmap keyed by values. The getter returns NULL for an absent one, the setter the old item. */
void *value_map_get(const struct strmap *map, const struct value *value);
void *value_map_put(struct strmap *map, const struct value *value, void *item);
/* Makes `node` wait for whatever `model` waits for. */
void copy_controls(struct node *node, const struct node *model);
/* Drops the node's control edges from the nodes that are marked, by id. */
void drop_controls_from(struct node *node, const bool *marked);

#endif
