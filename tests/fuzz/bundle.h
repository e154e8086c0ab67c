/*
 * A fuzz input is a bundle of files, each after a line "==> name <==". A line break parts a file
 * from the next such line, and belongs to neither.
 */
#ifndef FUZZ_BUNDLE_H
#define FUZZ_BUNDLE_H

#include "formats/protobuf/wire.h"

struct bundled_file {
    struct label name; /* a relative path that stays inside its folder */
    struct span bytes; /* within the input */
};

typedef VEC(struct bundled_file) bundle;

/* Leaves out files with unusable names. */
void bundle_parse(struct span input, bundle *files);
void bundle_add(struct text *input, const char *name, struct span bytes);

static inline struct span span_of_text(const struct text *text)
{
    return (struct span){(const uint8_t *)text_string(text), text->size};
}

#endif
