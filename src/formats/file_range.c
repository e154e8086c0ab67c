#include "formats/file_range.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

bool measure_file(const char *path, uint64_t *size)
{
    struct stat status;
    bool is_file = stat(path, &status) == 0 && S_ISREG(status.st_mode);

    *size = is_file ? (uint64_t)status.st_size : 0;
    return is_file;
}

bool read_file_range(const char *path, uint64_t offset, size_t size, uint8_t *to,
                     struct diagnostic *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool ok = fd >= 0 || failed_system(err, "%s", path);

    for (size_t done = 0; ok && done < size;) {
        ssize_t got = pread(fd, to + done, size - done, (off_t)(offset + done));

        if (got == 0)
            error_set(err, CAUSE_SYSTEM, "%s: the file shrank while it was read", path);
        ok = got > 0 || (got < 0 && (errno == EINTR || failed_system(err, "%s", path)));
        done += got > 0 ? (size_t)got : 0;
    }
    if (fd >= 0)
        close(fd);
    return ok;
}
