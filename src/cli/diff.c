/* tf2js diff OLD NEW */
#include "check/check.h"
#include "cli/cli.h"

static void describe_shards(struct cli *cli, const struct download *download)
{
    cJSON *list = cJSON_AddArrayToObject(cli->json, "changed_shards");
    int overwritten = 0;

    for (int i = 0; i < download->shards.count; i++) {
        const struct changed_shard *shard = &download->shards.items[i];
        cJSON *object = cJSON_CreateObject();

        say(cli, "%-9s %s, %s", shard->keeps_name ? "Changed" : "New", shard->path,
            size_label(shard->size).text);
        cJSON_AddItemToObject(object, "path", json_text(shard->path));
        cJSON_AddNumberToObject(object, "bytes", (double)shard->size);
        cJSON_AddBoolToObject(object, "keeps_name", shard->keeps_name);
        cJSON_AddItemToArray(list, object);
        overwritten += shard->keeps_name;
    }
    if (overwritten == 0)
        return;
    add_warning(
        &cli->diagnostics, cli->args.operands.items[1],
        "%d shard%s changed under an unchanged name, so a cache may mix old and new weights",
        overwritten, plural(overwritten));
    diagnose_remedy(&cli->diagnostics,
                    "Convert with --shards stable, or serve each version from its own folder.");
}

static void describe_download(struct cli *cli, const struct download *download)
{
    uint64_t bytes = download->json_bytes + download->shard_bytes;

    cJSON_AddNumberToObject(cli->json, "download_bytes", (double)bytes);
    cJSON_AddNumberToObject(cli->json, "json_bytes", (double)download->json_bytes);
    cJSON_AddNumberToObject(cli->json, "shard_bytes", (double)download->shard_bytes);
    cJSON_AddNumberToObject(cli->json, "total_bytes", (double)download->total_bytes);
    cJSON_AddNumberToObject(cli->json, "shards", download->shard_count);
    if (download->json_bytes > 0)
        say(cli, "Changed   model.json, %s", size_label(download->json_bytes).text);
    describe_shards(cli, download);
    say(cli, "Download  %s of %s; %d of %d shard%s", size_label(bytes).text,
        size_label(download->total_bytes).text, download->shards.count, download->shard_count,
        plural(download->shard_count));
}

bool command_diff(struct cli *cli)
{
    const char *const *paths = cli->args.operands.items;
    struct download download;
    bool ok = measure_download(paths[0], paths[1], cli->pool, &download, &cli->err);

    if (ok)
        describe_download(cli, &download);
    download_free(&download);
    return ok;
}
