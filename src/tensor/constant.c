#include "tensor/constant.h"

#include <assert.h>

struct constant *constant_new(enum dtype dtype, const struct shape *shape,
                              const struct constant_source *source, void *state)
{
    struct constant *constant = xmalloc(sizeof *constant);

    *constant =
        (struct constant){dtype, *shape, shape_elements(shape), NULL, {0}, source, state, 1};
    assert(constant->count != UNKNOWN);
    return constant;
}

struct constant *constant_from_tensor(struct tensor *tensor)
{
    struct constant *constant = constant_new(tensor->dtype, &tensor->shape, NULL, NULL);

    constant->tensor = tensor;
    return constant;
}

struct buffer_range {
    struct buffer *buffer;
    size_t offset;
};

static bool read_range(const struct constant *self, size_t offset, size_t size, void *to,
                       struct diagnostic *err)
{
    const struct buffer_range *range = self->state;

    return buffer_read(range->buffer, range->offset + offset, size, to, err);
}

static void destroy_range(void *state)
{
    buffer_release(((struct buffer_range *)state)->buffer);
    free(state);
}

struct constant *constant_from_buffer(enum dtype dtype, const struct shape *shape,
                                      struct buffer *buffer, size_t offset)
{
    static const struct constant_source source = {read_range, NULL, destroy_range};
    struct buffer_range *range = xmalloc(sizeof *range);

    *range = (struct buffer_range){buffer_retain(buffer), offset};
    return constant_new(dtype, shape, &source, range);
}

static struct tensor *load_repeated(const struct constant *self, struct diagnostic *err)
{
    struct tensor *tensor = tensor_new(self->dtype, &self->shape);

    (void)err;
    tensor_fill(tensor, 0, tensor->count, self->state, 0);
    return tensor;
}

static void destroy_element(void *state)
{
    tensor_release(state);
}

static const struct constant_source repeated_source = {NULL, load_repeated, destroy_element};

struct constant *constant_repeat(struct tensor *element, const struct shape *shape)
{
    return constant_new(element->dtype, shape, &repeated_source, element);
}

const struct tensor *constant_repeated_element(const struct constant *constant)
{
    return constant->source == &repeated_source ? constant->state : NULL;
}

static bool read_reshaped(const struct constant *self, size_t offset, size_t size, void *to,
                          struct diagnostic *err)
{
    return constant_read(self->state, offset, size, to, err);
}

static struct tensor *load_reshaped(const struct constant *self, struct diagnostic *err)
{
    struct tensor *tensor = constant_load(self->state, err);
    struct tensor *view = tensor ? tensor_view(tensor, 0, &self->shape) : NULL;

    tensor_release(tensor);
    return view;
}

static void destroy_reshaped(void *state)
{
    constant_release(state);
}

struct constant *constant_reshape(struct constant *constant, const struct shape *shape)
{
    static const struct constant_source streamed = {read_reshaped, load_reshaped, destroy_reshaped};
    static const struct constant_source loaded = {NULL, load_reshaped, destroy_reshaped};
    const struct tensor *element = constant_repeated_element(constant);

    if (element)
        return constant_repeat(tensor_retain(element), shape);
    if (constant->source == &streamed || constant->source == &loaded)
        constant = constant->state;
    return constant_new(constant->dtype, shape, constant_can_stream(constant) ? &streamed : &loaded,
                        constant_retain(constant));
}

struct constant *constant_retain(struct constant *constant)
{
    constant->references++;
    return constant;
}

void constant_release(struct constant *constant)
{
    if (!constant || --constant->references > 0)
        return;
    tensor_release(constant->tensor);
    if (constant->source && constant->source->destroy)
        constant->source->destroy(constant->state);
    free(constant);
}

size_t constant_bytes(const struct constant *constant)
{
    return (size_t)constant->count * dtype_size(constant->dtype);
}

struct tensor *constant_load(const struct constant *constant, struct diagnostic *err)
{
    if (constant->tensor)
        return tensor_retain(constant->tensor);
    if (constant->source->load)
        return constant->source->load(constant, err);

    struct tensor *tensor = tensor_new(constant->dtype, &constant->shape);

    if (constant_read(constant, 0, tensor_bytes(tensor), tensor->data, err))
        return tensor;
    tensor_release(tensor);
    return NULL;
}

const struct tensor *constant_pin(struct constant *constant, struct diagnostic *err)
{
    if (!constant->tensor)
        constant->tensor = constant_load(constant, err);
    return constant->tensor;
}

bool constant_can_stream(const struct constant *constant)
{
    return dtype_is_plain(constant->dtype) && (constant->tensor || constant->source->read);
}

bool constant_read(const struct constant *constant, size_t offset, size_t size, void *to,
                   struct diagnostic *err)
{
    if (!constant->tensor)
        return constant->source->read(constant, offset, size, to, err);
    memcpy(to, constant->tensor->u8 + offset, size);
    return true;
}

bool constant_equal(const struct constant *a, const struct constant *b)
{
    if (a == b || (a->tensor && b->tensor))
        return a == b || tensor_equal(a->tensor, b->tensor);
    if (a->dtype != b->dtype || !shape_equal(&a->shape, &b->shape) || !constant_can_stream(a) ||
        !constant_can_stream(b))
        return false;

    size_t chunk = MIN(constant_bytes(a), (size_t)1 << 18);
    uint8_t *left = xmalloc(2 * chunk), *right = left + chunk;
    bool equal = true;

    for (size_t at = 0, total = constant_bytes(a); equal && at < total; at += chunk) {
        size_t size = MIN(total - at, chunk);

        equal = constant_read(a, at, size, left, NULL) && constant_read(b, at, size, right, NULL) &&
                memcmp(left, right, size) == 0;
    }
    free(left);
    return equal;
}
