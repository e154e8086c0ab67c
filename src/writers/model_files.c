#include "writers/model_files.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "base/mention.h"
#include "formats/sha256.h"
#include "formats/tfjs/model_json.h"
#include "writers/shard_plan.h"
#include "writers/staging.h"
#include "writers/weight_stream.h"

enum { LONGEST_JSON = (512 << 20) - 24 }; /* the longest string that V8 makes */

struct shard_job {
    const char *name; /* until its digest is known */
    uint64_t offset, size;
    struct digest digest;
};

struct model_writer {
    struct staging *staging;
    const struct write_options *options;
    const struct model_files *model;
    struct manifest manifest;
    struct weight_stream *stream;
    struct shard_job *jobs;
    uint64_t total_bytes;

    pthread_t main_thread;
    _Atomic uint64_t written_bytes;
    atomic_bool failed;
    struct diagnostic *err; /* belongs to the thread that sets `failed` */
};

/* Returns the quantization of each of the model's weights. The caller frees the array. */
static struct quant_params *find_quant_params(const struct model_writer *writer)
{
    const struct model_files *model = writer->model;
    struct quant_params *found = xcalloc((size_t)model->weights.count, sizeof *found);
    struct strmap by_constant = {0};

    for (int i = 0; i < writer->options->quantized.count; i++) {
        struct quantized_constant *entry = &writer->options->quantized.items[i];

        if (entry->constant->dtype == DT_FLOAT)
            strmap_put_bytes(&by_constant, &entry->constant, sizeof(void *), &entry->quant);
    }
    for (int i = 0; i < model->weights.count; i++) {
        const struct quant_params *chosen =
            strmap_get_bytes(&by_constant, &model->weights.items[i].constant, sizeof(void *));

        found[i] = chosen ? *chosen : model->weights.items[i].constant->stored_as;
    }
    strmap_free(&by_constant);
    return found;
}

static void add_weight(struct model_writer *writer, const struct planned_weight *planned,
                       const struct quant_params *quant)
{
    const struct constant *constant = writer->model->weights.items[planned->index].constant;

    vec_push(&writer->manifest.weights,
             (struct manifest_weight){planned->name, constant->dtype, constant->shape, *quant,
                                      planned->group, false});
    weight_stream_add(writer->stream, constant, quant, planned->size);
    writer->manifest.group_count = planned->group + 1;
}

static void add_shards(struct model_writer *writer, const planned_shard_vec *shards)
{
    writer->jobs = xcalloc((size_t)shards->count, sizeof *writer->jobs);
    for (int i = 0; i < shards->count; i++) {
        struct shard_job *job = &writer->jobs[i];

        job->name =
            staging_register(writer->staging, arena_format(&writer->staging->arena, "%d.part", i));
        job->offset = writer->total_bytes;
        job->size = shards->items[i].size;
        writer->total_bytes += job->size;
        vec_push(&writer->manifest.shards,
                 (struct manifest_shard){.group = shards->items[i].group, .size = job->size});
    }
}

static bool lay_out(struct model_writer *writer)
{
    int count = writer->model->weights.count;
    struct planned_weight *planned = xcalloc((size_t)count, sizeof *planned);
    struct quant_params *chosen = find_quant_params(writer);
    planned_shard_vec shards = {0};
    bool ok = true;

    for (int i = 0; ok && i < count; i++) {
        const struct named_weight *weight = &writer->model->weights.items[i];

        planned[i] = (struct planned_weight){.name = weight->name, .index = i};
        ok = stored_size(weight->constant, chosen[i].kind, &planned[i].size, writer->err);
    }
    ok = ok && plan_shards(planned, count, writer->options, &shards, writer->err);
    for (int i = 0; ok && i < count; i++)
        add_weight(writer, &planned[i], &chosen[planned[i].index]);
    add_shards(writer, &shards);
    vec_free(&shards);
    free(chosen);
    free(planned);
    return ok;
}

static bool write_shard(struct model_writer *writer, struct shard_job *job, uint8_t *chunk,
                        struct diagnostic *err)
{
    struct staged_file file;
    SHA256_CTX hash;
    bool ok =
        staged_file_open(&file, writer->staging, job->name, job->size, writer->options->gzip, err);

    SHA256_Init(&hash);
    for (uint64_t done = 0; ok && done < job->size; done += STREAM_CHUNK) {
        size_t size = (size_t)MIN(job->size - done, STREAM_CHUNK);

        ok = staging_may_go_on(writer->staging, err) &&
             weight_stream_read(writer->stream, job->offset + done, size, chunk, err) &&
             staged_file_write(&file, chunk, size, err);
        if (ok)
            SHA256_Update(&hash, chunk, size);
    }
    job->digest = sha256_finish(&hash);
    return staged_file_close(&file, ok, err);
}

static void write_shards(void *context, int64_t begin, int64_t end)
{
    struct model_writer *writer = context;
    uint8_t *chunk = xaligned(STREAM_CHUNK);
    struct diagnostic err;

    for (int64_t i = begin; i < end && !writer->failed; i++) {
        if (!write_shard(writer, &writer->jobs[i], chunk, &err) &&
            !atomic_exchange(&writer->failed, true))
            *writer->err = err;
        writer->written_bytes += writer->jobs[i].size;
        if (pthread_equal(pthread_self(), writer->main_thread))
            progress_update(writer->options->progress, "Writing", writer->written_bytes,
                            writer->total_bytes);
    }
    free(chunk);
}

/* Equal shards get a number each, since tf.io.browserFiles refuses a repeated name. */
static void name_by_content(struct model_writer *writer, name_vec *names)
{
    struct staging *staging = writer->staging;
    struct strmap copies = {0};

    for (int i = 0; i < writer->manifest.shards.count; i++) {
        const char *digest = writer->jobs[i].digest.text;
        int *count = strmap_get(&copies, digest);

        if (!count) {
            count = arena_alloc(&staging->arena, 1, sizeof *count);
            strmap_put(&copies, digest, count);
        }

        const char *suffix = ++*count > 1 ? arena_format(&staging->arena, "-%d", *count) : "";

        vec_push(names, staging_register(
                            staging, arena_format(&staging->arena, "%s%s.bin", digest, suffix)));
    }
    strmap_free(&copies);
}

static void name_by_position(struct model_writer *writer, name_vec *names)
{
    const struct manifest_shard *shards = writer->manifest.shards.items;
    struct staging *staging = writer->staging;

    for (int i = 0, first = 0, end = 0; i < writer->manifest.shards.count; i++) {
        if (i == end)
            first = i;
        while (end < writer->manifest.shards.count && shards[end].group == shards[i].group)
            end++;

        const char *name = arena_format(&staging->arena, "group%d-shard%dof%d.bin",
                                        shards[i].group + 1, i - first + 1, end - first);

        vec_push(names, staging_register(staging, name));
    }
}

static bool name_shards(struct model_writer *writer)
{
    struct staging *staging = writer->staging;

    if (writer->options->shards == SHARDS_FIXED)
        name_by_position(writer, &staging->shards);
    else
        name_by_content(writer, &staging->shards);
    for (int i = 0; i < staging->shards.count; i++) {
        const char *from = writer->jobs[i].name, *to = staging->shards.items[i];

        if (renameat(staging->fd, from, staging->fd, to) != 0 ||
            (writer->options->gzip &&
             renameat(staging->fd, staged_gzip_name(from), staging->fd, staged_gzip_name(to)) != 0))
            return failed_system(writer->err, "%s: cannot write the model", staging->folder);
    }
    return true;
}

static void add_metadata(const struct write_options *options, struct text *out)
{
    if (options->metadata.count == 0)
        return;
    json_add_raw(out, "\"userDefinedMetadata\":{");
    for (int i = 0; i < options->metadata.count; i++) {
        json_add_key(out, options->metadata.items[i].name);
        json_add_raw(out, options->metadata.items[i].json);
    }
    text_add(out, "}");
}

static bool write_json(struct model_writer *writer, const char *name, const name_vec *shards,
                       bool gzip, uint64_t *size)
{
    struct text out = {0};

    for (int i = 0; i < shards->count; i++) {
        writer->manifest.shards.items[i].path = shards->items[i];
        writer->manifest.shards.items[i].digest = writer->jobs[i].digest;
    }
    writer->manifest.has_gzip = gzip;
    text_add(&out, "{");
    json_add_member(&out, "format", writer->model->format);
    if (writer->options->generated_by)
        json_add_member(&out, "generatedBy", writer->options->generated_by);
    json_add_member(&out, "convertedBy", "tf2js " TF2JS_VERSION);
    add_metadata(writer->options, &out);
    if (writer->options->interface) {
        json_add_key(&out, INTERFACE_MEMBER);
        json_add_raw(&out, writer->options->interface);
    }
    json_add_raw(&out, writer->model->members);
    manifest_write(&writer->manifest, &out);
    text_add(&out, "}\n");

    bool ok = staging_write(writer->staging, name, out.data, out.size, gzip, writer->err);

    *size = out.size;
    text_free(&out);
    return ok;
}

static bool takes_existing_name(const struct staging *staging)
{
    for (int i = 0; i < staging->shards.count; i++)
        if (faccessat(staging->folder_fd, staging->shards.items[i], F_OK, 0) == 0)
            return true;
    return false;
}

/* Stages the interim model of publish.c. Without hard links, shards are overwritten in use. */
static bool stage_interim_model(struct model_writer *writer)
{
    struct staging *staging = writer->staging;
    name_vec *names = &staging->interim_shards;
    uint64_t size;

    if (writer->options->shards != SHARDS_FIXED || !takes_existing_name(staging))
        return true;
    name_by_content(writer, names);
    for (int i = 0; i < names->count; i++) {
        if (linkat(staging->fd, staging->shards.items[i], staging->fd, names->items[i], 0) == 0)
            continue;
        if (i > 0 || (errno != EPERM && errno != ENOTSUP && errno != ENOSYS))
            return failed_system(writer->err, "%s: cannot write the model", staging->folder);
        names->count = 0;
        return true;
    }
    return write_json(writer, INTERIM_JSON_NAME, names, false, &size);
}

static void warn_of_sizes(const struct model_writer *writer, uint64_t json_bytes)
{
    struct diagnostics *found = writer->options->diagnostics;

    manifest_review_sizes(&writer->manifest, NULL, found);
    if (json_bytes > LONGEST_JSON)
        add_warning(found, NULL, "model.json takes %s, more than Chrome can parse",
                    size_label(json_bytes).text);
    if (writer->options->shard_size > INT32_MAX && writer->total_bytes > INT32_MAX) {
        add_warning(found, NULL, "many browsers cannot load a shard above 2 GiB");
        diagnose_remedy(found, "Give a smaller " OPTION("shard-size") ".");
    }
}

bool write_model_files(struct staging *staging, const struct model_files *model,
                       struct write_summary *summary, struct diagnostic *err)
{
    struct model_writer writer = {.staging = staging,
                                  .options = staging->options,
                                  .model = model,
                                  .stream = weight_stream_new(model->weights.count),
                                  .main_thread = pthread_self(),
                                  .err = err};

    staging_drop_model(staging);

    bool ok = lay_out(&writer);

    if (ok)
        parallel_for(writer.options->pool, writer.manifest.shards.count, 1, write_shards, &writer);
    ok = ok && !writer.failed && name_shards(&writer) && stage_interim_model(&writer) &&
         write_json(&writer, MODEL_JSON_NAME, &staging->shards, writer.options->gzip,
                    &summary->json_bytes);
    if (ok && writer.options->diagnostics)
        warn_of_sizes(&writer, summary->json_bytes);
    summary->weight_bytes = writer.total_bytes;
    summary->quantized_count = 0;
    for (int i = 0; i < writer.manifest.weights.count; i++)
        summary->quantized_count += writer.manifest.weights.items[i].quant.kind != PRECISION_FULL;
    summary->weight_count = model->weights.count;
    summary->shard_count = writer.manifest.shards.count;
    weight_stream_free(writer.stream);
    manifest_free(&writer.manifest);
    free(writer.jobs);
    return ok;
}
