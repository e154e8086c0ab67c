/* What a conversion must not replace: its own source, and files that belong to no TF.js model. */
#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>

#include "formats/tfjs/model_json.h"
#include "writers/staging.h"

bool refuse_source_file(const char *folder, const char *name, struct diagnostic *err)
{
    error_set(err, CAUSE_USAGE, "%s: writing here would destroy %s, which the source model needs",
              folder, name);
    return with_remedy(err, "Convert into another folder.");
}

bool refuse_others_file(const char *folder, const char *name, const char *why,
                        struct diagnostic *err)
{
    char *path = path_join(folder, name);

    error_set(err, CAUSE_USAGE, "%s: this file would be overwritten, and it is %s", path, why);
    free(path);
    return with_remedy(err, "Move it away, or convert into another folder.");
}

void list_source_files(const char *folder, const struct write_options *options, path_vec *names)
{
    for (int i = 0; i < options->source_file_count; i++)
        path_names_within(options->source_files[i], folder, names);
}

static bool holds(const struct buffer *file, const char *text)
{
    for (size_t at = 0, size = strlen(text); at + size <= file->size; at++)
        if (memcmp(file->data + at, text, size) == 0)
            return true;
    return false;
}

static bool is_blank(const struct buffer *file)
{
    for (size_t i = 0; i < file->size; i++)
        if (file->data[i] && !isspace(file->data[i]))
            return false;
    return true;
}

/* Converting again is the cure for a model.json that was cut short or garbled, so those count. */
static bool is_tfjs_model(const struct buffer *file)
{
    cJSON *root = json_parse((const char *)file->data, file->size, NULL);
    bool is_model = root ? cJSON_IsObject(json_member(root, "modelTopology"))
                         : is_blank(file) || holds(file, "\"modelTopology\"") ||
                               holds(file, "\"graph-model\"") || holds(file, "\"layers-model\"");

    cJSON_Delete(root);
    return is_model;
}

static bool check_old_model(const char *folder, const char *path, const struct limits *limits,
                            struct diagnostic *err)
{
    struct stat status;

    if (stat(path, &status) != 0)
        return errno != EIO || failed_system(err, "%s", path);

    struct buffer *file = S_ISREG(status.st_mode) ? buffer_open(path, limits, err) : NULL;

    if (!file && S_ISREG(status.st_mode))
        return false;

    bool is_model = file && is_tfjs_model(file);

    buffer_release(file);
    return is_model || refuse_others_file(folder, MODEL_JSON_NAME, "not a TF.js model", err);
}

bool check_output_folder(const char *folder, const struct write_options *options,
                         struct diagnostic *err)
{
    char *path = path_join(folder, MODEL_JSON_NAME);
    path_vec sources = {0};
    bool ok = true;

    list_source_files(folder, options, &sources);
    for (int i = 0; ok && i < sources.count; i++)
        ok = !streq(sources.items[i], MODEL_JSON_NAME) ||
             refuse_source_file(folder, MODEL_JSON_NAME, err);
    ok = ok && check_old_model(folder, path, options->limits, err);
    path_vec_free(&sources);
    free(path);
    return ok;
}
