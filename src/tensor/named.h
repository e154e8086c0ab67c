/* Short lists of tensors by name: a model's inputs or outputs. */
#ifndef TENSOR_NAMED_H
#define TENSOR_NAMED_H

#include "tensor/tensor.h"

struct named_tensor {
    const char *name; /* borrowed */
    struct tensor *tensor;
};

typedef VEC(struct named_tensor) named_tensors;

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
