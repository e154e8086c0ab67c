/* The files that Keras saves a model in. Messages do not name the file. */
#ifndef READERS_KERAS_CONTAINERS_H
#define READERS_KERAS_CONTAINERS_H

#include "formats/containers/hdf5.h"
#include "keras/model.h"

/* h5.c */
MUST_CHECK struct keras_model *open_keras_h5(struct buffer *bytes, const struct limits *limits,
                                             struct diagnostic *err);
MUST_CHECK bool bind_h5_weights(struct keras_model *model, const struct hdf5_file *file,
                                struct diagnostic *err);

/* archive.c. `file` is NULL if `path` is a folder with the archive's files. */
MUST_CHECK struct keras_model *open_keras_archive(const char *path, struct buffer *file,
                                                  const struct limits *limits,
                                                  struct diagnostic *err);
MUST_CHECK bool bind_archive_weights(struct keras_model *model, const struct hdf5_file *file,
                                     struct diagnostic *err);

/* feature_space.c. The caller frees the model's description. */
bool is_feature_space(const cJSON *json);
cJSON *feature_space_as_model(const cJSON *json, struct arena *arena);

/*
 * A layer that several nested models share is described in each, but may be stored only once.
 * `seen` holds the layers so far by name. Returns the earlier one that this one repeats, or NULL.
 */
struct layer *find_twin(struct strmap *seen, struct layer *layer);
/* Gives the layer its twin's weights and children. */
void share_weights(struct layer *layer, const struct layer *twin);
/* Sets the error, and returns false. */
bool wrong_weight_count(const struct keras_model *model, const struct layer *layer, int stored,
                        int wanted, struct diagnostic *err);

#endif
