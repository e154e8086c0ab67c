#include "readers/locate.h"

#include "base/mention.h"
#include "base/path.h"
#include "checkpoint.pb-c.h"
#include "formats/protobuf/text_format.h"
#include "formats/tfjs/model_json.h"

enum { MOST_LISTED = 8 };

struct locator {
    struct location *location;
    struct diagnostics *diagnostics;
    struct diagnostic *err;
};

static const char *keep(struct locator *l, char *string)
{
    const char *kept = arena_strdup(&l->location->arena, string);

    free(string);
    return kept;
}

static const char *joined(struct locator *l, const char *folder, const char *name)
{
    return keep(l, path_join(folder, name));
}

/* Returns the path of a file in the folder, or NULL if there is no such file. */
static const char *file_in(struct locator *l, const char *folder, const char *name)
{
    const char *path = joined(l, folder, name);

    return path_is_file(path) ? path : NULL;
}

static const char *saved_model_in(struct locator *l, const char *folder)
{
    const char *binary = file_in(l, folder, "saved_model.pb");

    return binary ? binary : file_in(l, folder, "saved_model.pbtxt");
}

static void note_choice(struct locator *l, const char *what, const char *path)
{
    add_note(l->diagnostics, NULL, "reading %s, %s", what, path);
}

/* Returns the one name that has the suffix, or NULL if none or several do. */
static const char *only_with_suffix(const path_vec *names, const char *suffix)
{
    const char *found = NULL;

    for (int i = 0; i < names->count; i++) {
        if (ends_with(names->items[i], suffix) && found)
            return NULL;
        if (ends_with(names->items[i], suffix))
            found = names->items[i];
    }
    return found;
}

/* Finds the folder's only graph: training often writes that once, and then only weights. */
static bool find_shared_graph(struct locator *l, const char *folder)
{
    path_vec names = {0};
    bool ok = path_list(folder, &names, l->err);
    const char *meta = only_with_suffix(&names, ".meta");

    l->location->path = file_in(l, folder, meta ? meta : "graph.pbtxt");
    path_vec_free(&names);
    if (l->location->path)
        note_choice(l, "the folder's only graph", l->location->path);
    return ok;
}

static bool locate_checkpoint(struct locator *l, const char *prefix)
{
    struct location *location = l->location;
    const char *folder = keep(l, path_folder(prefix));

    location->path = arena_format(&location->arena, "%s.meta", prefix);
    location->weights = prefix;
    if (path_is_file(location->path))
        return true;
    location->path =
        streq(path_base(prefix), "variables") ? saved_model_in(l, joined(l, folder, "..")) : NULL;
    if (!location->path && !find_shared_graph(l, folder))
        return false;
    if (location->path)
        return true;
    error_set(l->err, CAUSE_INPUT,
              "%s: this checkpoint holds weights without a model: there is no %s.meta", prefix,
              path_base(prefix));
    return with_remedy(
        l->err, "TensorFlow 2 writes no .meta. Build the model in Python, load the "
                "weights, and export a SavedModel: in Keras, with model.export(\"saved_model\").");
}

/* The file named "checkpoint" may hold a path on another machine, so only its last part counts. */
static const char *latest_checkpoint(struct locator *l, const char *folder)
{
    const ProtobufCMessageDescriptor *type = &tf__checkpoint_state__descriptor;
    const char *path = file_in(l, folder, "checkpoint"), *prefix = NULL;
    struct messages messages = {0};
    struct buffer *text = path ? buffer_open(path, NULL, NULL) : NULL;
    struct buffer *wire = text ? text_format_parse(type, span_of_buffer(text), NULL) : NULL;
    const Tf__CheckpointState *state =
        wire ? message_unpack(&messages, type, span_of_buffer(wire), NULL) : NULL;

    if (state) {
        const char *name = path_base(state->model_checkpoint_path),
                   *backslash = strrchr(name, '\\');

        prefix = joined(l, folder, backslash ? backslash + 1 : name);
    }
    messages_free(&messages);
    buffer_release(wire);
    buffer_release(text);
    return prefix && path_is_file(arena_format(&l->location->arena, "%s.index", prefix)) ? prefix
                                                                                         : NULL;
}

/* The prefix of a checkpoint's .index or .data-* file, else NULL. */
static const char *prefix_of(struct locator *l, const char *path)
{
    const char *dot = strrchr(path_base(path), '.');

    if (!dot || !(streq(dot, ".index") || (starts_with(dot, ".data-") && strstr(dot, "-of-"))))
        return NULL;
    return arena_strndup(&l->location->arena, path, (size_t)(dot - path));
}

/* TensorFlow Serving's layout: each version in a folder named by its number. */
static const char *latest_version(struct locator *l, const char *folder, const path_vec *names)
{
    const char *latest = NULL;
    unsigned long long highest = 0;

    for (int i = 0; i < names->count; i++) {
        const char *name = names->items[i];
        const char *path =
            name[strspn(name, "0123456789")] ? NULL : saved_model_in(l, joined(l, folder, name));

        if (path && strtoull(name, NULL, 10) >= highest) {
            highest = strtoull(name, NULL, 10);
            latest = path;
        }
    }
    return latest;
}

static bool looks_like_model(struct locator *l, const char *folder, const char *name)
{
    const char *dot = strrchr(name, '.');

    return (dot && is_one_of(dot, ".pb .pbtxt .meta .h5 .hdf5 .keras .onnx .tflite")) ||
           saved_model_in(l, joined(l, folder, name));
}

static bool report_no_model(struct locator *l, const char *folder, const path_vec *names)
{
    struct text list = {0};
    int listed = 0;

    for (int i = 0; i < names->count; i++)
        if (looks_like_model(l, folder, names->items[i]) && listed++ < MOST_LISTED)
            text_add_item(&list, joined(l, folder, names->items[i]));
    if (file_in(l, folder, "variables/variables.index"))
        error_set(l->err, CAUSE_INPUT,
                  "%s: the folder holds weights without a model: saved_model.pb is missing",
                  folder);
    else
        error_set(l->err, CAUSE_INPUT,
                  "%s: the folder holds no saved_model.pb, no model.json and no clear checkpoint",
                  folder);
    if (listed > 0)
        set_remedy(l->err, "Name the model itself: %s", text_string(&list));
    text_free(&list);
    return false;
}

static bool search_folder(struct locator *l, const char *folder, const path_vec *names)
{
    const char *inner = latest_version(l, folder, names);

    l->location->path = inner ? inner : saved_model_in(l, joined(l, folder, "saved_model"));
    if (l->location->path) {
        note_choice(l, inner ? "the latest version" : "the SavedModel inside", l->location->path);
        return true;
    }

    const char *prefix = latest_checkpoint(l, folder), *index = only_with_suffix(names, ".index");

    if (prefix && !index)
        note_choice(l, "the latest checkpoint", prefix);
    if (!prefix && index)
        prefix = prefix_of(l, joined(l, folder, index));
    return prefix ? locate_checkpoint(l, prefix) : report_no_model(l, folder, names);
}

static bool locate_in_folder(struct locator *l, const char *folder)
{
    struct location *location = l->location;
    path_vec names = {0};

    location->path = saved_model_in(l, folder);
    if (!location->path)
        location->path = file_in(l, folder, MODEL_JSON_NAME);
    if (!location->path && file_in(l, folder, "config.json") &&
        (file_in(l, folder, "model.weights.h5") || file_in(l, folder, "model.weights.json")))
        location->path = folder;

    bool ok =
        location->path || (path_list(folder, &names, l->err) && search_folder(l, folder, &names));

    path_vec_free(&names);
    return ok;
}

static bool locate_sharded(struct locator *l, const char *folder, const char *index)
{
    if (streq(path_base(index), "model.weights.json") && file_in(l, folder, "config.json")) {
        l->location->path = folder;
        return true;
    }
    error_set(l->err, CAUSE_INPUT,
              "%s: lists sharded weights, without the model that they belong to", index);
    return with_remedy(l->err, "Build the model in Python, and save it whole:\n"
                               "    model.load_weights(" MODEL_PATH_IN_PYTHON ")\n"
                               "    model.save(\"model.keras\")");
}

bool locate_model(const char *path, struct location *location, struct diagnostics *diagnostics,
                  struct diagnostic *err)
{
    struct locator l = {location, diagnostics, err};

    *location = (struct location){.path = path};
    if (path_is_folder(path))
        return locate_in_folder(&l, path);
    if (!path_is_file(path) && path_is_file(arena_format(&location->arena, "%s.index", path)))
        return locate_checkpoint(&l, path);
    if (!path_is_file(path) && strstr(path, "://")) {
        error_set(err, CAUSE_INPUT, "%s: tf2js does not download models", path);
        return with_remedy(err, "Download it, unpack it if need be, and give its path.");
    }
    if (!path_is_file(path))
        return true; /* a pipe, or nothing: opening it will tell */

    const char *folder = keep(&l, path_folder(path)), *name = path_base(path);
    const char *prefix =
        streq(name, "checkpoint") ? latest_checkpoint(&l, folder) : prefix_of(&l, path);

    if (prefix)
        return locate_checkpoint(&l, prefix);
    if (is_one_of(name, "keras_metadata.pb fingerprint.pb tfhub_module.pb"))
        return locate_in_folder(&l, folder);
    return !ends_with(name, ".weights.json") || locate_sharded(&l, folder, path);
}
