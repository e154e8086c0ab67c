/* A labels file, as people type it and as editors, spreadsheets and training tools save it. */
#ifndef LOADER_LABELS_H
#define LOADER_LABELS_H

#include <stdint.h>

#include "base/arena.h"
#include "base/diagnostic.h"
#include "base/vec.h"

/* A zeroed struct has none. The names live in the arena that they were read into. */
struct class_labels {
    name_vec names;
    bool is_numbered;
    int64_t first; /* the file's number for names[0]; one that it skips is its own name */
    bool is_from_teachable_machine;
};

/* `are_for_ids` says that the model gives class numbers, so that "1 person" is such a number. */
MUST_CHECK bool labels_read(const char *path, bool are_for_ids, struct arena *arena,
                            struct class_labels *labels, struct diagnostic *err);

#endif
