#include "seal.h"

#include "formats/crc32c.h"

enum { LENGTH_SIZE = 8, CRC_SIZE = 4, FOOTER_SIZE = 48 };

/* Writes the CRC of a range after it, if the file has room. */
static bool put_crc(struct text *file, uint64_t offset, uint64_t size)
{
    if (offset > file->size || size > file->size - offset || file->size - offset - size < CRC_SIZE)
        return false;

    uint32_t crc = crc32c_masked(crc32c(0, file->data + offset, size));

    memcpy(file->data + offset + size, &crc, CRC_SIZE);
    return true;
}

static void seal_records(struct text *file)
{
    for (uint64_t at = 0, length; put_crc(file, at, LENGTH_SIZE); at += length + CRC_SIZE) {
        memcpy(&length, file->data + at, LENGTH_SIZE);
        at += LENGTH_SIZE + CRC_SIZE;
        if (!put_crc(file, at, length))
            return;
    }
}

/* A small table has one block of rows, up to its filters. A CRC also covers the byte after a block.
 */
static void seal_table(struct text *file)
{
    struct span footer = {(uint8_t *)file->data + file->size - FOOTER_SIZE, FOOTER_SIZE};
    uint64_t filters, filters_size, index, index_size;

    if (wire_take_varint(&footer, &filters) && wire_take_varint(&footer, &filters_size) &&
        wire_take_varint(&footer, &index) && wire_take_varint(&footer, &index_size)) {
        put_crc(file, 0, filters - CRC_SIZE);
        put_crc(file, index, index_size + 1);
    }
}

void seal(const struct bundled_file *file, struct text *sealed)
{
    bool is_example = ends_with(file->name.text, ".example");
    uint64_t header[2] = {file->bytes.size};

    text_add_bytes(sealed, header, is_example ? LENGTH_SIZE + CRC_SIZE : 0);
    text_add_bytes(sealed, file->bytes.data, file->bytes.size);
    text_add_bytes(sealed, header, is_example ? CRC_SIZE : 0);
    if (is_example || ends_with(file->name.text, ".tfrecord"))
        seal_records(sealed);
    if (ends_with(file->name.text, ".index") && sealed->size >= FOOTER_SIZE)
        seal_table(sealed);
}
