/* Tells the kinds of data apart, by content. */
#include <glob.h>

#include "base/mention.h"
#include "base/path.h"
#include "data/sample_source.h"
#include "formats/images/image.h"
#include "formats/samples/npy.h"
#include "formats/samples/tfrecord.h"
#include "formats/wrong_file.h"

enum kind { KIND_IMAGES, KIND_ARRAYS, KIND_EXAMPLES, KIND_COUNT };

struct listing {
    name_vec paths[KIND_COUNT];
    struct arena *arena;
    const struct limits *limits;
};

/* Sets KIND_COUNT for an unknown file. An empty one counts as TFRecords only if `was_named`. */
static bool kind_of_file(const struct listing *listing, const char *path, bool was_named,
                         enum kind *kind, struct diagnostic *err)
{
    struct buffer *file = buffer_open(path, listing->limits, err);

    if (!file)
        return false;

    struct span bytes = span_of_buffer(file);

    if (is_npy(file) || (HAS_MAGIC(bytes, 0, "PK\3\4") && (was_named || ends_with(path, ".npz"))))
        *kind = KIND_ARRAYS;
    else if (is_jpeg(bytes) || is_png(bytes))
        *kind = KIND_IMAGES;
    else
        *kind = (was_named || file->size > 0) && is_tfrecord(file) ? KIND_EXAMPLES : KIND_COUNT;
    buffer_release(file);
    return check_not_cancelled(listing->limits, err);
}

/* Lists the arrays or records in a folder. If it has none, it is taken for a folder of images. */
static bool add_folder(struct listing *listing, const char *folder, struct diagnostic *err)
{
    path_vec names = {0};
    bool ok = path_list(folder, &names, err), has_others = false;

    for (int i = 0; ok && i < names.count; i++) {
        const char *path = arena_format(listing->arena, "%s/%s", folder, names.items[i]);
        enum kind kind = KIND_COUNT;

        if (names.items[i][0] != '.' && !has_image_extension(path) && path_is_file(path))
            ok = kind_of_file(listing, path, strstr(names.items[i], "tfrec") != NULL, &kind, err);
        if (kind == KIND_COUNT && strstr(names.items[i], ".tfrec") && names.items[i][0] != '.')
            kind = KIND_EXAMPLES; /* a damaged one, which must not pass for a stray file */
        if (kind == KIND_ARRAYS || kind == KIND_EXAMPLES) {
            vec_push(&listing->paths[kind], path);
            has_others = true;
        }
    }
    if (!has_others)
        vec_push(&listing->paths[KIND_IMAGES], folder);
    path_vec_free(&names);
    return ok;
}

static bool add_path(struct listing *listing, const char *path, struct diagnostic *err)
{
    enum kind kind = KIND_ARRAYS;

    if (path_is_folder(path))
        return add_folder(listing, path, err);
    if ((path_is_file(path) || !strchr(path, '=')) &&
        !kind_of_file(listing, path, true, &kind, err))
        return false;
    if (kind == KIND_COUNT) {
        error_set(err, CAUSE_INPUT,
                  "%s: it is no kind of data that tf2js knows, or it is damaged at its start",
                  path);
        return with_remedy(err,
                           "%s takes .npy, .npz, JPEG and PNG images or a folder of them, "
                           "and TFRecord files.",
                           OPTION("data"));
    }
    vec_push(&listing->paths[kind], path);
    return true;
}

static bool add_pattern(struct listing *listing, const char *pattern, struct diagnostic *err)
{
    glob_t found;
    bool ok = true;

    if (path_is_file(pattern) || path_is_folder(pattern) || glob(pattern, 0, NULL, &found) != 0)
        return add_path(listing, pattern, err);
    for (size_t i = 0; ok && i < found.gl_pathc; i++)
        ok = add_path(listing, arena_strdup(listing->arena, found.gl_pathv[i]), err);
    globfree(&found);
    return ok;
}

static bool open_listed(struct sample_source *source, const struct listing *listing,
                        struct diagnostic *err)
{
    static bool (*const openers[KIND_COUNT])(struct sample_source *, const name_vec *,
                                             struct diagnostic *) = {open_image_files, open_arrays,
                                                                     open_examples};
    int kind = 0;

    while (kind + 1 < KIND_COUNT && listing->paths[kind].count == 0)
        kind++;
    for (int other = kind + 1; other < KIND_COUNT; other++)
        if (listing->paths[other].count > 0)
            return bad_usage(err, "%s and %s are different kinds of data; give only one",
                             listing->paths[kind].items[0], listing->paths[other].items[0]);
    if (!openers[kind](source, &listing->paths[kind], err))
        return false;
    return source->count > 0 ||
           bad_input(err, "%s: it holds no samples", listing->paths[kind].items[0]);
}

bool open_sample_source(struct sample_source *source, struct diagnostic *err)
{
    const name_vec *patterns = &source->options->paths;
    struct listing listing = {.arena = &source->arena, .limits = source->options->limits};
    bool ok = true;

    for (int i = 0; ok && i < patterns->count; i++)
        ok = add_pattern(&listing, patterns->items[i], err);
    ok = ok && open_listed(source, &listing, err);
    for (int kind = 0; kind < KIND_COUNT; kind++)
        vec_free(&listing.paths[kind]);
    return ok;
}
