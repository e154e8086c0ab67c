/* The kernels that make and change lists, arrays and optionals. list.c has those that read them. */
#include "ops/control/list.h"
#include "ops/control/list_types.h"
#include "ops/core/operands.h"
#include "ops/core/ops.h"

static struct list *create_declared(struct kernel_call *call, enum dtype dtype, int shape_input)
{
    struct type operand = type_of_tensor(call->in[shape_input]);

    return list_create(call, dtype, declared_shape(&operand));
}

/* Makes output 0 the list of input 0, to be changed: a copy, unless nothing else can see it. */
static struct list *changeable(struct kernel_call *call)
{
    struct list *list = list_input(call);

    if (!list)
        return NULL;
    if (call->in[0]->dtype == DT_VARIANT && !tensor_is_shared(call->in[0])) {
        call->out[0] = tensor_retain(call->in[0]);
        return list;
    }

    struct list *copy = list_create(call, list->dtype, list->declared);

    copy->most = list->most;
    copy->depth = list->depth;
    for (int i = 0; i < list->items.count; i++)
        vec_push(&copy->items, tensor_retain(list->items.items[i]));
    return copy;
}

bool cpu_list_reserve(struct kernel_call *call)
{
    struct list *list = create_declared(call, attr_dtype(call->node, "element_dtype"), 0);
    int64_t length;

    if (!int_input(call, 1, &length))
        return false;
    if (call->node->op == OP_TensorListReserve)
        return list_resize(call, list, length);
    if (length >= 0)
        list->most = length;
    return true;
}

bool cpu_list_from_tensor(struct kernel_call *call)
{
    return list_put_rows(call, create_declared(call, call->in[0]->dtype, 1), call->in[0], NULL);
}

bool cpu_list_scatter(struct kernel_call *call)
{
    struct list *list = create_declared(call, call->in[0]->dtype, 2);
    int64_t length = UNKNOWN;

    if (call->in_count > 3 && !int_input(call, 3, &length))
        return false;
    if (length != UNKNOWN &&
        (!list_resize(call, list, length) || !check_indices(call->in[1], length, call->err)))
        return false;
    return list_put_rows(call, list, call->in[0], call->in[1]);
}

bool cpu_list_scatter_into(struct kernel_call *call)
{
    struct list *list = changeable(call);

    return list && list_put_rows(call, list, call->in[1], call->in[2]);
}

bool cpu_list_split(struct kernel_call *call)
{
    return list_put_pieces(call, create_declared(call, call->in[0]->dtype, 1), call->in[0],
                           call->in[2]);
}

bool cpu_list_set(struct kernel_call *call)
{
    struct list *list = changeable(call);
    int64_t index;

    return list && int_input(call, 1, &index) &&
           (attr_bool(call->node, "resize_if_index_out_of_bounds") ||
            check_indices(call->in[1], list->items.count, call->err)) &&
           list_put(call, list, index, call->in[2]);
}

bool cpu_list_push(struct kernel_call *call)
{
    struct list *list = changeable(call);

    return list && list_put(call, list, list->items.count, call->in[1]);
}

bool cpu_list_pop(struct kernel_call *call)
{
    struct list *list = changeable(call);

    if (list)
        call->out[1] = list_get(call, list, list->items.count - 1);
    return list && call->out[1] && list_resize(call, list, list->items.count - 1);
}

bool cpu_list_resize(struct kernel_call *call)
{
    struct list *list = changeable(call);
    int64_t length;

    return list && int_input(call, 1, &length) && list_resize(call, list, length);
}

/* An array is changed in place. Its flow, whose value means nothing, puts the changes in order. */
static struct list *array_input(struct kernel_call *call)
{
    tensor_clear(call->out[0]);
    return list_input(call);
}

bool cpu_array(struct kernel_call *call)
{
    struct list *array = list_create(call, attr_dtype(call->node, "dtype"),
                                     *attr_shape(call->node, "element_shape"));
    int64_t length;

    tensor_clear(call->out[1]);
    if (!int_input(call, 0, &length) || !list_resize(call, array, length))
        return false;
    if (!attr_bool(call->node, "dynamic_size"))
        array->most = length;
    return true;
}

bool cpu_array_write(struct kernel_call *call)
{
    struct list *array = array_input(call);
    int64_t index;

    return array && int_input(call, 1, &index) && list_put(call, array, index, call->in[2]);
}

bool cpu_array_scatter(struct kernel_call *call)
{
    struct list *array = array_input(call);

    return array && list_put_rows(call, array, call->in[2], call->in[1]);
}

bool cpu_array_split(struct kernel_call *call)
{
    struct list *array = array_input(call);

    return array && list_put_pieces(call, array, call->in[1], call->in[2]);
}

bool cpu_optional(struct kernel_call *call)
{
    struct list *values = list_create(call, DT_UNKNOWN, UNKNOWN_SHAPE);

    for (int i = 0; i < call->in_count; i++)
        if (!list_put(call, values, i, call->in[i]))
            return false;
    return true;
}

bool cpu_optional_get(struct kernel_call *call)
{
    const struct list *values = list_input(call);

    for (int i = 0; values && i < call->out_count; i++) {
        const struct tensor *value = i < values->items.count ? values->items.items[i] : NULL;

        if (!value || value->dtype != call->out_types[i].dtype ||
            !shape_compatible(&value->shape, &call->out_types[i].shape))
            return bad_input(call->err, "the optional does not hold what this node reads");
        call->out[i] = tensor_retain(value);
    }
    return values != NULL;
}
