/* The model.json of anyone's TF.js graph or layers model, and the weights in its shards. */
#ifndef FORMATS_TFJS_MODEL_JSON_H
#define FORMATS_TFJS_MODEL_JSON_H

#include "base/pool.h"
#include "base/strmap.h"
#include "formats/tfjs/manifest.h"
#include "tensor/constant.h"

#define MODEL_JSON_NAME "model.json"
/* Our own member, which says how to feed the model and read its outputs. See web/model.d.mts. */
#define INTERFACE_MEMBER "tf2jsInterface"
#define RESTORE_REMEDY "Copy the file again from the conversion that wrote this model.json."
#define CHECK_REMEDY "`tf2js check` lists every problem with the model."

struct model_json {
    char *path, *folder;
    uint64_t size; /* of the file */
    cJSON *root;
    const cJSON *topology;
    bool is_layers;
    struct manifest manifest;
    bool manifest_is_whole;
    struct diagnostics problems; /* found in the manifest */
};

/* The model.json of a folder, else `path` itself. The caller frees it. */
char *model_json_path(const char *path);
/* `path` is the file or its folder. Fails only if there is no model in it at all. */
MUST_CHECK struct model_json *model_json_read(const char *path, const struct limits *limits,
                                              struct diagnostic *err);
/* The same for the text of the file at `path`. */
MUST_CHECK struct model_json *model_json_parse(const char *path, const char *text, size_t size,
                                               struct diagnostic *err);
void model_json_free(struct model_json *json);
/* Fails with the first error among the problems. */
MUST_CHECK bool model_json_check(const struct model_json *json, struct diagnostic *err);

/*
 * Hashes the shards, if the manifest has digests, and fails with `cause` at the first that differs.
 * A shard that cannot be opened is left for whoever needs it to report.
 */
MUST_CHECK bool check_digests(const struct model_json *json, enum cause cause,
                              const struct limits *limits, struct pool *pool,
                              struct diagnostic *err);
/* Always fails. */
bool refuse_shard_size(const char *path, uint64_t size, uint64_t recorded, struct diagnostic *err);

struct stored_weights {
    VEC(struct constant *) constants; /* as the manifest orders them */
    struct strmap by_name;            /* of two with one name, the last */
    uint64_t shard_bytes, used_bytes;
};

/*
 * Opens the weights as lazy, dequantized constants that may outlive `json`, whose manifest must be
 * whole. Fails if a shard is missing or of the wrong size, or if TF.js would load other values.
 * Digests are left to check_digests.
 */
MUST_CHECK bool stored_weights_open(struct stored_weights *weights, const struct model_json *json,
                                    const struct limits *limits, struct diagnostic *err);
void stored_weights_free(struct stored_weights *weights);

#endif
