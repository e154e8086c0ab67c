#include "check/file_facts.h"

#include <errno.h>
#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/text.h"

enum { HEAD_SIZE = 256, CHUNK_SIZE = 128 << 10 };

#define NOT_FOUND_REMEDY                                                                           \
    "A server sent this in place of the file, most often for a 404 or a login. Fetch it again "    \
    "from its raw address."

static const struct impostor {
    const char *start, *kind, *remedy;
} impostors[] = {
    {"<!doctype html", "an HTML page", NOT_FOUND_REMEDY},
    {"<html", "an HTML page", NOT_FOUND_REMEDY},
    {"<head>", "an HTML page", NOT_FOUND_REMEDY},
    {"<?xml ", "an XML error page", NOT_FOUND_REMEDY},
    {"404: not found", "a server's error message", NOT_FOUND_REMEDY},
    {"version https://git-lfs", "a Git LFS pointer",
     "Run `git lfs pull`, and make the deployment fetch LFS files too."},
};

static void recognize(struct file_facts *facts, const char *bytes, size_t size)
{
    char head[HEAD_SIZE + 1] = {0};

    memcpy(head, bytes, MIN(size, HEAD_SIZE));

    const char *text = head + (starts_with(head, "\xef\xbb\xbf") ? 3 : 0);

    text += strspn(text, " \t\r\n");
    for (size_t i = 0; i < COUNT_OF(impostors); i++) {
        if (strncasecmp(text, impostors[i].start, strlen(impostors[i].start)) == 0) {
            facts->impostor = impostors[i].kind;
            facts->impostor_remedy = impostors[i].remedy;
        }
    }
}

static void count_newlines(struct file_facts *facts, const char *bytes, size_t size, char *previous)
{
    for (size_t i = 0; i < size; *previous = bytes[i++]) {
        facts->newlines += bytes[i] == '\n';
        facts->crlf_pairs += bytes[i] == '\n' && *previous == '\r';
    }
}

/* Negative, with errno set, on failure. */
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
                         uint64_t most)
{
    unsigned chunk_size = depth == SURVEY_HEAD ? HEAD_SIZE : CHUNK_SIZE;
    char *chunk = xmalloc(chunk_size), previous = '\0';
    uint64_t done = 0;
    ssize_t got = 0;
    SHA256_CTX hash;

    SHA256_Init(&hash);
    while (done <= most && (got = read_chunk(fd, gzip, chunk, chunk_size)) > 0) {
        if (done == 0)
            recognize(facts, chunk, (size_t)got);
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

struct file_facts survey_file(const char *path, enum survey_depth depth, uint64_t most)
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
        read_through(&facts, fd, gzip, depth, most);
    }
    if (gzip)
        gzclose(gzip);
    else if (fd >= 0)
        close(fd);
    return facts;
}

bool is_system_failure(int failure)
{
    return failure == EMFILE || failure == ENFILE || failure == ENOMEM || failure == EIO;
}
