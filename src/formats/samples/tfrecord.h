/* TFRecord files, plain or compressed. They are listed by position and read a record at a time. */
#ifndef FORMATS_SAMPLES_TFRECORD_H
#define FORMATS_SAMPLES_TFRECORD_H

#include "base/buffer.h"
#include "base/limits.h"
#include "base/spill.h"
#include "base/vec.h"

struct record_file {
    const char *path;
    bool is_spilled; /* it was compressed, and lies inflated in the spill from `start` on */
    uint64_t start;
    int first_record;
};

struct record_place {
    uint64_t offset;
    uint32_t size;
    int file;
};

/* A zeroed struct is empty. No file stays open, so there may be thousands. */
struct records {
    VEC(struct record_file) files;
    VEC(struct record_place) places;
    struct spill spill;
};

bool is_tfrecord(const struct buffer *file);
/* Borrows `path`. Messages name the file and the record. */
MUST_CHECK bool records_add_file(struct records *records, const char *path,
                                 const struct limits *limits, struct diagnostic *err);
/* Checks the record's CRC. Safe from any thread. */
MUST_CHECK struct buffer *records_read(const struct records *records, int index,
                                       struct diagnostic *err);
/* Puts "FILE: record 3 at byte 120" in front of the message, and returns false. */
bool records_add_context(const struct records *records, int index, struct diagnostic *err);
void records_free(struct records *records);

#endif
