/* Lists of tensors by name: a model's inputs or outputs. */
#ifndef TENSOR_NAMED_H
#define TENSOR_NAMED_H

#include "base/strmap.h"
#include "tensor/tensor.h"

/* Finds positions in a list of names in constant time. It borrows them. A zeroed struct is empty.
 */
struct name_positions {
    struct strmap exact, without_port;
    int count;
};

/* Gives the name the next position. Returns whether it is new; if not, the first keeps the name. */
bool positions_add(struct name_positions *positions, const char *name);
void positions_add_all(struct name_positions *positions, const name_vec *names);
/* Like find_tensor_name. */
int positions_find(const struct name_positions *positions, const char *name);
void positions_free(struct name_positions *positions);

struct named_tensor {
    const char *name; /* borrowed */
    struct tensor *tensor;
};

/* A zeroed struct is empty. Only named_add may add to it. */
typedef struct {
    struct named_tensor *items;
    int count, capacity;
    struct name_positions positions; /* private; empty while the list is short */
} named_tensors;

/* Takes over the reference to `tensor`. */
void named_add(named_tensors *list, const char *name, struct tensor *tensor);
/* Appends the entries of `others`, retaining their tensors. */
void named_add_all(named_tensors *list, const named_tensors *others);
/* Returns the tensor of that name, borrowed, or NULL. */
struct tensor *named_find(const named_tensors *list, const char *name);
void named_free(named_tensors *list);

/* "x" and "x:0" are the same. */
bool same_tensor_name(const char *a, const char *b);
/* The position of the name in the list, or UNKNOWN. */
int find_tensor_name(const name_vec *names, const char *name);

/* Returns a new reference with that dtype. Floats may round; any other change is an error. */
MUST_CHECK struct tensor *tensor_coerce(const struct tensor *tensor, enum dtype dtype,
                                        struct diagnostic *err);

#endif
