#include "formats/samples/tfrecord.h"

#include <inttypes.h>
#include <string.h>

#include "formats/containers/gzip.h"
#include "formats/crc32c.h"
#include "formats/file_range.h"

/* A record is a length of 8 bytes, its CRC, the data, and the data's CRC. */
enum { LENGTH_BYTES = 8, CRC_BYTES = 4, HEADER_BYTES = LENGTH_BYTES + CRC_BYTES };

static bool crc_follows(const uint8_t *bytes, size_t size)
{
    uint32_t stored;

    memcpy(&stored, bytes + size, CRC_BYTES);
    return stored == crc32c_masked(crc32c(0, bytes, size));
}

static bool is_plain(const struct buffer *file)
{
    return file->size == 0 || (file->size >= HEADER_BYTES && crc_follows(file->data, LENGTH_BYTES));
}

bool is_tfrecord(const struct buffer *file)
{
    uint8_t header[HEADER_BYTES];

    if (is_plain(file))
        return true;

    size_t size = gzip_peek(file, header, sizeof header);

    return size == sizeof header ? crc_follows(header, LENGTH_BYTES) : size == 0 && is_gzip(file);
}

/* `file` is NULL if the record lies in the spill. */
static bool measure_record(const struct records *records, const struct buffer *file,
                           struct record_place *place, uint64_t end, struct diagnostic *err)
{
    uint8_t header[HEADER_BYTES];
    uint64_t size, rest = end - place->offset;

    if (rest < HEADER_BYTES + CRC_BYTES)
        return bad_input(err, "the file ends in the middle of it");
    if (file ? !buffer_read(file, place->offset, sizeof header, header, err)
             : !spill_read(&records->spill, place->offset, sizeof header, header, err))
        return false;
    memcpy(&size, header, sizeof size);
    if (!crc_follows(header, LENGTH_BYTES))
        return bad_input(err, "the CRC of its length is wrong, so the file is damaged");
    if (size > MIN(rest - HEADER_BYTES - CRC_BYTES, INT32_MAX))
        return bad_input(err, "the file ends in the middle of it");
    place->size = (uint32_t)size;
    return true;
}

static bool list_records(struct records *records, const struct buffer *file, uint64_t offset,
                         uint64_t end, struct diagnostic *err)
{
    while (offset < end) {
        vec_push(&records->places, (struct record_place){offset, 0, records->files.count - 1});
        if (!measure_record(records, file, &vec_last(&records->places), end, err))
            return records_add_context(records, records->places.count - 1, err);
        offset += HEADER_BYTES + vec_last(&records->places).size + CRC_BYTES;
    }
    return true;
}

bool records_add_file(struct records *records, const char *path, const struct limits *limits,
                      struct diagnostic *err)
{
    struct buffer *file = buffer_open(path, limits, err);

    if (!file)
        return false;

    struct record_file entry = {path, !is_plain(file), is_plain(file) ? 0 : records->spill.size,
                                records->places.count};
    bool ok;

    vec_push(&records->files, entry);
    if (!is_tfrecord(file))
        ok = bad_input(err, "%s: it is no TFRecord file, or its first record is damaged", path);
    else if (!entry.is_spilled)
        ok = list_records(records, file, 0, file->size, err);
    else if (gzip_inflate_to(&records->spill, file, limits, err))
        ok = list_records(records, NULL, entry.start, records->spill.size, err);
    else
        ok = with_context(err, "%s", path);
    buffer_release(file);
    return ok && check_not_cancelled(limits, err);
}

struct buffer *records_read(const struct records *records, int index, struct diagnostic *err)
{
    const struct record_place *place = &records->places.items[index];
    const struct record_file *entry = &records->files.items[place->file];
    struct buffer *record = buffer_new((size_t)place->size + CRC_BYTES);
    uint64_t offset = place->offset + HEADER_BYTES;
    bool ok = entry->is_spilled
                  ? spill_read(&records->spill, offset, record->size, record->data, err)
                  : read_file_range(entry->path, offset, record->size, record->data, err);

    ok = ok && (crc_follows(record->data, place->size) ||
                bad_input(err, "its CRC is wrong, so the file is damaged"));
    record->size = place->size;
    if (ok)
        return record;
    records_add_context(records, index, err);
    buffer_release(record);
    return NULL;
}

bool records_add_context(const struct records *records, int index, struct diagnostic *err)
{
    const struct record_place *place = &records->places.items[index];
    const struct record_file *file = &records->files.items[place->file];

    return with_context(err, "%s: record %d at byte %" PRIu64 "%s", file->path,
                        index - file->first_record + 1, place->offset - file->start,
                        file->is_spilled ? " once inflated" : "");
}

void records_free(struct records *records)
{
    vec_free(&records->files);
    vec_free(&records->places);
    spill_close(&records->spill);
}
