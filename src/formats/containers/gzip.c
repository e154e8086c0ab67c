#include "formats/containers/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
    GZIP_OR_ZLIB = MAX_WBITS + 32,
    LARGEST_STEP = 16 << 20,
    SPILL_STEP = 1 << 18,
    /* Models and samples shrink far less than this, and any file may grow to that size. */
    MOST_GROWTH = 100,
    ALWAYS_INFLATED = 128 << 20,
};

bool is_gzip(const struct buffer *file)
{
    return file->size >= 3 && file->data[0] == 0x1f && file->data[1] == 0x8b &&
           file->data[2] == Z_DEFLATED;
}

static void start(z_stream *stream, const struct buffer *file)
{
    *stream = (z_stream){.next_in = file->data};
    if (inflateInit2(stream, GZIP_OR_ZLIB) != Z_OK)
        out_of_memory(sizeof *stream);
}

/* Adds what it wrote to `size`. Z_OK means that there is more. */
static int step(z_stream *stream, const struct buffer *file, uint8_t *to, size_t capacity,
                size_t *size)
{
    const uint8_t *end = file->data + file->size;

    stream->avail_in = (uInt)MIN(end - stream->next_in, LARGEST_STEP);
    stream->next_out = to + *size;
    stream->avail_out = (uInt)MIN(capacity - *size, LARGEST_STEP);

    int status = inflate(stream, Z_NO_FLUSH);

    if (status == Z_MEM_ERROR)
        out_of_memory(sizeof *stream);
    *size = (size_t)(stream->next_out - to);
    if (status == Z_STREAM_END && stream->next_in < end && *stream->next_in == 0x1f)
        return inflateReset(stream);
    return status;
}

size_t gzip_peek(const struct buffer *file, void *to, size_t size)
{
    z_stream stream;
    size_t done = 0;

    start(&stream, file);
    for (int status = Z_OK; status == Z_OK && done < size;)
        status = step(&stream, file, to, size, &done);
    inflateEnd(&stream);
    return done;
}

static bool check_ending(int status, struct diagnostic *err)
{
    if (status == Z_STREAM_END)
        return true;
    error_set(err, CAUSE_INPUT, "the compressed data is %s",
              status == Z_BUF_ERROR ? "truncated" : "damaged");
    return with_remedy(err, "Download or copy the file again.");
}

bool check_growth(uint64_t packed, uint64_t unpacked, struct diagnostic *err)
{
    if (unpacked <= ALWAYS_INFLATED || unpacked / MOST_GROWTH <= packed)
        return true;
    error_set(err, CAUSE_INPUT,
              "the decompressed data exceeds the limit of %d times the file's size", MOST_GROWTH);
    return with_remedy(err, "If you trust the file, decompress it first.");
}

struct buffer *gzip_inflate(const struct buffer *file, const struct limits *limits,
                            struct diagnostic *err)
{
    z_stream stream;
    uint8_t *data = NULL;
    size_t size = 0, capacity = 0;
    int status = Z_OK;
    bool ok = true;

    start(&stream, file);
    while (ok && status == Z_OK) {
        if (size == capacity) {
            capacity += capacity / 2 + file->size + 1;
            data = xrealloc(data, capacity, 1);
        }
        status = step(&stream, file, data, capacity, &size);
        ok = limit_check(limits, LIMIT_DECOMPRESSED_BYTES, size, err) &&
             check_growth((uint64_t)(stream.next_in - file->data), size, err);
    }
    inflateEnd(&stream);
    if (ok && check_ending(status, err))
        return buffer_wrap(data, size, free);
    free(data);
    return NULL;
}

bool gzip_inflate_to(struct spill *spill, const struct buffer *file, const struct limits *limits,
                     struct diagnostic *err)
{
    z_stream stream;
    uint8_t *chunk = xmalloc(SPILL_STEP);
    size_t total = 0;
    int status = Z_OK;
    bool ok = true;

    start(&stream, file);
    while (ok && status == Z_OK) {
        size_t size = 0;

        status = step(&stream, file, chunk, SPILL_STEP, &size);
        total += size;
        ok = limit_check(limits, LIMIT_DECOMPRESSED_BYTES, total, err) &&
             check_growth((uint64_t)(stream.next_in - file->data), total, err) &&
             spill_append(spill, chunk, size, err);
        buffer_drop_pages(file, 0, (size_t)(stream.next_in - file->data));
    }
    inflateEnd(&stream);
    free(chunk);
    return ok && check_ending(status, err);
}
