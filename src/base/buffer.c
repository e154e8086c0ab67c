#include "base/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os.h"
#include "base/text.h"

enum {
    SMALLEST_MAPPED = 64 << 10,
    SMALLEST_KEPT_OPEN = 8 << 20, /* above a shard, so a thousand shards hold no descriptors */
    SMALLEST_ON_HUGE_PAGES = 4 << 20,
};

struct buffer *buffer_wrap(void *data, size_t size, void (*destroy)(void *data))
{
    struct buffer *buffer = xmalloc(sizeof *buffer);

    *buffer =
        (struct buffer){.data = data, .size = size, .references = 1, .destroy = destroy, .fd = -1};
    return buffer;
}

struct buffer *buffer_new(size_t size)
{
    void *data = xaligned(size);

    if (size >= SMALLEST_ON_HUGE_PAGES)
        os_prefer_huge_pages(data, size);
    return buffer_wrap(data, size, free);
}

static struct buffer *read_stream(int fd, const struct limits *limits, struct diagnostic *err)
{
    struct text bytes = {0};
    char chunk[16 << 10];
    ssize_t got;

    while ((got = read(fd, chunk, sizeof chunk)) != 0) {
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            error_set_errno(err, "cannot be read");
        if (got < 0 || (limits && !limit_check(limits, LIMIT_DECOMPRESSED_BYTES,
                                               bytes.size + (size_t)got, err))) {
            text_free(&bytes);
            return NULL;
        }
        text_add_bytes(&bytes, chunk, (size_t)got);
    }

    size_t size = bytes.size;

    return buffer_wrap(text_take(&bytes), size, free);
}

/* A file in /proc has a size of 0, and is read as a stream. */
static struct buffer *read_file(int fd, size_t size, struct diagnostic *err)
{
    enum { MOST_AT_ONCE = 1 << 30 };
    struct buffer *buffer = buffer_new(size + 1);
    ssize_t got = 1;

    for (buffer->size = 0; buffer->size < size && got != 0; buffer->size += (size_t)MAX(got, 0)) {
        got = read(fd, buffer->data + buffer->size, MIN(size - buffer->size, MOST_AT_ONCE));
        if (got < 0 && errno != EINTR) {
            error_set_errno(err, "cannot be read");
            buffer_release(buffer);
            return NULL;
        }
    }
    buffer->data[buffer->size] = '\0';
    return buffer;
}

static struct buffer *map_file(int fd, size_t size, struct diagnostic *err)
{
    void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);

    if (data == MAP_FAILED) {
        error_set_errno(err, "cannot be mapped into memory");
        return NULL;
    }

    struct buffer *buffer = buffer_wrap(data, size, NULL);

    buffer->mapped = true;
    if (size >= SMALLEST_KEPT_OPEN)
        buffer->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return buffer;
}

static struct buffer *load_descriptor(int fd, const struct limits *limits, struct diagnostic *err)
{
    struct stat status;

    if (fstat(fd, &status) != 0)
        error_set_errno(err, "cannot be read");
    else if (S_ISDIR(status.st_mode))
        error_set(err, CAUSE_INPUT, "is a folder, not a file");
    else if ((uint64_t)status.st_size >= SIZE_MAX)
        error_set(err, CAUSE_MEMORY, "the file does not fit");
    else if (S_ISREG(status.st_mode) && status.st_size >= SMALLEST_MAPPED && limits &&
             limits->may_map_files)
        return map_file(fd, (size_t)status.st_size, err);
    else if (S_ISREG(status.st_mode))
        return status.st_size > 0 ? read_file(fd, (size_t)status.st_size, err)
                                  : read_stream(fd, NULL, err);
    else if (S_ISFIFO(status.st_mode))
        return read_stream(fd, limits ? limits : &default_limits, err);
    else
        error_set(err, CAUSE_INPUT, "is a device, not a file");
    return NULL;
}

struct buffer *buffer_open(const char *path, const struct limits *limits, struct diagnostic *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0) {
        bool input_at_fault = errno == ENOENT || errno == ENOTDIR || errno == EACCES ||
                              errno == ELOOP || errno == ENAMETOOLONG;

        error_set_errno(err, "%s", path);
        if (input_at_fault && err)
            err->cause = CAUSE_INPUT;
        return NULL;
    }

    struct buffer *buffer = load_descriptor(fd, limits, err);

    close(fd);
    if (buffer)
        buffer->path = xstrdup(path);
    else
        error_add_context(err, "%s", path);
    return buffer;
}

struct buffer *buffer_retain(struct buffer *buffer)
{
    if (buffer)
        buffer->references++;
    return buffer;
}

void buffer_release(struct buffer *buffer)
{
    if (!buffer || --buffer->references > 0)
        return;
    if (buffer->mapped)
        munmap(buffer->data, buffer->size);
    else if (buffer->destroy)
        buffer->destroy(buffer->data);
    if (buffer->fd >= 0)
        close(buffer->fd);
    arena_free(&buffer->extra);
    free(buffer->path);
    free(buffer);
}

bool buffer_is_shared(const struct buffer *buffer)
{
    return buffer->references > 1 || buffer->mapped;
}

static bool read_descriptor(const struct buffer *buffer, size_t offset, size_t size, uint8_t *to,
                            struct diagnostic *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(buffer->fd, to + done, size - done, (off_t)(offset + done));

        if (got < 0 && errno != EINTR)
            return failed_system(err, "%s", buffer->path);
        if (got == 0) {
            error_set(err, CAUSE_SYSTEM, "%s: the file shrank while it was read", buffer->path);
            return with_remedy(err, "Wait until it has been written, then try again.");
        }
        done += (size_t)MAX(got, 0);
    }
    return true;
}

bool buffer_read(const struct buffer *buffer, size_t offset, size_t size, void *to,
                 struct diagnostic *err)
{
    if (offset > buffer->size || size > buffer->size - offset)
        return bad_input(err, "%s ends after %zu bytes, short of the %zu wanted at byte %zu",
                         buffer->path ? buffer->path : "the data", buffer->size, size, offset);
    if (buffer->fd >= 0)
        return read_descriptor(buffer, offset, size, to, err);
    if (size > 0)
        memcpy(to, buffer->data + offset, size);
    buffer_drop_pages(buffer, offset, size);
    return true;
}

void buffer_drop_pages(const struct buffer *buffer, size_t offset, size_t size)
{
    if (buffer->mapped)
        os_drop_pages(buffer->data + offset, size);
}
