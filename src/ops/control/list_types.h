/* What is known of a TensorList before the graph runs. */
#ifndef OPS_CONTROL_LIST_TYPES_H
#define OPS_CONTROL_LIST_TYPES_H

#include "ir/graph.h"

/* A list's `element_shape` points to one of these, at its first member. */
struct list_type {
    struct shape element;  /* holds for every element that can be read */
    struct shape declared; /* what the list demands of its elements */
    int64_t length;        /* or UNKNOWN */
    bool is_blank;         /* nothing has been put into it */
};

/* Returns the facts of a list's type. All are unknown for any other type. */
struct list_type list_type_of(const struct type *type);
/* Returns the facts that hold for both lists. */
struct list_type list_type_relax(const struct list_type *a, const struct list_type *b);
/* The `element_shape` that holds for two handles: that of `type` itself if it does. */
const struct shape *relax_contents(struct module *module, const struct type *type,
                                   const struct type *other);
/* Types the list that the node makes. Shape rules cannot: at run time they must not allocate. */
void infer_list(struct node *node);

/* An `element_shape` operand: the scalar -1 is any shape, and -1 in a vector any size. */
struct shape declared_shape(const struct type *operand);
/* What a node that reads a list or an array demands of the elements. `in` has its inputs' types. */
struct shape demanded_shape(const struct node *node, const struct type *in);
/* The dtype of the elements that such a node gives. */
enum dtype demanded_dtype(const struct node *node);

#endif
