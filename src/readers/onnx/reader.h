/* What the files of the ONNX reader share. */
#ifndef READERS_ONNX_READER_H
#define READERS_ONNX_READER_H

#include "base/path.h"
#include "formats/protobuf/message.h"
#include "onnx.pb-c.h"
#include "readers/import/import.h"

enum { OLDEST_OPSET = 6, NEWEST_OPSET = 27 };

struct onnx_reader {
    const char *path;
    struct buffer *file;
    const struct read_options *options;
    struct module *module;
    struct messages messages;
    struct strmap rows, functions, declared, external_by_name;
    VEC(struct buffer *) external;
    int depth;
    int64_t nodes_read;
    bool has_failed; /* within a builder, and `err` says why */
    struct diagnostic *err;
};

struct onnx_call;

/* The names of one graph, or of one call of a function. */
struct onnx_scope {
    struct onnx_reader *reader;
    struct builder b;
    struct strmap values;
    int64_t opset;
    const char *prefix; /* of the names of its nodes */
    struct onnx_scope *outer;
    /* Brings a value of `outer` into this graph. NULL if they are one graph. */
    struct value *(*capture)(struct onnx_scope *self, struct value *value);
    void *context;
    /* Within a function: the call and the function, which give the attributes that are referred to.
     */
    const struct onnx_call *caller;
    const Onnx__Function *function;
};

/* A builder's `c` points to one of these. */
struct onnx_call {
    struct imported_op op;
    struct onnx_scope *scope;
    const Onnx__Node *node;
};

static inline struct onnx_scope *scope_of(const struct imported_op *c)
{
    return ((const struct onnx_call *)c)->scope;
}

#define opset_of(c) (scope_of(c)->opset)

#define ONNX_OP(name, letters, attributes, builder, twin) op_builder builder;
#include "readers/onnx/ops.def"
#undef ONNX_OP

/* Graphs (graph.c). A failure is a damaged file, and not a refusal. */

/* Reads the initializers and nodes, once the caller has defined the inputs. Appends the outputs. */
MUST_CHECK bool read_graph_body(struct onnx_scope *scope, const Onnx__Graph *graph,
                                value_vec *results);
/* Returns the version of ONNX's own ops, or 0. */
int64_t default_opset(Onnx__Opset *const *imports, size_t count);
const char *function_key(struct onnx_reader *reader, const char *domain, const char *name,
                         const char *overload);

typedef VEC(const Onnx__Node *) onnx_node_vec;

/* Lists each node after those whose outputs it reads, unless they form a cycle (order.c). */
void sort_nodes(struct onnx_reader *reader, Onnx__Node *const *nodes, size_t count,
                onnx_node_vec *sorted);

/* Tensors (tensors.c). */

/* Returns DT_UNKNOWN for a type that the IR lacks. */
enum dtype dtype_from_onnx(int64_t number);
/* A type that is not supported gives a stand-in, and a damaged tensor NULL. */
MUST_CHECK struct value *emit_onnx_tensor(struct onnx_reader *reader, struct builder *b,
                                          const Onnx__Tensor *tensor);
MUST_CHECK struct value *emit_onnx_sparse(struct onnx_reader *reader, struct builder *b,
                                          const Onnx__SparseTensor *sparse);
/* Returns false unless it declares a tensor whose type and rank the IR has. */
bool declared_type(const Onnx__ValueInfo *info, struct type *type);

/* Attributes (attributes.c). One of the wrong kind refuses the op, and gives the default. */

enum attribute_type {
    ONNX_FLOAT = 1,
    ONNX_INT,
    ONNX_STRING,
    ONNX_TENSOR,
    ONNX_GRAPH,
    ONNX_FLOATS,
    ONNX_INTS,
    ONNX_STRINGS,
    ONNX_SPARSE = 11
};

/* Returns NULL if the node lacks it. */
const Onnx__Attribute *find_setting(const struct imported_op *c, const char *name);
const Onnx__Attribute *typed_setting(struct imported_op *c, const char *name,
                                     enum attribute_type type);
int64_t int_setting(struct imported_op *c, const char *name, int64_t otherwise);
/* Refuses unless it is from `least` to INT32_MAX. */
int count_setting(struct imported_op *c, const char *name, int otherwise, int least);
double float_setting(struct imported_op *c, const char *name, double otherwise);
/* Returns "" if the node lacks it. */
const char *text_setting(struct imported_op *c, const char *name);
/* Returns its position among the space-separated choices, of which the first is the default. */
int choice_setting(struct imported_op *c, const char *name, const char *choices);
enum dtype dtype_setting(struct imported_op *c, const char *name, enum dtype otherwise);
struct ints ints_setting(struct imported_op *c, const char *name);
/* Gives `count` integers from `least` to INT32_MAX, each `otherwise` if the node lacks it. */
struct ints sized_ints_setting(struct imported_op *c, const char *name, int count, int otherwise,
                               int least);
/* For what later opsets made an operand. Returns NULL if there is neither. */
struct value *setting_or_operand(struct builder *b, struct imported_op *c, const char *name,
                                 int index);
/* Returns distinct axes, none negative, in the order given. */
struct ints valid_axes(struct imported_op *c, struct ints axes, int rank);

/* What several families need. */

/* Emits an element of an integer vector as int64 (layout.c). */
struct value *emit_wide_element(struct builder *b, struct value *vector, int index);
/* Adds `size` to the negative indices (index.c). */
struct value *emit_wrapped(struct builder *b, struct value *indices, struct value *size);
/* Emits the elements of x that the indices pick along an axis (index.c). */
struct value *emit_gather_elements(struct builder *b, struct value *x, struct value *indices,
                                   int axis);
/* Pads with zeros, or crops by a negative amount. `amounts` has all the starts, then all the ends
 * (pad.c). */
struct value *emit_pad_or_crop(struct builder *b, struct value *x, const struct ints *amounts,
                               struct value *filler);
/* Conv's and MatMul's own formulas (conv.c, matmul.c). `bias` may be NULL. */
struct value *emit_onnx_conv(struct builder *b, struct imported_op *c, struct value *x,
                             struct value *filter, struct value *bias);
struct value *emit_onnx_matmul(struct builder *b, struct value *x, struct value *y);
struct value *emit_softmax_along(struct builder *b, enum op op, struct value *x, int axis);
/* Emits Keys's cubic for distances up to 1, or from 1 to 2 if `is_outer` (sampling.c). */
struct value *emit_cubic_weight(struct builder *b, struct value *distance, double a, bool is_outer);
struct value *emit_elu(struct builder *b, struct value *x, double alpha);

#endif
