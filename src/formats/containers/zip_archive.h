/* Reads the entries of a zip file, with libzip. */
#ifndef FORMATS_CONTAINERS_ZIP_ARCHIVE_H
#define FORMATS_CONTAINERS_ZIP_ARCHIVE_H

#include "base/buffer.h"
#include "base/limits.h"

struct zip_archive;

/* The bytes [offset, offset + size) of a buffer, which whoever receives the entry releases. */
struct zip_entry {
    struct buffer *buffer;
    size_t offset, size;
};

/* Retains `file`. Messages do not name the file. */
MUST_CHECK struct zip_archive *zip_archive_open(struct buffer *file, struct diagnostic *err);
void zip_archive_close(struct zip_archive *archive);
int64_t zip_archive_count(const struct zip_archive *archive);
/* Valid until the archive is closed. */
const char *zip_archive_name(const struct zip_archive *archive, int64_t index) NEVER_NULL;
bool zip_archive_has(const struct zip_archive *archive, const char *name);
/* Checks the entry's CRC. An entry that is not compressed stays where it is in the file. */
MUST_CHECK bool zip_archive_read(struct zip_archive *archive, const char *name,
                                 const struct limits *limits, struct zip_entry *entry,
                                 struct diagnostic *err);

#endif
