/*
 * Leaves only VarHandleOp, ReadVariableOp and AssignVariableOp, and only for variables that some
 * node writes. The others become constants.
 *
 *     AssignAddVariableOp(v, x)   =>   AssignVariableOp(v, ReadVariableOp(v) + x)
 */
#include "passes/passes.h"
#include "passes/variables.h"

/*
 * Emits the read of a variable that `user` makes in TensorFlow. That happens once all the user's
 * inputs are there, so the read must see any write that one of them waits for.
 */
static struct value *emit_read(struct builder *b, const struct node *user, struct value *variable,
                               enum dtype dtype)
{
    struct node *read =
        emit_node(b, OP_ReadVariableOp, VALUES(variable), ATTRS(TYPE_ATTR("dtype", dtype)));

    if (user->op == OP_Results)
        return output(read, 0);
    copy_controls(read, user);
    /* A Merge runs on its first input, and the others may never come. */
    for (int i = 0; user->op != OP_Merge && i < user->input_count; i++) {
        struct value *other = input(user, i);

        if (other == variable || node_source_count(other->def) == 0)
            continue;
        /* A control edge from a Switch would not say which side it means. */
        node_add_control(read, other->def->op == OP_Switch ? emit1(b, OP_Identity, other)->def
                                                           : other->def);
    }
    return output(read, 0);
}

/* Emits a read of the variable in input 0. */
static struct value *read_for(struct builder *b, const struct node *node, enum dtype dtype)
{
    return emit_read(b, node, input(node, 0), dtype);
}

/* Emits the value that an update leaves in the variable. Returns NULL if the node is no update. */
static struct value *updated_value(struct builder *b, const struct node *node)
{
    static const struct {
        enum op update, pure;
        bool indexes_rows;
    } updates[] = {
        {OP_AssignAddVariableOp, OP_AddV2, false},
        {OP_AssignSubVariableOp, OP_Sub, false},
        {OP_ResourceScatterUpdate, OP_TensorScatterUpdate, true},
        {OP_ResourceScatterAdd, OP_TensorScatterAdd, true},
        {OP_ResourceScatterNdUpdate, OP_TensorScatterUpdate, false},
        {OP_ResourceScatterNdAdd, OP_TensorScatterAdd, false},
    };

    for (size_t i = 0; i < COUNT_OF(updates); i++) {
        if (node->op != updates[i].update)
            continue;

        struct value *change = input(node, node->input_count - 1), *where = input(node, 1);
        struct value *old = read_for(b, node, dtype_of(change));

        if (node->input_count == 2)
            return emit2(b, updates[i].pure, old, change);
        if (updates[i].indexes_rows)
            where = emit_expand(b, where, -1);
        return emit3(b, updates[i].pure, old, where, change);
    }
    return NULL;
}

static void canonicalize_gather(struct builder *b, struct node *node)
{
    struct value *table = read_for(b, node, attr_dtype(node, "dtype")), *indices = input(node, 1);

    if (node->op == OP_ResourceGatherNd) {
        replace_node(node, OP_GatherNd, VALUES(table, indices), NO_ATTRS);
        return;
    }

    int64_t batch_dims = attr_int(node, "batch_dims");

    if (batch_dims < 0 && rank_of(indices) != UNKNOWN)
        batch_dims += rank_of(indices);
    replace_node(node, OP_GatherV2, VALUES(table, indices, emit_int(b, batch_dims)),
                 ATTRS(INT_ATTR("batch_dims", batch_dims)));
}

static void canonicalize(struct node *node)
{
    struct builder b = {node->graph, node->name};
    struct value *updated = updated_value(&b, node);

    if (updated) {
        replace_node(node, OP_AssignVariableOp, VALUES(input(node, 0), updated), NO_ATTRS);
    } else if (node->op == OP_ResourceGather || node->op == OP_ResourceGatherNd) {
        canonicalize_gather(&b, node);
    } else if (node->op == OP_VariableShape) {
        replace_node(node, OP_Shape, VALUES(read_for(&b, node, input(node, 0)->type.element_dtype)),
                     node->attrs);
    } else if (node->op == OP_VarIsInitializedOp || node->op == OP_IsVariableInitialized) {
        replace_node(node, OP_Identity, VALUES(emit_scalar(&b, DT_BOOL, 1)), NO_ATTRS);
    } else if (node->op == OP_DisableCopyOnRead) {
        replace_node(node, OP_NoOp, NO_VALUES, NO_ATTRS);
    }
}

/* Freezing tools leave reads and assignments whose handle has become a plain constant. */
static void drop_frozen_access(struct node *node)
{
    bool is_access = node->op == OP_ReadVariableOp || node->op == OP_AssignVariableOp;

    if (is_access && dtype_size(dtype_of(input(node, 0))) > 0)
        replace_node(node, OP_Identity, VALUES(input(node, 0)), NO_ATTRS);
}

/* Makes each output that is a variable's handle read its value. */
static void read_results(struct graph *graph)
{
    for (int i = 0; i < graph_result_count(graph); i++) {
        struct node *node = graph_result(graph, i)->def;
        struct builder b = {graph, node->name};

        if (node->op == OP_VarHandleOp)
            node_set_input(graph->sink, i,
                           emit(&b, OP_ReadVariableOp, VALUES(output(node, 0)),
                                ATTRS(TYPE_ATTR("dtype", attr_dtype(node, "dtype")))));
    }
}

static void report_missing_values(struct pass *pass)
{
    const struct node *first = NULL;
    int count = 0;

    for_each_module_node (node, pass->module)
        if (node->op == OP_VarHandleOp && !saved_value(node) && count++ == 0)
            first = node;
    if (count == 0)
        return;
    add_error(pass->diagnostics, CAUSE_UNSUPPORTED, first->name,
              "this variable has no saved value (%d in all): the graph is not frozen, or its "
              "checkpoint lacks them",
              count);
    diagnose_remedy(pass->diagnostics,
                    pass->module->has_signature
                        ? "Initialize the variable before saving, and export the model again."
                        : "Give tf2js the SavedModel, or the checkpoint (its .meta or .index "
                          "file), that holds the values.");
}

/* Makes the variable a Const. Its value goes wherever the handle did, through control flow too. */
static void freeze(const struct variable *variable)
{
    node_vec reads = {0};

    for (int i = 0; i < variable->handles.count; i++) {
        retype_handle(variable->handles.items[i], variable);
        for_each_use (use, variable->handles.items[i])
            if (use->user->op == OP_ReadVariableOp)
                vec_push(&reads, use->user);
    }
    for (int i = 0; i < reads.count; i++)
        replace_node(reads.items[i], OP_Identity, VALUES(input(reads.items[i], 0)), NO_ATTRS);
    replace_node(variable->node, OP_Const, NO_VALUES, ATTRS(TENSOR_ATTR("value", variable->saved)));
    vec_free(&reads);
}

static bool is_assignment(const struct node *node)
{
    return node->op == OP_Assign || node->op == OP_AssignAdd || node->op == OP_AssignSub;
}

static bool passes_reference(const struct use *use)
{
    const struct node *user = use->user;

    return use == user->inputs &&
           (is_assignment(user) || user->op == OP_Switch || user->op == OP_RefIdentity ||
            (user->op == OP_Enter && attr_bool(user, "is_constant")));
}

/* Optimizers and scatters are unknown ops, so any unknown op that takes a reference may write. */
static bool may_write(const struct use *use)
{
    return use->user->op == OP_Unknown || (is_assignment(use->user) && use == use->user->inputs);
}

/* Lists the values that are the variable itself, and returns whether any may be written. */
static bool list_references(struct node *variable, value_vec *references)
{
    bool is_written = false;

    vec_push(references, output(variable, 0));
    for (int i = 0; i < references->count; i++) {
        for_each_use (use, references->items[i]) {
            is_written = is_written || may_write(use);
            for (int port = 0; passes_reference(use) && port < use->user->output_count; port++)
                vec_push(references, output(use->user, port));
        }
    }
    return is_written;
}

static void insert_reads(struct value *reference, enum dtype dtype)
{
    VEC(struct use *) readers = {0};

    for_each_use (use, reference)
        if (!passes_reference(use) && !may_write(use))
            vec_push(&readers, use);
    for (int i = 0; i < readers.count; i++) {
        struct node *user = readers.items[i]->user;
        struct builder b = {user->graph, reference->def->name};

        node_set_input(user, (int)(readers.items[i] - user->inputs),
                       emit_read(&b, user, reference, dtype));
    }
    vec_free(&readers);
}

/* Assign(ref, x) => Identity(ref), after AssignVariableOp(ref, x) */
static void canonicalize_assignment(struct node *assign)
{
    enum op op = assign->op == OP_Assign      ? OP_AssignVariableOp
                 : assign->op == OP_AssignAdd ? OP_AssignAddVariableOp
                                              : OP_AssignSubVariableOp;
    struct node *write = node_new(assign->graph, op, assign->name,
                                  VALUES(input(assign, 0), input(assign, 1)), NO_ATTRS);

    copy_controls(write, assign);
    node_add_control(replace_node(assign, OP_Identity, VALUES(input(assign, 0)), NO_ATTRS), write);
}

static void make_resource(struct node *variable, const value_vec *references)
{
    enum dtype dtype = attr_dtype(variable, "dtype");

    infer_node(variable);
    for (int i = 0; i < references->count; i++)
        insert_reads(references->items[i], dtype);
    for (int i = 0; i < references->count; i++) {
        struct node *node = references->items[i]->def;

        if (is_assignment(node))
            canonicalize_assignment(node);
        else if (node->op == OP_RefIdentity)
            replace_node(node, OP_Identity, VALUES(input(node, 0)), NO_ATTRS);
    }
    replace_node(variable, OP_VarHandleOp, NO_VALUES,
                 ATTRS(TYPE_ATTR("dtype", dtype),
                       SHAPE_ATTR("shape", *shape_of(output(variable, 0))),
                       *attr_get(variable, "saved")));
}

/* Freezing tools leave the updates of moving averages behind, with a constant as their target. */
static void make_pure(struct node *assign)
{
    if (assign->op == OP_Assign)
        replace_node(assign, OP_Identity, VALUES(input(assign, 1)), NO_ATTRS);
    else
        replace_node(assign, assign->op == OP_AssignAdd ? OP_AddV2 : OP_Sub,
                     VALUES(input(assign, 0), input(assign, 1)), NO_ATTRS);
}

/* Whether the assignment's target comes through a Merge, which list_references does not follow. */
static bool hides_variable(const struct node *assign)
{
    const struct node *target = input(assign, 0)->def;

    for (int i = 0; i < MAX_NESTING && (target->op == OP_Switch || target->op == OP_Enter); i++)
        target = input(target, 0)->def;
    return target->op == OP_Merge;
}

/*
 * Turns TF1's reference variables into resource variables, so that later passes know only those. A
 * reference is the variable itself to an assignment, and its value to anything else.
 *
 *     y = f(Assign(v, x))   =>   AssignVariableOp(v, x), then y = f(ReadVariableOp(v))
 */
static void convert_reference_variables(struct graph *graph, struct diagnostics *diagnostics)
{
    value_vec references = {0};

    for_each_node (node, graph) {
        if (node->op != OP_Variable && node->op != OP_VariableV2)
            continue;
        references.count = 0;
        if (list_references(node, &references) || !saved_value(node))
            make_resource(node, &references);
        else
            replace_node(node, OP_Const, NO_VALUES, ATTRS(TENSOR_ATTR("value", saved_value(node))));
    }
    for_each_node (node, graph) {
        if (is_assignment(node) && hides_variable(node))
            add_error(diagnostics, CAUSE_UNSUPPORTED, node->name,
                      "%s writes a variable that a TF1 loop carries or a branch picks",
                      node->op_name);
        else if (is_assignment(node))
            make_pure(node);
    }
    vec_free(&references);
}

static void normalize_graph(struct graph *graph, struct diagnostics *diagnostics)
{
    for_each_node (node, graph) {
        canonicalize(node);
        if (!node->removed)
            drop_frozen_access(node);
    }
    graph_prune(graph);
    convert_reference_variables(graph, diagnostics);
    /* Converting reference variables has added updates of resource variables. */
    for_each_node (node, graph)
        canonicalize(node);
}

bool normalize_variables(struct pass *pass)
{
    struct module *module = pass->module;
    struct variables variables;

    read_results(module->main);
    module_drop_unused_graphs(module);
    for_each_graph (graph, module)
        normalize_graph(graph, pass->diagnostics);
    variables_trace(&variables, module);
    for (int i = 0; i < variables.all.count; i++)
        if (variables.all.items[i]->saved && !variables.all.items[i]->is_written)
            freeze(variables.all.items[i]);
    variables_free(&variables);
    report_missing_values(pass);
    return true;
}
