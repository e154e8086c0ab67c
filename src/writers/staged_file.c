/* Writes one file into the staging area, and its compressed copy. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/os.h"
#include "writers/staging.h"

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
