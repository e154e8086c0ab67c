#include "cli/write_options.h"

#include "base/buffer.h"
#include "formats/json.h"

static bool read_metadata(struct cli *cli, int index, struct write_options *writing)
{
    const char *name, *path;

    if (!option_pair(&cli->args, OPT_METADATA, index, &name, &path, &cli->err))
        return false;

    struct buffer *file = buffer_open(path, &cli->limits, &cli->err);

    if (!file)
        return false;

    cJSON *value = json_parse((const char *)file->data, file->size, &cli->err);

    buffer_release(file);
    if (!value)
        return with_context(&cli->err, "%s", path);

    char *text = cJSON_PrintUnformatted(value);

    vec_push(&writing->metadata,
             (struct user_metadata){name, arena_strdup(&cli->args.arena, text)});
    free(text);
    cJSON_Delete(value);
    return true;
}

bool write_options_take(struct cli *cli, struct write_options *writing)
{
    const struct args *args = &cli->args;
    int shards = SHARDS_STABLE;

    *writing = (struct write_options){
        .shard_size = DEFAULT_SHARD_SIZE,
        .split_by_layer = has_option(args, OPT_SPLIT_BY_LAYER),
        .gzip = has_option(args, OPT_GZIP),
        .keep_old_shards = has_option(args, OPT_KEEP_OLD_SHARDS),
        .sync = has_option(args, OPT_SYNC),
        .pool = cli->pool,
        .progress = &cli->progress,
        .diagnostics = &cli->diagnostics,
    };
    if (!option_size(args, OPT_SHARD_SIZE, &writing->shard_size, &cli->err) ||
        !option_choice(args, OPT_SHARDS, &shards, &cli->err))
        return false;
    if (writing->shard_size == 0)
        return bad_usage(&cli->err, "--shard-size must be at least 1 byte");
    writing->shards = shards;
    for (int i = 0; i < args->values[OPT_METADATA].count; i++)
        if (!read_metadata(cli, i, writing))
            return false;
    return true;
}

void write_options_fit(struct cli *cli, struct write_options *writing, const struct module *module)
{
    const name_vec *names = &module->main->result_names;
    struct text keys = {0};

    if (!has_option(&cli->args, OPT_NAMED_RESULTS))
        return;
    json_add_raw(&keys, "[");
    for (int i = 0; i < names->count; i++)
        json_add_string(&keys, names->items[i]);
    text_add(&keys, "]");
    vec_push(&writing->metadata,
             (struct user_metadata){"structuredOutputKeys",
                                    arena_strdup(&cli->args.arena, text_string(&keys))});
    text_free(&keys);
}

void write_options_free(struct write_options *writing)
{
    vec_free(&writing->metadata);
    vec_free(&writing->encodings);
}
