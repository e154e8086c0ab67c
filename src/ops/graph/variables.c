/* Variables. A handle's object is the slot that holds the variable's value. */
#include "ops/core/ops.h"

struct variable_slot {
    struct tensor *value; /* NULL until it is first read or assigned */
    const struct constant *saved;
};

static void free_slot(void *slot)
{
    tensor_release(((struct variable_slot *)slot)->value);
    free(slot);
}

bool shape_variable(struct shape_call *call)
{
    call->out[0].dtype = attr_dtype(call->node, "dtype");
    call->out[0].shape = *attr_shape(call->node, "shape");
    /* The old op spells an unknown shape as a scalar's. */
    if (call->node->op == OP_Variable && call->out[0].shape.rank == 0)
        call->out[0].shape = UNKNOWN_SHAPE;
    return true;
}

bool shape_assign(struct shape_call *call)
{
    call->out[0].shape = call->in[1].shape;
    return true;
}

bool shape_is_initialized(struct shape_call *call)
{
    call->out[0] = (struct type){.dtype = DT_BOOL};
    return true;
}

bool shape_var_handle(struct shape_call *call)
{
    call->out[0] = (struct type){.dtype = DT_RESOURCE,
                                 .element_dtype = attr_dtype(call->node, "dtype"),
                                 .element_shape = attr_shape(call->node, "shape")};
    return true;
}

static struct shape held_shape(const struct shape_call *call)
{
    return call->in[0].element_shape ? *call->in[0].element_shape : UNKNOWN_SHAPE;
}

bool shape_read_variable(struct shape_call *call)
{
    call->out[0].dtype = attr_dtype(call->node, "dtype");
    call->out[0].shape = held_shape(call);
    return true;
}

bool shape_variable_shape(struct shape_call *call)
{
    call->out[0].dtype = attr_dtype(call->node, "out_type");
    call->out[0].shape = SHAPE(held_shape(call).rank);
    return true;
}

/* Shapes only an embedding lookup. Other forms get their shapes once they are canonicalized. */
bool shape_resource_gather(struct shape_call *call)
{
    struct shape table = held_shape(call), shape = call->in[1].shape;

    call->out[0].dtype = attr_dtype(call->node, "dtype");
    if (call->node->op != OP_ResourceGather || attr_int(call->node, "batch_dims") != 0 ||
        table.rank < 1 || shape.rank == UNKNOWN)
        return true;
    for (int i = 1; i < table.rank; i++)
        if (!shape_append(&shape, table.dims[i]))
            return true;
    call->out[0].shape = shape;
    return true;
}

bool cpu_var_handle(struct kernel_call *call)
{
    struct tensor **handle = runtime_resource(call->runtime, call->node);

    if (!*handle) {
        const struct attr *saved = attr_get(call->node, "saved");
        struct variable_slot *slot = xcalloc(1, sizeof *slot);

        slot->saved = saved->count > 0 ? saved->constants[0] : NULL;
        *handle = tensor_new_handle(DT_RESOURCE, slot, free_slot);
    }
    call->out[0] = tensor_retain(*handle);
    return true;
}

static struct variable_slot *slot_of(struct kernel_call *call)
{
    struct variable_slot *slot = handle_object(call->in[0], free_slot);

    if (!slot)
        error_set(call->err, CAUSE_INPUT, "its first input is not a variable");
    return slot;
}

bool cpu_read_variable(struct kernel_call *call)
{
    struct variable_slot *slot = slot_of(call);

    if (!slot)
        return false;
    if (!slot->value && !slot->saved)
        return bad_input(call->err, "the variable is read before it has a value");
    if (!slot->value)
        slot->value = constant_load(slot->saved, call->err);
    if (!slot->value)
        return false;
    if (slot->value->dtype != call->out_types[0].dtype)
        return bad_input(call->err, "the variable holds %s, but is read as %s",
                         dtype_name(slot->value->dtype), dtype_name(call->out_types[0].dtype));
    call->out[0] = tensor_retain(slot->value);
    return true;
}

bool cpu_assign_variable(struct kernel_call *call)
{
    struct variable_slot *slot = slot_of(call);

    if (!slot)
        return false;
    if (dtype_is_handle(call->in[1]->dtype))
        return bad_input(call->err, "a variable cannot hold a handle");
    tensor_release(slot->value);
    slot->value = tensor_retain(call->in[1]);
    return true;
}
