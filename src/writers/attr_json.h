/* Attributes, dtypes and shapes in the JSON form of TensorFlow's messages. */
#ifndef WRITERS_ATTR_JSON_H
#define WRITERS_ATTR_JSON_H

#include "base/json.h"
#include "ir/graph.h"

/* Adds the member "attr", unless it would be empty. `function_names` is by graph index. */
void add_node_attrs(struct text *out, const struct node *node, const char *const *function_names);
/* The same for a Const. */
void add_constant_attrs(struct text *out, const struct constant *constant);
/* Adds the members "dtype" and "tensorShape". */
void add_tensor_type(struct text *out, enum dtype dtype, const struct shape *shape);

#endif
