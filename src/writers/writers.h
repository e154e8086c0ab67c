/*
 * Writes a model aside, where it can be read back and verified, and then puts it in place:
 * staging_open, write_graph_model, staging_publish, staging_close.
 */
#ifndef WRITERS_WRITERS_H
#define WRITERS_WRITERS_H

#include "base/diagnostic_list.h"
#include "base/pool.h"
#include "base/progress.h"
#include "formats/tfjs/quantization.h"
#include "ir/graph.h"

enum { DEFAULT_SHARD_SIZE = 4 << 20 };

enum shard_mode {
    SHARDS_STABLE, /* named by content, and cut so that an edit changes few of them */
    SHARDS_FIXED,  /* group1-shard1of3.bin, of equal sizes */
};

struct user_metadata {
    const char *name;
    const char *json;
};

/* Only float32 constants can be quantized. One that is not listed keeps its `stored_as`. */
struct quantized_constant {
    const struct constant *constant;
    struct quant_params quant;
};

/* A zeroed struct gives the defaults. */
struct write_options {
    uint64_t shard_size; /* the largest; 0 means DEFAULT_SHARD_SIZE */
    enum shard_mode shards;
    bool split_by_layer; /* no shard holds weights of two layers */
    bool gzip;           /* also write NAME.gz beside each file */
    bool keep_old_shards;
    bool sync;
    VEC(struct user_metadata) metadata;
    const char *interface; /* the JSON of INTERFACE_MEMBER; may be NULL */
    VEC(struct quantized_constant) quantized;
    const char **source_files; /* which publishing must not replace or remove */
    int source_file_count;
    const char *generated_by;    /* what made the source model; may be NULL */
    const struct limits *limits; /* for cancelling; may be NULL */
    struct pool *pool;
    struct progress *progress;
    struct diagnostics *diagnostics; /* for warnings; may be NULL */
};

struct write_summary {
    uint64_t json_bytes, weight_bytes;
    int shard_count, weight_count, quantized_count;
    int node_count; /* without Const */
};

struct staging;

/*
 * Makes `folder` if need be, waits for any other conversion into it, and clears what an
 * interrupted one left. Fails if its model.json is the source's, or is no TF.js model. `options`
 * must outlive the staging area.
 */
MUST_CHECK struct staging *staging_open(const char *folder, const struct write_options *options,
                                        struct diagnostic *err);
/* The folder that holds what has been written, until it is published. */
const char *staging_path(const struct staging *staging);
/* Gives the size of the staged model as a server would compress it, within about 3%. */
MUST_CHECK bool estimate_gzip_bytes(struct staging *staging, const struct write_summary *summary,
                                    uint64_t *bytes, struct diagnostic *err);
/* A file to publish beside the model, such as its loader. `name` has no folder part. */
MUST_CHECK bool staging_add_file(struct staging *staging, const char *name, const void *bytes,
                                 size_t size, struct diagnostic *err);
/*
 * Replaces the folder's model, unless the host has cancelled, or a file of the source or of the
 * user would be lost. If it fails, the folder holds a whole model. SIGINT, SIGTERM and SIGHUP are
 * held back on the calling thread until it returns.
 */
MUST_CHECK bool staging_publish(struct staging *staging, struct diagnostic *err);
/* Removes whatever was not published, and the folder itself if it is new and empty. */
void staging_close(struct staging *staging);
/* Removes the same files, but frees nothing and is async-signal-safe, for a signal handler. */
void staging_abort(struct staging *staging);

/*
 * The module must have only TF.js's dtypes, no control edges, and no control flow but If and
 * While. Its types must be inferred. A second call replaces what the first one wrote.
 */
MUST_CHECK bool write_graph_model(struct staging *staging, const struct module *module,
                                  struct write_summary *summary, struct diagnostic *err);

#endif
