#include "readers/keras/archive_files.h"

#include "base/path.h"
#include "keras/config.h"

bool archive_has(const struct archive_files *files, const char *name)
{
    if (files->zip)
        return zip_archive_has(files->zip, name);

    char *path = path_join(files->folder, name);
    bool exists = path_is_file(path);

    free(path);
    return exists;
}

bool archive_is_sharded(const struct archive_files *files)
{
    return !archive_has(files, KERAS_WEIGHTS_NAME) && archive_has(files, KERAS_SHARDS_NAME);
}

/* Assets and shards end up in the output, so a link must not pull another file in. */
static bool check_is_inside(const struct archive_files *files, const char *name, const char *path,
                            struct diagnostic *err)
{
    char *config = path_join(files->folder, "config.json");
    bool is_standard = is_one_of(name, "config.json metadata.json " KERAS_WEIGHTS_NAME);
    bool is_linked = !is_standard && path_links_outside(path, config);

    free(config);
    if (!path_stays_inside(name))
        return bad_input(err, "it names the file %s, which lies outside its folder", name);
    if (!is_linked)
        return true;
    error_set(err, CAUSE_INPUT, "%s is a link to a file outside the model's folder", name);
    return with_remedy(err, LINK_REMEDY);
}

bool archive_read(const struct archive_files *files, const char *name, struct zip_entry *entry,
                  struct diagnostic *err)
{
    if (files->zip)
        return zip_archive_read(files->zip, name, files->limits, entry, err);

    char *path = path_join(files->folder, name);
    struct buffer *file = check_is_inside(files, name, path, err) && path_refuse_pipe(path, err)
                              ? buffer_open(path, files->limits, err)
                              : NULL;

    free(path);
    *entry = (struct zip_entry){file, 0, file ? file->size : 0};
    return file != NULL;
}

cJSON *archive_read_json(const struct archive_files *files, const char *name,
                         struct diagnostic *err)
{
    struct zip_entry entry;

    if (!archive_read(files, name, &entry, err))
        return NULL;

    cJSON *json = config_parse((char *)entry.buffer->data + entry.offset, entry.size, err);

    buffer_release(entry.buffer);
    if (!json)
        error_add_context(err, "%s", name);
    return json;
}

static bool read_shard(const struct archive_files *files, const char *name, hdf5_vec *shards,
                       struct diagnostic *err)
{
    struct zip_entry entry;

    if (!archive_read(files, name, &entry, err))
        return false;

    struct hdf5_file *file = hdf5_read(entry.buffer, entry.offset, entry.size, files->limits, err);

    buffer_release(entry.buffer);
    if (!file)
        return with_context(err, "%s", name);
    vec_push(shards, file);
    return true;
}

/* The map gives each layer's folder the name of a shard, or a list of them. */
static bool read_mapped_shards(const struct archive_files *files, const cJSON *map,
                               hdf5_vec *shards, struct diagnostic *err)
{
    struct strmap seen = {0};
    bool ok = cJSON_IsObject(map) || bad_input(err, KERAS_SHARDS_NAME " has no weight_map");

    json_for_each_member (entry, map) {
        bool is_list = cJSON_IsArray(entry);

        for (const cJSON *name = is_list ? entry->child : entry; ok && name;
             name = is_list ? name->next : NULL) {
            if (!cJSON_IsString(name))
                ok = bad_input(err, KERAS_SHARDS_NAME " names no file for %s", entry->string);
            else if (!strmap_put(&seen, name->valuestring, (void *)name))
                ok = read_shard(files, name->valuestring, shards, err);
        }
    }
    strmap_free(&seen);
    return ok;
}

bool archive_read_weights(const struct archive_files *files, hdf5_vec *shards,
                          struct diagnostic *err)
{
    if (!archive_is_sharded(files))
        return read_shard(files, KERAS_WEIGHTS_NAME, shards, err);

    cJSON *index = archive_read_json(files, KERAS_SHARDS_NAME, err);
    bool ok = index && read_mapped_shards(files, json_member(index, "weight_map"), shards, err);

    cJSON_Delete(index);
    return ok;
}
