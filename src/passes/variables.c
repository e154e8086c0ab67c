#include "passes/variables.h"

#include "passes/control/flow.h"

struct constant *saved_value(const struct node *variable)
{
    const struct attr *saved = attr_get(variable, "saved");

    return saved->count > 0 ? saved->constants[0] : NULL;
}

struct variable *variable_of(const struct variables *variables, const struct value *value)
{
    return value_map_get(&variables->by_handle, value);
}

static void add_handle(struct variables *variables, struct variable *variable, struct value *handle)
{
    struct variable *known = variable_of(variables, handle);

    if (known && known != variable)
        known->is_mixed = variable->is_mixed = true;
    if (known)
        return;
    vec_push(&variable->handles, handle);
    value_map_put(&variables->by_handle, handle, variable);
}

static void follow_handles(struct variables *variables, struct variable *variable,
                           struct node *const *owners)
{
    value_vec copies = {0};

    add_handle(variables, variable, output(variable->node, 0));
    for (int i = 0; i < variable->handles.count; i++) {
        for_each_use (use, variable->handles.items[i])
            if (!forward_use(owners, use, &copies) &&
                (use->user->op == OP_AssignVariableOp || use->user->op == OP_Unknown))
                variable->is_written = true;
        while (copies.count > 0)
            add_handle(variables, variable, vec_pop(&copies));
    }
    vec_free(&copies);
}

/* A write through a mixed handle may reach any variable that has one. */
static void spread_mixed_writes(struct variables *variables)
{
    bool any = false;

    for (int i = 0; i < variables->all.count; i++)
        any = any || (variables->all.items[i]->is_mixed && variables->all.items[i]->is_written);
    for (int i = 0; any && i < variables->all.count; i++)
        variables->all.items[i]->is_written |= variables->all.items[i]->is_mixed;
}

void variables_trace(struct variables *variables, const struct module *module)
{
    struct node **owners = function_owners(module);

    *variables = (struct variables){0};
    for_each_module_node (node, module) {
        if (node->op != OP_VarHandleOp)
            continue;

        struct variable *variable = xmalloc(sizeof *variable);

        *variable = (struct variable){
            .node = node, .saved = saved_value(node), .index = variables->all.count};
        vec_push(&variables->all, variable);
        follow_handles(variables, variable, owners);
    }
    spread_mixed_writes(variables);
    free(owners);
}

void variables_free(struct variables *variables)
{
    for (int i = 0; i < variables->all.count; i++) {
        vec_free(&variables->all.items[i]->handles);
        free(variables->all.items[i]);
    }
    vec_free(&variables->all);
    strmap_free(&variables->by_handle);
}

void retype_handle(struct value *handle, const struct variable *variable)
{
    if (handle->def->op != OP_Placeholder)
        return;
    node_set_attr(handle->def, TYPE_ATTR("dtype", variable->saved->dtype));
    node_set_attr(handle->def, SHAPE_ATTR("shape", UNKNOWN_SHAPE));
    value_set_type(handle, &(struct type){.dtype = variable->saved->dtype, .shape = UNKNOWN_SHAPE});
}

struct node *replace_node(struct node *old, enum op op, struct values inputs, struct attrs attrs)
{
    struct node *node = node_new(old->graph, op, old->name, inputs, attrs);

    copy_controls(node, old);
    for (int i = 0; i < old->output_count; i++)
        value_replace(output(old, i), output(node, i));
    node_move_waiters(old, node);
    node_remove(old);
    return node;
}
