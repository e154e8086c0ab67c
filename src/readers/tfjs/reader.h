/* Shared by the files of the TF.js graph reader. */
#ifndef READERS_TFJS_READER_H
#define READERS_TFJS_READER_H

#include "readers/tfjs/tfjs.h"

/* Fill, OneHot and Range give the dtype that an attribute names, whatever their inputs have. */
struct declared_result {
    struct node *node;
    enum dtype dtype;
};

struct tfjs_reader {
    const struct model_json *json;
    const struct strmap *weights; /* constants by name; may be NULL */
    struct module *module;
    struct topology_findings *found;
    struct strmap entries;   /* struct manifest_weight by name */
    struct strmap functions; /* struct tfjs_function by name */
    VEC(struct declared_result) declared;
    uint64_t extra_outputs; /* beyond each node's first */
    struct arena arena;
};

/* One list of nodes: the topology, the initializer, or a function's body. */
struct js_scope {
    struct tfjs_reader *reader;
    struct graph *graph;
    struct strmap nodes; /* by name */
    int depth;           /* of calls that lead here */
    int height;          /* of calls that it makes */
    uint64_t size;       /* in nodes, with those of the functions for each call */
};

#define add_fault(reader, place, ...)                                                              \
    add_error(&(reader)->found->faults, CAUSE_INPUT, place, __VA_ARGS__)
#define add_trap(reader, severity, place, ...)                                                     \
    diagnose(&(reader)->found->traps, severity, CAUSE_INPUT, place, __VA_ARGS__)

/* Values (values.c). */

/* Reads a dtype's name or number, and narrows it as TF.js does, such as int64 to int32. */
enum dtype read_dtype(const cJSON *item);
enum dtype narrowed_dtype(enum dtype dtype);
/* A TensorShapeProto. NULL is an unknown rank. */
MUST_CHECK bool read_tensor_shape(const cJSON *item, struct shape *shape, struct diagnostic *err);
/* Reads the kind that `attr` has, and leaves it as it is if TF.js would use its default. */
MUST_CHECK bool read_attr(struct js_scope *scope, const char *node_name, const cJSON *value,
                          struct attr *attr, struct diagnostic *err);

/* Nodes (nodes.c). */

/* Adds a node whose inputs are unset. One that cannot work is an OP_Unknown with a flaw. */
struct node *read_node(struct js_scope *scope, const cJSON *entry, int input_count) NEVER_NULL;
/* Checks and mends what depends on the inputs. */
void finish_node(struct js_scope *scope, struct node *node, const cJSON *entry);

/* Graphs (scope.c). */

void index_functions(struct tfjs_reader *reader, const cJSON *library);
/* Returns a function's graph, which is read at its first call. */
MUST_CHECK struct graph *call_function(struct js_scope *caller, const char *name,
                                       struct diagnostic *err);
/* Adds and links the nodes. An entry is skipped if the scope has a node of its name already. */
void read_nodes(struct js_scope *scope, const cJSON *entries);
struct node *find_source(const struct js_scope *scope, const char *reference);
/* Adds a fault at `user` and returns NULL if there is no such value. */
struct value *find_result(struct js_scope *scope, const char *user, const char *reference);

/* The main graph, with its signature and its initializer (main_graph.c). */
void read_main_graph(struct tfjs_reader *reader);

#endif
