#include "formats/protobuf/tensor_proto.h"

#include <inttypes.h>

/* Contents up to this size lie on a page that was just read, and are cheapest to copy now. */
enum { LARGEST_COPIED = 512 };

bool shape_from_message(const Tf__Shape *message, struct shape *shape, struct diagnostic *err)
{
    int64_t dims[MAX_RANK];
    size_t rank = message ? message->n_dim : 0;

    if (message && message->unknown_rank) {
        *shape = UNKNOWN_SHAPE;
        return true;
    }
    for (size_t i = 0; i < MIN(rank, MAX_RANK); i++)
        dims[i] = message->dim[i]->size;
    return shape_from_dims(shape, dims, (int64_t)rank, err);
}

static bool strings_fit(struct span *rest, int64_t count, size_t gap)
{
    struct span skipped;
    uint64_t total = 0, length;

    for (int64_t i = 0; i < count; i++)
        if (!wire_take_varint(rest, &length) || __builtin_add_overflow(total, length, &total))
            return false;
    return span_take(rest, gap, &skipped) && total == rest->size;
}

struct tensor *strings_from_bytes(struct span bytes, size_t gap, const struct shape *shape,
                                  struct diagnostic *err)
{
    struct span characters = bytes, string;
    uint64_t length;

    if (!strings_fit(&characters, shape_elements(shape), gap)) {
        error_set(err, CAUSE_INPUT, "the lengths of its strings do not match their bytes");
        return NULL;
    }

    struct tensor *tensor = tensor_new(DT_STRING, shape);

    for (int64_t i = 0; i < tensor->count; i++)
        if (wire_take_varint(&bytes, &length) && span_take(&characters, length, &string))
            tensor_set_string(tensor, i, (const char *)string.data, string.size);
    return tensor;
}

static struct constant *from_content(enum dtype dtype, const struct shape *shape,
                                     struct span content, struct buffer *file,
                                     struct diagnostic *err)
{
    if (dtype == DT_STRING) {
        struct tensor *strings = strings_from_bytes(content, 0, shape, err);

        return strings ? constant_from_tensor(strings) : NULL;
    }

    size_t needed = (size_t)shape_elements(shape) * dtype_size(dtype);

    if (content.size != needed) {
        error_set(err, CAUSE_INPUT, "%s%s needs %zu bytes, but the file has %zu", dtype_name(dtype),
                  shape_label(shape).text, needed, content.size);
        return NULL;
    }
    if (content.size <= LARGEST_COPIED)
        return constant_from_tensor(tensor_from(dtype, shape, content.data));
    return constant_from_buffer(dtype, shape, file, (size_t)(content.data - file->data));
}

/* The repeated field that holds a dtype's values. Narrow types take an int32 each. */
struct value_list {
    const void *items;
    size_t count, item_size;
};

#define VALUE_LIST(message, field, per_element)                                                    \
    ((struct value_list){(message)->field, (message)->n_##field / (per_element),                   \
                         sizeof *(message)->field * (per_element)})

static struct value_list list_of_values(const Tf__Tensor *message, enum dtype dtype)
{
    switch (dtype) {
    case DT_FLOAT:
        return VALUE_LIST(message, float_val, 1);
    case DT_DOUBLE:
        return VALUE_LIST(message, double_val, 1);
    case DT_COMPLEX64:
        return VALUE_LIST(message, scomplex_val, 2);
    case DT_COMPLEX128:
        return VALUE_LIST(message, dcomplex_val, 2);
    case DT_INT64:
        return VALUE_LIST(message, int64_val, 1);
    case DT_UINT32:
        return VALUE_LIST(message, uint32_val, 1);
    case DT_UINT64:
        return VALUE_LIST(message, uint64_val, 1);
    case DT_BOOL:
        return VALUE_LIST(message, bool_val, 1);
    case DT_STRING:
        return VALUE_LIST(message, string_val, 1);
    case DT_HALF:
    case DT_BFLOAT16:
        return VALUE_LIST(message, half_val, 1);
    default:
        return VALUE_LIST(message, int_val, 1);
    }
}

static void copy_values(struct tensor *tensor, struct value_list list)
{
    size_t size = dtype_size(tensor->dtype);
    const ProtobufCBinaryData *strings = list.items;

    tensor_clear(tensor);
    for (size_t i = 0; i < list.count; i++) {
        if (tensor->dtype == DT_STRING)
            tensor_set_string(tensor, (int64_t)i, (const char *)strings[i].data, strings[i].len);
        else
            memcpy(tensor->u8 + i * size, (const char *)list.items + i * list.item_size, size);
    }
}

/* Values that the list leaves out repeat its last one. */
static struct tensor *load_padded(const struct constant *self, struct diagnostic *err)
{
    const struct tensor *head = self->state;
    struct tensor *tensor = tensor_new(self->dtype, &self->shape);

    (void)err;
    tensor_copy(tensor, 0, head, 0, head->count);
    tensor_fill(tensor, head->count, tensor->count - head->count, head, head->count - 1);
    return tensor;
}

static void destroy_head(void *head)
{
    tensor_release(head);
}

static struct constant *from_list(enum dtype dtype, const struct shape *shape,
                                  struct value_list list, struct diagnostic *err)
{
    static const struct constant_source padded = {.load = load_padded, .destroy = destroy_head};
    int64_t needed = shape_elements(shape), given = (int64_t)list.count;

    if (given > needed) {
        error_set(err, CAUSE_INPUT, "%s%s needs %" PRId64 " values, but the file has %" PRId64,
                  dtype_name(dtype), shape_label(shape).text, needed, given);
        return NULL;
    }

    struct shape head_shape = given > 1 ? SHAPE(given) : SCALAR_SHAPE;
    struct tensor *head = tensor_new(dtype, given == needed ? shape : &head_shape);

    copy_values(head, list);
    if (given == needed)
        return constant_from_tensor(head);
    return given > 1 ? constant_new(dtype, shape, &padded, head) : constant_repeat(head, shape);
}

struct constant *constant_from_message(const Tf__Tensor *message, struct buffer *file,
                                       const struct limits *limits, struct diagnostic *err)
{
    enum dtype dtype = dtype_from_number(message->dtype);
    struct span content = message_in_file(message->tensor_content);
    struct shape shape;

    if (!shape_from_message(message->tensor_shape, &shape, err) ||
        !tensor_check_size(dtype, &shape, limits, err))
        return NULL;
    if (content.size > 0)
        return from_content(dtype, &shape, content, file, err);
    return from_list(dtype, &shape, list_of_values(message, dtype), err);
}
