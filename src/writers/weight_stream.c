#include "writers/weight_stream.h"

#include <pthread.h>

struct streamed_weight {
    const struct constant *constant;
    struct quant_params quant;
    uint64_t offset, size;

    /* One that cannot be read in pieces is loaded by the first reader and freed by the last. */
    pthread_mutex_t lock;
    struct constant *loaded;
    _Atomic uint64_t unread;
};

struct weight_stream {
    int count;
    uint64_t size;
    struct streamed_weight weights[];
};

static uint64_t packed_size(const struct tensor *strings)
{
    uint64_t size = 0;

    for (int64_t i = 0; i < strings->count; i++)
        size += sizeof(uint32_t) + strings->strings[i].size;
    return size;
}

/* Lays strings out as TF.js stores them: each after its length in 32 bits. */
static struct tensor *pack_strings(const struct tensor *strings)
{
    struct tensor *packed = tensor_new(DT_UINT8, &SHAPE((int64_t)packed_size(strings)));
    uint8_t *to = packed->u8;

    for (int64_t i = 0; i < strings->count; i++) {
        uint32_t size = (uint32_t)strings->strings[i].size;

        memcpy(to, &size, sizeof size);
        if (size > 0)
            memcpy(to + sizeof size, strings->strings[i].bytes, size);
        to += sizeof size + size;
    }
    return packed;
}

bool stored_size(const struct constant *constant, enum precision kind, uint64_t *size,
                 struct diagnostic *err)
{
    if (constant->dtype != DT_STRING) {
        *size = (uint64_t)constant->count * quantized_size(kind, constant->dtype);
        return true;
    }

    struct tensor *strings = constant_load(constant, err);

    if (!strings)
        return false;
    *size = packed_size(strings);
    tensor_release(strings);
    return true;
}

struct weight_stream *weight_stream_new(int capacity)
{
    return xcalloc(1, sizeof(struct weight_stream) +
                          (size_t)capacity * sizeof(struct streamed_weight));
}

void weight_stream_free(struct weight_stream *stream)
{
    for (int i = 0; stream && i < stream->count; i++) {
        constant_release(stream->weights[i].loaded);
        pthread_mutex_destroy(&stream->weights[i].lock);
    }
    free(stream);
}

void weight_stream_add(struct weight_stream *stream, const struct constant *constant,
                       const struct quant_params *quant, uint64_t size)
{
    struct streamed_weight *weight = &stream->weights[stream->count++];

    weight->constant = constant;
    weight->quant = *quant;
    weight->offset = stream->size;
    weight->unread = weight->size = size;
    pthread_mutex_init(&weight->lock, NULL);
    stream->size += size;
}

static struct constant *load_plain(const struct constant *constant, struct diagnostic *err)
{
    struct tensor *tensor = constant_load(constant, err);

    if (tensor && tensor->dtype == DT_STRING) {
        struct tensor *strings = tensor;

        tensor = pack_strings(strings);
        tensor_release(strings);
    }
    return tensor ? constant_from_tensor(tensor) : NULL;
}

static const struct constant *readable_form(struct streamed_weight *weight, struct diagnostic *err)
{
    if (constant_can_stream(weight->constant))
        return weight->constant;
    pthread_mutex_lock(&weight->lock);
    if (!weight->loaded)
        weight->loaded = load_plain(weight->constant, err);

    const struct constant *loaded = weight->loaded;

    pthread_mutex_unlock(&weight->lock);
    return loaded;
}

/* A constant gives only whole elements, and a shard may end within one. */
static bool read_stored(const struct constant *constant, const struct quant_params *quant,
                        uint64_t offset, size_t size, uint8_t *to, struct diagnostic *err)
{
    size_t each = dtype_size(constant->dtype),
           stored = quantized_size(quant->kind, constant->dtype);
    size_t skipped = offset % stored, count = (skipped + size + stored - 1) / stored;

    if (quant->kind == PRECISION_FULL && skipped == 0 && count * each == size &&
        (uintptr_t)to % each == 0)
        return constant_read(constant, offset, size, to, err);

    void *elements = xmalloc(count * each);
    bool ok = constant_read(constant, offset / stored * each, count * each, elements, err);

    if (ok && quant->kind != PRECISION_FULL)
        quantize_floats(quant, elements, count, elements);
    if (ok)
        memcpy(to, (uint8_t *)elements + skipped, size);
    free(elements);
    return ok;
}

/* Returns the last weight that starts at or before `offset`. */
static struct streamed_weight *find_weight(struct weight_stream *stream, uint64_t offset)
{
    int low = 0, high = stream->count;

    while (high - low > 1) {
        int middle = low + (high - low) / 2;

        *(stream->weights[middle].offset <= offset ? &low : &high) = middle;
    }
    return &stream->weights[low];
}

bool weight_stream_read(struct weight_stream *stream, uint64_t offset, size_t size, uint8_t *to,
                        struct diagnostic *err)
{
    for (size_t done = 0, part; done < size; done += part) {
        struct streamed_weight *weight = find_weight(stream, offset + done);
        const struct constant *constant = readable_form(weight, err);
        uint64_t within = offset + done - weight->offset;

        part = (size_t)MIN(size - done, weight->size - within);
        if (!constant || !read_stored(constant, &weight->quant, within, part, to + done, err))
            return false;
        if (atomic_fetch_sub(&weight->unread, part) == part) {
            constant_release(weight->loaded);
            weight->loaded = NULL;
        }
    }
    return true;
}
