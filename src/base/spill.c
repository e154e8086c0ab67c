#include "base/spill.h"

#include <errno.h>
#include <unistd.h>

#include "base/path.h"

static bool fail(struct diagnostic *err)
{
    error_set_errno(err, "a temporary file");
    return with_remedy(err, "Set TMPDIR to a folder that has room.");
}

static bool spill_open(struct spill *spill)
{
    const char *folder = getenv("TMPDIR");
    char *path = path_join(folder && *folder ? folder : "/tmp", "tf2js-XXXXXX");

    spill->fd = mkstemp(path);
    spill->is_open = spill->fd >= 0;
    if (spill->is_open)
        unlink(path);
    free(path);
    return spill->is_open;
}

bool spill_append(struct spill *spill, const void *bytes, size_t size, struct diagnostic *err)
{
    if (!spill->is_open && !spill_open(spill))
        return fail(err);
    for (size_t done = 0; done < size;) {
        ssize_t written =
            pwrite(spill->fd, (const char *)bytes + done, size - done, (off_t)(spill->size + done));

        if (written < 0 && errno != EINTR)
            return fail(err);
        done += (size_t)MAX(written, 0);
    }
    spill->size += size;
    return true;
}

bool spill_read(const struct spill *spill, uint64_t offset, size_t size, void *to,
                struct diagnostic *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(spill->fd, (char *)to + done, size - done, (off_t)(offset + done));

        if (got == 0 || (got < 0 && errno != EINTR))
            return fail(err);
        done += (size_t)MAX(got, 0);
    }
    return true;
}

void spill_close(struct spill *spill)
{
    if (spill->is_open)
        close(spill->fd);
    *spill = (struct spill){0};
}
