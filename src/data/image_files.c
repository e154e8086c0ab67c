/* Samples from image files. As in Keras, a folder's subfolders in sorted order are the classes. */
#include <strings.h>

#include "base/mention.h"
#include "base/path.h"
#include "data/sample_source.h"

enum { DEEPEST_FOLDER = 8 }; /* which also ends a loop of symbolic links */

struct image_file {
    const char *path;
    int label;
};

struct image_files {
    VEC(struct image_file) files;
    int strays;
    struct arena *arena;
};

bool has_image_extension(const char *path)
{
    const char *dot = strrchr(path_base(path), '.');

    return dot && (strcasecmp(dot, ".jpg") == 0 || strcasecmp(dot, ".jpeg") == 0 ||
                   strcasecmp(dot, ".png") == 0);
}

/* At depth 0 each subfolder starts the next class; below that, all is of one class. */
static bool list_folder(struct image_files *list, const char *folder, int depth, int label,
                        struct diagnostic *err)
{
    path_vec names = {0};
    int classes = 0;
    bool ok = path_list(folder, &names, err);

    for (int i = 0; ok && i < names.count; i++) {
        char *path = path_join(folder, names.items[i]);
        bool is_hidden = names.items[i][0] == '.' || streq(names.items[i], "__MACOSX");

        if (!is_hidden && path_is_folder(path) && depth < DEEPEST_FOLDER)
            ok = list_folder(list, path, depth + 1, depth == 0 ? classes++ : label, err);
        else if (!is_hidden && has_image_extension(path))
            vec_push(&list->files, (struct image_file){arena_strdup(list->arena, path), label});
        else
            list->strays += !is_hidden;
        free(path);
    }
    path_vec_free(&names);
    return ok;
}

static bool load_image(const struct sample_source *self, int64_t index, struct tensor **tensors,
                       int64_t *label, struct diagnostic *err)
{
    const struct image_file *entry = &((const struct image_files *)self->state)->files.items[index];
    struct buffer *file = buffer_open(entry->path, self->options->limits, err);

    if (!file)
        return false;
    *label = entry->label;
    *tensors = field_from_image(self->fields, span_of_buffer(file), self->options, err);
    buffer_release(file);
    return *tensors || with_context(err, "%s", entry->path);
}

static void destroy(void *state)
{
    vec_free(&((struct image_files *)state)->files);
}

bool open_image_files(struct sample_source *source, const name_vec *paths, struct diagnostic *err)
{
    struct image_files *list = arena_alloc(&source->arena, 1, sizeof *list);

    list->arena = &source->arena;
    source->state = list;
    source->load = load_image;
    source->destroy = destroy;
    source->has_images = true;
    for (int i = 0; i < paths->count; i++) {
        if (!path_is_folder(paths->items[i]))
            vec_push(&list->files, (struct image_file){paths->items[i], UNKNOWN});
        else if (!list_folder(list, paths->items[i], 0, UNKNOWN, err))
            return false;
    }
    source->count = list->files.count;
    for (int i = 0; i < list->files.count; i++)
        source->has_labels = source->has_labels || list->files.items[i].label > 0;
    if (list->strays > 0)
        add_note(source->options->diagnostics, paths->items[0],
                 "files that are not named as JPEG or PNG images are left out: %d", list->strays);
    if (source->count > 0 && source->options->inputs.count != 1) {
        error_set(err, CAUSE_USAGE, "%s: images feed one input, but the model has %d",
                  paths->items[0], source->options->inputs.count);
        return with_remedy(err, "Give the others with %s or %s.", OPTION_IS("feed", "NAME=FILE"),
                           OPTION_IS("set", "NAME=VALUE"));
    }
    return source->count == 0 || field_expect_images(source->fields, err);
}
