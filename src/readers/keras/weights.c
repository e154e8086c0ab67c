/* Finds each layer's weights. The three formats have three ways to say whose they are. */
#include "readers/keras/config.h"
#include "readers/keras/model.h"

struct slot {
    struct layer *layer;
    struct layer_weight *weight;
    const char *owner; /* the name of the enclosing model's layer that it belongs to */
};

typedef VEC(struct slot) slot_vec;

static void bind_weight(struct keras_model *model, struct layer_weight *weight,
                        struct constant *constant)
{
    weight->constant = constant_retain(constant);
    vec_push(&model->constants, constant);
}

/*
 * A layer that several nested models share is described in each, but may be stored only once.
 * `seen` holds the layers so far by name. Returns the earlier one that this one repeats, or NULL.
 */
static const struct layer *find_twin(struct strmap *seen, struct layer *layer)
{
    const struct layer *twin = strmap_get(seen, layer->name);

    if (!twin)
        strmap_put(seen, layer->name, layer);
    return twin && twin->type == layer->type && config_equal(twin->config, layer->config) ? twin
                                                                                          : NULL;
}

/* Equal settings give equal trees. */
static void share_weights(struct layer *layer, const struct layer *twin)
{
    layer->weights = twin->weights;
    layer->children = twin->children;
}

/* An .h5 file lists the weights of each of the outermost model's layers. */

/* With `seen`, a layer that repeats an earlier one shares its slots. */
static void list_slots(struct layer *layer, const char *owner, struct strmap *seen, slot_vec *slots)
{
    for (int i = 0; i < layer->weight_count; i++)
        vec_push(slots, (struct slot){layer, &layer->weights[i], owner});
    for (int i = 0; i < layer->child_count; i++) {
        struct layer *child = &layer->children[i];
        const struct layer *twin = seen && layer_is_model(layer) ? find_twin(seen, child) : NULL;

        if (twin)
            share_weights(child, twin);
        else
            list_slots(child, layer_is_model(layer) ? child->name : owner, seen, slots);
    }
}

/* A long list is cut into several attributes: weight_names0, weight_names1 and so on. */
static void list_names(const struct hdf5_file *file, const char *group, const char *list,
                       name_vec *names)
{
    for (int chunk = -1;; chunk++) {
        char *attribute = chunk < 0 ? xstrdup(list) : xformat("%s%d", list, chunk);
        struct hdf5_texts texts = hdf5_attribute(file, group, attribute);

        free(attribute);
        for (int i = 0; i < texts.count; i++)
            vec_push(names, texts.items[i]);
        if ((chunk < 0) == (texts.count > 0))
            return;
    }
}

static struct constant *dataset_in(const struct hdf5_file *file, const char *group,
                                   const char *name)
{
    char *path = xformat("%s/%s", group, name);
    struct constant *constant = hdf5_dataset(file, path);

    free(path);
    return constant;
}

/* Leaves out vectors of integers, which are the states of random generators in some versions. */
static void list_weight_names(const struct hdf5_file *file, const char *group, name_vec *names)
{
    int kept = 0;

    list_names(file, group, "weight_names", names);
    for (int i = 0; i < names->count; i++) {
        const struct constant *constant = dataset_in(file, group, names->items[i]);

        if (!constant || constant->shape.rank != 1 || dtype_size(constant->dtype) < 4 ||
            dtype_is_float(constant->dtype))
            names->items[kept++] = names->items[i];
    }
    names->count = kept;
}

/* Keras's order: all that is trained, and then the rest. Keeps each part in its order. */
static void put_trained_first(struct slot *slots, int count)
{
    struct slot *rest = xcalloc((size_t)count, sizeof *rest);
    int trained = 0, others = 0;

    for (int i = 0; i < count; i++) {
        if (slots[i].weight->trainable && slots[i].layer->trainable)
            slots[trained++] = slots[i];
        else
            rest[others++] = slots[i];
    }
    for (int i = 0; i < others; i++)
        slots[trained + i] = rest[i];
    free(rest);
}

/* The slots of one owner that no name has claimed yet. */
struct unclaimed {
    int next, end;
};

/* The innermost part of a path such as "model/dense/kernel:0" that names an owner. */
static struct unclaimed *owner_in_path(const struct strmap *owners, const char *path)
{
    struct unclaimed *found = NULL;

    for (const char *slash; (slash = strchr(path, '/')); path = slash + 1) {
        struct unclaimed *owner = strmap_get_bytes(owners, path, (size_t)(slash - path));

        found = owner ? owner : found;
    }
    return found;
}

/*
 * Which layers were frozen decides the order, and old files do not say so for nested models. So
 * where the stored names account for every layer, they decide.
 */
static bool order_by_names(slot_vec *slots, const name_vec *names)
{
    struct unclaimed *ranges = xcalloc((size_t)slots->count, sizeof *ranges);
    struct slot *ordered = xcalloc((size_t)slots->count, sizeof *ordered);
    struct strmap owners = {0};
    bool ok = true;

    for (int first = 0, end = 0; first < slots->count; first = end) {
        while (end < slots->count && slots->items[end].owner == slots->items[first].owner)
            end++;
        put_trained_first(slots->items + first, end - first);
        ranges[first] = (struct unclaimed){first, end};
        strmap_put(&owners, slots->items[first].owner, &ranges[first]);
    }
    for (int i = 0; ok && i < names->count; i++) {
        struct unclaimed *owner = owner_in_path(&owners, names->items[i]);

        ok = owner && owner->next < owner->end;
        if (ok)
            ordered[i] = slots->items[owner->next++];
    }
    for (int i = 0; ok && i < slots->count; i++)
        slots->items[i] = ordered[i];
    strmap_free(&owners);
    free(ordered);
    free(ranges);
    return ok;
}

static bool wrong_count(const struct keras_model *model, const struct layer *layer, int stored,
                        int wanted, struct error *err)
{
    error_set(err, ERROR_INPUT,
              "%s: the file has %d weights for this %s layer, whose settings call for %d",
              layer->name, stored, layer->class_name, wanted);
    return suggest_saved_model(model->dialect, err);
}

static bool bind_group(struct keras_model *model, const struct hdf5_file *file, const char *group,
                       struct layer *layer, struct error *err)
{
    name_vec names = {0};
    slot_vec slots = {0};
    struct strmap seen = {0};

    list_weight_names(file, group, &names);
    list_slots(layer, layer->name, NULL, &slots);
    if (slots.count > names.count) {
        slots.count = 0;
        list_slots(layer, layer->name, &seen, &slots);
    }

    bool ok =
        slots.count == names.count || wrong_count(model, layer, names.count, slots.count, err);

    if (ok && !order_by_names(&slots, &names))
        put_trained_first(slots.items, slots.count);
    for (int i = 0; ok && i < slots.count; i++) {
        struct constant *constant = dataset_in(file, group, names.items[i]);

        if (constant)
            bind_weight(model, slots.items[i].weight, constant);
        else
            ok = bad_input(err, "%s: the weight %s is missing", layer->name, names.items[i]);
    }
    strmap_free(&seen);
    vec_free(&slots);
    vec_free(&names);
    return ok;
}

bool bind_h5_weights(struct keras_model *model, const struct hdf5_file *file, struct error *err)
{
    name_vec listed = {0};
    bool ok = true;

    list_names(file, "model_weights", "layer_names", &listed);
    for (int i = 0; ok && i < model->root.child_count; i++) {
        struct layer *layer = &model->root.children[i];
        /* Before Keras 2.2.3, one Sequential model inside another was saved without its name. */
        bool is_nameless =
            layer->name == layer->class_name && listed.count == model->root.child_count;
        const char *group = arena_format(&model->arena, "model_weights/%s",
                                         is_nameless ? listed.items[i] : layer->name);

        ok = layer->is_unused || bind_group(model, file, group, layer, err);
    }
    vec_free(&listed);
    return ok;
}

/* An archive numbers each layer's weights, in folders named after Python's attributes. */

#define OLD_LAYERS_FOLDER "layer_checkpoint_dependencies"

struct archive {
    struct keras_model *model;
    struct strmap datasets; /* by their paths as plain_path spells them */
    struct strmap seen;
    bool skips_numbers; /* Keras 2.12 and 2.13 counted each layer with weights twice */
    struct error *err;
};

/* Versions differ over leading underscores and one folder's name, and Windows wrote backslashes. */
static const char *plain_path(struct arena *arena, const char *path)
{
    struct text plain = {0};

    while (*path) {
        path += *path == '_';

        size_t length = strcspn(path, "/\\");

        if (starts_with(path, OLD_LAYERS_FOLDER))
            text_add(&plain, "layers");
        else
            text_add_bytes(&plain, path, length);
        path += length;
        if (*path) {
            text_add(&plain, "/");
            path++;
        }
    }
    path = arena_strdup(arena, text_string(&plain));
    text_free(&plain);
    return path;
}

static struct constant *find_variable(struct archive *archive, const char *folder,
                                      const struct layer_weight *weight, int index)
{
    const char *slash = strrchr(weight->name, '/');
    char *path = xformat("%s%.*svars/%d", folder, slash ? (int)(slash + 1 - weight->name) : 0,
                         weight->name, index);
    struct constant *constant = strmap_get(&archive->datasets, path);

    free(path);
    return constant;
}

static bool same_folder(const char *a, const char *b)
{
    return !strchr(a, '/') || strncmp(a, b, strcspn(a, "/") + 1) == 0;
}

static bool bind_variables(struct archive *archive, struct layer *layer, const char *folder)
{
    for (int i = 0, index = 0; i < layer->weight_count; i++) {
        struct layer_weight *weight = &layer->weights[i];
        struct constant *constant = find_variable(archive, folder, weight, index++);

        if (!constant)
            return bad_input(archive->err, "%s: its weight %s is missing from %s", layer->name,
                             weight->name, folder);
        bind_weight(archive->model, weight, constant);
        if (i + 1 < layer->weight_count && same_folder(weight->name, weight[1].name))
            continue;
        if (find_variable(archive, folder, weight, index))
            return wrong_count(archive->model, layer, index + 1, index, archive->err);
        index = 0;
    }
    return true;
}

static const char *folder_class(const struct layer *layer)
{
    return layer_is_model(layer) || layer->is_unused ? layer->class_name : layer->type->class_name;
}

/* The members of a list are named after their classes: dense, dense_1, and so on. */
static const char *member_folder(struct arena *arena, struct strmap *counts, const char *list,
                                 const struct layer *layer)
{
    const char *class_name = folder_class(layer);
    char *snake = snake_case(class_name);
    int *count = strmap_get(counts, class_name);
    const char *folder = count ? arena_format(arena, "%s/%s_%d/", list, snake, ++*count)
                               : arena_format(arena, "%s/%s/", list, snake);

    if (!count)
        strmap_put(counts, class_name, arena_alloc(arena, 1, sizeof *count));
    free(snake);
    return folder;
}

static bool bind_folder(struct archive *archive, struct layer *layer, const char *folder);

static bool has_weights_under(const struct archive *archive, const char *folder)
{
    return strmap_get_bytes(&archive->datasets, folder, strlen(folder)) != NULL;
}

static bool is_marked_shared(const struct layer *layer)
{
    return json_member(layer->entry, "shared_object_id") != NULL;
}

static bool bind_members(struct archive *archive, struct layer *layer, const char *folder)
{
    struct arena *arena = &archive->model->arena;
    const char *list =
        arena_format(arena, "%s%s", folder, layer_is_model(layer) ? "layers" : "cells");
    struct strmap counts = {0};
    bool ok = true;

    for (int i = 0; ok && i < layer->child_count; i++) {
        struct layer *child = &layer->children[i];

        if (layer_is(child, "Operation"))
            continue;

        const struct layer *twin = find_twin(&archive->seen, child);
        bool is_first = !strmap_get(&counts, folder_class(child));
        /* Keras 3 counts a layer that it has stored already, and Keras 2 does not. */
        bool counts_too = !twin || archive->model->dialect == KERAS_3 || !is_marked_shared(child);
        const char *member = counts_too ? member_folder(arena, &counts, list, child) : NULL;

        if (archive->skips_numbers && member && !is_first && !has_weights_under(archive, member))
            member = member_folder(arena, &counts, list, child);
        if (twin && (!member || !has_weights_under(archive, member)))
            share_weights(child, twin);
        else
            ok = bind_folder(archive, child, member);
    }
    strmap_free(&counts);
    return ok;
}

static bool bind_folder(struct archive *archive, struct layer *layer, const char *folder)
{
    /* Its own weights serve only training, and one of them repeats the inner layer's kernel. */
    if (!layer_is(layer, "SpectralNormalization") && !bind_variables(archive, layer, folder))
        return false;
    if (layer_is_model(layer) || layer_is(layer, "StackedRNNCells"))
        return bind_members(archive, layer, folder);
    for (int i = 0; i < layer->child_count; i++) {
        const char *attribute = layer_is(layer, "RNN")              ? "cell"
                                : !layer_is(layer, "Bidirectional") ? "layer"
                                : i == 0                            ? "forward_layer"
                                                                    : "backward_layer";

        if (!bind_folder(archive, &layer->children[i],
                         arena_format(&archive->model->arena, "%s%s/", folder, attribute)))
            return false;
    }
    return true;
}

bool bind_archive_weights(struct keras_model *model, const struct hdf5_file *file,
                          struct error *err)
{
    struct archive archive = {model, .err = err};

    for (int i = 0; i < file->datasets.count; i++) {
        const char *path = plain_path(&model->arena, file->datasets.items[i].path);
        struct constant *constant = file->datasets.items[i].constant;

        archive.skips_numbers |= starts_with(file->datasets.items[i].path, "_" OLD_LAYERS_FOLDER);
        strmap_put(&archive.datasets, path, constant);
        /* Each folder is a key too, with its final slash. */
        for (const char *slash = path; (slash = strchr(slash, '/'));)
            strmap_put_bytes(&archive.datasets, path, (size_t)(++slash - path), constant);
    }

    bool ok = bind_folder(&archive, &model->root, "");

    strmap_free(&archive.datasets);
    strmap_free(&archive.seen);
    return ok;
}

/* TF.js names a weight after the scopes that are open when it builds the layer. */

static const char *tfjs_scope(struct arena *arena, const struct layer *layer, int child,
                              const char *scope)
{
    const char *name = layer->children[child].name;

    if (layer_is_model(layer))
        return name;
    if (layer_is(layer, "Bidirectional"))
        return arena_format(arena, "%s/%s_%s", scope, child == 0 ? "forward" : "backward", name);
    if (layer_is(layer, "StackedRNNCells"))
        return arena_format(arena, "%s/RNNCell_%d", scope, child);
    return scope;
}

static bool bind_scope(struct keras_model *model, const struct strmap *weights, struct layer *layer,
                       const char *scope, struct error *err)
{
    for (int i = 0; i < layer->weight_count; i++) {
        const char *own = layer->weights[i].name, *slash = strrchr(own, '/');
        const char *name = arena_format(&model->arena, "%s/%s", scope, slash ? slash + 1 : own);
        struct constant *constant = strmap_get(weights, name);

        if (!constant)
            return bad_input(err, "%s: TF.js needs the weight %s, which the manifest lacks",
                             layer->name, name);
        bind_weight(model, &layer->weights[i], constant);
    }
    for (int i = 0; i < layer->child_count; i++)
        if (!bind_scope(model, weights, &layer->children[i],
                        tfjs_scope(&model->arena, layer, i, scope), err))
            return false;
    return true;
}

bool bind_tfjs_weights(struct keras_model *model, const struct strmap *weights, struct error *err)
{
    return bind_scope(model, weights, &model->root, "", err);
}
