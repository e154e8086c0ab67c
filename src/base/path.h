/* File names, and whole small files. Returned strings belong to the caller. */
#ifndef BASE_PATH_H
#define BASE_PATH_H

#include "base/vec.h"

typedef VEC(char *) path_vec;

char *path_join(const char *folder, const char *name);
/* "." for a bare name. */
char *path_folder(const char *path);
/* Points into `path`. */
const char *path_base(const char *path);
bool path_is_file(const char *path);
bool path_is_folder(const char *path);
/* Whether both exist and are one file or folder, by whatever links. */
bool path_is_same(const char *a, const char *b);
/* Adds the names in `folder` that `path` depends on: its own, and those that its links lead to. */
void path_names_within(const char *path, const char *folder, path_vec *names);
/* Fails for a pipe, which an archive can put among a model's files, and whose opening would hang.
 */
MUST_CHECK bool path_refuse_pipe(const char *path, struct diagnostic *err);
/* Whether a path taken from a model is relative and has no ".." part, backslash or URL scheme. */
bool path_stays_inside(const char *relative);
/*
 * Whether symbolic links take a file that `model` names out of the model's folder. Download caches
 * link every file into one store, so the folder where `model` really lies counts as its own too.
 */
bool path_links_outside(const char *path, const char *model);
#define LINK_REMEDY "If you trust the link, copy the model with `cp -rL` and use the copy."

/* The names in a folder, sorted bytewise, without "." and "..". */
MUST_CHECK bool path_list(const char *folder, path_vec *names, struct diagnostic *err);
void path_vec_free(path_vec *paths);
MUST_CHECK bool path_write(const char *path, const void *bytes, size_t size,
                           struct diagnostic *err);

#endif
