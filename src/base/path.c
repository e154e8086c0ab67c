#include "base/path.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

char *path_join(const char *folder, const char *name)
{
    return xformat("%s%s%s", folder, !*folder || ends_with(folder, "/") ? "" : "/", name);
}

char *path_folder(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? xstrndup(path, slash == path ? 1 : (size_t)(slash - path)) : xstrdup(".");
}

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

bool path_is_file(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool path_is_folder(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool path_is_same(const char *a, const char *b)
{
    struct stat x, y;

    return stat(a, &x) == 0 && stat(b, &y) == 0 && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

void path_names_within(const char *path, const char *folder, path_vec *names)
{
    enum { MOST_LINKS = 40 };
    char *step = xstrdup(path), target[PATH_MAX];

    for (int links = 0; step && links <= MOST_LINKS; links++) {
        char *parent = path_folder(step);
        ssize_t size = readlink(step, target, sizeof target - 1);

        if (path_is_same(parent, folder))
            vec_push(names, xstrdup(path_base(step)));
        free(step);
        target[MAX(size, 0)] = '\0';
        step = size <= 0 ? NULL : path_join(*target == '/' ? "" : parent, target);
        free(parent);
    }
    free(step);
}

bool path_refuse_pipe(const char *path, struct diagnostic *err)
{
    struct stat status;

    return stat(path, &status) != 0 || !S_ISFIFO(status.st_mode) ||
           bad_input(err, "%s: is a pipe, not a file", path);
}

bool path_stays_inside(const char *relative)
{
    if (!*relative || *relative == '/' || strchr(relative, '\\') || strstr(relative, "://"))
        return false;
    return !streq(relative, "..") && !starts_with(relative, "../") && !ends_with(relative, "/..") &&
           !strstr(relative, "/../");
}

static bool lies_in(const char *real_path, const char *folder)
{
    char *real = realpath(folder, NULL), *prefix = real ? path_join(real, "") : NULL;
    bool is_inside = prefix && starts_with(real_path, prefix);

    free(prefix);
    free(real);
    return is_inside;
}

bool path_links_outside(const char *path, const char *model)
{
    char *real = realpath(path, NULL);

    /* A missing file is left for whoever opens it to report. A path too long to resolve is not. */
    if (!real)
        return errno == ENAMETOOLONG;

    char *real_model = realpath(model, NULL);
    char *folder = path_folder(model), *store = path_folder(real_model ? real_model : model);
    bool is_inside = lies_in(real, folder) || lies_in(real, store);

    free(store);
    free(folder);
    free(real_model);
    free(real);
    return !is_inside;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

bool path_list(const char *folder, path_vec *names, struct diagnostic *err)
{
    DIR *listing = opendir(folder);

    if (!listing)
        return failed_system(err, "%s", folder);
    for (struct dirent *entry; (entry = readdir(listing));)
        if (!streq(entry->d_name, ".") && !streq(entry->d_name, ".."))
            vec_push(names, xstrdup(entry->d_name));
    closedir(listing);
    if (names->count > 0)
        qsort(names->items, (size_t)names->count, sizeof *names->items, compare_names);
    return true;
}

void path_vec_free(path_vec *paths)
{
    for (int i = 0; i < paths->count; i++)
        free(paths->items[i]);
    vec_free(paths);
}

bool path_write(const char *path, const void *bytes, size_t size, struct diagnostic *err)
{
    FILE *file = fopen(path, "wb");

    if (!file)
        return failed_system(err, "%s", path);

    bool written = size == 0 || fwrite(bytes, 1, size, file) == size;

    if (fclose(file) != 0 || !written)
        return failed_system(err, "%s", path);
    return true;
}
