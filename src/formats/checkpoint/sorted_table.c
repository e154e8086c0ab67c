#include "formats/checkpoint/sorted_table.h"

#include "formats/checkpoint/snappy.h"
#include "formats/crc32c.h"
#include "formats/wrong_file.h"

#define MAGIC "\x57\xfb\x80\x8b\x24\x75\x47\xdb"

enum {
    FOOTER_SIZE = 48,
    TRAILER_SIZE = 5, /* after each block: how it is stored, and its CRC */
    STORED_PLAIN = 0,
    STORED_SNAPPY = 1,
    /* Writers spell every 16th key in full, which bounds how much the others can share. */
    MOST_KEY_GROWTH = 64,
};

struct block_place {
    uint64_t offset, size;
};

bool is_sorted_table(struct span file)
{
    return file.size >= FOOTER_SIZE && HAS_MAGIC(file, file.size - strlen(MAGIC), MAGIC);
}

static bool take_place(struct span *rest, struct block_place *place)
{
    return wire_take_varint(rest, &place->offset) && wire_take_varint(rest, &place->size);
}

static bool open_block(struct span file, struct block_place place, struct arena *arena,
                       struct span *block)
{
    struct span before;
    uint64_t storage, crc;

    if (!span_take(&file, place.offset, &before) || !span_take(&file, place.size, block) ||
        !wire_take_fixed(&file, 1, &storage) || !wire_take_fixed(&file, 4, &crc) ||
        crc32c_masked(crc32c(0, block->data, block->size + 1)) != crc)
        return false;
    return storage == STORED_SNAPPY ? snappy_expand(*block, arena, block) : storage == STORED_PLAIN;
}

/* A block ends with a list of offsets for seeking, and that list's length. */
static bool drop_restart_points(struct span *block)
{
    uint32_t count;

    if (block->size < sizeof count)
        return false;
    memcpy(&count, block->data + block->size - sizeof count, sizeof count);
    if (count >= block->size / sizeof count)
        return false;
    block->size -= ((size_t)count + 1) * sizeof count;
    return true;
}

/* Keys are prefix-compressed, so `row` must hold the previous row on entry. */
static bool take_row(struct span *block, struct arena *arena, struct table_row *row)
{
    uint64_t shared, own_size, value_size;
    struct span own;

    if (!wire_take_varint(block, &shared) || !wire_take_varint(block, &own_size) ||
        !wire_take_varint(block, &value_size) || shared > row->key.size ||
        !span_take(block, own_size, &own) || !span_take(block, value_size, &row->value))
        return false;

    uint8_t *key = arena_alloc(arena, shared + own.size + 1, 1);

    if (shared > 0)
        memcpy(key, row->key.data, shared);
    memcpy(key + shared, own.data, own.size);
    row->key = (struct span){key, shared + own.size};
    return true;
}

static bool read_block(struct span file, struct block_place place, struct arena *arena,
                       table_row_vec *rows)
{
    struct span block;
    struct table_row row = {0};

    if (!open_block(file, place, arena, &block) || !drop_restart_points(&block))
        return false;
    for (size_t budget = block.size * MOST_KEY_GROWTH; block.size > 0; budget -= row.key.size) {
        if (!take_row(&block, arena, &row) || row.key.size > budget)
            return false;
        vec_push(rows, row);
    }
    return true;
}

static bool read_rows(struct span file, struct arena *arena, table_row_vec *rows)
{
    struct span footer = {file.data + file.size - FOOTER_SIZE, FOOTER_SIZE};
    struct block_place filters, place;
    table_row_vec blocks = {0};
    uint64_t end = 0;
    bool ok = take_place(&footer, &filters) && take_place(&footer, &place) &&
              read_block(file, place, arena, &blocks);

    for (int i = 0; ok && i < blocks.count; i++) {
        ok = take_place(&blocks.items[i].value, &place) && place.offset >= end &&
             read_block(file, place, arena, rows);
        end = place.offset + place.size + TRAILER_SIZE;
    }
    vec_free(&blocks);
    return ok;
}

bool sorted_table_read(struct span file, struct arena *arena, table_row_vec *rows,
                       struct diagnostic *err)
{
    if (!is_sorted_table(file))
        error_set(err, CAUSE_INPUT, "the file is truncated, or is no checkpoint index");
    else if (!read_rows(file, arena, rows))
        error_set(err, CAUSE_INPUT, "the file is damaged: a block fails its checksum or its form");
    else
        return true;
    return with_remedy(err, "Download or copy it again, in binary mode.");
}
