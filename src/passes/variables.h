/* Which variable each handle stands for, throughout a module whose calls are inlined. */
#ifndef PASSES_VARIABLES_H
#define PASSES_VARIABLES_H

#include "passes/pass.h"

struct variable {
    struct node *node;      /* its VarHandleOp */
    struct constant *saved; /* NULL if it has no value */
    int index;
    value_vec handles; /* the node's output, and the copies that control flow makes of it */
    bool is_written;   /* by an assignment, or perhaps by an unknown op */
    bool is_mixed;     /* one of its handles may also be another variable's */
};

struct variables {
    VEC(struct variable *) all;
    struct strmap by_handle;
};

void variables_trace(struct variables *variables, const struct module *module);
void variables_free(struct variables *variables);
/* Returns the variable that the value is a handle of, or NULL. */
struct variable *variable_of(const struct variables *variables, const struct value *value);

/* Returns the value that loading the model gives the variable, or NULL. */
struct constant *saved_value(const struct node *variable);
/* Makes a function's argument take the variable's value in place of its handle. */
void retype_handle(struct value *handle, const struct variable *variable);
/* Replaces `old` by a new node, which takes over its name, outputs and control edges. */
struct node *replace_node(struct node *old, enum op op, struct values inputs, struct attrs attrs);

/* A variable that each run changes, once freezing has removed it from the main graph. */
struct carried_state {
    const struct variable *variable;
    struct value *before; /* a Const of its saved value */
    struct value *after;
};

/* Resets or exposes the variables as the option `state` says, or asks for it (carried_state.c). */
void settle_state(struct pass *pass, const struct carried_state *states, int count);

#endif
