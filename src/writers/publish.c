/*
 * Puts a staged model in place, so that the folder holds a whole model at every instant.
 *
 * Shards go in first, and renaming model.json commits. If they would overwrite shards that are in
 * use, an interim model.json commits instead, which lists the same shards under other names.
 *
 * Before anything moves, a journal lists the files that may be left over. Whatever happens, a sweep
 * then removes those that model.json does not use: at once, or at the start of the next run.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/mention.h"
#include "formats/tfjs/model_json.h"
#include "writers/staging.h"

#define JOURNAL_NAME "journal"        /* in the staging area */
#define KEPT_NAME ".tf2js-old-shards" /* in the folder: what keep_old_shards has spared */
#define JSON_GZIP_NAME MODEL_JSON_NAME ".gz"

/* The names live in the staging area's arena. */
struct file_set {
    name_vec names;
    struct strmap members;
};

/* The files of the model that is in the folder. */
struct current_model {
    struct file_set used, ours;
    bool is_unreadable; /* then no file can be known to be unused */
    bool has_gzip;
};

static bool set_has(const struct file_set *set, const char *name)
{
    return strmap_get(&set->members, name) != NULL;
}

static void set_add(struct staging *staging, struct file_set *set, const char *name)
{
    if (set_has(set, name))
        return;

    char *copy = arena_strdup(&staging->arena, name);

    vec_push(&set->names, copy);
    strmap_put(&set->members, copy, copy);
}

static void set_add_shard(struct staging *staging, struct file_set *set, const char *name,
                          bool gzip)
{
    set_add(staging, set, name);
    if (gzip)
        set_add(staging, set, arena_format(&staging->arena, "%s.gz", name));
}

static void set_free(struct file_set *set)
{
    vec_free(&set->names);
    strmap_free(&set->members);
}

static bool exists(int folder_fd, const char *name)
{
    struct stat status;

    return fstatat(folder_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 || errno != ENOENT;
}

/* Only files named like shards are ever removed, since lists and manifests can be edited. */
static bool is_shard_name(const char *name)
{
    return (starts_with_digest(name) || starts_with(name, "group")) && !strpbrk(name, "/\n") &&
           (ends_with(name, ".bin") || ends_with(name, ".bin.gz"));
}

static bool read_current_model(struct staging *staging, struct current_model *model,
                               struct diagnostic *err)
{
    struct diagnostic unread;

    *model = (struct current_model){0};
    if (!exists(staging->folder_fd, MODEL_JSON_NAME))
        return true;

    struct model_json *json = model_json_read(staging->folder, staging->options->limits, &unread);

    model->is_unreadable = !json;
    if (!json && err)
        *err = unread;
    if (!json)
        return !is_fatal(&unread);
    model->has_gzip = json->manifest.has_gzip;
    for (int i = 0; i < json->manifest.shards.count; i++) {
        const struct manifest_shard *shard = &json->manifest.shards.items[i];

        set_add_shard(staging, &model->used, path_base(shard->path), model->has_gzip);
        if (json->manifest.has_record && is_shard_name(shard->path))
            set_add_shard(staging, &model->ours, shard->path, model->has_gzip);
    }
    model_json_free(json);
    return true;
}

static void current_model_free(struct current_model *model)
{
    set_free(&model->used);
    set_free(&model->ours);
}

/* A list has a name on each line. A missing one is empty. */
static bool read_list(struct staging *staging, const char *folder, const char *name,
                      struct file_set *set, struct diagnostic *err)
{
    const char *path = arena_format(&staging->arena, "%s/%s", folder, name);

    if (!exists(AT_FDCWD, path))
        return true;

    struct buffer *file = buffer_open(path, NULL, err);

    if (!file)
        return false;

    char *line = arena_strndup(&staging->arena, (const char *)file->data, file->size);

    buffer_release(file);
    for (char *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        if (is_shard_name(line))
            set_add(staging, set, line);
    }
    return true;
}

static bool failed_to_publish(const struct staging *staging, const char *name,
                              struct diagnostic *err)
{
    return failed_system(err, "%s: cannot put %s in place", staging->folder, name);
}

static bool write_list(struct staging *staging, const struct file_set *set, int folder_fd,
                       const char *name, struct diagnostic *err)
{
    struct text list = {0};

    for (int i = 0; i < set->names.count; i++)
        text_addf(&list, "%s\n", set->names.items[i]);

    bool ok = staging_write(staging, "list", list.data, list.size, false, err) &&
              (renameat(staging->fd, "list", folder_fd, name) == 0 ||
               failed_to_publish(staging, name, err));

    text_free(&list);
    return ok;
}

/* Removes the listed files that are not in use. Returns false if one would not go. */
static bool sweep(const struct staging *staging, const struct file_set *listed,
                  const struct file_set *used)
{
    bool ok = true;

    for (int i = 0; i < listed->names.count; i++)
        if (!set_has(used, listed->names.items[i]) &&
            unlinkat(staging->folder_fd, listed->names.items[i], 0) != 0 && errno != ENOENT)
            ok = false;
    return ok;
}

bool staging_recover(struct staging *staging, struct diagnostic *err)
{
    struct file_set journal = {0};
    struct current_model model = {0};
    bool ok = read_list(staging, staging->path, JOURNAL_NAME, &journal, err) &&
              (journal.names.count == 0 || read_current_model(staging, &model, err));

    if (ok && (model.is_unreadable || sweep(staging, &journal, &model.used)))
        unlinkat(staging->fd, JOURNAL_NAME, 0);
    current_model_free(&model);
    set_free(&journal);
    return ok;
}

struct publication {
    struct staging *staging;
    struct current_model old;
    struct file_set files; /* the new model's shards, and their compressed copies */
    struct file_set journal, kept;
    bool *is_in_place; /* for each of `files` */
    bool is_committed;
};

static bool have_same_bytes(int a, int b)
{
    char chunks[2][32 << 10];

    for (;;) {
        ssize_t got = read(a, chunks[0], sizeof chunks[0]);

        if (got < 0 || read(b, chunks[1], sizeof chunks[1]) != got ||
            memcmp(chunks[0], chunks[1], (size_t)got) != 0)
            return false;
        if (got == 0)
            return true;
    }
}

/* Marks the files that are in place already. They keep their dates, and so their ETags. */
static void compare_files(void *context, int64_t begin, int64_t end)
{
    struct publication *pub = context;

    for (int64_t i = begin; i < end; i++) {
        const char *name = pub->files.names.items[i];
        int old = openat(pub->staging->folder_fd, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        int staged = old < 0 ? -1 : openat(pub->staging->fd, name, O_RDONLY | O_CLOEXEC);

        pub->is_in_place[i] = staged >= 0 && have_same_bytes(staged, old) &&
                              (!pub->staging->options->sync || fsync(old) == 0);
        if (staged >= 0)
            close(staged);
        if (old >= 0)
            close(old);
    }
}

static void journal_new_files(struct publication *pub, const name_vec *names)
{
    for (int i = 0; i < names->count; i++)
        if (!exists(pub->staging->folder_fd, names->items[i]))
            set_add(pub->staging, &pub->journal, names->items[i]);
}

/* Whether the name is that of a shard of an earlier model, or of the compressed copy of one. */
static bool is_old_shard(struct publication *pub, const char *name)
{
    if (ends_with(name, ".gz"))
        name = arena_strndup(&pub->staging->arena, name, strlen(name) - strlen(".gz"));
    return starts_with_digest(name) || pub->old.is_unreadable || set_has(&pub->old.used, name) ||
           set_has(&pub->kept, name);
}

static bool spares_others_files(struct publication *pub, struct diagnostic *err)
{
    static const char why[] = "no part of a model.json in this folder";
    const struct staging *staging = pub->staging;

    for (int i = 0; i < pub->files.names.count; i++) {
        const char *name = pub->files.names.items[i];

        if (!pub->is_in_place[i] && exists(staging->folder_fd, name) && !is_old_shard(pub, name))
            return refuse_others_file(staging->folder, name, why, err);
    }
    return !staging->options->gzip || !exists(staging->folder_fd, JSON_GZIP_NAME) ||
           exists(staging->folder_fd, MODEL_JSON_NAME) ||
           refuse_others_file(staging->folder, JSON_GZIP_NAME, why, err);
}

/* Whether publishing replaces or removes the file of this name. */
static bool is_lost(const struct publication *pub, const char *name)
{
    const struct write_options *options = pub->staging->options;

    if (streq(name, JSON_GZIP_NAME))
        return options->gzip || pub->old.has_gzip;
    for (int i = 0; set_has(&pub->files, name) && i < pub->files.names.count; i++)
        if (streq(pub->files.names.items[i], name))
            return !pub->is_in_place[i];
    return !options->keep_old_shards &&
           (set_has(&pub->old.ours, name) || set_has(&pub->kept, name));
}

static bool spares_source(const struct publication *pub, struct diagnostic *err)
{
    const struct staging *staging = pub->staging;
    path_vec names = {0};
    bool ok = true;

    list_source_files(staging->folder, staging->options, &names);
    for (int i = 0; ok && i < names.count; i++)
        ok = !is_lost(pub, names.items[i]) ||
             refuse_source_file(staging->folder, names.items[i], err);
    path_vec_free(&names);
    return ok;
}

static bool prepare(struct publication *pub, struct diagnostic *err)
{
    struct staging *staging = pub->staging;
    bool keeps = staging->options->keep_old_shards;

    if (!read_current_model(staging, &pub->old, err) ||
        !read_list(staging, staging->folder, KEPT_NAME, &pub->kept, err))
        return false;
    for (int i = 0; i < staging->shards.count; i++)
        set_add_shard(staging, &pub->files, staging->shards.items[i], staging->options->gzip);
    pub->is_in_place = xcalloc((size_t)pub->files.names.count, sizeof *pub->is_in_place);
    parallel_for(staging->options->pool, pub->files.names.count, 1, compare_files, pub);
    if (!spares_source(pub, err) || !spares_others_files(pub, err))
        return false;
    journal_new_files(pub, &pub->files.names);
    journal_new_files(pub, &staging->interim_shards);
    for (int i = 0; i < pub->old.ours.names.count; i++) {
        const char *name = pub->old.ours.names.items[i];

        set_add(staging, keeps && !set_has(&pub->files, name) ? &pub->kept : &pub->journal, name);
    }
    return write_list(staging, &pub->journal, staging->fd, JOURNAL_NAME, err) &&
           (!keeps || pub->kept.names.count == 0 ||
            write_list(staging, &pub->kept, staging->folder_fd, KEPT_NAME, err));
}

static bool move_as(const struct staging *staging, const char *name, const char *new_name,
                    struct diagnostic *err)
{
    return renameat(staging->fd, name, staging->folder_fd, new_name) == 0 ||
           failed_to_publish(staging, new_name, err);
}

static bool move_all(const struct staging *staging, const name_vec *names, const bool *skipped,
                     struct diagnostic *err)
{
    for (int i = 0; i < names->count; i++)
        if (!(skipped && skipped[i]) && !move_as(staging, names->items[i], names->items[i], err))
            return false;
    return true;
}

static bool sync_folder(const struct staging *staging, struct diagnostic *err)
{
    return !staging->options->sync || fsync(staging->folder_fd) == 0 ||
           failed_system(err, "%s: cannot sync", staging->folder);
}

/* A folder that is new is durable only once its parent is. */
static bool sync_parents(struct staging *staging, struct diagnostic *err)
{
    bool ok = true;

    for (int i = 0; ok && staging->options->sync && i < staging->made_folders.count; i++) {
        const char *path = arena_format(&staging->arena, "%s/..", staging->made_folders.items[i]);
        int fd = open(path, O_RDONLY | O_CLOEXEC);

        ok = (fd >= 0 && fsync(fd) == 0) || failed_system(err, "%s: cannot sync", path);
        if (fd >= 0)
            close(fd);
    }
    return ok;
}

/* The old model.json.gz steps aside first, or a server would go on sending it. */
static bool commit(struct publication *pub, const char *name, struct diagnostic *err)
{
    struct staging *staging = pub->staging;
    const char *aside = staging_register(staging, "previous.json.gz");
    bool has_gzip = pub->old.has_gzip && exists(staging->folder_fd, JSON_GZIP_NAME);

    if (!sync_folder(staging, err))
        return false;
    if (has_gzip && renameat(staging->folder_fd, JSON_GZIP_NAME, staging->fd, aside) != 0)
        return failed_to_publish(staging, JSON_GZIP_NAME, err);
    if (!move_as(staging, name, MODEL_JSON_NAME, err)) {
        if (has_gzip)
            (void)renameat(staging->fd, aside, staging->folder_fd, JSON_GZIP_NAME);
        return false;
    }
    pub->is_committed = true;
    return sync_folder(staging, err);
}

/* A server would send the old copy of a shard that is overwritten without one. */
static bool remove_stale_gzips(struct publication *pub, struct diagnostic *err)
{
    const struct staging *staging = pub->staging;

    for (int i = 0; !staging->options->gzip && i < staging->shards.count; i++) {
        const char *name = staged_gzip_name(staging->shards.items[i]);

        if ((set_has(&pub->old.ours, name) || set_has(&pub->kept, name)) &&
            unlinkat(staging->folder_fd, name, 0) != 0 && errno != ENOENT)
            return failed_system(err, "%s: cannot remove %s", staging->folder, name);
    }
    return true;
}

static bool overwrites_anything(const struct publication *pub)
{
    for (int i = 0; i < pub->files.names.count; i++)
        if (!pub->is_in_place[i] && exists(pub->staging->folder_fd, pub->files.names.items[i]))
            return true;
    return false;
}

static bool replace_model(struct publication *pub, struct diagnostic *err)
{
    struct staging *staging = pub->staging;

    if (staging->interim_shards.count > 0 && overwrites_anything(pub) &&
        (!move_all(staging, &staging->interim_shards, NULL, err) ||
         !commit(pub, INTERIM_JSON_NAME, err) || !remove_stale_gzips(pub, err)))
        return false;
    return move_all(staging, &pub->files.names, pub->is_in_place, err) &&
           commit(pub, MODEL_JSON_NAME, err) &&
           (!staging->options->gzip || move_as(staging, JSON_GZIP_NAME, JSON_GZIP_NAME, err)) &&
           move_all(staging, &staging->extras, NULL, err) && sync_folder(staging, err) &&
           sync_parents(staging, err);
}

static void remove_old_files(const struct publication *pub)
{
    const struct staging *staging = pub->staging;

    if (sweep(staging, &pub->journal, &pub->files))
        unlinkat(staging->fd, JOURNAL_NAME, 0);
    if (!staging->options->keep_old_shards && sweep(staging, &pub->kept, &pub->files))
        unlinkat(staging->folder_fd, KEPT_NAME, 0);
}

static void mention_others_files(const struct publication *pub)
{
    const struct staging *staging = pub->staging;
    struct diagnostics *found = staging->options->diagnostics;
    int left = 0;

    for (int i = 0; i < pub->old.used.names.count; i++) {
        const char *name = pub->old.used.names.items[i];

        left += !set_has(&pub->old.ours, name) && !set_has(&pub->files, name);
    }
    if (left > 0)
        add_note(
            found, staging->folder,
            "tf2js did not write the previous model, so it leaves that one's %d unused shard%s",
            left, left == 1 ? "" : "s");
    if (!staging->options->gzip && exists(staging->folder_fd, JSON_GZIP_NAME)) {
        add_warning(found, staging->folder,
                    "a server may go on sending the old " JSON_GZIP_NAME
                    ", which tf2js did not write");
        diagnose_remedy(found, "Remove it, or convert with " OPTION("gzip") ".");
    }
}

bool staging_publish(struct staging *staging, struct diagnostic *err)
{
    struct publication pub = {.staging = staging};
    sigset_t endings, before;

    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigaddset(&endings, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &endings, &before);

    bool ok = staging_may_go_on(staging, err) && prepare(&pub, err) && replace_model(&pub, err);

    if (ok)
        remove_old_files(&pub);
    /* If this fails too, the journal stays for the next run. */
    if (!ok && staging_recover(staging, NULL) && pub.is_committed)
        set_remedy(err, "The new model is in place and whole. Convert again to finish.");
    if (ok && staging->options->diagnostics)
        mention_others_files(&pub);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    current_model_free(&pub.old);
    set_free(&pub.files);
    set_free(&pub.journal);
    set_free(&pub.kept);
    free(pub.is_in_place);
    return ok;
}
