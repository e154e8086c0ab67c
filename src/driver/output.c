/* Writes and publishes the output folder of `convert`: a graph or layers model, and its loader. */
#include "base/buffer.h"
#include "base/json.h"
#include "driver/conversion.h"

static bool read_metadata(tf2js_job *job, int index, struct write_options *writing)
{
    const char *name, *path;

    if (!option_pair(job, OPT_METADATA, index, &name, &path))
        return false;
    enter_stage(job, STAGE_READING, path);

    struct buffer *file = buffer_open(path, &job->limits, &job->err);

    if (!file)
        return false;

    cJSON *value = json_parse((const char *)file->data, file->size, &job->err);

    buffer_release(file);
    if (!value)
        return with_context(&job->err, "%s", path);

    char *text = json_print(value, false);

    vec_push(&writing->metadata, (struct user_metadata){name, arena_strdup(&job->arena, text)});
    free(text);
    cJSON_Delete(value);
    return true;
}

bool output_take_options(tf2js_job *job, struct write_options *writing)
{
    int shards = SHARDS_STABLE;

    *writing = (struct write_options){
        .shard_size = DEFAULT_SHARD_SIZE,
        .split_by_layer = has_option(job, OPT_SPLIT_BY_LAYER),
        .gzip = has_option(job, OPT_GZIP),
        .keep_old_shards = has_option(job, OPT_KEEP_OLD_SHARDS),
        .sync = has_option(job, OPT_SYNC),
        .limits = &job->limits,
        .pool = job->pool,
        .progress = &job->progress,
        .diagnostics = &job->diagnostics,
    };
    if (!option_size(job, OPT_SHARD_SIZE, &writing->shard_size) ||
        !option_choice(job, OPT_SHARDS, &shards))
        return false;
    if (writing->shard_size == 0)
        return bad_usage(&job->err, OPTION("shard-size") " must be at least 1 byte");
    writing->shards = shards;
    for (int i = 0; i < job->values[OPT_METADATA].count; i++)
        if (!read_metadata(job, i, writing))
            return false;
    return true;
}

/* With these keys in its metadata, predict() returns an object keyed by output name. */
static void name_results(tf2js_job *job, struct write_options *writing, const struct module *module)
{
    const name_vec *names = &module->main->result_names;
    struct text keys = {0};

    json_add_raw(&keys, "[");
    for (int i = 0; i < names->count; i++)
        json_add_string(&keys, names->items[i]);
    text_add(&keys, "]");
    vec_push(&writing->metadata,
             (struct user_metadata){"structuredOutputKeys",
                                    arena_strdup(&job->arena, text_string(&keys))});
    text_free(&keys);
}

bool output_open(tf2js_job *job, struct conversion *c)
{
    enter_stage(job, STAGE_WRITING, NULL);
    c->writing.source_files = c->source.info.files;
    c->writing.source_file_count = c->source.info.file_count;
    c->writing.generated_by = c->source.info.producer;
    if (has_option(job, OPT_NAMED_RESULTS))
        name_results(job, &c->writing, c->pass.module);
    c->staging = staging_open(job->operands[1], &c->writing, &job->err);
    job->unpublished = c->staging;
    return c->staging != NULL;
}

static bool translate_to_layers(tf2js_job *job, struct conversion *c)
{
    static const enum option for_graphs[] = {OPT_INPUTS, OPT_OUTPUTS,      OPT_SET,
                                             OPT_STATE,  OPT_OPTIMIZE_FOR, OPTION_COUNT};
    struct layers_options chosen = {job->target, job->support.required, &job->limits,
                                    &job->diagnostics};

    if (!c->source.info.keras) {
        error_set(&job->err, CAUSE_UNSUPPORTED, "%s: a %s has no layers to write", c->source.path,
                  model_format_name(c->source.info.format));
        return with_remedy(
            &job->err,
            "Convert with " OPTION_IS(
                "to", "graph") ", or save the model from Keras as a .keras or .h5 file.");
    }
    if (!forbid_options(job, for_graphs, "works only with " OPTION_IS("to", "graph")))
        return false;
    c->layers = layers_model_from_keras(c->source.info.keras, &chosen, &job->err);
    if (c->layers)
        c->backends = layers_model_backends(c->layers);
    return source_conclude(job, &c->source, c->layers != NULL);
}

bool output_write(tf2js_job *job, struct conversion *c)
{
    enter_stage(job, STAGE_WRITING, NULL);
    if (c->kind == TO_LAYERS)
        return (c->layers || translate_to_layers(job, c)) &&
               write_layers_model(c->staging, c->layers, &c->written, &job->err);
    add_aliases(written_module(c)->main, &c->source.info.aliases);
    if (write_graph_model(c->staging, written_module(c), &c->written, &job->err))
        return true;
    return !is_fatal(&job->err) && source_conclude(job, &c->source, false);
}

bool output_publish(tf2js_job *job, struct conversion *c)
{
    const char *folder = job->operands[1];
    bool has_loader = has_option(job, OPT_LOADER);

    enter_stage(job, STAGE_WRITING, NULL);
    c->loader.backends = c->backends;
    job->has_published = (!has_loader || loader_stage(c->staging, folder, &c->loader, &job->err)) &&
                         check_not_cancelled(&job->limits, &job->err) &&
                         staging_publish(c->staging, &job->err);
    if (job->has_published && !has_loader)
        loader_remove(folder, &job->diagnostics);
    return job->has_published;
}

void output_close(tf2js_job *job, struct conversion *c)
{
    job->unpublished = NULL;
    staging_close(c->staging);
    layers_model_free(c->layers);
    vec_free(&c->loader.labels.names);
    vec_free(&c->writing.metadata);
    vec_free(&c->writing.quantized);
}
