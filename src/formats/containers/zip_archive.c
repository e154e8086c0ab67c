#include "formats/containers/zip_archive.h"

#ifdef HAVE_ZIP

#include <zip.h>

#include "formats/containers/gzip.h"

enum { CHUNK_SIZE = 256 << 10 };

struct zip_archive {
    zip_t *zip;
    struct buffer *file;
    size_t position;   /* where libzip's next read begins */
    uint64_t unpacked; /* by all reads so far */
    zip_error_t error;
};

static zip_int64_t read_file(struct zip_archive *archive, void *to, zip_uint64_t wanted)
{
    size_t size = MIN(wanted, archive->file->size - archive->position);

    if (!buffer_read(archive->file, archive->position, size, to, NULL)) {
        zip_error_set(&archive->error, ZIP_ER_READ, 0);
        return -1;
    }
    archive->position += size;
    return (zip_int64_t)size;
}

static zip_int64_t seek_file(struct zip_archive *archive, void *request, zip_uint64_t size)
{
    zip_int64_t position = zip_source_seek_compute_offset(archive->position, archive->file->size,
                                                          request, size, &archive->error);

    if (position < 0)
        return -1;
    archive->position = (size_t)position;
    return 0;
}

static zip_int64_t describe_file(const struct zip_archive *archive, zip_stat_t *status)
{
    zip_stat_init(status);
    status->size = archive->file->size;
    status->valid |= ZIP_STAT_SIZE;
    return sizeof *status;
}

/* libzip's source callback. Serving its reads tells where a stored entry lies in the file. */
static zip_int64_t serve_file(void *state, void *data, zip_uint64_t size, zip_source_cmd_t command)
{
    struct zip_archive *archive = state;

    switch (command) {
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_READ:
        return read_file(archive, data, size);
    case ZIP_SOURCE_SEEK:
        return seek_file(archive, data, size);
    case ZIP_SOURCE_TELL:
        return (zip_int64_t)archive->position;
    case ZIP_SOURCE_STAT:
        return describe_file(archive, data);
    case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&archive->error, data, size);
    default:
        return 0;
    }
}

struct zip_archive *zip_archive_open(struct buffer *file, struct diagnostic *err)
{
    struct zip_archive *archive = xcalloc(1, sizeof *archive);
    zip_error_t error;

    archive->file = buffer_retain(file);
    zip_error_init(&archive->error);
    zip_error_init(&error);

    zip_source_t *source = zip_source_function_create(serve_file, archive, &error);

    archive->zip = source ? zip_open_from_source(source, ZIP_RDONLY, &error) : NULL;
    if (!archive->zip) {
        error_set(err, CAUSE_INPUT, "is a damaged or incomplete zip file (%s)",
                  zip_error_strerror(&error));
        set_remedy(err, "Copy or download it again.");
        if (zip_error_code_zip(&error) == ZIP_ER_MEMORY)
            error_set(err, CAUSE_MEMORY, "the archive's directory does not fit");
        zip_source_free(source);
        zip_archive_close(archive);
        archive = NULL;
    }
    zip_error_fini(&error);
    return archive;
}

void zip_archive_close(struct zip_archive *archive)
{
    if (!archive)
        return;
    if (archive->zip)
        zip_discard(archive->zip);
    zip_error_fini(&archive->error);
    buffer_release(archive->file);
    free(archive);
}

int64_t zip_archive_count(const struct zip_archive *archive)
{
    return zip_get_num_entries(archive->zip, 0);
}

const char *zip_archive_name(const struct zip_archive *archive, int64_t index)
{
    const char *name = zip_get_name(archive->zip, (zip_uint64_t)index, 0);

    return name ? name : "";
}

bool zip_archive_has(const struct zip_archive *archive, const char *name)
{
    return zip_name_locate(archive->zip, name, 0) >= 0;
}

/* Reads to the end, where libzip checks the CRC. With `to` NULL the bytes are thrown away. */
static bool read_all(zip_file_t *stream, size_t size, uint8_t *to, struct diagnostic *err)
{
    uint8_t *scratch = xmalloc(CHUNK_SIZE);
    size_t done = 0;
    zip_int64_t got;

    do {
        bool keep = to && done < size;

        got = zip_fread(stream, keep ? to + done : scratch, keep ? size - done : CHUNK_SIZE);
        done += (size_t)MAX(got, 0);
    } while (got > 0 && done <= size);
    free(scratch);
    if (got == 0 && done == size)
        return true;
    error_set(err, CAUSE_INPUT, "is damaged (%s)",
              got < 0 ? zip_file_strerror(stream) : "not the size that the archive says");
    return with_remedy(err, "Copy or download the file again.");
}

static bool read_entry(struct zip_archive *archive, const char *name, const struct limits *limits,
                       struct zip_entry *entry, struct diagnostic *err)
{
    zip_stat_t status;

    if (zip_stat(archive->zip, name, 0, &status) != 0)
        return bad_input(err, "is not in the archive");

    bool stored = status.comp_method == ZIP_CM_STORE;

    if (!stored && !limit_check(limits, LIMIT_DECOMPRESSED_BYTES, status.size, err))
        return false;
    if (__builtin_add_overflow(archive->unpacked, status.size, &archive->unpacked))
        archive->unpacked = UINT64_MAX;
    if (!check_growth(archive->file->size, archive->unpacked, err))
        return false;

    zip_file_t *stream = zip_fopen_index(archive->zip, status.index, 0);

    if (!stream && zip_error_code_zip(zip_get_error(archive->zip)) == ZIP_ER_MEMORY)
        out_of_memory(sizeof status);
    if (!stream)
        return bad_input(err, "cannot be unpacked (%s)", zip_strerror(archive->zip));

    struct buffer *buffer = stored ? buffer_retain(archive->file) : buffer_new(status.size);
    bool ok = read_all(stream, status.size, stored ? NULL : buffer->data, err);

    if (ok)
        *entry =
            (struct zip_entry){buffer, stored ? archive->position - status.size : 0, status.size};
    else
        buffer_release(buffer);
    zip_fclose(stream);
    return ok;
}

bool zip_archive_read(struct zip_archive *archive, const char *name, const struct limits *limits,
                      struct zip_entry *entry, struct diagnostic *err)
{
    return read_entry(archive, name, limits, entry, err) || with_context(err, "%s", name);
}

#else

struct zip_archive *zip_archive_open(struct buffer *file, struct diagnostic *err)
{
    (void)file;
    error_set(err, CAUSE_SYSTEM, "is a zip file, and this tf2js was built without libzip");
    set_remedy(err, "Install libzip-dev and build tf2js again, or unzip the file.");
    return NULL;
}

void zip_archive_close(struct zip_archive *archive)
{
    (void)archive;
}

int64_t zip_archive_count(const struct zip_archive *archive)
{
    (void)archive;
    return 0;
}

const char *zip_archive_name(const struct zip_archive *archive, int64_t index)
{
    (void)archive, (void)index;
    return "";
}

bool zip_archive_has(const struct zip_archive *archive, const char *name)
{
    (void)archive, (void)name;
    return false;
}

bool zip_archive_read(struct zip_archive *archive, const char *name, const struct limits *limits,
                      struct zip_entry *entry, struct diagnostic *err)
{
    (void)archive, (void)name, (void)limits, (void)entry, (void)err;
    return false;
}

#endif
