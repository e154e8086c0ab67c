/* Reads weights from shards, which TF.js joins into one stream of bytes. */
#include <inttypes.h>

#include "base/path.h"
#include "formats/file_range.h"
#include "formats/tfjs/model_json.h"

/* A shard is opened for each read, so that any number of them holds no descriptor or mapping. */
struct shard_stream {
    path_vec paths;
    uint64_t *sizes, *starts;
    uint64_t size;
};

struct stored_weight {
    struct buffer *stream; /* counts the references to a shard_stream */
    uint64_t offset;
    struct quant_params quant;
};

static void stream_free(void *data)
{
    struct shard_stream *stream = data;

    path_vec_free(&stream->paths);
    free(stream->sizes);
    free(stream->starts);
    free(stream);
}

bool refuse_shard_size(const char *path, uint64_t size, uint64_t recorded, struct diagnostic *err)
{
    error_set(err, CAUSE_INPUT, "this shard has %" PRIu64 " bytes, not %" PRIu64, size, recorded);
    set_remedy(err, RESTORE_REMEDY);
    return with_context(err, "%s", path);
}

static bool measure_shards(struct shard_stream *stream, const struct model_json *json,
                           struct diagnostic *err)
{
    int count = json->manifest.shards.count;

    stream->sizes = xcalloc((size_t)count, sizeof *stream->sizes);
    stream->starts = xcalloc((size_t)count, sizeof *stream->starts);
    for (int i = 0; i < count; i++) {
        const struct manifest_shard *shard = &json->manifest.shards.items[i];
        char *path = path_join(json->folder, shard->path);

        vec_push(&stream->paths, path);
        if (!measure_file(path, &stream->sizes[i])) {
            error_set(err, CAUSE_INPUT, "this shard is missing");
            set_remedy(err, RESTORE_REMEDY);
            return with_context(err, "%s", path);
        }
        if (json->manifest.has_record && stream->sizes[i] != shard->size)
            return refuse_shard_size(path, stream->sizes[i], shard->size, err);
        stream->starts[i] = stream->size;
        stream->size += stream->sizes[i];
    }
    return true;
}

/* Returns the last shard that starts at or before `offset`. */
static int find_shard(const struct shard_stream *stream, uint64_t offset)
{
    int low = 0, high = stream->paths.count;

    while (high - low > 1) {
        int middle = low + (high - low) / 2;

        *(stream->starts[middle] <= offset ? &low : &high) = middle;
    }
    return low;
}

/* The caller has checked that the range lies within the stream. */
static bool stream_read(const struct shard_stream *stream, uint64_t offset, size_t size, void *to,
                        struct diagnostic *err)
{
    for (size_t done = 0, part; done < size; done += part) {
        int shard = find_shard(stream, offset + done);
        uint64_t within = offset + done - stream->starts[shard];

        part = (size_t)MIN(size - done, stream->sizes[shard] - within);
        if (!read_file_range(stream->paths.items[shard], within, part, (uint8_t *)to + done, err))
            return false;
    }
    return true;
}

static bool read_weight(const struct constant *self, size_t offset, size_t size, void *to,
                        struct diagnostic *err)
{
    const struct stored_weight *weight = self->state;
    size_t stored = quantized_size(weight->quant.kind, self->dtype);
    size_t first = offset / dtype_size(self->dtype), count = size / dtype_size(self->dtype);

    if (!stream_read((const void *)weight->stream->data, weight->offset + first * stored,
                     count * stored, to, err))
        return false;
    if (weight->quant.kind != PRECISION_FULL)
        dequantize_elements(&weight->quant, self->dtype, to, count, to);
    for (size_t i = 0; self->dtype == DT_BOOL && i < count; i++)
        ((uint8_t *)to)[i] = ((uint8_t *)to)[i] != 0;
    return true;
}

static void destroy_weight(void *state)
{
    buffer_release(((struct stored_weight *)state)->stream);
    free(state);
}

/* Reads ahead, since strings are many and short. */
struct string_reader {
    const struct shard_stream *stream;
    uint64_t offset; /* of the next byte wanted */
    uint8_t *window;
    uint64_t window_start, window_end;
};

static const char *take_bytes(struct string_reader *reader, size_t size, struct diagnostic *err)
{
    enum { READ_AHEAD = 16 << 10 };
    uint64_t left = reader->stream->size - reader->offset;

    if (size > left) {
        error_set(err, CAUSE_INPUT, "the shards end within its strings");
        return NULL;
    }
    if (reader->offset + size > reader->window_end || !reader->window) {
        size_t wanted = (size_t)MIN(left, MAX(size, READ_AHEAD));

        reader->window = xrealloc(reader->window, wanted + 1, 1);
        reader->window_start = reader->offset;
        reader->window_end = reader->offset + wanted;
        if (!stream_read(reader->stream, reader->offset, wanted, reader->window, err))
            return NULL;
    }
    reader->offset += size;
    return (const char *)reader->window + (reader->offset - size - reader->window_start);
}

static struct constant *load_strings(const struct shard_stream *stream, const struct shape *shape,
                                     uint64_t *offset, struct diagnostic *err)
{
    struct string_reader reader = {.stream = stream, .offset = *offset};
    struct tensor *tensor = tensor_new(DT_STRING, shape);
    const char *bytes = "";

    for (int64_t i = 0; bytes && i < tensor->count; i++) {
        uint32_t size;

        bytes = take_bytes(&reader, sizeof size, err);
        if (bytes) {
            memcpy(&size, bytes, sizeof size);
            bytes = take_bytes(&reader, size, err);
        }
        if (bytes)
            tensor_set_string(tensor, i, bytes, size);
    }
    free(reader.window);
    *offset = reader.offset;
    if (bytes)
        return constant_from_tensor(tensor);
    tensor_release(tensor);
    return NULL;
}

static bool check_place(const struct shard_stream *stream, uint64_t offset, uint64_t size,
                        struct diagnostic *err)
{
    int count = stream->paths.count;

    if (size > stream->size - offset)
        return bad_input(err, "the shards end %" PRIu64 " bytes before it does",
                         size - (stream->size - offset));
    if (size > 0 && offset >= stream->starts[count - 1] + stream->sizes[0] &&
        shard_sizes_mislead_tfjs(stream->sizes, count))
        return bad_input(err, "TF.js loads it as zeros, because the last shard is larger than the "
                              "others, which are all of one size");
    return true;
}

static struct constant *open_weight(struct buffer *holder, const struct manifest_weight *entry,
                                    uint64_t *offset, struct diagnostic *err)
{
    static const struct constant_source source = {read_weight, NULL, destroy_weight};
    const struct shard_stream *stream = (const void *)holder->data;

    if (!check_place(stream, *offset, manifest_weight_bytes(entry), err))
        return NULL;
    if (entry->dtype == DT_STRING)
        return load_strings(stream, &entry->shape, offset, err);

    struct stored_weight *weight = xmalloc(sizeof *weight);

    *weight = (struct stored_weight){buffer_retain(holder), *offset, entry->quant};
    *offset += manifest_weight_bytes(entry);

    struct constant *constant = constant_new(entry->dtype, &entry->shape, &source, weight);

    if (entry->dtype == DT_FLOAT)
        constant->stored_as = entry->quant;
    return constant;
}

bool stored_weights_open(struct stored_weights *weights, const struct model_json *json,
                         const struct limits *limits, struct diagnostic *err)
{
    struct shard_stream *stream = xcalloc(1, sizeof *stream);
    struct buffer *holder = buffer_wrap(stream, sizeof *stream, stream_free);
    bool ok = measure_shards(stream, json, err);

    *weights = (struct stored_weights){.shard_bytes = stream->size};
    for (int i = 0; ok && i < json->manifest.weights.count; i++) {
        const struct manifest_weight *entry = &json->manifest.weights.items[i];
        struct constant *constant = tensor_check_size(entry->dtype, &entry->shape, limits, err)
                                        ? open_weight(holder, entry, &weights->used_bytes, err)
                                        : NULL;

        ok = constant || with_context(err, "%s: weight %s", json->path, entry->name);
        if (constant) {
            vec_push(&weights->constants, constant);
            strmap_put(&weights->by_name, entry->name, constant);
        }
    }
    buffer_release(holder);
    if (!ok)
        stored_weights_free(weights);
    return ok;
}

void stored_weights_free(struct stored_weights *weights)
{
    for (int i = 0; i < weights->constants.count; i++)
        constant_release(weights->constants.items[i]);
    vec_free(&weights->constants);
    strmap_free(&weights->by_name);
}
