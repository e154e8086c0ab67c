/* From a folder, a prefix or one of a model's files to the file that holds the model's graph. */
#ifndef READERS_LOCATE_H
#define READERS_LOCATE_H

#include "base/arena.h"
#include "base/diagnostic_list.h"

struct location {
    const char *path;    /* a folder only for an unzipped Keras archive */
    const char *weights; /* the prefix of the checkpoint that was asked for, or NULL */
    struct arena arena;  /* holds the strings */
};

/* Notes any choice that it makes. Free the arena whether or not it succeeds. */
MUST_CHECK bool locate_model(const char *path, struct location *location,
                             struct diagnostics *diagnostics, struct diagnostic *err);

#endif
