/* A browser caches by address, so a shard is spared only if its name and its bytes are the same. */
#include <errno.h>

#include "base/path.h"
#include "check/check.h"
#include "formats/file_facts.h"
#include "formats/tfjs/model_json.h"

struct version {
    const struct limits *limits;
    struct model_json *json;
    struct file_facts topology, *shards;
};

/* Takes digests from the record if there is one, so that a model.json alone can be compared. The
 * shards that are present have been checked against it. */
static void survey_shards(void *context, int64_t begin, int64_t end)
{
    struct version *version = context;

    for (int64_t i = begin; i < end; i++) {
        const struct manifest_shard *shard = &version->json->manifest.shards.items[i];
        struct file_facts *facts = &version->shards[i];

        if (version->json->manifest.has_record) {
            facts->size = shard->size;
            facts->digest = shard->digest;
        } else {
            char *path = path_join(version->json->folder, shard->path);

            *facts = survey_file(path, SURVEY_DIGEST, UINT64_MAX, version->limits);
            free(path);
        }
    }
}

static bool check_readable(const struct version *version, int failure, const char *name,
                           struct diagnostic *err)
{
    char *path = path_join(version->json->folder, name);
    bool ok = check_surveyed(failure, path, version->limits, err);

    if (ok && failure) {
        errno = failure;
        ok = failed_system(err, "%s", path);
        err->cause = CAUSE_INPUT;
    }
    free(path);
    return ok;
}

static bool version_open(struct version *version, const char *path, struct pool *pool,
                         struct diagnostic *err)
{
    const struct model_json *json = version->json = model_json_read(path, version->limits, err);

    if (!json || !model_json_check(json, err) ||
        !check_digests(json, CAUSE_INPUT, version->limits, pool, err))
        return false;

    int count = json->manifest.shards.count;

    version->shards = xcalloc((size_t)count, sizeof *version->shards);
    version->topology = survey_file(json->path, SURVEY_DIGEST, UINT64_MAX, version->limits);
    parallel_for(pool, count, 1, survey_shards, version);
    for (int i = 0; i < count; i++)
        if (!check_readable(version, version->shards[i].failure,
                            json->manifest.shards.items[i].path, err))
            return false;
    return check_readable(version, version->topology.failure, path_base(json->path), err);
}

static void compare_versions(const struct version *old, const struct version *new,
                             struct download *download)
{
    struct strmap cached = {0};

    for (int i = 0; i < old->json->manifest.shards.count; i++)
        strmap_put(&cached, old->json->manifest.shards.items[i].path, &old->shards[i]);
    download->shard_count = new->json->manifest.shards.count;
    download->total_bytes = new->topology.size;
    if (!streq(old->topology.digest.text, new->topology.digest.text))
        download->json_bytes = new->topology.size;
    for (int i = 0; i < download->shard_count; i++) {
        const char *path = new->json->manifest.shards.items[i].path;
        struct file_facts *shard = &new->shards[i];
        const struct file_facts *before = strmap_put(&cached, path, shard);

        download->total_bytes += shard->size;
        if (before && streq(before->digest.text, shard->digest.text))
            continue;
        download->shard_bytes += shard->size;
        vec_push(&download->shards,
                 (struct changed_shard){xstrdup(path), shard->size, before != NULL});
    }
    strmap_free(&cached);
}

bool diff_models(const char *old_path, const char *new_path, const struct limits *limits,
                 struct pool *pool, struct download *download, struct diagnostic *err)
{
    struct version old = {.limits = limits}, new = old;
    bool ok = version_open(&old, old_path, pool, err) && version_open(&new, new_path, pool, err);

    *download = (struct download){0};
    if (ok)
        compare_versions(&old, &new, download);
    model_json_free(old.json);
    model_json_free(new.json);
    free(old.shards);
    free(new.shards);
    return ok;
}

void download_free(struct download *download)
{
    for (int i = 0; i < download->shards.count; i++)
        free(download->shards.items[i].path);
    vec_free(&download->shards);
}
