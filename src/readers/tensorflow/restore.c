/*
 * TensorFlow loads a model by running its restore op and then its init op. Here those two are
 * only read, to learn which value each variable gets and what fills the tables.
 */
#include "base/path.h"
#include "ir/build/build.h"
#include "ir/calls.h"
#include "readers/tensorflow/meta_graph.h"

/* Bounds a walk through Identity nodes, which a damaged graph may link in a cycle. */
enum { LONGEST_CHAIN = 1000 };

/* The calls that lead from the main graph to a function. NULL stands for the main graph. */
struct call_chain {
    const struct node *call;
    const struct call_chain *outer;
    int depth;
};

struct loader {
    struct meta_graph *meta;
    struct strmap visited; /* functions, by name */
    struct diagnostic *err;
};

static bool is_variable(const struct node *node)
{
    return op_among(node->op, OP_VarHandleOp, OP_VariableV2, OP_Variable);
}

/* RestoreV2 is not in the op table, so only its name tells. */
static bool is_restore(const struct node *node)
{
    return node->op == OP_Unknown && streq(node->op_name, "RestoreV2");
}

static bool is_assignment(const struct node *node)
{
    return node->op == OP_Assign || node->op == OP_AssignVariableOp;
}

static bool has_saved_value(const struct node *variable)
{
    return attr_get(variable, "saved")->count > 0;
}

/* Follows a value back through Identity nodes and out of functions. */
static struct value *origin(struct value *value, const struct call_chain **scope)
{
    for (int step = 0; step < LONGEST_CHAIN; step++) {
        const struct node *node = value->def;
        int arg = *scope ? graph_arg_index(node->graph, node) : UNKNOWN;

        if (node->op == OP_Identity || node->op == OP_IdentityN) {
            value = input(node, value->index);
        } else if (arg != UNKNOWN && arg < (*scope)->call->input_count) {
            value = input((*scope)->call, arg);
            *scope = (*scope)->outer;
        } else {
            break;
        }
    }
    return value;
}

static struct value *input_origin(const struct node *node, int index,
                                  const struct call_chain *scope)
{
    return origin(input(node, index), &scope);
}

/* Returns one element of an input that is a string constant, else NULL. */
static const char *string_input(const struct node *node, int index, int element,
                                const struct call_chain *scope)
{
    struct constant *constant =
        index < node->input_count ? constant_of(input_origin(node, index, scope)) : NULL;

    if (!constant || constant->dtype != DT_STRING || element >= constant->count ||
        constant->count > MAX_OUTPUTS)
        return NULL;

    const struct tensor *strings = constant_pin(constant, NULL);

    return strings ? strings->strings[element].bytes : NULL;
}

static bool read_restored(struct loader *l, const struct value *value,
                          const struct call_chain *scope, struct constant **constant)
{
    struct checkpoint *checkpoint = l->meta->checkpoint;
    const char *name = string_input(value->def, 1, value->index, scope);
    const char *slice = string_input(value->def, 2, value->index, scope);

    if (!checkpoint || !name || !slice || !checkpoint_has(checkpoint, name))
        return true;
    *constant = checkpoint_tensor(checkpoint, name, slice, l->err);
    return *constant != NULL;
}

/* Evaluates a Fill of constants, as initializes counters and states. Returns NULL otherwise. */
static struct constant *read_fill(const struct node *fill, const struct call_chain *scope)
{
    struct constant *dims = constant_of(input_origin(fill, 0, scope));
    struct constant *element = constant_of(input_origin(fill, 1, scope));
    int64_t sizes[MAX_RANK];
    struct shape shape;

    if (!dims || !element || !dtype_is_integer(dims->dtype) || dims->count > MAX_RANK ||
        element->count != 1 || !constant_pin(dims, NULL) || !constant_pin(element, NULL))
        return NULL;
    for (int i = 0; i < dims->count; i++)
        sizes[i] = tensor_get_int(dims->tensor, i);
    if (!shape_from_dims(&shape, sizes, dims->count, NULL) ||
        !tensor_check_size(element->dtype, &shape, fill->graph->module->limits, NULL))
        return NULL;
    return constant_repeat(tensor_view(element->tensor, 0, &SCALAR_SHAPE), &shape);
}

/* Gives a new reference, or NULL if the value is not known without running the graph. */
static bool read_value(struct loader *l, struct value *value, const struct call_chain *scope,
                       struct constant **constant)
{
    value = origin(value, &scope);
    *constant = constant_of(value) ? constant_retain(constant_of(value)) : NULL;
    if (value->def->op == OP_Fill)
        *constant = read_fill(value->def, scope);
    return !is_restore(value->def) || read_restored(l, value, scope, constant);
}

bool set_saved_value(struct meta_graph *meta, struct node *variable, struct constant *constant)
{
    const struct shape *shape = attr_shape(variable, "shape");
    enum dtype dtype = attr_dtype(variable, "dtype");
    bool is_open = variable->op == OP_Variable && shape->rank == 0;
    bool ok = !constant ||
              (constant->dtype == dtype && (is_open || shape_compatible(shape, &constant->shape)));
    struct attr saved = TENSOR_ATTR("saved", constant);

    saved.count = constant != NULL;
    if (ok) {
        node_set_attr(variable, saved);
    } else {
        error_set(meta->err, CAUSE_INPUT,
                  "%s: %s: the variable is %s%s, but its saved value is %s%s", meta->path,
                  variable->name, dtype_name(dtype), shape_label(shape).text,
                  dtype_name(constant->dtype), shape_label(&constant->shape).text);
        set_remedy(meta->err, "The graph and the weights are from different models.");
    }
    constant_release(constant);
    return ok;
}

static bool note_assignment(struct loader *l, const struct node *assign,
                            const struct call_chain *scope)
{
    struct node *variable = input_origin(assign, 0, scope)->def;
    struct value *value = origin(input(assign, 1), &scope);
    /* Saver(reshape=True) puts a Reshape before the assignment. */
    bool reshapes = value->def->op == OP_Reshape;
    struct constant *constant;

    if (!is_variable(variable))
        return true;
    if (!read_value(l, reshapes ? input(value->def, 0) : value, scope, &constant))
        return false;
    if (constant && reshapes) {
        const struct shape *shape = attr_shape(variable, "shape");
        struct constant *flat = constant;

        constant = shape_elements(shape) == flat->count ? constant_reshape(flat, shape) : NULL;
        constant_release(flat);
    }
    return set_saved_value(l->meta, variable, constant);
}

void import_on_setup(struct meta_graph *meta, struct value *table, struct constant *keys,
                     struct constant *values)
{
    struct builder b = {meta->def.module->main, table->def->name};

    if (keys && values) {
        struct value *key_tensor = emit_constant(&b, constant_retain(keys));
        struct value *value_tensor = emit_constant(&b, constant_retain(values));

        vec_push(&meta->setup, emit_node(&b, OP_LookupTableImportV2,
                                         VALUES(table, key_tensor, value_tensor), NO_ATTRS));
    }
    constant_release(keys);
    constant_release(values);
}

/* A mutable table's contents come from the checkpoint. The setup gets a node that imports them. */
static bool note_import(struct loader *l, const struct node *import, const struct call_chain *scope)
{
    struct value *table = input_origin(import, 0, scope);
    struct constant *keys = NULL, *values = NULL;

    if (table->def->graph != l->meta->def.module->main ||
        !is_restore(input_origin(import, 1, scope)->def))
        return true;

    bool ok = read_value(l, input(import, 1), scope, &keys) &&
              read_value(l, input(import, 2), scope, &values);

    import_on_setup(l->meta, table, keys, values);
    return ok;
}

static bool scan(struct loader *l, struct node *root, const struct call_chain *scope);

static bool scan_call(struct loader *l, const struct node *call, const struct call_chain *outer)
{
    struct graph *function = attr_graph(call, "f");
    struct call_chain scope = {call, outer, outer ? outer->depth + 1 : 1};

    if (scope.depth > MAX_NESTING || strmap_put(&l->visited, function->name, function))
        return true;
    if (!graph_def_read_function(&l->meta->def, function, l->err))
        return with_context(l->err, "%s", l->meta->path);
    return scan(l, function->sink, &scope);
}

/* Notes the assignments that running `root` would make. */
static bool scan(struct loader *l, struct node *root, const struct call_chain *scope)
{
    int id_limit = root->graph->id_limit;
    bool *seen = xcalloc((size_t)id_limit, sizeof *seen);
    node_vec pending = {0};
    bool ok = true;

    vec_push(&pending, root);
    while (ok && pending.count > 0) {
        struct node *node = vec_pop(&pending);

        if (seen[node->id])
            continue;
        seen[node->id] = true;
        for (int i = 0; i < node_source_count(node); i++)
            vec_push(&pending, node_source(node, i));
        if (is_assignment(node))
            ok = note_assignment(l, node, scope);
        else if (node->op == OP_LookupTableImportV2)
            ok = note_import(l, node, scope);
        else if (node_is_call(node))
            ok = scan_call(l, node, scope);
    }
    vec_free(&pending);
    free(seen);
    return ok;
}

/* TF Hub's modules have no restore op. Their variables are saved by name, "w/part_3" under "w". */
static bool restore_by_name(struct loader *l, struct node *variable)
{
    struct checkpoint *checkpoint = l->meta->checkpoint;
    const char *name = variable->name, *base = path_base(name);
    struct constant *constant;

    if (checkpoint_has(checkpoint, name)) {
        constant = checkpoint_tensor(checkpoint, name, "", l->err);
    } else {
        if (base == name || !starts_with(base, "part_"))
            return true;

        long index = strtol(base + strlen("part_"), NULL, 10);

        name = arena_strndup(&l->meta->messages.arena, name, (size_t)(base - name - 1));
        if (!checkpoint_has(checkpoint, name) || index < 0 || index > MAX_OUTPUTS)
            return true;
        constant = checkpoint_part(checkpoint, name, (int)index, l->err);
    }
    return constant && set_saved_value(l->meta, variable, constant);
}

/* Nodes with one shared_name are one variable, and the restore op may know only one of them. */
static void merge_shared_variables(struct graph *graph)
{
    struct strmap restored = {0};

    for_each_node (node, graph)
        if (is_variable(node) && has_saved_value(node) && attr_string(node, "shared_name")[0])
            strmap_put(&restored, attr_string(node, "shared_name"), node);
    for_each_node (node, graph) {
        struct node *twin = is_variable(node) && !has_saved_value(node)
                                ? strmap_get(&restored, attr_string(node, "shared_name"))
                                : NULL;

        if (twin && twin->op == node->op)
            value_replace(output(node, 0), output(twin, 0));
    }
    strmap_free(&restored);
}

static bool restore_variables(struct loader *l)
{
    const struct meta_graph *meta = l->meta;
    const Tf__Saver *saver = meta->message->saver_def;
    struct node *restore =
        graph_def_node(&meta->def, saver ? saver->restore_op_name : "save/restore_all");

    if (restore && !scan(l, restore, NULL))
        return false;
    for_each_node (node, meta->def.module->main)
        if (!restore && is_variable(node) && !restore_by_name(l, node))
            return false;
    merge_shared_variables(meta->def.module->main);
    return true;
}

/* Each generation of TensorFlow has its own place for the init op. */
static void list_init_names(const Tf__MetaGraph *graph, name_vec *names)
{
    static const char *const keys[] = {"saved_model_main_op", "legacy_init_op",
                                       "table_initializer"};
    const Tf__Signature *signature = signature_named(graph, INIT_SIGNATURE);

    for (size_t i = 0; signature && i < signature->n_outputs; i++)
        if (signature->outputs[i]->value)
            vec_push(names, signature->outputs[i]->value->name);
    for (size_t i = 0; names->count == 0 && i < COUNT_OF(keys); i++) {
        const Tf__Collection *collection = collection_named(graph, keys[i]);

        for (size_t k = 0;
             collection && collection->node_list && k < collection->node_list->n_value; k++)
            vec_push(names, collection->node_list->value[k]);
    }
}

/* Adds the nodes that a tree of NoOps waits for, but not assignments, which scan has applied. */
static void add_to_setup(struct meta_graph *meta, struct node *group)
{
    bool *seen = xcalloc((size_t)group->graph->id_limit, sizeof *seen);
    node_vec pending = {0};

    vec_push(&pending, group);
    for (int next = 0; next < pending.count; next++) {
        struct node *node = pending.items[next];

        if (seen[node->id])
            continue;
        seen[node->id] = true;
        for (int i = 0; node->op == OP_NoOp && i < node->control_count; i++)
            vec_push(&pending, control_input(node, i));
        if (node->op != OP_NoOp && !is_assignment(node))
            vec_push(&meta->setup, node);
    }
    vec_free(&pending);
    free(seen);
}

static bool follow_init_op(struct loader *l)
{
    struct meta_graph *meta = l->meta;
    struct node *group =
        node_new(meta->def.module->main, OP_NoOp, GENERATED_MARK "setup", NO_VALUES, NO_ATTRS);
    name_vec names = {0};

    list_init_names(meta->message, &names);
    for (int i = 0; i < names.count; i++)
        if (graph_def_node(&meta->def, names.items[i]))
            node_add_control(group, graph_def_node(&meta->def, names.items[i]));
    vec_free(&names);
    if (!scan(l, group, NULL))
        return false;
    add_to_setup(meta, group);
    node_clear_controls(group);
    for (int i = 0; i < meta->setup.count; i++)
        node_add_control(group, meta->setup.items[i]);
    if (meta->setup.count > 0)
        meta->def.module->setup = group;
    else
        node_remove(group);
    return true;
}

bool restore_state(struct meta_graph *meta)
{
    struct loader loader = {.meta = meta, .err = meta->err};
    bool ok = (!meta->checkpoint || restore_variables(&loader)) && restore_objects(meta) &&
              follow_init_op(&loader);

    strmap_free(&loader.visited);
    return ok;
}

/* Replaces reads of TensorFlow 2's variable for the path, so that table initializers see it. */
static void bypass_variables(struct value *path)
{
    node_vec reads = {0};

    for_each_use (assignment, path) {
        if (assignment->user->op != OP_AssignVariableOp)
            continue;
        for_each_use (use, input(assignment->user, 0))
            if (use->user->op == OP_ReadVariableOp)
                vec_push(&reads, use->user);
    }
    for (int i = 0; i < reads.count; i++)
        value_replace(output(reads.items[i], 0), path);
    vec_free(&reads);
}

static bool bind_asset(struct meta_graph *meta, const Tf__Asset *asset)
{
    struct value *fed =
        asset->tensor_info ? graph_def_value(&meta->def, asset->tensor_info->name) : NULL;

    if (!path_stays_inside(asset->filename))
        return bad_input(meta->err, "the asset \"%s\" lies outside the model's folder",
                         asset->filename);
    if (!fed)
        return true;

    struct tensor *name = tensor_new(DT_STRING, &SCALAR_SHAPE);

    tensor_set_string(name, 0, asset->filename, strlen(asset->filename));

    struct value *path = emit_tensor(&(struct builder){fed->def->graph, fed->def->name}, name);

    value_replace(fed, path);
    bypass_variables(path);
    return true;
}

bool bind_assets(struct meta_graph *meta)
{
    const Tf__MetaGraph *graph = meta->message;
    const Tf__Collection *older = collection_named(graph, "saved_model_assets");

    for (size_t i = 0; i < graph->n_asset_file_def; i++)
        if (!bind_asset(meta, graph->asset_file_def[i]))
            return false;
    for (size_t i = 0; older && older->any_list && i < older->any_list->n_value; i++) {
        const Tf__Any *any = older->any_list->value[i];
        const Tf__Asset *asset =
            message_unpack(&meta->messages, &tf__asset__descriptor,
                           (struct span){any->value.data, any->value.len}, meta->err);

        if (!asset || !bind_asset(meta, asset))
            return false;
    }
    return true;
}
