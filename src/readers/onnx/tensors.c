/* ONNX's tensors and types. Weights stay in the model's file, or in the files beside it. */
#include <errno.h>

#include "readers/onnx/reader.h"

enum { LOCATION_EXTERNAL = 1 };

enum dtype dtype_from_onnx(int64_t number)
{
    static const enum dtype dtypes[] = {DT_UNKNOWN, DT_FLOAT,   DT_UINT8,  DT_INT8,   DT_UINT16,
                                        DT_INT16,   DT_INT32,   DT_INT64,  DT_STRING, DT_BOOL,
                                        DT_HALF,    DT_DOUBLE,  DT_UINT32, DT_UINT64, DT_UNKNOWN,
                                        DT_UNKNOWN, DT_BFLOAT16};

    return number >= 0 && number < (int64_t)COUNT_OF(dtypes) ? dtypes[number] : DT_UNKNOWN;
}

bool declared_type(const Onnx__ValueInfo *info, struct type *type)
{
    const Onnx__TensorType *tensor = info->type ? info->type->tensor_type : NULL;
    int64_t dims[MAX_RANK];

    *type = (struct type){.dtype = dtype_from_onnx(tensor ? tensor->elem_type : 0),
                          .shape = UNKNOWN_SHAPE};
    if (!tensor || type->dtype == DT_UNKNOWN || !tensor->shape)
        return type->dtype != DT_UNKNOWN;
    if (tensor->shape->n_dim > MAX_RANK)
        return false;
    for (size_t i = 0; i < tensor->shape->n_dim; i++)
        dims[i] = tensor->shape->dim[i]->has_dim_value ? tensor->shape->dim[i]->dim_value : UNKNOWN;
    return shape_from_dims(&type->shape, dims, (int64_t)tensor->shape->n_dim, NULL);
}

static bool checked_shape(struct onnx_reader *reader, const int64_t *dims, size_t rank,
                          enum dtype dtype, struct shape *shape)
{
    return shape_from_dims(shape, dims, (int64_t)rank, reader->err) &&
           (shape_is_known(shape) || bad_input(reader->err, "the tensor has a negative size")) &&
           tensor_check_size(dtype, shape, reader->module->limits, reader->err);
}

static struct buffer *open_external(struct onnx_reader *reader, const char *location)
{
    struct buffer *file = strmap_get(&reader->external_by_name, location);

    if (file)
        return file;

    char *folder = path_folder(reader->path), *path = path_join(folder, location);

    if (!path_stays_inside(location) || path_links_outside(path, reader->path)) {
        error_set(reader->err, CAUSE_INPUT,
                  "its data is in \"%s\", which is outside the model's folder", location);
        set_remedy(reader->err, "Save the model again with its data beside it.");
    } else if (path_refuse_pipe(path, reader->err)) {
        file = buffer_open(path, reader->module->limits, reader->err);
        if (!file && reader->err->cause == CAUSE_INPUT)
            set_remedy(reader->err,
                       "The model keeps its weights in that file. Put it beside the model.");
    }
    if (file) {
        vec_push(&reader->external, file);
        strmap_put(&reader->external_by_name, location, file);
    }
    free(path);
    free(folder);
    return file;
}

static bool parse_count(const char *text, uint64_t *count)
{
    char *end;

    errno = 0;
    *count = strtoull(text, &end, 10);
    return errno == 0 && end != text && !*end;
}

static struct constant *external_constant(struct onnx_reader *reader, const Onnx__Tensor *tensor,
                                          enum dtype dtype, const struct shape *shape)
{
    uint64_t bytes = (uint64_t)shape_elements(shape) * dtype_size(dtype), offset = 0,
             length = bytes;
    const char *location = "";
    bool ok = true;

    for (size_t i = 0; i < tensor->n_external_data; i++) {
        const Onnx__Entry *entry = tensor->external_data[i];

        location = streq(entry->key, "location") ? entry->value : location;
        if (is_one_of(entry->key, "offset length"))
            ok = ok && parse_count(entry->value, *entry->key == 'o' ? &offset : &length);
    }
    if (!ok || length != bytes || !*location || dtype == DT_STRING) {
        error_set(reader->err, CAUSE_INPUT, "the place of its external data is damaged");
        return NULL;
    }

    struct buffer *file = open_external(reader, location);

    if (file && (offset > file->size || bytes > file->size - offset)) {
        error_set(reader->err, CAUSE_INPUT, "%s is truncated, or belongs to another model",
                  file->path);
        set_remedy(reader->err, "Download or copy it again.");
        return NULL;
    }
    return file ? constant_from_buffer(dtype, shape, file, (size_t)offset) : NULL;
}

static struct constant *wrong_count(struct onnx_reader *reader, const struct shape *shape)
{
    error_set(reader->err, CAUSE_INPUT, "the tensor's data does not fit its shape %s",
              shape_label(shape).text);
    return NULL;
}

/* Halves and bfloat16s are listed as their bits. */
static struct constant *listed_constant(struct onnx_reader *reader, const Onnx__Tensor *tensor,
                                        enum dtype dtype, const struct shape *shape)
{
    size_t count = dtype == DT_STRING                         ? tensor->n_string_data
                   : dtype == DT_DOUBLE                       ? tensor->n_double_data
                   : dtype == DT_INT64                        ? tensor->n_int64_data
                   : dtype == DT_UINT32 || dtype == DT_UINT64 ? tensor->n_uint64_data
                   : dtype == DT_FLOAT                        ? 0
                                                              : tensor->n_int32_data;

    if ((int64_t)count != shape_elements(shape))
        return wrong_count(reader, shape);

    struct tensor *values = tensor_new(dtype, shape);

    for (int64_t i = 0; i < values->count; i++)
        if (dtype == DT_STRING)
            tensor_set_string(values, i,
                              tensor->string_data[i].len ? (const char *)tensor->string_data[i].data
                                                         : "",
                              tensor->string_data[i].len);
        else if (dtype == DT_DOUBLE)
            values->f64[i] = tensor->double_data[i];
        else if (dtype_is_float(dtype))
            values->u16[i] = (uint16_t)tensor->int32_data[i];
        else if (dtype == DT_UINT32 || dtype == DT_UINT64)
            tensor_set_int(values, i, (int64_t)tensor->uint64_data[i]);
        else
            tensor_set_int(values, i,
                           dtype == DT_INT64 ? tensor->int64_data[i] : tensor->int32_data[i]);
    return constant_from_tensor(values);
}

static struct constant *read_constant(struct onnx_reader *reader, const Onnx__Tensor *tensor,
                                      enum dtype dtype)
{
    bool has_floats = dtype == DT_FLOAT && tensor->n_floats_in_file == 1;
    struct span raw = message_in_file(has_floats ? tensor->floats_in_file[0] : tensor->raw_in_file);
    struct shape shape;

    if (!checked_shape(reader, tensor->dims, tensor->n_dims, dtype, &shape))
        return NULL;
    if (tensor->data_location == LOCATION_EXTERNAL)
        return external_constant(reader, tensor, dtype, &shape);
    if (raw.size == 0 || dtype == DT_STRING)
        return listed_constant(reader, tensor, dtype, &shape);
    if (raw.size != (uint64_t)shape_elements(&shape) * dtype_size(dtype))
        return wrong_count(reader, &shape);
    return constant_from_buffer(dtype, &shape, reader->file,
                                (size_t)(raw.data - reader->file->data));
}

struct value *emit_onnx_tensor(struct onnx_reader *reader, struct builder *b,
                               const Onnx__Tensor *tensor)
{
    enum dtype dtype = dtype_from_onnx(tensor->data_type);

    if (dtype == DT_UNKNOWN || tensor->has_segment)
        return emit_refused(b, tensor->name,
                            "tf2js reads no complex, 8-bit float, 4-bit or segmented tensors");

    struct constant *constant = read_constant(reader, tensor, dtype);

    return constant ? emit_constant(b, constant) : NULL;
}

/* An index is flat, or a row of coordinates. */
static bool scatter_values(struct tensor *dense, const struct tensor *values,
                           const struct tensor *indices)
{
    int rank = indices->shape.rank == 1 ? 1 : dense->shape.rank;

    if (indices->count != values->count * rank)
        return false;
    tensor_clear(dense);
    for (int64_t i = 0; i < values->count; i++) {
        int64_t flat = 0;

        for (int axis = 0; axis < rank; axis++) {
            int64_t at = tensor_get_int(indices, i * rank + axis),
                    size = rank == 1 ? dense->count : dense->shape.dims[axis];

            if (at < 0 || at >= size)
                return false;
            flat = flat * size + at;
        }
        tensor_copy(dense, flat, values, i, 1);
    }
    return true;
}

static struct tensor *load_part(struct onnx_reader *reader, const Onnx__Tensor *part,
                                enum dtype dtype)
{
    struct constant *constant = read_constant(reader, part, dtype);
    struct tensor *tensor = constant ? constant_load(constant, reader->err) : NULL;

    constant_release(constant);
    return tensor;
}

struct value *emit_onnx_sparse(struct onnx_reader *reader, struct builder *b,
                               const Onnx__SparseTensor *sparse)
{
    enum dtype dtype = dtype_from_onnx(sparse->values ? sparse->values->data_type : 0);
    struct tensor *values = NULL, *indices = NULL, *dense = NULL;
    struct shape shape;

    if (!sparse->values || dtype == DT_UNKNOWN || !sparse->indices ||
        dtype_from_onnx(sparse->indices->data_type) != DT_INT64)
        return emit_refused(b, "sparse", "tf2js does not read sparse tensors of this type");
    if (checked_shape(reader, sparse->dims, sparse->n_dims, dtype, &shape) &&
        (values = load_part(reader, sparse->values, dtype)) &&
        (indices = load_part(reader, sparse->indices, DT_INT64)))
        dense = tensor_new(dtype, &shape);

    bool ok = dense && (scatter_values(dense, values, indices) ||
                        bad_input(reader->err, "its indices do not fit its shape"));
    struct value *value = ok ? emit_tensor(b, tensor_retain(dense)) : NULL;

    tensor_release(values);
    tensor_release(indices);
    tensor_release(dense);
    return value;
}
