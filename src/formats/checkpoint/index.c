#include "formats/checkpoint/index.h"

#include <inttypes.h>

#include "base/path.h"
#include "formats/checkpoint/sorted_table.h"
#include "formats/crc32c.h"
#include "formats/protobuf/tensor_proto.h"
#include "formats/wrong_file.h"

enum {
    MOST_SHARDS = 99999, /* their names have five digits */
    LARGEST_CHECKED_AT_ONCE = 64 << 10,
    CHUNK_SIZE = 256 << 10,
    LENGTHS_CRC_SIZE = 4,
};

struct stored {
    struct buffer *shard;
    size_t offset, size;
    uint32_t masked_crc;
    char *name;
    atomic_bool is_checked;
};

static bool check_crc(struct stored *stored, uint32_t crc, struct diagnostic *err)
{
    stored->is_checked = crc32c_masked(crc) == stored->masked_crc;
    if (stored->is_checked)
        return true;
    error_set(err, CAUSE_INPUT, "%s: %s: the file is damaged: this tensor fails its CRC checksum",
              stored->shard->path, stored->name);
    return with_remedy(err, "Copy the file again, from the same export as its .index.");
}

static bool check_in_chunks(struct stored *stored, struct diagnostic *err)
{
    uint8_t *chunk = xmalloc(MIN(stored->size, CHUNK_SIZE));
    uint32_t crc = 0;
    bool ok = true;

    for (size_t done = 0; ok && done < stored->size; done += CHUNK_SIZE) {
        size_t size = MIN(stored->size - done, CHUNK_SIZE);

        ok = buffer_read(stored->shard, stored->offset + done, size, chunk, err);
        crc = ok ? crc32c(crc, chunk, size) : 0;
    }
    free(chunk);
    return ok && check_crc(stored, crc, err);
}

static bool read_stored(const struct constant *self, size_t offset, size_t size, void *to,
                        struct diagnostic *err)
{
    struct stored *stored = self->state;

    if (!buffer_read(stored->shard, stored->offset + offset, size, to, err))
        return false;
    if (stored->is_checked)
        return true;
    return size == stored->size ? check_crc(stored, crc32c(0, to, size), err)
                                : check_in_chunks(stored, err);
}

static void destroy_stored(void *state)
{
    struct stored *stored = state;

    buffer_release(stored->shard);
    free(stored->name);
    free(stored);
}

/* The CRC takes each length as 32 bits, although the file has varints. */
static uint32_t strings_crc(struct span bytes, int64_t count)
{
    uint32_t crc = 0;
    uint64_t length;

    for (int64_t i = 0; i < count && wire_take_varint(&bytes, &length); i++)
        crc = crc32c(crc, &length, length > UINT32_MAX ? sizeof(uint64_t) : sizeof(uint32_t));
    return crc32c(crc, bytes.data, bytes.size);
}

static struct tensor *load_strings(const struct constant *self, struct diagnostic *err)
{
    struct stored *stored = self->state;
    struct span bytes = {stored->shard->data + stored->offset, stored->size};

    if (!check_crc(stored, strings_crc(bytes, self->count), err))
        return NULL;

    struct tensor *tensor = strings_from_bytes(bytes, LENGTHS_CRC_SIZE, &self->shape, err);

    if (!tensor)
        error_add_context(err, "%s: %s", stored->shard->path, stored->name);
    return tensor;
}

static bool check_stored_size(const Tf__BundleEntry *entry, const struct shape *shape,
                              struct diagnostic *err)
{
    enum dtype dtype = dtype_from_number(entry->dtype);
    int64_t count = shape_elements(shape);

    if (entry->n_slices == 0 &&
        (dtype == DT_STRING ? entry->size >= count
                            : entry->size == count * (int64_t)dtype_size(dtype)))
        return true;
    return bad_input(err, "%s%s does not fit the %" PRId64 " bytes that it is given",
                     dtype_name(dtype), shape_label(shape).text, entry->size);
}

struct constant *checkpoint_stored(struct checkpoint *checkpoint, const Tf__BundleEntry *entry,
                                   const char *name, struct diagnostic *err)
{
    static const struct constant_source plain = {read_stored, NULL, destroy_stored};
    static const struct constant_source strings = {NULL, load_strings, destroy_stored};
    enum dtype dtype = dtype_from_number(entry->dtype);
    struct shape shape;

    if (!shape_from_message(entry->shape, &shape, err) ||
        !tensor_check_size(dtype, &shape, checkpoint->limits, err) ||
        !check_stored_size(entry, &shape, err)) {
        error_add_context(err, "%s: %s", checkpoint->index->path, name);
        return NULL;
    }

    struct stored *stored = xmalloc(sizeof *stored);

    *stored = (struct stored){.shard = buffer_retain(checkpoint->shards[entry->shard_id]),
                              .offset = (size_t)entry->offset,
                              .size = (size_t)entry->size,
                              .masked_crc = entry->crc32c,
                              .name = xstrdup(name)};
    return constant_new(dtype, &shape, dtype == DT_STRING ? &strings : &plain, stored);
}

static struct buffer *open_file(const char *path, const struct limits *limits,
                                struct diagnostic *err)
{
    return path_refuse_pipe(path, err) ? buffer_open(path, limits, err) : NULL;
}

static bool open_shard(struct checkpoint *checkpoint, int index, struct diagnostic *err)
{
    char *path =
        xformat("%s.data-%05d-of-%05d", checkpoint->prefix, index, checkpoint->shard_count);

    checkpoint->shards[index] = open_file(path, checkpoint->limits, err);
    free(path);
    if (!checkpoint->shards[index] && err && err->cause == CAUSE_INPUT)
        set_remedy(err, "This file holds the values of the model's variables. Copy it too.");
    return checkpoint->shards[index] != NULL;
}

static bool check_place(struct checkpoint *checkpoint, const Tf__BundleEntry *entry,
                        const char *name, struct diagnostic *err)
{
    if (entry->shard_id < 0 || entry->shard_id >= checkpoint->shard_count || entry->offset < 0 ||
        entry->size < 0)
        return bad_input(err, "%s: %s: the file is damaged: the tensor lies nowhere",
                         checkpoint->index->path, name);
    if (!checkpoint->shards[entry->shard_id] && !open_shard(checkpoint, entry->shard_id, err))
        return false;

    const struct buffer *shard = checkpoint->shards[entry->shard_id];
    uint64_t end = (uint64_t)entry->offset + (uint64_t)entry->size;

    if (end <= shard->size)
        return true;
    error_set(err, CAUSE_INPUT, "the file is truncated: it has %zu bytes, but %s ends at %" PRIu64,
              shard->size, name, end);
    set_remedy(err, "Download or copy it again.");
    return with_context(err, "%s", shard->path);
}

static bool check_if_small(struct checkpoint *checkpoint, const Tf__BundleEntry *entry,
                           const char *name, struct diagnostic *err)
{
    if (entry->size > LARGEST_CHECKED_AT_ONCE || dtype_size(dtype_from_number(entry->dtype)) == 0)
        return true;

    struct constant *constant = checkpoint_stored(checkpoint, entry, name, err);
    bool ok = constant && constant_pin(constant, err);

    constant_release(constant);
    return ok;
}

/* Returns false. If the shard is a web page or an LFS pointer, the error becomes that. */
static bool blame_shard(const struct checkpoint *checkpoint, int index, struct diagnostic *err)
{
    const struct buffer *shard =
        index >= 0 && index < checkpoint->shard_count ? checkpoint->shards[index] : NULL;

    if (shard && !check_not_stand_in(span_of_buffer(shard), err))
        error_add_context(err, "%s", shard->path);
    return false;
}

static bool add_entry(struct checkpoint *checkpoint, const struct table_row *row,
                      struct diagnostic *err)
{
    Tf__BundleEntry *entry =
        message_unpack(&checkpoint->messages, &tf__bundle_entry__descriptor, row->value, err);
    /* The key of a part starts with a NUL, and has another after the tensor's name. */
    const char *name = (const char *)row->key.data + (row->key.size > 0 && !row->key.data[0]);

    if (!entry)
        return with_context(err, "%s", checkpoint->index->path);
    strmap_put_bytes(&checkpoint->entries, row->key.data, row->key.size, entry);
    if (entry->n_slices > 0)
        return true;
    return (check_place(checkpoint, entry, name, err) &&
            check_if_small(checkpoint, entry, name, err)) ||
           blame_shard(checkpoint, entry->shard_id, err);
}

static bool read_header(struct checkpoint *checkpoint, const table_row_vec *rows,
                        struct diagnostic *err)
{
    if (rows->count == 0 || rows->items[0].key.size > 0)
        return bad_input(err, "the file is damaged: it has no header");

    const Tf__BundleHeader *header = message_unpack(
        &checkpoint->messages, &tf__bundle_header__descriptor, rows->items[0].value, err);

    if (!header)
        return false;
    if (header->big_endian)
        return unsupported(err, "the checkpoint is big-endian, which tf2js cannot read");
    if (header->num_shards < 0 || header->num_shards > MOST_SHARDS)
        return bad_input(err, "the file is damaged: it claims %d shards", header->num_shards);
    checkpoint->shard_count = header->num_shards;
    checkpoint->shards = xcalloc((size_t)header->num_shards, sizeof(struct buffer *));
    return true;
}

static bool read_index(struct checkpoint *checkpoint, struct diagnostic *err)
{
    struct span file = span_of_buffer(checkpoint->index);
    table_row_vec rows = {0};
    bool ok = (check_not_stand_in(file, err) &&
               sorted_table_read(file, &checkpoint->messages.arena, &rows, err) &&
               read_header(checkpoint, &rows, err)) ||
              with_context(err, "%s", checkpoint->index->path);

    for (int i = 1; ok && i < rows.count; i++)
        ok = add_entry(checkpoint, &rows.items[i], err);
    vec_free(&rows);
    return ok;
}

struct checkpoint *checkpoint_open(const char *prefix, const struct limits *limits,
                                   struct diagnostic *err)
{
    struct checkpoint *checkpoint = xcalloc(1, sizeof *checkpoint);
    struct arena *arena = &checkpoint->messages.arena;

    checkpoint->limits = limits;
    checkpoint->prefix = arena_strdup(arena, prefix);
    checkpoint->index = open_file(arena_format(arena, "%s.index", prefix), limits, err);
    if (checkpoint->index && read_index(checkpoint, err))
        return checkpoint;
    checkpoint_close(checkpoint);
    return NULL;
}

void checkpoint_close(struct checkpoint *checkpoint)
{
    if (!checkpoint)
        return;
    for (int i = 0; i < checkpoint->shard_count; i++)
        buffer_release(checkpoint->shards[i]);
    free(checkpoint->shards);
    buffer_release(checkpoint->index);
    strmap_free(&checkpoint->entries);
    messages_free(&checkpoint->messages);
    free(checkpoint);
}

uint64_t checkpoint_file_bytes(const struct checkpoint *checkpoint)
{
    uint64_t bytes = checkpoint->index->size;

    for (int i = 0; i < checkpoint->shard_count; i++)
        bytes += checkpoint->shards[i] ? checkpoint->shards[i]->size : 0;
    return bytes;
}

bool checkpoint_has(const struct checkpoint *checkpoint, const char *name)
{
    return strmap_get(&checkpoint->entries, name) != NULL;
}
