/* Replaces the calls that Emscripten's C library ignores or gets wrong under Node. */
#include <errno.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

int host_is_terminal(int fd);
int host_lock(int fd);
int host_sync(int fd);
int host_real_path(const char *path, char **result);

static int result_of(int error)
{
    errno = error ? error : errno;
    return error ? -1 : 0;
}

int isatty(int fd)
{
    return host_is_terminal(fd);
}

/* tf2js asks only for LOCK_EX | LOCK_NB. */
int flock(int fd, int operation)
{
    (void)operation;
    return result_of(host_lock(fd));
}

int fsync(int fd)
{
    return result_of(host_sync(fd));
}

/* tf2js never gives a buffer. */
char *realpath(const char *restrict name, char *restrict resolved)
{
    char *real = NULL;

    result_of(resolved ? EINVAL : host_real_path(name, &real));
    return real;
}
