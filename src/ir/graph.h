/* The IR: a module holds graphs of nodes, whose values know their users. It means what TensorFlow
 * means. Only ir/ writes the links. */
#ifndef IR_GRAPH_H
#define IR_GRAPH_H

#include "base/strmap.h"
#include "ir/attr.h"

/* Marks the unknown elements of `struct type`'s partial value. */
#define UNKNOWN_INT INT64_MIN

/* What is known of a value before the graph runs. */
struct type {
    enum dtype dtype; /* DT_UNKNOWN behind an unknown op */
    struct shape shape;
    struct tensor *value;   /* if it is small and the same on every run */
    struct tensor *partial; /* else, for a few integers: int64, with UNKNOWN_INT for some */
    /* For a TensorList, TensorArray, variable or table: what it holds. */
    enum dtype element_dtype;
    const struct shape *element_shape; /* NULL if unknown; lives in the module's arena */
};

struct use {
    struct value *value;
    struct node *user;
    struct use *next, **prev;
};

struct value {
    struct node *def;
    int index; /* among the node's outputs; CONTROL_PORT for `done` */
    struct use *uses;
    struct type type;
};

enum { CONTROL_PORT = -1, MAX_OUTPUTS = 1 << 16 };

struct node {
    enum op op;
    int id; /* below the graph's id_limit, for side arrays */
    /* A label, not always unique. A node that keeps a source node's name computes its values. */
    const char *name;
    const char *op_name; /* also of an OP_Unknown */
    const char *flaw;    /* why it cannot work as it stands, if inference or a reader saw that */
    struct graph *graph;
    struct node *prev, *next;
    struct attrs attrs;
    int input_count, output_count, control_count;
    bool removed; /* it stays addressable, with its attributes, until the module is freed */
    struct use *inputs;
    struct value **outputs;
    int input_capacity, output_capacity, control_capacity; /* private */
    int arg_position;     /* private: where graph_arg_index finds it, if it is an argument */
    struct use *controls; /* each uses the `done` of a node that must run first */
    struct value *done;   /* NULL until something waits for this node */
};

typedef VEC(struct node *) node_vec;
typedef VEC(struct value *) value_vec;
typedef VEC(struct graph *) graph_vec;

struct graph {
    const char *name;
    struct module *module;
    int index;                 /* among the module's graphs */
    struct node *first, *last; /* the sink is not among them */
    int node_count, id_limit;
    bool is_sorted;          /* private: nothing has changed since graph_sort */
    bool has_had_back_edges; /* a NextIteration was made in it */
    node_vec args;           /* Placeholders, kept even when unused */
    struct node *sink;       /* an OP_Results */
    /* In the main graph these are the public names, which survive every rewrite. */
    name_vec arg_names, result_names;
    /* Private: lets graph_prune skip its walk, which is slow once a graph outgrows the caches. */
    struct {
        bool is_current; /* no node, edge or argument has been added or changed since */
        int arg_count;
        const struct node *setup;
    } pruning;
};

struct module {
    struct graph *main;
    graph_vec graphs; /* main first */
    const struct limits *limits;
    const char *folder; /* where the model's assets lie; NULL if it can have none */
    /* Whether the file says what its inputs and outputs are. A bare GraphDef does not. */
    bool has_signature;
    /* A node of the main graph that loading runs once, to fill tables. It counts as needed. */
    struct node *setup;
    int64_t node_count;
    struct arena arena;

    /* Private. */
    VEC(struct constant *) constants;
    struct strmap interned, op_by_name;
    struct attrs schemas[OP_COUNT];
};

struct values {
    struct value *const *items;
    int count;
};

#define VALUES(...)                                                                                \
    ((struct values){(struct value *[]){__VA_ARGS__},                                              \
                     (int)COUNT_OF(((struct value *[]){__VA_ARGS__}))})
#define VALUES_OF(vec) ((struct values){(vec).items, (vec).count})
#define NO_VALUES ((struct values){0})

/* The loop's own node may be removed, and nodes added meanwhile are visited too. */
#define for_each_node(it, graph) for (struct node *it = (graph)->first; it; it = node_after(it))
/* The loop must not change the uses. */
#define for_each_use(it, value) for (struct use *it = (value)->uses; it; it = it->next)
#define for_each_graph(it, module) for (struct graph *it = (module)->main; it; it = graph_after(it))

static inline struct value *input(const struct node *node, int index)
{
    return node->inputs[index].value;
}

static inline struct value *output(const struct node *node, int index)
{
    return node->outputs[index];
}

static inline struct node *control_input(const struct node *node, int index)
{
    return node->controls[index].value->def;
}

/* A node's sources are the nodes that it waits for: those of its inputs, then its controls. */
static inline int node_source_count(const struct node *node)
{
    return node->input_count + node->control_count;
}

static inline struct node *node_source(const struct node *node, int index)
{
    return index < node->input_count ? input(node, index)->def
                                     : control_input(node, index - node->input_count);
}

static inline enum dtype dtype_of(const struct value *value)
{
    return value->type.dtype;
}

static inline const struct shape *shape_of(const struct value *value)
{
    return &value->type.shape;
}

static inline int rank_of(const struct value *value)
{
    return value->type.shape.rank;
}

/* A negative axis counts from the end. UNKNOWN if the rank is, or if there is no such axis. */
static inline int64_t dim_of(const struct value *value, int axis)
{
    return shape_dim(&value->type.shape, axis);
}

/* Graph results count as uses. */
static inline bool has_one_use(const struct value *value)
{
    return value->uses && !value->uses->next;
}

/* Modules (module.c). */

/* Returns a module with an empty main graph. `limits` must outlive it. */
struct module *module_new(const struct limits *limits) NEVER_NULL;
void module_free(struct module *module);
/* Adds an empty function to the module. Its name is only a label, and need not be unique. */
struct graph *graph_new(struct module *module, const char *name) NEVER_NULL;
struct graph *graph_after(const struct graph *graph);
/* Frees the graphs that the main one does not reach. */
void module_drop_unused_graphs(struct module *module);
/* Appends the graphs that the node's attributes name. */
void node_list_functions(const struct node *node, graph_vec *list);
/* A copy that lasts as long as the module; equal strings share one. */
const char *module_intern(struct module *module, const char *string) NEVER_NULL;
/* Looks an op up by name. Returns OP_Unknown if the table lacks it. */
enum op module_find_op(struct module *module, const char *name);

/* Nodes (node.c, and form.c for what their rows demand). */

/* Checks node_new's preconditions. Readers call it first, since a file may hold anything. */
MUST_CHECK bool node_check_form(struct module *module, enum op op, int input_count,
                                struct attrs attrs, struct diagnostic *err);
/*
 * Appends a node, copying the name and attributes. Inputs may be NULL for now, all of them if
 * `inputs.items` is. Types start unknown. Attributes outside the op's row are dropped, except on an
 * OP_Unknown.
 */
struct node *node_new(struct graph *graph, enum op op, const char *name, struct values inputs,
                      struct attrs attrs) NEVER_NULL;
/* How many outputs node_new would give it. */
int64_t op_output_count(struct module *module, enum op op, int input_count, struct attrs attrs);
/* Gives an OP_Unknown at least `count` outputs, since only its uses tell how many it has. */
void node_grow_outputs(struct node *node, int count);
/* The flat index of a function body's "node:name:index", or UNKNOWN. */
int node_find_output(const struct node *node, const char *name, int index);
void node_set_name(struct node *node, const char *name);
/* Replaces or adds an attribute that does not change the number of outputs. */
void node_set_attr(struct node *node, struct attr attr);
void node_set_input(struct node *node, int index, struct value *value);
void node_set_inputs(struct node *node, struct values inputs);
void node_add_input(struct node *node, struct value *value);
/* Appends the node's inputs to `list`. */
void node_list_inputs(const struct node *node, value_vec *list);
void node_add_control(struct node *node, struct node *before);
void node_remove_control(struct node *node, int index);
void node_clear_controls(struct node *node);
/* Whatever waited for `old` waits for `replacement`, or for nothing if that is NULL. */
void node_move_waiters(struct node *old, struct node *replacement);
/* Whether any output is used, or anything waits for the node. */
bool node_is_used(const struct node *node);
/* Unlinks its inputs. Whatever still uses it must be removed too. */
void node_remove(struct node *node);
struct node *node_after(const struct node *node);
/* Redirects every use, results included. */
void value_replace(struct value *old, struct value *replacement);
/* Redirects the uses of outputs 1 and up to `results`, and returns results[0], as a rule must. */
struct value *replace_outputs(struct node *node, struct value *const *results);
/* "name" for output 0, else "name:2". Lives in the module's arena. */
const char *value_name(const struct value *value);
/* Retains the tensors of `type` and releases those of the old one. */
void value_set_type(struct value *value, const struct type *type);
/* The constant behind a Const node's value, else NULL. */
struct constant *constant_of(const struct value *value);
/* Whether the value is sure to have no elements. */
bool is_empty(const struct value *value);
/* Returns one element of an integer value, or UNKNOWN_INT if inference does not know it. */
int64_t element_of(const struct value *value, int64_t index);

/* Graphs (graph.c). */

/* Adds a Placeholder, with its type set, as the next argument. */
struct value *graph_add_arg(struct graph *graph, const char *name, enum dtype dtype,
                            const struct shape *shape);
/* Makes an existing Placeholder the next argument. */
void graph_adopt_arg(struct graph *graph, const char *name, struct node *placeholder);
/* Leaves the Placeholder in the graph as an ordinary node. */
void graph_remove_arg(struct graph *graph, int index);
/* Returns the node's position among the graph's arguments, or UNKNOWN. */
int graph_arg_index(const struct graph *graph, const struct node *node);
/* `value` may be NULL until node_set_input on the sink. */
void graph_add_result(struct graph *graph, const char *name, struct value *value);
void graph_remove_result(struct graph *graph, int index);
int graph_result_count(const struct graph *graph);
struct value *graph_result(const struct graph *graph, int index);
/* Removes the nodes that neither the sink nor the setup needs. */
void graph_prune(struct graph *graph);
/*
 * Lists each node after its inputs, depth first from the results, so that constants come just
 * before their first use. Edges from NextIteration are ignored; any other cycle is an error.
 */
MUST_CHECK bool graph_order(const struct graph *graph, node_vec *order, struct diagnostic *err);
/* Puts the graph's own list in that order. */
MUST_CHECK bool graph_sort(struct graph *graph, struct diagnostic *err);

/* Copies (copy.c). Types come along. */

/* Copies one node, without its control edges. The copy shares the functions that it names. */
struct node *node_copy(struct graph *to, const struct node *node, const char *name,
                       struct values inputs);
/*
 * Copies the nodes of `from` into another graph, with `prefix` before their names and `args` in
 * place of its arguments. Returns each node's copy by id, in an array that the caller frees. An
 * argument's entry is NULL; copied_value maps any value, arguments included.
 */
struct node **graph_copy_nodes(struct graph *to, const struct graph *from, const char *prefix,
                               struct values args);
struct value *copied_value(struct node *const *copies, struct values args,
                           const struct value *value);
/* A new graph of the same module. It shares the functions that its nodes name. */
struct graph *graph_clone(const struct graph *graph, const char *name);
/* The original must outlive the copy: folded constants refer to its nodes. */
struct module *module_clone(const struct module *module);

#endif
