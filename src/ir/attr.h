/* Node attributes, and the schemas that give their kinds and defaults. */
#ifndef IR_ATTR_H
#define IR_ATTR_H

#include "ir/op.h"
#include "tensor/constant.h"

struct graph;
struct module;
struct node;

enum attr_kind {
    ATTR_INT,
    ATTR_FLOAT,
    ATTR_BOOL,
    ATTR_STRING,
    ATTR_TYPE,
    ATTR_SHAPE,
    ATTR_TENSOR,
    ATTR_FUNC
};

/* A single value is stored as an array of one. */
struct attr {
    const char *name;
    enum attr_kind kind;
    bool is_list;
    int count; /* in a schema, ATTR_REQUIRED stands for "no default" */
    union {
        const void *items;
        const int64_t *ints; /* also bools and dtypes */
        const float *floats;
        const struct string *strings;
        const struct shape *shapes;
        struct constant *const *constants;
        struct graph *const *graphs;
    };
};

enum { ATTR_REQUIRED = -1 };

struct attrs {
    const struct attr *items;
    int count;
};

/* Temporaries for building nodes, which copy them: ATTRS(INT_ATTR("axis", 1), ...). */
#define ATTRS(...)                                                                                 \
    ((struct attrs){(struct attr[]){__VA_ARGS__}, (int)COUNT_OF(((struct attr[]){__VA_ARGS__}))})
#define NO_ATTRS ((struct attrs){0})
#define ONE_ATTR(name, kind, type, ...)                                                            \
    ((struct attr){name, kind, false, 1, {(type[]){__VA_ARGS__}}})
#define INT_ATTR(name, value) ONE_ATTR(name, ATTR_INT, int64_t, value)
#define FLOAT_ATTR(name, value) ONE_ATTR(name, ATTR_FLOAT, float, value)
#define BOOL_ATTR(name, value) ONE_ATTR(name, ATTR_BOOL, int64_t, value)
#define STRING_ATTR(name, value) ONE_ATTR(name, ATTR_STRING, struct string, {value, strlen(value)})
#define TYPE_ATTR(name, value) ONE_ATTR(name, ATTR_TYPE, int64_t, value)
#define SHAPE_ATTR(name, value) ONE_ATTR(name, ATTR_SHAPE, struct shape, value)
#define TENSOR_ATTR(name, value) ONE_ATTR(name, ATTR_TENSOR, struct constant *, value)
#define FUNC_ATTR(name, value) ONE_ATTR(name, ATTR_FUNC, struct graph *, value)
#define LIST_ATTR(name, kind, count, items) ((struct attr){name, kind, true, count, {items}})
#define INTS_ATTR(name, ...)                                                                       \
    LIST_ATTR(name, ATTR_INT, (int)COUNT_OF(((int64_t[]){__VA_ARGS__})), ((int64_t[]){__VA_ARGS__}))

/* The node's own attribute, else the op's default, else NULL. */
const struct attr *attr_find(const struct node *node, const char *name);
/* These getters take only names from the op's row, so they cannot fail. */
const struct attr *attr_get(const struct node *node, const char *name) NEVER_NULL;
int64_t attr_int(const struct node *node, const char *name);
float attr_float(const struct node *node, const char *name);
bool attr_bool(const struct node *node, const char *name);
const char *attr_string(const struct node *node, const char *name);
bool attr_is(const struct node *node, const char *name, const char *string);
/* Returns the string's position among `choices`, which end with NULL, or UNKNOWN. */
int attr_choice(const struct node *node, const char *name, const char *const *choices);
enum dtype attr_dtype(const struct node *node, const char *name);
const struct shape *attr_shape(const struct node *node, const char *name);
struct constant *attr_constant(const struct node *node, const char *name);
struct graph *attr_graph(const struct node *node, const char *name);

const struct attr *attrs_find(struct attrs attrs, const char *name);
/* Tensors and functions compare by identity. */
bool attr_equal(const struct attr *a, const struct attr *b);
/* Returns the kind's name as ops.def spells it: "int", "floats". */
const char *attr_kind_name(enum attr_kind kind, bool is_list);
size_t attr_item_size(enum attr_kind kind);
/* A deep copy that the module owns. */
struct attr attr_copy(struct module *module, const struct attr *attr);

/* Every attribute of the op's row, each holding its default. */
struct attrs op_schema(struct module *module, enum op op);

#endif
