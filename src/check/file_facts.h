/* What can be learned of a file that should be a shard. Safe from any thread. */
#ifndef CHECK_FILE_FACTS_H
#define CHECK_FILE_FACTS_H

#include <stdint.h>

#include "base/diagnostic.h"
#include "formats/sha256.h"

enum survey_depth {
    SURVEY_HEAD,     /* its size and its first bytes */
    SURVEY_DIGEST,   /* its digest too */
    SURVEY_INFLATED, /* the same of what it decompresses to */
    SURVEY_NEWLINES, /* its line endings, and no digest */
};

struct file_facts {
    int failure; /* an errno; EISDIR for anything but a plain file, EILSEQ for bad gzip */
    uint64_t size;
    const char *impostor; /* "an HTML page", if it starts like one; else NULL */
    const char *impostor_remedy;
    struct digest digest;
    uint64_t newlines, crlf_pairs;
};

/* Reads at most `most` bytes; `size` is then above that, but need not be the file's. */
struct file_facts survey_file(const char *path, enum survey_depth depth, uint64_t most);
/* Whether the failure says nothing of the file: too many are open, or the disk is bad. */
bool is_system_failure(int failure);

#endif
