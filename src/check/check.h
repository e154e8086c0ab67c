/* Validates anyone's TF.js model without its source, and compares two of them. */
#ifndef CHECK_CHECK_H
#define CHECK_CHECK_H

#include "base/limits.h"
#include "base/pool.h"
#include "base/progress.h"
#include "passes/target.h"

struct check_options {
    const struct limits *limits;
    struct support_policy policy;
    struct pool *pool;
    struct progress *progress;
};

struct check_report {
    char *json_path;
    struct diagnostics of_files;    /* each place starts with a file */
    struct diagnostics of_topology; /* each place is a node or a layer, or NULL */
    bool is_parsed, is_layers, has_digests;
    int weight_count, shard_count;
    uint64_t bytes;
    bool is_reviewed;  /* the back ends' rules were applied */
    unsigned backends; /* if so, a bit for each that computes it correctly */
};

/*
 * `path` is a model.json or its folder. Whatever is wrong with the model goes into the report;
 * the call fails only if there is no such file, or if reading fails. Free the report either way.
 */
MUST_CHECK bool check_model(const char *path, const struct check_options *options,
                            struct check_report *report, struct diagnostic *err);
void check_report_free(struct check_report *report);

struct changed_shard {
    char *path;
    uint64_t size;
    bool keeps_name; /* an old shard has this name, so a cache may serve stale bytes */
};

struct download {
    uint64_t json_bytes, shard_bytes; /* to fetch */
    uint64_t total_bytes;             /* of the new model */
    int shard_count;                  /* of the new model */
    VEC(struct changed_shard) shards;
};

/* Finds what a browser that has cached the old model must fetch. Free the result either way. */
MUST_CHECK bool diff_models(const char *old_path, const char *new_path, const struct limits *limits,
                            struct pool *pool, struct download *download, struct diagnostic *err);
void download_free(struct download *download);

#endif
