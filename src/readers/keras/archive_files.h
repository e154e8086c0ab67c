/* The files of a Keras archive, zipped or in a folder. */
#ifndef READERS_KERAS_ARCHIVE_FILES_H
#define READERS_KERAS_ARCHIVE_FILES_H

#include "base/json.h"
#include "formats/containers/hdf5.h"
#include "formats/containers/zip_archive.h"

#define KERAS_WEIGHTS_NAME "model.weights.h5"
/* What save_weights writes with a max_shard_size: it names the files that hold the weights. */
#define KERAS_SHARDS_NAME "model.weights.json"

struct archive_files {
    struct zip_archive *zip; /* NULL for a folder */
    const char *folder;
    const struct limits *limits;
};

typedef VEC(struct hdf5_file *) hdf5_vec;

bool archive_has(const struct archive_files *files, const char *name);
bool archive_is_sharded(const struct archive_files *files);
MUST_CHECK bool archive_read(const struct archive_files *files, const char *name,
                             struct zip_entry *entry, struct diagnostic *err);
MUST_CHECK cJSON *archive_read_json(const struct archive_files *files, const char *name,
                                    struct diagnostic *err);
/* Appends the one file of weights, or all the shards. The caller frees them, also on failure. */
MUST_CHECK bool archive_read_weights(const struct archive_files *files, hdf5_vec *shards,
                                     struct diagnostic *err);

#endif
