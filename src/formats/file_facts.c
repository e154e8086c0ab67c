#include "formats/file_facts.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { HEAD_SIZE = 256, CHUNK_SIZE = 128 << 10 };

static void count_newlines(struct file_facts *facts, const char *bytes, size_t size, char *previous)
{
    for (size_t i = 0; i < size; *previous = bytes[i++]) {
        facts->newlines += bytes[i] == '\n';
        facts->crlf_pairs += bytes[i] == '\n' && *previous == '\r';
    }
}

/* Returns the bytes read, inflated if `gzip` is open, or -1 with errno set. */
static ssize_t read_chunk(int fd, gzFile gzip, char *to, unsigned size)
{
    ssize_t got;
    int status;

    if (!gzip) {
        while ((got = read(fd, to, size)) < 0 && errno == EINTR)
            continue;
        return got;
    }
    got = gzread(gzip, to, size);
    gzerror(gzip, &status);
    if (status == Z_OK && !gzdirect(gzip))
        return got;
    if (status != Z_ERRNO)
        errno = status == Z_MEM_ERROR ? ENOMEM : EILSEQ;
    return -1;
}

static void read_through(struct file_facts *facts, int fd, gzFile gzip, enum survey_depth depth,
                         uint64_t most, const struct limits *limits)
{
    unsigned chunk_size = depth == SURVEY_HEAD ? HEAD_SIZE : CHUNK_SIZE;
    char *chunk = xmalloc(chunk_size), previous = '\0';
    uint64_t done = 0;
    ssize_t got = 0;
    SHA256_CTX hash;

    SHA256_Init(&hash);
    while (done <= most && check_not_cancelled(limits, NULL) &&
           (got = read_chunk(fd, gzip, chunk, chunk_size)) > 0) {
        if (done == 0)
            facts->stand_in =
                find_stand_in((struct span){(uint8_t *)chunk, MIN((size_t)got, HEAD_SIZE)});
        done += (uint64_t)got;
        if (depth == SURVEY_HEAD)
            break;
        if (depth == SURVEY_NEWLINES)
            count_newlines(facts, chunk, (size_t)got, &previous);
        else
            SHA256_Update(&hash, chunk, (size_t)got);
    }
    facts->failure = got < 0 ? errno : 0;
    facts->digest = sha256_finish(&hash);
    if (gzip)
        facts->size = done;
    free(chunk);
}

struct file_facts survey_file(const char *path, enum survey_depth depth, uint64_t most,
                              const struct limits *limits)
{
    struct file_facts facts = {0};
    struct stat status;
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    gzFile gzip = NULL;

    if (fd < 0 || fstat(fd, &status) != 0) {
        facts.failure = errno;
    } else if (!S_ISREG(status.st_mode)) {
        facts.failure = EISDIR;
    } else if (depth == SURVEY_INFLATED && !(gzip = gzdopen(fd, "rb"))) {
        facts.failure = ENOMEM;
    } else {
        facts.size = (uint64_t)status.st_size;
        read_through(&facts, fd, gzip, depth, most, limits);
    }
    if (gzip)
        gzclose(gzip);
    else if (fd >= 0)
        close(fd);
    return facts;
}

bool check_surveyed(int failure, const char *path, const struct limits *limits,
                    struct diagnostic *err)
{
    errno = failure;
    if (failure == EMFILE || failure == ENFILE || failure == ENOMEM || failure == EIO)
        return failed_system(err, "%s", path);
    return check_not_cancelled(limits, err);
}
