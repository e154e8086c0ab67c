/*
 * What the files of the TFLite reader share. Within the graph, a quantized or half-float tensor is
 * the float32 numbers that it stands for.
 */
#ifndef READERS_TFLITE_READER_H
#define READERS_TFLITE_READER_H

#include "formats/flatbuffer.h"
#include "readers/import/import.h"

/* The slots of TFLite's tables. */
enum {
    MODEL_VERSION,
    MODEL_CODES,
    MODEL_SUBGRAPHS,
    MODEL_DESCRIPTION,
    MODEL_BUFFERS,
    MODEL_SIGNATURES = 7
};
enum { SUBGRAPH_TENSORS, SUBGRAPH_INPUTS, SUBGRAPH_OUTPUTS, SUBGRAPH_OPERATORS };
enum {
    TENSOR_SHAPE,
    TENSOR_TYPE,
    TENSOR_BUFFER,
    TENSOR_NAME,
    TENSOR_QUANTIZATION,
    TENSOR_IS_VARIABLE,
    TENSOR_SPARSITY,
    TENSOR_OPEN_SHAPE
};
enum {
    OPERATOR_CODE,
    OPERATOR_INPUTS,
    OPERATOR_OUTPUTS,
    OPERATOR_OPTIONS_TYPE,
    OPERATOR_OPTIONS,
    OPERATOR_CUSTOM_OPTIONS
};

struct tflite_reader {
    struct buffer *buffer;
    struct flat_file file;
    struct flat_table model;
    const struct read_options *options;
    struct module *module;
    struct arena arena;
    int depth;
    int64_t work; /* tensors and operators read, which a subgraph's callers multiply */
    struct graph *initializer;
    struct strmap contents; /* by a table's or a variable's name, the operands that filled it */
    bool has_integer_layers, has_variables;
    bool has_failed; /* within a builder, and `err` says why */
    struct diagnostic *err;
};

struct tflite_row {
    const char *name;
    int code, newest_version, options_type;
    const char *letters, *options;
    op_builder *build;
    enum op twin;
};

/* A builder's `c` points to one of these. */
struct tflite_call {
    struct imported_op op;
    struct tflite_reader *reader;
    const struct tflite_row *row;
    struct flat_table options;
    struct span custom_options;
    const struct tflite_tensor *result; /* its first output */
    bool has_quantized_operand;
};

static inline struct tflite_call *call_of(struct imported_op *c)
{
    return (struct tflite_call *)c;
}

#define TFLITE_OP(name, code, version, type, letters, options, builder, twin) op_builder builder;
#include "readers/tflite/ops.def"
#undef TFLITE_OP

/* Subgraphs (subgraph.c). A failure is a damaged file, and not a refusal. */

struct flat_table subgraph_at(struct tflite_reader *reader, int64_t index);
/* Emits a subgraph on these inputs, and appends its outputs. */
MUST_CHECK bool read_subgraph(struct tflite_reader *reader, struct builder *b,
                              struct flat_table subgraph, struct values inputs, value_vec *outputs);

/* Tensors (tensors.c). */

struct tflite_tensor {
    struct flat_table table;
    const char *name;
    enum dtype dtype; /* in the file; DT_UNKNOWN if the IR lacks it */
    struct shape shape;
    bool is_quantized;
    double scale, zero; /* of its first channel */
};

enum dtype dtype_from_tflite(int64_t number);
MUST_CHECK bool describe_tensor(struct tflite_reader *reader, struct flat_table subgraph,
                                int64_t index, struct tflite_tensor *tensor);
enum dtype dtype_in_graph(const struct tflite_tensor *tensor);
/* Emits a tensor that no operator computes: a constant, or a state of zeros. NULL if it is damaged.
 */
MUST_CHECK struct value *emit_stored_tensor(struct tflite_reader *reader, struct builder *b,
                                            const struct tflite_tensor *tensor);
/* Keeps the values within what the quantized tensor could hold, which may stand for an activation.
 */
struct value *emit_saturated(struct builder *b, struct value *x,
                             const struct tflite_tensor *tensor);
/* Emits the nearest whole number of the quantized tensor's steps. */
struct value *emit_steps(struct builder *b, struct value *x, const struct tflite_tensor *tensor);
/* Gives the dense form of a sparse constant (sparse.c). */
MUST_CHECK struct tensor *densify(struct tflite_reader *reader, const struct tflite_tensor *tensor,
                                  struct span values);

/* Options, by the names in the op's row (options.c). */

/* Refuses options of another type, and any that the row lacks. */
void check_options(struct tflite_call *call, int type);
int64_t int_option(struct imported_op *c, const char *name);
/* Refuses unless it is at least 1. */
int count_option(struct imported_op *c, const char *name);
double float_option(struct imported_op *c, const char *name);
const char *string_option(struct imported_op *c, const char *name);
struct flat_vector list_option(struct imported_op *c, const char *name);
/* Applies the option `activation`, if the row has it. */
struct value *emit_fused_activation(struct builder *b, struct imported_op *c, struct value *x);

/* Emits a transposed convolution with TFLite's filter (layers.c). */
struct value *emit_tflite_transposed(struct builder *b, struct value *shape, struct value *filter,
                                     struct value *x, const int64_t strides[2], bool is_same);

#endif
