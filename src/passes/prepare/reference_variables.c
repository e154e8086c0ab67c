/*
 * Turns TF1's reference variables into resource variables, so that later passes know only those. A
 * reference is the variable itself to an assignment, and its value to anything else.
 *
 *     y = f(Assign(v, x))   =>   AssignVariableOp(v, x), then y = f(ReadVariableOp(v))
 */
#include "passes/variables.h"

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

static struct value *read_before(struct node *user, struct value *reference, enum dtype dtype)
{
    struct builder b = {user->graph, reference->def->name};
    struct node *read =
        emit_node(&b, OP_ReadVariableOp, VALUES(reference), ATTRS(TYPE_ATTR("dtype", dtype)));

    if (user->op != OP_Results)
        copy_controls(read, user);
    return output(read, 0);
}

static void insert_reads(struct value *reference, enum dtype dtype)
{
    VEC(struct use *) readers = {0};

    for_each_use (use, reference)
        if (!passes_reference(use) && !may_write(use))
            vec_push(&readers, use);
    for (int i = 0; i < readers.count; i++) {
        struct node *user = readers.items[i]->user;

        node_set_input(user, (int)(readers.items[i] - user->inputs),
                       read_before(user, reference, dtype));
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

void convert_reference_variables(struct graph *graph, struct diagnostics *diagnostics)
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
