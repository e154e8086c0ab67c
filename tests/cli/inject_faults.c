/*
 * Preloaded into tf2js, this spoils one call to the C library, as the environment says:
 *
 *   FAULT_CALLS   which calls count: write, rename, open, sync, unlink, alloc, or change (any
 *                 that changes the file system)
 *   FAULT_AT      the number of the call to spoil, from 1
 *   FAULT_EFFECT  once, onward (that call and all later ones fail), a signal's number, or
 *                 shrink (the file FAULT_FILE loses its second half, and the call goes ahead)
 *
 * It prints "fault injected" on stderr when that call comes.
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static atomic_long calls;
static bool has_started; /* the loader and other libraries allocate before then */

__attribute__((constructor)) static void start(void)
{
    has_started = getenv("FAULT_CALLS") && getenv("FAULT_AT") && getenv("FAULT_EFFECT");
}

static const char *setting(const char *variable)
{
    const char *value = getenv(variable);

    return value ? value : "";
}

static bool is_set(const char *variable, const char *value)
{
    return strcmp(setting(variable), value) == 0;
}

static void shrink(const char *path)
{
    struct stat status;

    if (!path || stat(path, &status) != 0 || truncate(path, status.st_size / 2) != 0)
        abort();
}

static bool fails(const char *kind, int cause)
{
    static const char message[] = "fault injected\n";

    if (!has_started || !(is_set("FAULT_CALLS", kind) ||
                          (is_set("FAULT_CALLS", "change") && strcmp(kind, "alloc") != 0)))
        return false;

    long number = ++calls, at = strtol(setting("FAULT_AT"), NULL, 10);
    int signal_number = (int)strtol(setting("FAULT_EFFECT"), NULL, 10);

    if (number == at && REAL(write)(STDERR_FILENO, message, sizeof message - 1) < 0)
        abort();
    if (number == at && signal_number > 0)
        kill(getpid(), signal_number);
    if (number == at && is_set("FAULT_EFFECT", "shrink"))
        shrink(getenv("FAULT_FILE"));
    if (!(is_set("FAULT_EFFECT", "once") && number == at) &&
        !(is_set("FAULT_EFFECT", "onward") && number >= at))
        return false;
    errno = cause;
    return true;
}

ssize_t write(int fd, const void *bytes, size_t size)
{
    return fd > STDERR_FILENO && fails("write", ENOSPC) ? -1 : REAL(write)(fd, bytes, size);
}

int renameat(int from_fd, const char *from, int to_fd, const char *to)
{
    return fails("rename", EIO) ? -1 : REAL(renameat)(from_fd, from, to_fd, to);
}

int linkat(int from_fd, const char *from, int to_fd, const char *to, int flags)
{
    return fails("rename", EIO) ? -1 : REAL(linkat)(from_fd, from, to_fd, to, flags);
}

int unlinkat(int fd, const char *name, int flags)
{
    return fails("unlink", EIO) ? -1 : REAL(unlinkat)(fd, name, flags);
}

int mkdirat(int fd, const char *name, mode_t mode)
{
    return fails("open", ENOSPC) ? -1 : REAL(mkdirat)(fd, name, mode);
}

int openat64(int fd, const char *name, int flags, ...)
{
    va_list args;

    va_start(args, flags);

    mode_t mode = flags & O_CREAT ? va_arg(args, mode_t) : 0;

    va_end(args);
    return fails("open", EMFILE) ? -1 : REAL(openat64)(fd, name, flags, mode);
}

int fsync(int fd)
{
    return fails("sync", EIO) ? -1 : REAL(fsync)(fd);
}

void *malloc(size_t size)
{
    return fails("alloc", ENOMEM) ? NULL : REAL(malloc)(size);
}

void *calloc(size_t count, size_t size)
{
    return fails("alloc", ENOMEM) ? NULL : REAL(calloc)(count, size);
}

void *realloc(void *block, size_t size)
{
    return fails("alloc", ENOMEM) ? NULL : REAL(realloc)(block, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return fails("alloc", ENOMEM) ? NULL : REAL(aligned_alloc)(alignment, size);
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
    return fails("alloc", ENOMEM) ? ENOMEM : REAL(posix_memalign)(block, alignment, size);
}
