#include "tensor/tensor.h"

#include <assert.h>

struct tensor *tensor_new_empty(enum dtype dtype, const struct shape *shape)
{
    struct tensor *tensor = xmalloc(sizeof *tensor);

    *tensor = (struct tensor){
        .dtype = dtype, .shape = *shape, .count = shape_elements(shape), .references = 1};
    assert(tensor->count != UNKNOWN);
    return tensor;
}

struct tensor *tensor_new(enum dtype dtype, const struct shape *shape)
{
    struct tensor *tensor = tensor_new_empty(dtype, shape);

    tensor->storage = buffer_new(tensor_bytes(tensor));
    tensor->data = tensor->storage->data;
    if (dtype == DT_STRING)
        tensor_clear(tensor);
    return tensor;
}

bool tensor_check_size(enum dtype dtype, const struct shape *shape, const struct limits *limits,
                       struct diagnostic *err)
{
    struct shape checked;

    if (dtype_size(dtype) == 0)
        return bad_input(err, "a tensor of type %s cannot hold values", dtype_name(dtype));
    if (shape->rank != UNKNOWN && !shape_from_dims(&checked, shape->dims, shape->rank, err))
        return false;
    if (shape->rank == UNKNOWN || !shape_is_known(&checked))
        return bad_input(err, "a tensor cannot have the shape %s", shape_label(shape).text);
    if (!limit_check(limits, LIMIT_TENSOR_BYTES,
                     (uint64_t)shape_elements(shape) * dtype_size(dtype), err))
        return with_context(err, "%s%s", dtype_name(dtype), shape_label(shape).text);
    return true;
}

struct tensor *tensor_new_checked(enum dtype dtype, const struct shape *shape,
                                  const struct limits *limits, struct diagnostic *err)
{
    return tensor_check_size(dtype, shape, limits, err) ? tensor_new(dtype, shape) : NULL;
}

struct tensor *tensor_from(enum dtype dtype, const struct shape *shape, const void *data)
{
    struct tensor *tensor = tensor_new(dtype, shape);

    if (tensor->count > 0)
        memcpy(tensor->data, data, tensor_bytes(tensor));
    return tensor;
}

struct tensor *tensor_from_ints(enum dtype dtype, const struct shape *shape, const int64_t *ints)
{
    struct tensor *tensor = tensor_new(dtype, shape);

    for (int64_t i = 0; i < tensor->count; i++)
        tensor_set_int(tensor, i, ints[i]);
    return tensor;
}

struct tensor *tensor_scalar(enum dtype dtype, double value)
{
    struct tensor *tensor = tensor_new(dtype, &SCALAR_SHAPE);

    tensor_set(tensor, 0, value);
    return tensor;
}

struct tensor *tensor_new_handle(enum dtype dtype, void *object, void (*destroy)(void *object))
{
    struct tensor *tensor = tensor_new_empty(dtype, &SCALAR_SHAPE);

    tensor->storage = buffer_wrap(object, 0, destroy);
    tensor->data = object;
    return tensor;
}

struct tensor *tensor_view(const struct tensor *tensor, int64_t first, const struct shape *shape)
{
    struct tensor *view = tensor_new_empty(tensor->dtype, shape);

    assert(first + view->count <= tensor->count);
    view->storage = buffer_retain(tensor->storage);
    view->data = tensor->u8 + (size_t)first * dtype_size(tensor->dtype);
    return view;
}

struct tensor *tensor_retain(const struct tensor *tensor)
{
    struct tensor *counted = (struct tensor *)tensor; /* the count is not part of the value */

    if (counted)
        counted->references++;
    return counted;
}

void tensor_release(struct tensor *tensor)
{
    if (!tensor || --tensor->references > 0)
        return;
    buffer_release(tensor->storage);
    buffer_release(tensor->device);
    free(tensor);
}

void tensors_release(struct tensor **tensors, int count)
{
    for (int i = 0; i < count; i++) {
        tensor_release(tensors[i]);
        tensors[i] = NULL;
    }
}

bool tensor_is_shared(const struct tensor *tensor)
{
    return tensor->references > 1 || tensor->device || !tensor->storage ||
           buffer_is_shared(tensor->storage);
}

size_t tensor_bytes(const struct tensor *tensor)
{
    return (size_t)tensor->count * dtype_size(tensor->dtype);
}

void tensor_clear(struct tensor *tensor)
{
    if (tensor->dtype != DT_STRING)
        memset(tensor->data, 0, tensor_bytes(tensor));
    else
        for (int64_t i = 0; i < tensor->count; i++)
            tensor->strings[i] = (struct string){"", 0};
}

void tensor_set_string(struct tensor *tensor, int64_t index, const char *bytes, size_t size)
{
    tensor->strings[index] =
        (struct string){arena_strndup(&tensor->storage->extra, bytes, size), size};
}

void tensor_copy(struct tensor *to, int64_t to_index, const struct tensor *from, int64_t from_index,
                 int64_t count)
{
    size_t size = dtype_size(to->dtype);

    if (to->dtype != DT_STRING) {
        memmove(to->u8 + (size_t)to_index * size, from->u8 + (size_t)from_index * size,
                (size_t)count * size);
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        struct string string = from->strings[from_index + i];

        tensor_set_string(to, to_index + i, string.bytes, string.size);
    }
}

void tensor_fill(struct tensor *to, int64_t to_index, int64_t count, const struct tensor *from,
                 int64_t from_index)
{
    size_t size = dtype_size(to->dtype), total = (size_t)count * size;
    uint8_t *start = to->u8 + (size_t)to_index * size;

    if (count <= 0)
        return;
    tensor_copy(to, to_index, from, from_index, 1);
    for (size_t done = size; done < total; done *= 2)
        memcpy(start + done, start, MIN(done, total - done));
}

bool tensor_equal(const struct tensor *a, const struct tensor *b)
{
    if (a->dtype != b->dtype || !shape_equal(&a->shape, &b->shape))
        return false;
    if (dtype_is_handle(a->dtype))
        return a->data == b->data;
    if (a->dtype != DT_STRING)
        return memcmp(a->data, b->data, tensor_bytes(a)) == 0;
    for (int64_t i = 0; i < a->count; i++)
        if (!string_equal(a->strings[i], b->strings[i]))
            return false;
    return true;
}
