/* Reads a file's size, digest and signs of damage. Safe from any thread. */
#ifndef FORMATS_FILE_FACTS_H
#define FORMATS_FILE_FACTS_H

#include "base/limits.h"
#include "formats/sha256.h"
#include "formats/wrong_file.h"

enum survey_depth {
    SURVEY_HEAD,     /* its size and its first bytes */
    SURVEY_DIGEST,   /* its digest too */
    SURVEY_INFLATED, /* size and digest after gunzip */
    SURVEY_NEWLINES, /* its line endings, and no digest */
};

struct file_facts {
    int failure; /* an errno; EISDIR for anything but a plain file, EILSEQ for bad gzip */
    uint64_t size;
    const struct stand_in *stand_in; /* NULL unless the file starts like one */
    struct digest digest;
    uint64_t newlines, crlf_pairs;
};

/* Stops after about `most` bytes: an inflated `size` above that may be short of the whole. */
struct file_facts survey_file(const char *path, enum survey_depth depth, uint64_t most,
                              const struct limits *limits);
/* Fails if the host has cancelled, or for an errno that is not the file's fault, such as EIO. */
MUST_CHECK bool check_surveyed(int failure, const char *path, const struct limits *limits,
                               struct diagnostic *err);

#endif
