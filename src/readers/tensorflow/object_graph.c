/*
 * tf.saved_model.load ignores a TF2 SavedModel's restore op. It pairs the saved Python objects with
 * the checkpoint's, and gives each function the objects that it captured. The two ways can differ:
 * Keras 3's restore op fills copies of the variables, and a model may have no restore op at all.
 */
#include <inttypes.h>

#include "formats/protobuf/tensor_proto.h"
#include "ir/calls.h"
#include "readers/tensorflow/meta_graph.h"

#define OBJECTS_KEY "_CHECKPOINTABLE_OBJECT_GRAPH"

/* Bounds the search for the variable that a shard belongs to. */
enum { MOST_NODES_AFTER_SHARD = 1 << 14 };

struct object_state {
    const Tf__CheckpointGraph__Object *saved; /* NULL if the checkpoint lacks the object */
    struct value *value;                      /* in the main graph; NULL until it is captured */
    bool is_sharded;
};

const Tf__SavedObject *object_at(const Tf__ObjectGraph *objects, int32_t id)
{
    return id >= 0 && (size_t)id < objects->n_nodes ? objects->nodes[id] : NULL;
}

static const Tf__CheckpointGraph *read_checkpoint_graph(struct meta_graph *meta)
{
    struct constant *stored = checkpoint_tensor(meta->checkpoint, OBJECTS_KEY, "", meta->err);
    struct tensor *bytes = stored ? constant_load(stored, meta->err) : NULL;
    const Tf__CheckpointGraph *graph = NULL;

    if (bytes && (bytes->dtype != DT_STRING || bytes->count != 1))
        error_set(meta->err, CAUSE_INPUT, "the checkpoint's object graph is no string");
    else if (bytes)
        graph = message_unpack(
            &meta->messages, &tf__checkpoint_graph__descriptor,
            (struct span){(const uint8_t *)bytes->strings->bytes, bytes->strings->size}, meta->err);
    tensor_release(bytes);
    constant_release(stored);
    return graph;
}

/* Pairs objects that have the same path from the root. Their numbers need not agree. */
static void pair_objects(struct meta_graph *meta, const Tf__CheckpointGraph *stored)
{
    VEC(int32_t) pending = {0};

    meta->object_states[0].saved = stored->nodes[0];
    vec_push(&pending, 0);
    for (int next = 0; next < pending.count; next++) {
        const Tf__SavedObject *object = meta->objects->nodes[pending.items[next]];
        const Tf__CheckpointGraph__Object *saved = meta->object_states[pending.items[next]].saved;
        struct strmap children = {0};

        for (size_t i = 0; i < object->n_children; i++)
            if (object_at(meta->objects, object->children[i]->node_id))
                strmap_put(&children, object->children[i]->local_name, object->children[i]);
        for (size_t i = 0; children.count > 0 && i < saved->n_children; i++) {
            const Tf__SavedObject__Child *twin = saved->children[i];
            const Tf__SavedObject__Child *child = strmap_get(&children, twin->local_name);

            if (!child || meta->object_states[child->node_id].saved ||
                (size_t)twin->node_id >= stored->n_nodes)
                continue;
            meta->object_states[child->node_id].saved = stored->nodes[twin->node_id];
            vec_push(&pending, child->node_id);
        }
        strmap_free(&children);
    }
    vec_free(&pending);
}

/* Returns the name under which the checkpoint holds a part of the object, or NULL. */
static const char *key_of(struct meta_graph *meta, int32_t id, const char *suffix)
{
    const Tf__CheckpointGraph__Object *saved = meta->object_states[id].saved;

    for (size_t i = 0; saved && i < saved->n_attributes; i++) {
        const char *key = saved->attributes[i]->checkpoint_key;

        if (!ends_with(key, suffix))
            key = arena_format(&meta->messages.arena, "%s%s", key, suffix);
        if (checkpoint_has(meta->checkpoint, key))
            return key;
    }
    return NULL;
}

/*
 * Returns the first row of `whole` that a shard holds, or UNKNOWN if the variable is no shard. A
 * ShardedVariable is exported as its shards, in order, and then one variable of the whole shape.
 */
static int64_t first_row_of_shard(const struct node *shard, const struct shape *whole)
{
    int64_t row = shape_dim(whole, 0);
    const struct node *node = shard;

    for (int i = 0; node && row >= 0 && i < MOST_NODES_AFTER_SHARD; i++, node = node->next) {
        if (node->op != OP_VarHandleOp)
            continue;

        struct shape shape = *attr_shape(node, "shape");

        if (shape_compatible(&shape, whole))
            return node == shard ? UNKNOWN : row;
        if (shape.rank != whole->rank || !shape_is_known(&shape))
            break;
        row -= shape.dims[0];
    }
    return UNKNOWN;
}

static struct constant *read_shard(struct meta_graph *meta, const char *key,
                                   const struct shape *whole, int64_t first_row, int64_t rows)
{
    struct text slice = {0};

    for (int axis = 0; axis < whole->rank; axis++)
        text_addf(&slice, "%" PRId64 " ", whole->dims[axis]);
    text_addf(&slice, "%" PRId64 ",%" PRId64, first_row, rows);
    for (int axis = 1; axis < whole->rank; axis++)
        text_add(&slice, ":-");

    struct constant *shard =
        checkpoint_tensor(meta->checkpoint, key, text_string(&slice), meta->err);

    text_free(&slice);
    return shard;
}

/* A function that was traced before saving captures each shard, under the whole variable's id. */
static bool restore_shard(struct meta_graph *meta, int32_t id, struct node *shard,
                          const struct shape *whole, int64_t first_row)
{
    struct constant *saved = read_shard(meta, key_of(meta, id, ""), whole, first_row,
                                        attr_shape(shard, "shape")->dims[0]);

    if (!meta->object_states[id].is_sharded) {
        add_warning(meta->options->diagnostics, shard->name,
                    "each shard of this variable gets its own rows, as before the model was saved; "
                    "tf.saved_model.load gives each the whole variable, so its results may differ");
        meta->object_states[id].is_sharded = true;
    }
    return saved && set_saved_value(meta, shard, saved);
}

static bool restore_variable(struct meta_graph *meta, int32_t id, struct node *variable)
{
    struct object_state *state = &meta->object_states[id];
    struct constant *saved =
        checkpoint_tensor(meta->checkpoint, key_of(meta, id, ""), "", meta->err);

    if (!saved)
        return false;

    struct shape whole = saved->shape;
    int64_t first_row = first_row_of_shard(variable, &whole);

    if (first_row != UNKNOWN) {
        constant_release(saved);
        return restore_shard(meta, id, variable, &whole, first_row);
    }
    if (state->value)
        value_replace(output(variable, 0), state->value);
    else
        state->value = output(variable, 0);
    return set_saved_value(meta, variable, saved);
}

/* A mutable table's contents lie in the checkpoint. */
static bool restore_table(struct meta_graph *meta, int32_t id, struct value *table)
{
    const char *keys_key = key_of(meta, id, "-keys"), *values_key = key_of(meta, id, "-values");

    if (!keys_key || !values_key)
        return true;

    struct constant *keys = checkpoint_tensor(meta->checkpoint, keys_key, "", meta->err);
    struct constant *values =
        keys ? checkpoint_tensor(meta->checkpoint, values_key, "", meta->err) : NULL;

    import_on_setup(meta, table, keys, values);
    return values != NULL;
}

/* Notes that `value` stands for the object, and gives it the object's saved state. */
static bool restore_capture(struct meta_graph *meta, int32_t id, struct value *value)
{
    const Tf__SavedObject *object = object_at(meta->objects, id);

    if (!object || meta->object_states[id].value == value)
        return true;
    if (object->variable)
        return value->def->op != OP_VarHandleOp || !key_of(meta, id, "") ||
               restore_variable(meta, id, value->def);
    meta->object_states[id].value = value;
    return meta->message->saver_def || restore_table(meta, id, value);
}

/* A call passes the objects that its function captured after the arguments. */
static bool restore_captures(struct meta_graph *meta)
{
    struct strmap traces = {0};
    bool ok = true;

    for (size_t i = 0; i < meta->objects->n_concrete_functions; i++)
        strmap_put(&traces, meta->objects->concrete_functions[i]->key,
                   meta->objects->concrete_functions[i]->value);
    for_each_node (node, meta->def.module->main) {
        const Tf__Trace *trace =
            node_is_call(node) ? strmap_get(&traces, attr_graph(node, "f")->name) : NULL;

        if (!trace || trace->n_bound_inputs > (size_t)node->input_count)
            continue;
        for (int i = 0, count = (int)trace->n_bound_inputs; ok && i < count; i++)
            ok = restore_capture(meta, trace->bound_inputs[i],
                                 input(node, node->input_count - count + i));
    }
    strmap_free(&traces);
    return ok;
}

bool read_objects(struct meta_graph *meta)
{
    meta->objects = message_unpack(&meta->messages, &tf__object_graph__descriptor,
                                   meta->object_bytes, meta->err);
    if (meta->objects)
        meta->object_states =
            arena_alloc(&meta->messages.arena, meta->objects->n_nodes, sizeof *meta->object_states);
    return meta->objects != NULL;
}

bool has_variable_objects(const struct meta_graph *meta)
{
    for (size_t i = 0; i < meta->objects->n_nodes; i++)
        if (meta->objects->nodes[i]->variable)
            return true;
    return false;
}

bool restore_objects(struct meta_graph *meta)
{
    if (meta->objects->n_nodes == 0)
        return true;
    if (meta->checkpoint && checkpoint_has(meta->checkpoint, OBJECTS_KEY)) {
        const Tf__CheckpointGraph *stored = read_checkpoint_graph(meta);

        if (!stored)
            return false;
        if (stored->n_nodes > 0)
            pair_objects(meta, stored);
    }
    return restore_captures(meta);
}

static struct value *add_variable(struct meta_graph *meta, int32_t id,
                                  const Tf__SavedObject__Variable *variable)
{
    const char *key = key_of(meta, id, "");
    struct shape shape;

    if (!key) {
        error_set(meta->err, CAUSE_INPUT, "its variable %s has no saved value", variable->name);
        return NULL;
    }

    struct constant *saved = shape_from_message(variable->shape, &shape, meta->err)
                                 ? checkpoint_tensor(meta->checkpoint, key, "", meta->err)
                                 : NULL;

    if (!saved)
        return NULL;

    struct node *handle = node_new(meta->def.module->main, OP_VarHandleOp,
                                   variable->name[0] ? variable->name : key, NO_VALUES,
                                   ATTRS(TYPE_ATTR("dtype", saved->dtype),
                                         SHAPE_ATTR("shape", shape_relax(&shape, &saved->shape)),
                                         TENSOR_ATTR("saved", saved)));

    constant_release(saved);
    return output(handle, 0);
}

struct value *object_value(struct meta_graph *meta, int32_t id)
{
    const Tf__SavedObject *object = object_at(meta->objects, id);
    struct value *value = object ? meta->object_states[id].value : NULL;

    if (!value && object && object->variable)
        return meta->object_states[id].value = add_variable(meta, id, object->variable);
    if (!value && object && object->constant)
        value = graph_def_value(&meta->def, object->constant->operation);
    if (!value)
        error_set(meta->err, CAUSE_UNSUPPORTED,
                  "it uses a table, an asset or another object that only a signature can reach");
    return value;
}
