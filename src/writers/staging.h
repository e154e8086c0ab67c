/* The staging area as the rest of writers/ sees it: a locked folder inside the output folder. */
#ifndef WRITERS_STAGING_H
#define WRITERS_STAGING_H

#include <zlib.h>

#include "base/path.h"
#include "writers/writers.h"

/* Stands in for model.json while shards are overwritten. See publish.c. */
#define INTERIM_JSON_NAME "interim.json"

struct staging {
    const struct write_options *options;
    char *folder, *path;
    int folder_fd, fd, lock_fd;
    path_vec made_folders; /* outermost first */
    struct arena arena;

    name_vec shards;
    /* Other names for the same files, if publishing must overwrite shards that are in use. */
    name_vec interim_shards;
    name_vec extras;

    /* Every name that may exist, for a signal handler, which cannot list a folder. */
    _Atomic(struct staged_name *) names;
    atomic_bool aborted;
};

/* Call on the main thread before a file of this name, or its .gz copy, is made. Returns a copy. */
const char *staging_register(struct staging *staging, const char *name);
/* "NAME.gz", for a name that staging_register returned. */
const char *staged_gzip_name(const char *name);
/* Removes the staged model, but not the extra files. */
void staging_drop_model(struct staging *staging);

/* Fails if the host has cancelled. Safe from any thread. */
static inline bool staging_may_go_on(const struct staging *staging, struct diagnostic *err)
{
    return !staging->options->limits || check_not_cancelled(staging->options->limits, err);
}

/* A file being written, on any thread. */
struct staged_file {
    const struct staging *staging;
    const char *name;
    int fd, gzip_fd;
    gzFile gzip;
};

/* `name` is registered. Call staged_file_close even if this fails. */
MUST_CHECK bool staged_file_open(struct staged_file *file, const struct staging *staging,
                                 const char *name, uint64_t size, bool gzip,
                                 struct diagnostic *err);
MUST_CHECK bool staged_file_write(struct staged_file *file, const void *bytes, size_t size,
                                  struct diagnostic *err);
/* `ok` tells whether all went well so far; if not, `err` is left as it is. */
MUST_CHECK bool staged_file_close(struct staged_file *file, bool ok, struct diagnostic *err);
/* All of the above, for a name that is not registered yet. */
MUST_CHECK bool staging_write(struct staging *staging, const char *name, const void *bytes,
                              size_t size, bool gzip, struct diagnostic *err);

/* Guarding what is in the output folder (overwrite.c). */

/* Fails if the folder's model.json belongs to the source, or is no TF.js model. */
MUST_CHECK bool check_output_folder(const char *folder, const struct write_options *options,
                                    struct diagnostic *err);
/* Lists the names in the folder that the source model depends on. */
void list_source_files(const char *folder, const struct write_options *options, path_vec *names);
/* These always fail. `why` completes "it is". */
bool refuse_source_file(const char *folder, const char *name, struct diagnostic *err);
bool refuse_others_file(const char *folder, const char *name, const char *why,
                        struct diagnostic *err);

/* Finishes the cleaning up of a publication that was cut short (publish.c). */
MUST_CHECK bool staging_recover(struct staging *staging, struct diagnostic *err);

#endif
