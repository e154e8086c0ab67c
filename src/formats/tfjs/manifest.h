/* What model.json says of the weights: TF.js's weightsManifest, and our record of each shard. */
#ifndef FORMATS_TFJS_MANIFEST_H
#define FORMATS_TFJS_MANIFEST_H

#include "base/diagnostic_list.h"
#include "base/json.h"
#include "formats/sha256.h"
#include "formats/tfjs/quantization.h"
#include "tensor/shape.h"

/* The dtypes that TF.js can load. */
#define MANIFEST_DTYPES "float32 int32 bool string complex64"

struct manifest_weight {
    const char *name;
    enum dtype dtype;
    struct shape shape;
    struct quant_params quant;
    int group;
    bool is_optimizer_state; /* of a layers model that TF.js saved */
};

struct manifest_shard {
    const char *path; /* relative to model.json */
    int group;
    /* These two are set if the manifest `has_record`. */
    struct digest digest;
    uint64_t size;
};

/* The strings are borrowed. Both lists are in the order of their groups. */
struct manifest {
    VEC(struct manifest_weight) weights;
    VEC(struct manifest_shard) shards;
    int group_count;
    bool has_record; /* tf2js wrote the files */
    bool has_gzip;   /* and a .gz copy of each */
};

/*
 * Reads it from the root of `file`, adding a diagnostic for each fault. Returns whether it could
 * read every entry; those that it could not, and paths that leave the folder, are left out.
 */
bool manifest_read(struct manifest *manifest, const cJSON *root, const char *file,
                   struct diagnostics *found);
void manifest_free(struct manifest *manifest);
/* Adds the members "weightsManifest" and "tf2js". */
void manifest_write(const struct manifest *manifest, struct text *out);

/* Returns the stored size. For strings, whose lengths only the shards tell, a lower bound. */
uint64_t manifest_weight_bytes(const struct manifest_weight *weight);
/* Warns of whatever is too large for some browser or back end. */
void manifest_review_sizes(const struct manifest *manifest, const char *file,
                           struct diagnostics *found);

/*
 * Whether TF.js would misread shards of these sizes. If all but the last have one size, it takes
 * them for uniform, and loads as zeros the tensors that start beyond that size in the last one.
 */
bool shard_sizes_mislead_tfjs(const uint64_t *sizes, int count);

#endif
