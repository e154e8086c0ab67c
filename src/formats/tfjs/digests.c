/* Compares shards with the digests that tf2js recorded in model.json when it wrote them. */
#include "base/path.h"
#include "formats/file_facts.h"
#include "formats/tfjs/model_json.h"

struct digest_check {
    const struct model_json *json;
    const struct limits *limits;
    struct file_facts *shards;
};

static void hash_shards(void *context, int64_t begin, int64_t end)
{
    struct digest_check *check = context;

    for (int64_t i = begin; i < end; i++) {
        const struct manifest_shard *shard = &check->json->manifest.shards.items[i];
        char *path = path_join(check->json->folder, shard->path);

        check->shards[i] = survey_file(path, SURVEY_DIGEST, shard->size, check->limits);
        free(path);
    }
}

static bool check_digest(const struct digest_check *check, int index, const char *path,
                         enum cause cause, struct diagnostic *err)
{
    const struct manifest_shard *shard = &check->json->manifest.shards.items[index];
    const struct file_facts *facts = &check->shards[index];

    if (!check_surveyed(facts->failure, path, check->limits, err))
        return false;
    if (facts->failure || streq(facts->digest.text, shard->digest.text))
        return true;
    if (facts->size != shard->size)
        return refuse_shard_size(path, facts->size, shard->size, err);
    error_set(err, cause,
              "this shard has the wrong SHA-256 digest: it is corrupted, or stale, from another "
              "conversion");
    set_remedy(err, RESTORE_REMEDY "\nIf you changed it on purpose, remove the \"tf2js\" member "
                                   "from model.json.");
    return with_context(err, "%s", path);
}

bool check_digests(const struct model_json *json, enum cause cause, const struct limits *limits,
                   struct pool *pool, struct diagnostic *err)
{
    int count = json->manifest.has_record ? json->manifest.shards.count : 0;
    struct digest_check check = {json, limits, xcalloc((size_t)count, sizeof *check.shards)};
    bool ok = true;

    parallel_for(pool, count, 1, hash_shards, &check);
    for (int i = 0; ok && i < count; i++) {
        char *path = path_join(json->folder, json->manifest.shards.items[i].path);

        ok = check_digest(&check, i, path, cause, err);
        free(path);
    }
    free(check.shards);
    return ok;
}
