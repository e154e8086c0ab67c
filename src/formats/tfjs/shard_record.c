/*
 * The "tf2js" member of model.json, with the size and digest of each shard. Every visitor downloads
 * it, so it repeats neither a size nor a digest that is a shard's name already.
 */
#include "base/path.h"
#include "formats/tfjs/manifest.h"

enum { RECORD_VERSION = 1, ORDER_DIGITS = 16 };

/* Of the base names, so that the shards may be moved to a folder of their own. */
static struct digest order_digest(const struct manifest *manifest)
{
    SHA256_CTX hash;

    SHA256_Init(&hash);
    for (int i = 0; i < manifest->shards.count; i++) {
        const char *name = path_base(manifest->shards.items[i].path);

        SHA256_Update(&hash, name, strlen(name));
        SHA256_Update(&hash, "\n", 1);
    }

    struct digest digest = sha256_finish(&hash);

    digest.text[ORDER_DIGITS] = '\0';
    return digest;
}

static bool read_sizes(struct manifest *manifest, const cJSON *runs)
{
    int next = 0;

    json_for_each_item (run, runs) {
        const cJSON *first = json_first(run, cJSON_Array);
        int64_t size, count;

        if (!json_to_int(first, &size) || !json_to_int(first->next, &count) || size < 0 ||
            count > manifest->shards.count - next)
            return false;
        for (; count > 0; count--)
            manifest->shards.items[next++].size = (uint64_t)size;
    }
    return next == manifest->shards.count;
}

static bool read_digests(struct manifest *manifest, const cJSON *list)
{
    const cJSON *item = json_first(list, cJSON_Array);

    for (int i = 0; i < manifest->shards.count; i++, item = item ? item->next : NULL) {
        struct manifest_shard *shard = &manifest->shards.items[i];
        const char *text = list ? cJSON_GetStringValue(item) : path_base(shard->path);

        if (!text || !starts_with_digest(text))
            return false;
        memcpy(shard->digest.text, text, DIGEST_DIGITS);
    }
    return true;
}

void shard_record_read(struct manifest *manifest, const cJSON *record, const char *file,
                       struct diagnostics *found)
{
    const char *order = json_string(record, "order");
    int64_t version;

    if (!json_to_int(json_member(record, "version"), &version) || version != RECORD_VERSION) {
        add_warning(found, file, "its \"tf2js\" record is not of version %d, and is ignored",
                    RECORD_VERSION);
        diagnose_remedy(found, "A newer tf2js may read it.");
        return;
    }
    manifest->has_gzip = cJSON_IsTrue(json_member(record, "gzip"));
    manifest->has_record = order && streq(order, order_digest(manifest).text) &&
                           read_sizes(manifest, json_member(record, "sizes")) &&
                           read_digests(manifest, json_member(record, "sha256"));
    if (manifest->has_record)
        return;
    add_error(found, CAUSE_INPUT, file,
              "weightsManifest does not list the shards that were written, in their order");
    diagnose_remedy(found, "model.json was edited. Undo that, or convert the model again. If the "
                           "edit is right, remove its \"tf2js\" member.");
}

static void write_sizes(const struct manifest *manifest, struct text *out)
{
    const struct manifest_shard *shards = manifest->shards.items;

    json_add_raw(out, "\"sizes\":[");
    for (int first = 0, end = 0; first < manifest->shards.count; first = end) {
        while (end < manifest->shards.count && shards[end].size == shards[first].size)
            end++;
        json_add_raw(out, "[");
        json_add_int(out, (int64_t)shards[first].size);
        json_add_int(out, end - first);
        text_add(out, "]");
    }
    text_add(out, "]");
}

static bool is_named_by_content(const struct manifest *manifest)
{
    for (int i = 0; i < manifest->shards.count; i++)
        if (!starts_with(manifest->shards.items[i].path, manifest->shards.items[i].digest.text))
            return false;
    return true;
}

void shard_record_write(const struct manifest *manifest, struct text *out)
{
    json_add_raw(out, "\"tf2js\":{\"version\":");
    json_add_int(out, RECORD_VERSION);
    json_add_member(out, "order", order_digest(manifest).text);
    write_sizes(manifest, out);
    if (!is_named_by_content(manifest)) {
        json_add_raw(out, "\"sha256\":[");
        for (int i = 0; i < manifest->shards.count; i++)
            json_add_string(out, manifest->shards.items[i].digest.text);
        text_add(out, "]");
    }
    if (manifest->has_gzip)
        json_add_raw(out, "\"gzip\":true");
    text_add(out, "}");
}
