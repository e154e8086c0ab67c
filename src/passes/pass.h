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
    bool evens_channels; /* because weights may be stored in 8 bits */
    name_vec disabled;   /* passes and rules */
};

/* An input, with the value that it must have for the source and the result to agree. */
struct fixed_input {
    const char *name;
    struct constant *value;
};

/* One line of the summary: `count` times `what`, such as 3 and "dropout layers". */
struct removal {
    const char *what;
    int count;
};

struct rule;

struct pass {
    struct module *module;
    const struct target *target; /* may be NULL while preparing */
    const struct pass_options *options;
    struct diagnostics *diagnostics; /* an error here ends the conversion, once all are collected */
    VEC(struct fixed_input) pinned_inputs; /* of the source: training switches and rates */
    VEC(struct fixed_input) fixed_inputs;  /* of the result: variables, under --state io */
    bool bypassed_dropout;                 /* dropout at a constant rate was removed */
    VEC(struct removal) removals;
    void (*on_firing)(const struct rule *rule); /* lets tests see that every rule fires; or NULL */
    struct diagnostic *err;
};

typedef bool pass_function(struct pass *pass);

/* Adds to the summary. `what` is a plural noun phrase that outlives the pass. */
void pass_count_removed(struct pass *pass, const char *what, int count);
/* Retains `value`. */
void pass_fix_input(struct pass *pass, const char *name, struct constant *value);
bool pass_is_disabled(const struct pass *pass, const char *name);
/* Frees what the passes collected, but not the module. */
void pass_free(struct pass *pass);

#endif
