/* The command `diff`. */
#include "check/check.h"
#include "driver/job.h"

static void report_shards(tf2js_job *job, const struct download *download)
{
    cJSON *list = put_array(job->report, "changed_shards");
    int overwritten = 0;

    for (int i = 0; i < download->shards.count; i++) {
        const struct changed_shard *shard = &download->shards.items[i];
        cJSON *object = put_object(list, NULL);

        put_text(object, "path", shard->path);
        put_number(object, "bytes", shard->size);
        put_bool(object, "keeps_name", shard->keeps_name);
        overwritten += shard->keeps_name;
    }
    if (overwritten == 0)
        return;
    add_warning(
        &job->diagnostics, job->operands[1],
        "%d shard%s changed under an unchanged name, so a cache may mix old and new weights",
        overwritten, plural(overwritten));
    diagnose_remedy(&job->diagnostics,
                    "Convert with " OPTION_IS(
                        "shards", "stable") ", or serve each version from its own folder.");
}

static void report_download(tf2js_job *job, const struct download *download)
{
    uint64_t bytes = download->json_bytes + download->shard_bytes;

    put_number(job->report, "download_bytes", bytes);
    put_number(job->report, "json_bytes", download->json_bytes);
    put_number(job->report, "shard_bytes", download->shard_bytes);
    put_number(job->report, "total_bytes", download->total_bytes);
    put_number(job->report, "shards", download->shard_count);
    report_shards(job, download);
}

bool command_diff(tf2js_job *job)
{
    struct download download;

    enter_stage(job, STAGE_READING,
                arena_format(&job->arena, "%s and %s", job->operands[0], job->operands[1]));

    bool ok = diff_models(job->operands[0], job->operands[1], &job->limits, job->pool, &download,
                          &job->err);

    if (ok)
        report_download(job, &download);
    download_free(&download);
    return ok;
}
