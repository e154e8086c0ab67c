/*
 * Reads a GraphDef into a module. Graphs saved with their training ops are often partly invalid,
 * so a node that cannot work becomes an OP_Unknown with a flaw, and matters only if it is needed.
 */
#ifndef READERS_TENSORFLOW_GRAPH_DEF_H
#define READERS_TENSORFLOW_GRAPH_DEF_H

#include "formats/protobuf/message.h"
#include "ir/graph.h"

struct graph_def {
    struct module *module;
    struct buffer *file;
    int producer;                /* the version of the format */
    int64_t extra_outputs;       /* beyond each node's first */
    struct strmap nodes;         /* of the main graph, by name; pruning leaves removed ones here */
    struct strmap functions;     /* struct library_function by name */
    struct messages library;     /* holds the functions and their signatures */
    struct messages node;        /* holds the node being read */
    VEC(struct constant *) held; /* that node's tensors */
};

/*
 * Reads the main graph from `bytes`, which lie in `file`. The functions that it names get their
 * arguments and results, but no bodies yet. Close it whether or not this succeeds.
 */
MUST_CHECK bool graph_def_open(struct graph_def *def, struct module *module, struct buffer *file,
                               struct span bytes, struct diagnostic *err);
/* Gives a function its body, unless it has one. */
MUST_CHECK bool graph_def_read_function(struct graph_def *def, struct graph *function,
                                        struct diagnostic *err);
/* Reads every function that the main graph now reaches, and drops the others. */
MUST_CHECK bool graph_def_finish(struct graph_def *def, struct diagnostic *err);
void graph_def_close(struct graph_def *def);

/* "name" or "name:2" in the main graph; NULL if there is no such node or value. */
struct node *graph_def_node(const struct graph_def *def, const char *name);
struct value *graph_def_value(const struct graph_def *def, const char *name);

/* Shared by graph_def.c and node_def.c. */

/* Returns a function's graph, which has no body until it is read. NULL if the library lacks it. */
struct graph *graph_def_declare_function(struct graph_def *def, const char *name);
/* Adds a node whose `input_count` inputs are still to be set (node_def.c). */
struct node *node_from_message(struct graph_def *def, struct graph *graph, const Tf__Node *message,
                               int input_count) NEVER_NULL;
/* Guesses the type of an unknown op's output from its attributes, so the graph can be cut there. */
void guess_output_type(struct value *value);

#endif
