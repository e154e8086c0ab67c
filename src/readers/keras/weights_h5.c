/* An .h5 file lists the weights of each of the outermost model's layers. */
#include "readers/keras/weights.h"

struct slot {
    struct layer *layer;
    struct layer_weight *weight;
    const char *owner; /* the name of the enclosing model's layer that it belongs to */
};

typedef VEC(struct slot) slot_vec;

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

static bool bind_group(struct keras_model *model, const struct hdf5_file *file, const char *group,
                       struct layer *layer, struct diagnostic *err)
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

    bool ok = slots.count == names.count ||
              wrong_weight_count(model, layer, names.count, slots.count, err);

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

bool bind_h5_weights(struct keras_model *model, const struct hdf5_file *file,
                     struct diagnostic *err)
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
