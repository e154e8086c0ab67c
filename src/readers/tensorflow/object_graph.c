/*
 * A TF2 SavedModel without signatures, as many of TF Hub's are, still has its root object's
 * functions. The object graph says which variables and constants each of them captures.
 */
#include "formats/protobuf/tensor_proto.h"
#include "readers/tensorflow/meta_graph.h"

#define OBJECTS_KEY "_CHECKPOINTABLE_OBJECT_GRAPH"

/* Each level copies the bytes below it, so this is well under MAX_NESTING. */
enum { DEEPEST_STRUCTURE = 16 };

struct leaf {
    const char *key; /* NULL unless the tensor lies directly in an outermost dict */
    struct shape shape;
};

/* The nested lists and dicts that a Python function takes or returns, as tf.nest flattens them. */
struct flat_structure {
    VEC(struct leaf) tensors;
    bool has_true; /* as in training=True */
};

struct method_call {
    struct meta_graph *meta;
    const Tf__Trace *trace;
    struct graph *function;
    struct flat_structure args, results;
    value_vec inputs;
    const Tf__CheckpointGraph *saved_objects; /* NULL until a variable is wanted */
    struct value **captures;                  /* by object */
};

static int compare_keys(const void *a, const void *b)
{
    return strcmp((*(Tf__Structure__Field *const *)a)->key,
                  (*(Tf__Structure__Field *const *)b)->key);
}

/* Appends the tensors of a StructuredValue to `flat`. */
static bool flatten(struct meta_graph *meta, ProtobufCBinaryData bytes, const char *key, int depth,
                    struct flat_structure *flat)
{
    if (depth > DEEPEST_STRUCTURE)
        return unsupported(meta->err, "its arguments or results nest more than %d deep",
                           DEEPEST_STRUCTURE);

    Tf__Structure *value = message_unpack(&meta->messages, &tf__structure__descriptor,
                                          (struct span){bytes.data, bytes.len}, meta->err);

    if (!value)
        return false;
    flat->has_true = flat->has_true || value->bool_value;
    if (value->tensor_spec_value) {
        vec_push(&flat->tensors, (struct leaf){.key = key});
        return shape_from_message(value->tensor_spec_value->shape, &vec_last(&flat->tensors).shape,
                                  meta->err);
    }

    const Tf__Structure__Items *items = value->list_value ? value->list_value : value->tuple_value;
    Tf__Structure__Field **fields = NULL;
    size_t count = items ? items->n_values : 0;

    if (value->named_tuple_value) {
        fields = value->named_tuple_value->values;
        count = value->named_tuple_value->n_values;
    } else if (value->dict_value && value->dict_value->n_fields > 0) {
        fields = value->dict_value->fields;
        count = value->dict_value->n_fields;
        qsort(fields, count, sizeof(Tf__Structure__Field *), compare_keys);
    }
    for (size_t i = 0; i < count; i++)
        if (!flatten(meta, fields ? fields[i]->value : items->values[i],
                     fields && depth == 0 ? fields[i]->key : NULL, depth + 1, flat))
            return false;
    return true;
}

static const Tf__SavedObject *object_at(const Tf__ObjectGraph *objects, int32_t id)
{
    return id >= 0 && (size_t)id < objects->n_nodes ? objects->nodes[id] : NULL;
}

/* NULL unless the child is a public function that was traced. */
static const Tf__SavedObject__Traces *traces_of(const Tf__ObjectGraph *objects,
                                                const Tf__SavedObject__Child *child)
{
    const Tf__SavedObject *object = object_at(objects, child->node_id);

    if (!object || (child->local_name[0] == '_' && !streq(child->local_name, CALL_METHOD)))
        return NULL;

    const Tf__SavedObject__Traces *traces =
        object->function ? object->function : object->bare_concrete_function;

    return traces && traces->n_concrete_functions > 0 ? traces : NULL;
}

bool list_methods(struct meta_graph *meta, name_vec *names)
{
    meta->objects = message_unpack(&meta->messages, &tf__object_graph__descriptor,
                                   meta->object_bytes, meta->err);

    const Tf__SavedObject *root = meta->objects ? object_at(meta->objects, 0) : NULL;

    for (size_t i = 0; root && i < root->n_children; i++)
        if (traces_of(meta->objects, root->children[i]))
            vec_push(names, arena_strdup(&meta->def.module->arena, root->children[i]->local_name));
    return meta->objects != NULL;
}

static const Tf__SavedObject__Traces *find_method(const Tf__ObjectGraph *objects, const char *name)
{
    const Tf__SavedObject *root = objects->nodes[0];
    size_t i = 0;

    while (!streq(root->children[i]->local_name, name) || !traces_of(objects, root->children[i]))
        i++;
    return traces_of(objects, root->children[i]);
}

/* Picks the first concrete function that was traced with no argument, such as training, True. */
static bool choose_trace(struct method_call *c, const Tf__SavedObject__Traces *traces)
{
    struct meta_graph *meta = c->meta;
    struct strmap untried = {0};
    bool ok = true;

    for (size_t i = 0; i < meta->objects->n_concrete_functions; i++)
        strmap_put(&untried, meta->objects->concrete_functions[i]->key,
                   meta->objects->concrete_functions[i]->value);
    for (size_t i = 0; ok && !c->function && i < traces->n_concrete_functions; i++) {
        c->trace = strmap_put(&untried, traces->concrete_functions[i], NULL);
        c->args.tensors.count = 0;
        c->args.has_true = false;
        ok = !c->trace || flatten(meta, c->trace->canonicalized_input_signature, NULL, 0, &c->args);
        if (ok && c->trace && !c->args.has_true)
            c->function = graph_def_declare_function(&meta->def, traces->concrete_functions[i]);
    }
    strmap_free(&untried);
    return ok &&
           (c->function ||
            unsupported(meta->err,
                        "it was traced only with an argument, such as training, set to True"));
}

static bool read_saved_objects(struct method_call *c)
{
    struct meta_graph *meta = c->meta;

    if (!meta->checkpoint || !checkpoint_has(meta->checkpoint, OBJECTS_KEY))
        return bad_input(meta->err, "it uses variables, but none were saved");

    struct constant *stored = checkpoint_tensor(meta->checkpoint, OBJECTS_KEY, "", meta->err);
    struct tensor *bytes = stored ? constant_load(stored, meta->err) : NULL;

    if (bytes && (bytes->dtype != DT_STRING || bytes->count != 1))
        error_set(meta->err, CAUSE_INPUT, "the checkpoint's object graph is no string");
    else if (bytes)
        c->saved_objects = message_unpack(
            &meta->messages, &tf__checkpoint_graph__descriptor,
            (struct span){(const uint8_t *)bytes->strings->bytes, bytes->strings->size}, meta->err);
    tensor_release(bytes);
    constant_release(stored);
    return c->saved_objects != NULL;
}

static bool capture_variable(struct method_call *c, size_t id,
                             const Tf__SavedObject__Variable *variable)
{
    struct meta_graph *meta = c->meta;
    struct shape shape;

    if ((!c->saved_objects && !read_saved_objects(c)) ||
        !shape_from_message(variable->shape, &shape, meta->err))
        return false;

    const Tf__CheckpointGraph__Object *object =
        id < c->saved_objects->n_nodes ? c->saved_objects->nodes[id] : NULL;
    const char *key =
        object && object->n_attributes > 0 ? object->attributes[0]->checkpoint_key : "";

    if (!checkpoint_has(meta->checkpoint, key))
        return bad_input(meta->err, "its variable %s has no saved value", variable->name);

    struct constant *saved = checkpoint_tensor(meta->checkpoint, key, "", meta->err);

    if (!saved)
        return false;
    c->captures[id] = output(node_new(meta->def.module->main, OP_VarHandleOp,
                                      variable->name[0] ? variable->name : key, NO_VALUES,
                                      ATTRS(TYPE_ATTR("dtype", saved->dtype),
                                            SHAPE_ATTR("shape", shape_relax(&shape, &saved->shape)),
                                            TENSOR_ATTR("saved", saved))),
                             0);
    constant_release(saved);
    return true;
}

static bool add_capture(struct method_call *c, int32_t id)
{
    const Tf__SavedObject *object = object_at(c->meta->objects, id);

    if (object && object->constant)
        c->captures[id] = graph_def_value(&c->meta->def, object->constant->operation);
    else if (object && object->variable && !c->captures[id] &&
             !capture_variable(c, (size_t)id, object->variable))
        return false;
    if (!object || !c->captures[id])
        return unsupported(
            c->meta->err,
            "it uses a table, an asset or another object that only a signature can reach");
    vec_push(&c->inputs, c->captures[id]);
    return true;
}

static bool add_inputs(struct method_call *c)
{
    const struct graph *function = c->function;

    if ((size_t)c->args.tensors.count + c->trace->n_bound_inputs != (size_t)function->args.count)
        return unsupported(c->meta->err, "not all of its arguments are dense tensors");
    for (int i = 0; i < c->args.tensors.count; i++)
        vec_push(&c->inputs, graph_add_arg(c->meta->def.module->main, function->arg_names.items[i],
                                           attr_dtype(function->args.items[i], "dtype"),
                                           &c->args.tensors.items[i].shape));
    for (size_t i = 0; i < c->trace->n_bound_inputs; i++)
        if (!add_capture(c, c->trace->bound_inputs[i]))
            return false;
    return true;
}

static bool add_call(struct method_call *c, const char *name)
{
    struct meta_graph *meta = c->meta;
    struct graph *graph = meta->def.module->main;

    if (!flatten(meta, c->trace->output_signature, NULL, 0, &c->results))
        return false;
    if (c->results.tensors.count != graph_result_count(c->function) ||
        c->results.tensors.count > MAX_OUTPUTS)
        return unsupported(meta->err, "not all of its results are dense tensors");

    struct node *call = node_new(graph, OP_StatefulPartitionedCall, name, VALUES_OF(c->inputs),
                                 ATTRS(FUNC_ATTR("f", c->function)));

    for (int i = 0; i < call->output_count; i++) {
        const char *key = c->results.tensors.items[i].key;

        graph_add_result(graph,
                         key && *key ? key : arena_format(&meta->messages.arena, "output_%d", i),
                         output(call, i));
    }
    return true;
}

bool bind_method(struct meta_graph *meta, const char *name)
{
    struct method_call call = {.meta = meta,
                               .captures = xcalloc(meta->objects->n_nodes, sizeof(struct value *))};
    bool ok = choose_trace(&call, find_method(meta->objects, name)) && add_inputs(&call) &&
              add_call(&call, name);

    vec_free(&call.args.tensors);
    vec_free(&call.results.tensors);
    vec_free(&call.inputs);
    free(call.captures);
    if (ok) {
        add_note(meta->options->diagnostics, NULL,
                 "the model has no signatures, so its function %s stands for one", name);
        return true;
    }
    error_add_context(
        meta->err, "the model has no signatures, and its function %s cannot stand for one", name);
    return meta->err->remedy[0] ? false : with_remedy(meta->err, EXPORT_WITH_SIGNATURE);
}
