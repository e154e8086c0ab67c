#include "writers/staging.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/os.h"

#define STAGING_NAME ".tf2js-staging"
#define LOCK_NAME "lock"

enum { MOST_LOCK_ATTEMPTS = 1000, LOCK_POLL_NANOSECONDS = 10000000 };

struct staged_name {
    struct staged_name *next;
    char text[]; /* "NAME\0NAME.gz" */
};

const char *staging_register(struct staging *staging, const char *name)
{
    size_t length = strlen(name);
    struct staged_name *entry =
        arena_alloc(&staging->arena, 1, sizeof *entry + 2 * length + 1 + sizeof ".gz");

    stpcpy(stpcpy(stpcpy(entry->text, name) + 1, name), ".gz");
    entry->next = staging->names;
    staging->names = entry;
    return entry->text;
}

const char *staged_gzip_name(const char *name)
{
    return name + strlen(name) + 1;
}

static void remove_staged(const struct staging *staging, const char *name)
{
    unlinkat(staging->fd, name, 0);
    if (staging->options->gzip)
        unlinkat(staging->fd, staged_gzip_name(name), 0);
}

void staging_drop_model(struct staging *staging)
{
    while (staging->shards.count > 0)
        remove_staged(staging, vec_pop(&staging->shards));
    while (staging->interim_shards.count > 0)
        remove_staged(staging, vec_pop(&staging->interim_shards));
}

static bool failed_to_write(const struct staged_file *file, struct diagnostic *err)
{
    bool is_full = errno == ENOSPC || errno == EDQUOT;

    error_set_errno(err, "%s: cannot write the model", file->staging->folder);
    if (is_full)
        set_remedy(err, "The folder needs room for the new model beside the old one.");
    return false;
}

static int create(const struct staging *staging, const char *name)
{
    errno = ECANCELED;
    if (staging->aborted)
        return -1;
    return openat(staging->fd, name, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
}

/* zlib closes its descriptor, so it gets a copy, and ours is left to sync. */
static bool open_gzip(struct staged_file *file)
{
    file->gzip_fd = create(file->staging, staged_gzip_name(file->name));

    int copy = file->gzip_fd < 0 ? -1 : fcntl(file->gzip_fd, F_DUPFD_CLOEXEC, 0);

    file->gzip = copy < 0 ? NULL : gzdopen(copy, "wb");
    if (copy >= 0 && !file->gzip) {
        close(copy);
        errno = ENOMEM;
    }
    return file->gzip != NULL;
}

bool staged_file_open(struct staged_file *file, const struct staging *staging, const char *name,
                      uint64_t size, bool gzip, struct diagnostic *err)
{
    *file = (struct staged_file){staging, name, create(staging, name), -1, NULL};
    if (file->fd < 0 || (gzip && !open_gzip(file)))
        return failed_to_write(file, err);
    os_preallocate(file->fd, size);
    return true;
}

bool staged_file_write(struct staged_file *file, const void *bytes, size_t size,
                       struct diagnostic *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t wrote = write(file->fd, (const char *)bytes + done, size - done);

        if (wrote < 0 && errno != EINTR)
            return failed_to_write(file, err);
        done += (size_t)MAX(wrote, 0);
    }
    if (file->gzip && gzfwrite(bytes, 1, size, file->gzip) != size)
        return failed_to_write(file, err);
    return true;
}

static bool close_descriptor(const struct staged_file *file, int fd, bool ok,
                             struct diagnostic *err)
{
    if (fd < 0)
        return ok;
    if (ok && file->staging->options->sync && fsync(fd) != 0)
        ok = failed_to_write(file, err);
    if (close(fd) != 0 && ok)
        ok = failed_to_write(file, err);
    return ok;
}

bool staged_file_close(struct staged_file *file, bool ok, struct diagnostic *err)
{
    if (file->gzip && gzclose(file->gzip) != Z_OK && ok)
        ok = failed_to_write(file, err);
    ok = close_descriptor(file, file->gzip_fd, ok, err);
    return close_descriptor(file, file->fd, ok, err);
}

bool staging_write(struct staging *staging, const char *name, const void *bytes, size_t size,
                   bool gzip, struct diagnostic *err)
{
    struct staged_file file;
    bool ok = staged_file_open(&file, staging, staging_register(staging, name), size, gzip, err) &&
              staged_file_write(&file, bytes, size, err);

    return staged_file_close(&file, ok, err);
}

/* Works like mkdir -p, and records the folders that it makes. */
static bool make_folders(struct staging *staging)
{
    char *path = staging->folder;
    /* On Windows, //server/share is the root of such a path, and //server is no folder. */
    size_t root = starts_with(path, "//") ? 3 + strcspn(path + 2, "/") : 1;

    for (size_t end = root <= strlen(path) ? root : 1; path[end - 1]; end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        /* Noted first, so that running out of memory cannot leave it behind. */
        vec_push(&staging->made_folders, xstrndup(path, end));
        if (mkdir(vec_last(&staging->made_folders), 0777) == 0)
            continue;

        int cause = errno;
        bool exists = cause == EEXIST || path_is_folder(vec_last(&staging->made_folders));

        free(vec_pop(&staging->made_folders));
        errno = cause;
        if (!exists)
            return false;
    }
    return true;
}

static void close_descriptors(struct staging *staging)
{
    int *descriptors[] = {&staging->lock_fd, &staging->fd, &staging->folder_fd};

    for (size_t i = 0; i < COUNT_OF(descriptors); i++) {
        int fd = *descriptors[i];

        *descriptors[i] = -1;
        if (fd >= 0)
            close(fd);
    }
}

/*
 * Sets errno to EWOULDBLOCK if another conversion has the lock, and to ENOENT if its last holder
 * removed it, or the folders, meanwhile. Unlike fcntl's locks, flock also excludes other threads.
 */
static bool try_to_lock(struct staging *staging)
{
    const int as_folder = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    struct stat locked, named;

    if (!make_folders(staging))
        return false;
    staging->folder_fd = open(staging->folder, as_folder);
    if (staging->folder_fd < 0 ||
        (mkdirat(staging->folder_fd, STAGING_NAME, 0777) != 0 && errno != EEXIST))
        return false;
    staging->fd = openat(staging->folder_fd, STAGING_NAME, as_folder | O_NOFOLLOW);
    if (staging->fd < 0)
        return false;

    int fd = openat(staging->fd, LOCK_NAME, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);

    if (fd < 0)
        return false;

    /* A file system without locks is no reason to refuse. */
    bool ok = (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno == ENOLCK || errno == ENOSYS) &&
              fstat(fd, &locked) == 0 && fstatat(staging->fd, LOCK_NAME, &named, 0) == 0;
    int cause = ok ? ENOENT : errno;

    if (ok && locked.st_ino == named.st_ino) {
        staging->lock_fd = fd;
        return true;
    }
    close(fd);
    errno = cause;
    return false;
}

static bool lock_folder(struct staging *staging, struct diagnostic *err)
{
    for (int attempts = 0; !try_to_lock(staging); close_descriptors(staging)) {
        if (errno == EWOULDBLOCK) {
            progress_update(staging->options->progress, "Waiting for another conversion", 0, 1);
            nanosleep(&(struct timespec){.tv_nsec = LOCK_POLL_NANOSECONDS}, NULL);
        } else if (errno != ENOENT || ++attempts == MOST_LOCK_ATTEMPTS) {
            return failed_system(err, "%s: cannot write into this folder", staging->folder);
        }
        if (!staging_may_go_on(staging, err))
            return false;
    }
    return true;
}

static bool clear_leftovers(struct staging *staging, struct diagnostic *err)
{
    path_vec names = {0};

    if (!staging_recover(staging, err) || !path_list(staging->path, &names, err))
        return false;
    for (int i = 0; i < names.count; i++)
        if (!streq(names.items[i], LOCK_NAME))
            unlinkat(staging->fd, names.items[i], 0);
    path_vec_free(&names);
    return true;
}

struct staging *staging_open(const char *folder, const struct write_options *options,
                             struct diagnostic *err)
{
    struct staging *staging = xcalloc(1, sizeof *staging);

    staging->options = options;
    staging->folder = xstrdup(folder);
    staging->path = path_join(folder, STAGING_NAME);
    staging->folder_fd = staging->fd = staging->lock_fd = -1;
    /* A path such as "new/.." leads somewhere only once its folders are made. */
    if (!make_folders(staging))
        error_set_errno(err, "%s: cannot write into this folder", folder);
    else if (check_output_folder(folder, options, err) && lock_folder(staging, err) &&
             clear_leftovers(staging, err))
        return staging;
    staging_close(staging);
    return NULL;
}

const char *staging_path(const struct staging *staging)
{
    return staging->path;
}

bool staging_add_file(struct staging *staging, const char *name, const void *bytes, size_t size,
                      struct diagnostic *err)
{
    vec_push(&staging->extras, arena_strdup(&staging->arena, name));
    return staging_write(staging, name, bytes, size, false, err);
}

static void remove_unpublished(struct staging *staging, int rounds)
{
    if (!staging || atomic_exchange(&staging->aborted, true))
        return;
    if (staging->lock_fd >= 0) {
        for (int round = 0; round < rounds; round++)
            for (const struct staged_name *name = staging->names; name; name = name->next)
                remove_staged(staging, name->text);
        unlinkat(staging->fd, LOCK_NAME, 0);
    }
    /* Windows removes nothing that is open. Elsewhere, other threads may still be using these. */
    if (OS_IS_WEBASSEMBLY)
        close_descriptors(staging);
    /* A folder that holds anything stays. */
    rmdir(staging->path);
    for (int i = staging->made_folders.count; i-- > 0;)
        rmdir(staging->made_folders.items[i]);
}

/* Removes everything twice, since another thread may have been about to make a file. */
void staging_abort(struct staging *staging)
{
    remove_unpublished(staging, 2);
}

void staging_close(struct staging *staging)
{
    if (!staging)
        return;
    remove_unpublished(staging, 1);
    close_descriptors(staging);
    vec_free(&staging->shards);
    vec_free(&staging->interim_shards);
    vec_free(&staging->extras);
    path_vec_free(&staging->made_folders);
    arena_free(&staging->arena);
    free(staging->path);
    free(staging->folder);
    free(staging);
}
