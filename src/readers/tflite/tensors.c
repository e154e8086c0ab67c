/* TFLite's tensors. Weights stay in the file, and keep its precision. */
#include <math.h>

#include "readers/tflite/reader.h"

enum {
    QUANTIZATION_SCALES = 2,
    QUANTIZATION_ZEROS,
    QUANTIZATION_DETAILS_TYPE,
    QUANTIZATION_AXIS = 6
};
enum { BUFFER_DATA, BUFFER_OFFSET, BUFFER_SIZE };
/* Real models look at a tensor a few times for each node that they make. */
enum { LOOKS_PER_NODE = 16, LONGEST_NAME = 200 };

enum dtype dtype_from_tflite(int64_t number)
{
    static const enum dtype dtypes[] = {
        DT_FLOAT,  DT_HALF,     DT_INT32,     DT_UINT8,  DT_INT64,  DT_STRING,
        DT_BOOL,   DT_INT16,    DT_COMPLEX64, DT_INT8,   DT_DOUBLE, DT_COMPLEX128,
        DT_UINT64, DT_RESOURCE, DT_UNKNOWN,   DT_UINT32, DT_UINT16};

    return number >= 0 && number < (int64_t)COUNT_OF(dtypes) ? dtypes[number] : DT_UNKNOWN;
}

static bool read_shape(struct tflite_reader *reader, struct flat_table table, struct shape *shape)
{
    struct flat_vector open = flat_list(table, TENSOR_OPEN_SHAPE, 4),
                       sizes = open.count > 0 ? open : flat_list(table, TENSOR_SHAPE, 4);
    int64_t dims[MAX_RANK];

    for (int i = 0; i < MIN(sizes.count, MAX_RANK); i++)
        dims[i] = flat_int_at(sizes, i);
    return shape_from_dims(shape, dims, sizes.count, reader->err);
}

/* The converter joins the names of all the nodes that it fused. The first is enough. */
static const char *short_name(struct tflite_reader *reader, struct flat_table table)
{
    struct span name = flat_bytes(flat_list(table, TENSOR_NAME, 1));
    size_t length = 0;

    while (length < MIN(name.size, LONGEST_NAME) && name.data[length] != ';' &&
           utf8_length((const char *)name.data + length, name.size - length) > 0)
        length += utf8_length((const char *)name.data + length, name.size - length);
    return arena_strndup(&reader->arena, (const char *)name.data, length);
}

bool describe_tensor(struct tflite_reader *reader, struct flat_table subgraph, int64_t index,
                     struct tflite_tensor *tensor)
{
    struct flat_table table =
                          flat_table_at(flat_list(subgraph, SUBGRAPH_TENSORS, FLAT_OFFSET), index),
                      quantization = flat_child(table, TENSOR_QUANTIZATION);
    struct flat_vector scales = flat_list(quantization, QUANTIZATION_SCALES, 4),
                       zeros = flat_list(quantization, QUANTIZATION_ZEROS, 8);
    uint64_t nodes = (uint64_t)MAX(reader->module->node_count, reader->work / LOOKS_PER_NODE);

    reader->work++;
    *tensor = (struct tflite_tensor){.table = table,
                                     .name = short_name(reader, table),
                                     .dtype = dtype_from_tflite(flat_int(table, TENSOR_TYPE, 1, 0)),
                                     .scale = scales.count > 0 ? flat_float_at(scales, 0) : 0,
                                     .zero = zeros.count > 0 ? (double)flat_int_at(zeros, 0) : 0};
    tensor->is_quantized =
        dtype_is_integer(tensor->dtype) && (scales.count > 1 || tensor->scale > 0);
    if (flat_int(quantization, QUANTIZATION_DETAILS_TYPE, 1, 0) != 0)
        tensor->dtype = DT_UNKNOWN;
    if (reader->file.is_damaged)
        return bad_input(reader->err, "it is damaged");
    return limit_check(reader->module->limits, LIMIT_NODES, nodes, reader->err) &&
           (read_shape(reader, table, &tensor->shape) ||
            with_context(reader->err, "%s", tensor->name));
}

enum dtype dtype_in_graph(const struct tflite_tensor *tensor)
{
    return tensor->is_quantized || tensor->dtype == DT_HALF ? DT_FLOAT : tensor->dtype;
}

/* In a file above 2 GiB, the data lies after the FlatBuffer. */
static struct span stored_bytes(struct tflite_reader *reader, const struct tflite_tensor *tensor)
{
    struct flat_vector buffers = flat_list(reader->model, MODEL_BUFFERS, FLAT_OFFSET);
    int64_t index = flat_int(tensor->table, TENSOR_BUFFER, 4, 0);
    struct flat_table buffer =
        index == 0 ? (struct flat_table){.file = &reader->file} : flat_table_at(buffers, index);
    uint64_t offset = (uint64_t)flat_int(buffer, BUFFER_OFFSET, 8, 0);
    struct span rest = reader->file.bytes, skipped, data = {rest.data, 0};

    if (offset <= 1)
        return flat_bytes(flat_list(buffer, BUFFER_DATA, 1));
    reader->file.is_damaged |=
        !span_take(&rest, offset, &skipped) ||
        !span_take(&rest, (uint64_t)flat_int(buffer, BUFFER_SIZE, 8, 0), &data);
    return data;
}

/* The bytes are the count, then where each string starts and where the last ends, then the text. */
static struct constant *read_strings(struct tflite_reader *reader, const struct shape *shape,
                                     struct span bytes)
{
    struct flat_file file = {bytes, false};
    struct flat_vector header = {&file, 0, sizeof(int32_t),
                                 (int)MIN(bytes.size / sizeof(int32_t), INT32_MAX)};
    int64_t count = shape_elements(shape);
    bool fits = count == 0 || (count + 2 <= header.count && flat_int_at(header, 0) == count);
    struct tensor *strings = fits ? tensor_new(DT_STRING, shape) : NULL;

    for (int64_t i = 0; fits && i < count; i++) {
        int64_t start = flat_int_at(header, i + 1), end = flat_int_at(header, i + 2);

        fits = start >= 0 && start <= end && (uint64_t)end <= bytes.size;
        if (fits)
            tensor_set_string(strings, i, (const char *)bytes.data + start, (size_t)(end - start));
    }
    if (fits)
        return constant_from_tensor(strings);
    tensor_release(strings);
    reader->file.is_damaged = true;
    return NULL;
}

static struct constant *read_constant(struct tflite_reader *reader,
                                      const struct tflite_tensor *tensor, struct span bytes)
{
    if (!shape_is_known(&tensor->shape)) {
        error_set(reader->err, CAUSE_INPUT, "no operator computes it, and it has no fixed shape");
        return NULL;
    }
    if (!tensor_check_size(DT_FLOAT, &tensor->shape, reader->module->limits, reader->err) ||
        !tensor_check_size(tensor->dtype, &tensor->shape, reader->module->limits, reader->err))
        return NULL;
    if (tensor->dtype == DT_STRING)
        return read_strings(reader, &tensor->shape, bytes);
    if (flat_has(tensor->table, TENSOR_SPARSITY)) {
        struct tensor *dense = densify(reader, tensor, bytes);

        return dense ? constant_from_tensor(dense) : NULL;
    }
    if (bytes.size == (uint64_t)shape_elements(&tensor->shape) * dtype_size(tensor->dtype))
        return constant_from_buffer(tensor->dtype, &tensor->shape, reader->buffer,
                                    (size_t)(bytes.data - reader->buffer->data));
    error_set(reader->err, CAUSE_INPUT,
              "no operator computes it, and its %zu bytes do not fit its shape %s", bytes.size,
              shape_label(&tensor->shape).text);
    return NULL;
}

static struct value *emit_real_weights(struct builder *b, struct value *codes,
                                       const struct tflite_tensor *tensor)
{
    struct flat_table quantization = flat_child(tensor->table, TENSOR_QUANTIZATION);
    struct flat_vector scales = flat_list(quantization, QUANTIZATION_SCALES, 4),
                       zeros = flat_list(quantization, QUANTIZATION_ZEROS, 8);
    int64_t axis = rank_of(codes) == 1 ? 0 : flat_int(quantization, QUANTIZATION_AXIS, 4, 0);
    struct shape shape = SCALAR_SHAPE;

    if (scales.count > 1 &&
        (axis < 0 || axis >= rank_of(codes) || dim_of(codes, (int)axis) != scales.count))
        return emit_refused(b, tensor->name, "its scales do not fit its shape");
    for (int64_t i = axis; scales.count > 1 && i < rank_of(codes); i++)
        shape_append(&shape, i == axis ? scales.count : 1);

    struct tensor *scale = tensor_new(DT_FLOAT, &shape), *zero = tensor_new(DT_FLOAT, &shape);
    bool has_zeros = false;

    for (int i = 0; i < scales.count; i++) {
        scale->f32[i] = flat_float_at(scales, i);
        zero->f32[i] = zeros.count > 1 ? (float)flat_int_at(zeros, i) : (float)tensor->zero;
        has_zeros = has_zeros || zero->f32[i] != 0;
    }

    struct value *offsets = emit_tensor(b, zero);

    return emit_dequantized(b, codes, emit_tensor(b, scale), has_zeros ? offsets : NULL);
}

struct value *emit_stored_tensor(struct tflite_reader *reader, struct builder *b,
                                 const struct tflite_tensor *tensor)
{
    struct builder named = {b->graph, tensor->name};
    bool is_state = flat_int(tensor->table, TENSOR_IS_VARIABLE, 1, 0);

    if (!dtype_is_plain(tensor->dtype) &&
        (tensor->dtype != DT_STRING || is_state || flat_has(tensor->table, TENSOR_SPARSITY)))
        return emit_refused(b, tensor->name,
                            "tf2js reads no constant of this type, such as 4-bit integers");
    if (is_state) {
        reader->has_variables = true;
        return emit_zero(&named, dtype_in_graph(tensor));
    }

    struct constant *constant = read_constant(reader, tensor, stored_bytes(reader, tensor));
    struct value *value = constant ? emit_constant(&named, constant) : NULL;

    if (value && tensor->is_quantized)
        value = emit_real_weights(&named, value, tensor);
    else if (value && tensor->dtype == DT_HALF)
        value = emit_widened(&named, constant);
    if (value && *tensor->name)
        node_set_name(value->def, tensor->name);
    return value;
}

struct value *emit_steps(struct builder *b, struct value *x, const struct tflite_tensor *tensor)
{
    return emit1(b, OP_Rint, emit_with_scalar(b, OP_RealDiv, x, tensor->scale));
}

struct value *emit_saturated(struct builder *b, struct value *x, const struct tflite_tensor *tensor)
{
    double levels = ldexp(1, 8 * (int)dtype_size(tensor->dtype)),
           lowest = dtype_is_unsigned(tensor->dtype) ? 0 : -levels / 2;
    double low = (lowest - tensor->zero) * tensor->scale, high = low + (levels - 1) * tensor->scale;
    enum op last = x->def->op;

    if (low == 0 && fabs(high - 6) < tensor->scale / 2)
        return last == OP_Relu6 ? x : emit1(b, OP_Relu6, x);
    if (low != 0)
        return emit_bounded(b, x, low, high);
    return emit_with_scalar(
        b, OP_Minimum,
        op_among(last, OP_Relu, OP_Relu6, OP_Sigmoid, OP_Softmax) ? x : emit1(b, OP_Relu, x), high);
}
