/*
 * A TF2 SavedModel without signatures, as many of TF Hub's are, still has its root object's
 * functions. The object graph says which variables and constants each of them captures.
 */
#include "formats/protobuf/tensor_proto.h"
#include "readers/tensorflow/meta_graph.h"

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
    for (size_t i = 0; (fields || items) && i < count; i++)
        if (!flatten(meta, fields ? fields[i]->value : items->values[i],
                     fields && depth == 0 ? fields[i]->key : NULL, depth + 1, flat))
            return false;
    return true;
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

void list_methods(struct meta_graph *meta, name_vec *names)
{
    const Tf__SavedObject *root = object_at(meta->objects, 0);

    for (size_t i = 0; root && i < root->n_children; i++)
        if (traces_of(meta->objects, root->children[i]))
            vec_push(names, arena_strdup(&meta->def.module->arena, root->children[i]->local_name));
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

static bool add_inputs(struct method_call *c)
{
    const struct graph *function = c->function;

    if ((size_t)c->args.tensors.count + c->trace->n_bound_inputs != (size_t)function->args.count)
        return unsupported(c->meta->err, "not all of its arguments are dense tensors");
    for (int i = 0; i < c->args.tensors.count; i++)
        vec_push(&c->inputs, graph_add_arg(c->meta->def.module->main, function->arg_names.items[i],
                                           attr_dtype(function->args.items[i], "dtype"),
                                           &c->args.tensors.items[i].shape));
    for (size_t i = 0; i < c->trace->n_bound_inputs; i++) {
        vec_push(&c->inputs, object_value(c->meta, c->trace->bound_inputs[i]));
        if (!vec_last(&c->inputs))
            return false;
    }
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
    struct method_call call = {.meta = meta};
    bool ok = choose_trace(&call, find_method(meta->objects, name)) && add_inputs(&call) &&
              add_call(&call, name);

    vec_free(&call.args.tensors);
    vec_free(&call.results.tensors);
    vec_free(&call.inputs);
    if (ok) {
        add_note(meta->options->diagnostics, NULL,
                 "the model has no signatures, so its function %s stands for one", name);
        return true;
    }
    error_add_context(
        meta->err, "the model has no signatures, and its function %s cannot stand for one", name);
    return meta->err->remedy[0] ? false : with_remedy(meta->err, EXPORT_WITH_SIGNATURE);
}
