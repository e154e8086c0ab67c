/* Reads .h5 files, which list the weights of each of the outermost model's layers. */
#include "base/mention.h"
#include "keras/stored_forms.h"
#include "readers/keras/containers.h"

struct weight_slot {
    struct layer *layer;
    struct layer_weight *weight;
    const char *owner; /* the name of the enclosing model's layer that it belongs to */
    bool is_trained;
};

typedef VEC(struct weight_slot) slot_vec;

/* Lists the weights to fill. If `seen` is given, a shared layer's are listed only once. */
static void list_slots(struct layer *layer, const char *owner, bool is_trained, struct strmap *seen,
                       slot_vec *slots)
{
    /* A frozen wrapper lists all its weights as untrained, whatever the layers in it say. */
    is_trained = is_trained && (layer->trainable || layer_is_model(layer));
    for (int i = 0; i < layer->weight_count; i++)
        vec_push(slots, (struct weight_slot){layer, &layer->weights[i], owner,
                                             is_trained && layer->weights[i].trainable});
    for (int i = 0; i < layer->child_count; i++) {
        struct layer *child = &layer->children[i];
        const struct layer *twin = seen && layer_is_model(layer) ? find_twin(seen, child) : NULL;

        if (twin)
            share_weights(child, twin);
        else
            list_slots(child, layer_is_model(layer) ? child->name : owner, is_trained, seen, slots);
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

/* Sorts stably into Keras's order: the trained weights, and then the rest. */
static void put_trained_first(struct weight_slot *slots, int count)
{
    struct weight_slot *rest = xcalloc((size_t)count, sizeof *rest);
    int trained = 0, others = 0;

    for (int i = 0; i < count; i++) {
        if (slots[i].is_trained)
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

/* Returns the owner that the innermost folder of a path such as "model/dense/kernel:0" names. */
static void *owner_in_path(const struct strmap *owners, const char *path)
{
    void *found = NULL;

    for (const char *slash; (slash = strchr(path, '/')); path = slash + 1) {
        void *owner = strmap_get_bytes(owners, path, (size_t)(slash - path));

        found = owner ? owner : found;
    }
    return found;
}

/*
 * Orders the slots by the stored names, if those account for all of them. Keras's order depends on
 * which layers were frozen, which old files do not record for nested models.
 */
static bool order_by_names(slot_vec *slots, const name_vec *names)
{
    struct unclaimed *ranges = xcalloc((size_t)slots->count, sizeof *ranges);
    struct weight_slot *ordered = xcalloc((size_t)slots->count, sizeof *ordered);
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

/* Quantizing, LoRA and freezing each reorder a layer's weights, but Keras 3 names them plainly. */
static struct layer_weight *weight_for(const struct weight_slot *slot, const char *name)
{
    if (!has_kernel_parts(slot->layer))
        return slot->weight;

    struct layer_weight *weight = layer_weight_slot(slot->layer, weight_base_name(name));

    return weight && !weight->constant ? weight : NULL;
}

static void index_refused(struct layer *layer, struct strmap *refused)
{
    if (layer->refusal)
        strmap_put(refused, layer->name, layer);
    for (int i = 0; i < layer->child_count; i++)
        index_refused(&layer->children[i], refused);
}

/* A refused layer inside a nested model has no slots, so its weights are told by their paths. */
static void drop_refused_weights(struct layer *layer, name_vec *names)
{
    struct strmap refused = {0};
    int kept = 0;

    index_refused(layer, &refused);
    for (int i = 0; i < names->count; i++)
        if (!owner_in_path(&refused, names->items[i]))
            names->items[kept++] = names->items[i];
    names->count = kept;
    strmap_free(&refused);
}

static bool bind_group(struct keras_model *model, const struct hdf5_file *file, const char *group,
                       struct layer *layer, struct diagnostic *err)
{
    name_vec names = {0};
    slot_vec slots = {0};
    struct strmap seen = {0};

    list_weight_names(file, group, &names);
    drop_refused_weights(layer, &names);
    list_slots(layer, layer->name, true, NULL, &slots);
    if (slots.count > names.count) {
        slots.count = 0;
        list_slots(layer, layer->name, true, &seen, &slots);
    }

    if (slots.count != names.count && refuse_with_its_parts(&model->arena, layer))
        slots.count = names.count = 0;

    bool ok = slots.count == names.count ||
              wrong_weight_count(model, layer, names.count, slots.count, err);

    if (ok && !order_by_names(&slots, &names))
        put_trained_first(slots.items, slots.count);
    for (int i = 0; ok && i < slots.count; i++) {
        struct constant *constant = dataset_in(file, group, names.items[i]);
        struct layer_weight *weight = weight_for(&slots.items[i], names.items[i]);

        if (!weight)
            ok = bad_input(err, "%s: it has no place for the weight %s", layer->name,
                           names.items[i]);
        else if (constant)
            bind_weight(model, weight, constant);
        else
            ok = bad_input(err, "%s: the weight %s is missing", layer->name, names.items[i]);
    }
    strmap_free(&seen);
    vec_free(&slots);
    vec_free(&names);
    return ok;
}

/* Gives the model the first weight of a group that none of its layers has read. */
static void note_stray_group(struct keras_model *model, const struct hdf5_file *file,
                             const char *name)
{
    name_vec weights = {0};

    list_weight_names(file, arena_format(&model->arena, "model_weights/%s", name), &weights);
    if (weights.count > 0 && !model->root.stray_weight)
        model->root.stray_weight = arena_strdup(&model->arena, weights.items[0]);
    vec_free(&weights);
}

bool bind_h5_weights(struct keras_model *model, const struct hdf5_file *file,
                     struct diagnostic *err)
{
    name_vec listed = {0};
    struct strmap read = {0};
    bool ok = true;

    list_names(file, "model_weights", "layer_names", &listed);
    for (int i = 0; ok && i < model->root.child_count; i++) {
        struct layer *layer = &model->root.children[i];
        /* Before Keras 2.2.3, one Sequential model inside another was saved without its name. */
        bool is_nameless =
            layer->name == layer->class_name && listed.count == model->root.child_count;
        const char *name = is_nameless ? listed.items[i] : layer->name;
        const char *group = arena_format(&model->arena, "model_weights/%s", name);

        strmap_put(&read, name, layer);
        ok = layer->is_unused || layer->refusal || bind_group(model, file, group, layer, err);
    }
    for (int i = 0; i < listed.count; i++)
        if (!strmap_get(&read, listed.items[i]))
            note_stray_group(model, file, listed.items[i]);
    /* Only the call() of a subclass can use the model's own weights. */
    if (layer_is_subclass(&model->root))
        note_stray_group(model, file, "top_level_model_weights");
    strmap_free(&read);
    vec_free(&listed);
    return ok;
}

/* Returns a root attribute, which some versions put on the weights' group instead, or "". */
static const char *h5_text(const struct hdf5_file *file, const char *name)
{
    struct hdf5_texts texts = hdf5_attribute(file, "", name);

    if (texts.count == 0)
        texts = hdf5_attribute(file, "model_weights", name);
    return texts.count > 0 ? texts.items[0] : "";
}

static bool holds_no_model(const struct hdf5_file *file, struct diagnostic *err)
{
    bool has_weights = h5_text(file, "layer_names")[0] || h5_text(file, "layer_names0")[0];

    for (int i = 0; i < file->datasets.count; i++)
        has_weights = has_weights || strstr(file->datasets.items[i].path, "vars/");
    if (!has_weights)
        return bad_input(err, "is an HDF5 file, but holds no Keras model");
    error_set(err, CAUSE_INPUT, "holds only weights, without the model that they belong to");
    return with_remedy(err, "Build the model in Python, and save it whole:\n"
                            "    model.load_weights(" MODEL_PATH_IN_PYTHON ")\n"
                            "    model.save(\"model.keras\")");
}

struct keras_model *open_keras_h5(struct buffer *bytes, const struct limits *limits,
                                  struct diagnostic *err)
{
    struct hdf5_file *file = hdf5_read(bytes, 0, bytes->size, limits, err);

    if (!file)
        return NULL;

    const char *config = h5_text(file, "model_config"), *version = h5_text(file, "keras_version");
    struct keras_model *model =
        keras_new(strtol(version, NULL, 10) >= 3 ? KERAS_3 : KERAS_2, version);

    model->backend = arena_strdup(&model->arena, h5_text(file, "backend"));
    if (config[0])
        model->json = config_parse(config, strlen(config), err);

    bool ok =
        config[0] ? model->json || with_context(err, "model_config") : holds_no_model(file, err);

    ok = ok && read_layer_tree(model, err) && bind_h5_weights(model, file, err) &&
         merge_stored_forms(model, &model->root, limits, err);
    hdf5_free(file);
    if (ok)
        return model;
    keras_close(model);
    return NULL;
}
