/*
 * Estimates the staged model's size as a server would compress it. Deflating all of it would take
 * many times as long as converting, so evenly spaced probes are classified instead. Most weights
 * are noise to deflate, which then only codes bytes by their frequency. Of the other probes, a few
 * are really deflated, and stand for the rest in proportion to their entropy.
 */
#include <math.h>
#include <zlib.h>

#include "base/buffer.h"
#include "formats/file_range.h"
#include "formats/tfjs/model_json.h"
#include "writers/staging.h"

enum {
    PROBES = 256,
    PROBE_BYTES = 2 << 10,
    MOST_DEFLATED = 32,
    PIECE_BYTES = 48 << 10,
    WINDOW_BYTES = 32 << 10,
    WHOLLY_DEFLATED_BYTES = 64 << 10,
    GZIP_FRAME_BYTES = 12, /* beyond zlib's header and trailer */
};

static const double NOISY_BITS = 7, MOST_NOISY_REPEATS = 0.01, HUFFMAN_OVERHEAD = 1.008;

/* A stretch of a shard, for which the bytes in its middle stand. */
struct byte_run {
    const char *path;
    uint64_t offset, size;
    double bits; /* of entropy in each byte */
};

struct estimate {
    double bytes;
    VEC(struct byte_run) compressible;
    uint8_t piece[WINDOW_BYTES + PIECE_BYTES];
};

static double deflated_size(const uint8_t *history, size_t history_size, size_t size)
{
    z_stream stream = {.next_in = (Bytef *)history + history_size, .avail_in = (uInt)size};
    uint8_t discarded[PROBE_BYTES];
    int status = deflateInit(&stream, Z_DEFAULT_COMPRESSION);

    if (status == Z_OK && history_size > 0)
        status = deflateSetDictionary(&stream, history, (uInt)history_size);
    while (status == Z_OK) {
        stream.next_out = discarded;
        stream.avail_out = sizeof discarded;
        status = deflate(&stream, Z_FINISH);
    }
    deflateEnd(&stream);
    return status == Z_STREAM_END ? (double)stream.total_out : (double)size;
}

/* The second term corrects for the smallness of the sample, after Miller and Madow. */
static double entropy_bits(const uint8_t *bytes, size_t size)
{
    double counts[UINT8_MAX + 1] = {0}, bits = 0;

    for (size_t i = 0; i < size; i++)
        counts[bytes[i]]++;
    for (int i = 0; i <= UINT8_MAX; i++)
        if (counts[i] > 0)
            bits += counts[i] * log2((double)size / counts[i]) + M_LOG2E / 2;
    return bits / (double)size;
}

/* Returns the share of 4-byte words that have occurred before. */
static double repeated_share(const uint8_t *bytes, size_t size)
{
    uint32_t seen[1 << 10] = {0}, word, repeats = 0;

    for (size_t i = 0; i + sizeof word <= size; i += sizeof word) {
        memcpy(&word, bytes + i, sizeof word);

        uint32_t *slot = &seen[word * UINT32_C(2654435761) >> 22];

        repeats += *slot == word;
        *slot = word;
    }
    return (double)(repeats * sizeof word) / (double)size;
}

/* A short compressible stretch takes in what follows, since each piece pays for a table of codes.
 */
static bool extend_last(struct estimate *estimate, const struct byte_run *next)
{
    struct byte_run *last =
        estimate->compressible.count > 0 ? &vec_last(&estimate->compressible) : NULL;

    if (!last || last->path != next->path || last->offset + last->size != next->offset ||
        last->size + next->size > PIECE_BYTES)
        return false;
    last->size += next->size;
    last->bits += (next->bits - last->bits) * (double)next->size / (double)last->size;
    return true;
}

static bool probe_shard(struct estimate *estimate, const char *path, uint64_t file_size,
                        uint64_t spacing, struct diagnostic *err)
{
    for (uint64_t offset = 0; offset < file_size; offset += spacing) {
        struct byte_run stretch = {path, offset, MIN(spacing, file_size - offset), 0};
        size_t size = (size_t)MIN(stretch.size, PROBE_BYTES);

        if (!read_file_range(path, offset + (stretch.size - size) / 2, size, estimate->piece, err))
            return false;
        stretch.bits = entropy_bits(estimate->piece, size);
        if (extend_last(estimate, &stretch))
            continue;
        if (stretch.bits < NOISY_BITS || repeated_share(estimate->piece, size) > MOST_NOISY_REPEATS)
            vec_push(&estimate->compressible, stretch);
        else
            estimate->bytes += (double)stretch.size * MIN(stretch.bits * HUFFMAN_OVERHEAD / 8, 1);
    }
    return true;
}

static bool add_compressible(struct estimate *estimate, struct diagnostic *err)
{
    double entropy = 0, sampled_entropy = 0, sampled_bytes = 0;
    int count = estimate->compressible.count, step = count / MOST_DEFLATED + 1;

    for (int i = 0; i < count; i++) {
        const struct byte_run *stretch = &estimate->compressible.items[i];
        size_t size = (size_t)MIN(stretch->size, PIECE_BYTES);
        uint64_t start = stretch->offset + (stretch->size - size) / 2;
        size_t history = (size_t)MIN(start, WINDOW_BYTES);

        entropy += stretch->bits * (double)stretch->size;
        if (i % step != 0)
            continue;
        if (!read_file_range(stretch->path, start - history, history + size, estimate->piece, err))
            return false;
        sampled_entropy += stretch->bits * (double)stretch->size;
        sampled_bytes +=
            deflated_size(estimate->piece, history, size) * (double)stretch->size / (double)size;
    }
    estimate->bytes += count > 0 ? sampled_bytes * entropy / sampled_entropy : 0;
    return true;
}

static bool add_whole_file(struct estimate *estimate, const char *path, const struct limits *limits,
                           struct diagnostic *err)
{
    struct buffer *file = buffer_open(path, limits, err);

    if (file)
        estimate->bytes += deflated_size(file->data, 0, file->size);
    buffer_release(file);
    return file != NULL;
}

bool estimate_gzip_bytes(struct staging *staging, const struct write_summary *summary,
                         uint64_t *bytes, struct diagnostic *err)
{
    struct estimate *estimate = xcalloc(1, sizeof *estimate);
    const char *folder = staging_path(staging);
    const struct limits *limits = staging->options->limits;
    uint64_t spacing = MAX(summary->weight_bytes / PROBES, PROBE_BYTES);
    bool ok = add_whole_file(estimate, arena_format(&staging->arena, "%s/" MODEL_JSON_NAME, folder),
                             limits, err);

    for (int i = 0; ok && i < staging->shards.count; i++) {
        const char *path = arena_format(&staging->arena, "%s/%s", folder, staging->shards.items[i]);
        uint64_t size;

        measure_file(path, &size); /* one that has gone fails to open */
        ok = size <= 4 * PROBE_BYTES || summary->weight_bytes <= WHOLLY_DEFLATED_BYTES
                 ? add_whole_file(estimate, path, limits, err)
                 : probe_shard(estimate, path, size, spacing, err);
    }
    ok = ok && add_compressible(estimate, err);
    *bytes = (uint64_t)estimate->bytes + GZIP_FRAME_BYTES * (uint64_t)(staging->shards.count + 1);
    vec_free(&estimate->compressible);
    free(estimate);
    return ok;
}
