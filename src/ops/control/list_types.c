/* The shape rules of lists, arrays and optionals. At run time they leave shapes to the kernels. */
#include "ops/control/list_types.h"

#include "ops/core/operands.h"
#include "ops/core/ops.h"

struct list_type list_type_of(const struct type *type)
{
    if (type->dtype == DT_VARIANT && type->element_shape)
        return *(const struct list_type *)type->element_shape;
    return (struct list_type){UNKNOWN_SHAPE, UNKNOWN_SHAPE, UNKNOWN, false};
}

struct list_type list_type_relax(const struct list_type *a, const struct list_type *b)
{
    struct list_type both = {
        shape_relax(&a->element, &b->element), shape_relax(&a->declared, &b->declared),
        a->length == b->length ? a->length : UNKNOWN, a->is_blank && b->is_blank};

    if (a->is_blank != b->is_blank && shape_compatible(&a->element, &b->element))
        both.element = a->is_blank ? b->element : a->element;
    return both;
}

/* Reuses the facts of `old` if they are the same. */
static const struct shape *store(struct module *module, const struct list_type *list,
                                 const struct type *old)
{
    struct list_type was = list_type_of(old);

    if (shape_equal(&list->element, &was.element) && shape_equal(&list->declared, &was.declared) &&
        list->length == was.length && list->is_blank == was.is_blank)
        return old->element_shape;
    return arena_copy(&module->arena, list, 1, sizeof *list);
}

const struct shape *relax_contents(struct module *module, const struct type *type,
                                   const struct type *other)
{
    if (!type->element_shape || !other->element_shape || type->dtype != other->dtype)
        return NULL;
    if (type->dtype != DT_VARIANT)
        return shape_equal(type->element_shape, other->element_shape) ? type->element_shape : NULL;

    struct list_type a = list_type_of(type), b = list_type_of(other);
    struct list_type both = list_type_relax(&a, &b);

    return store(module, &both, type);
}

struct shape declared_shape(const struct type *operand)
{
    struct shape shape = UNKNOWN_SHAPE;
    struct ints sizes;

    type_ints(operand, &sizes);
    if (operand->shape.rank == 1 && sizes.count != UNKNOWN &&
        !shape_from_dims(&shape, sizes.at, sizes.count, NULL))
        return UNKNOWN_SHAPE;
    return shape;
}

static struct shape row_shape(struct shape shape)
{
    if (shape.rank < 1)
        return UNKNOWN_SHAPE;
    shape_remove(&shape, 0);
    return shape;
}

static int64_t known_length(const struct value *value)
{
    int64_t length;

    return type_int(&value->type, &length) && length >= 0 ? length : UNKNOWN;
}

static struct list_type blank_list(const struct value *element_shape, int64_t length)
{
    struct shape declared = declared_shape(&element_shape->type);

    return (struct list_type){declared, declared, length, true};
}

static struct list_type with_item(struct list_type list, struct shape item, int64_t length)
{
    if (!shape_merge(&item, &list.declared))
        item = UNKNOWN_SHAPE;
    list.element = list.is_blank ? item : shape_relax(&list.element, &item);
    list.is_blank = false;
    list.length = length;
    return list;
}

static struct list_type list_from_rows(const struct node *node)
{
    struct shape row = row_shape(*shape_of(input(node, 0)));

    if (node->op == OP_TensorListFromTensor)
        return with_item(blank_list(input(node, 1), 0), row, dim_of(input(node, 0), 0));
    if (node->op == OP_TensorListSplit)
        return with_item(blank_list(input(node, 1), 0), shape_with_rows(row, UNKNOWN),
                         dim_of(input(node, 2), 0));
    return with_item(blank_list(input(node, 2), 0), row,
                     node->input_count > 3 ? known_length(input(node, 3)) : UNKNOWN);
}

static struct list_type changed_list(const struct node *node)
{
    struct list_type list = list_type_of(&input(node, 0)->type);

    switch (node->op) {
    case OP_TensorListSetItem:
        return with_item(list, *shape_of(input(node, 2)),
                         attr_bool(node, "resize_if_index_out_of_bounds") ? UNKNOWN : list.length);
    case OP_TensorListPushBack:
        return with_item(list, *shape_of(input(node, 1)), dim_add(list.length, 1));
    case OP_TensorListScatterIntoExistingList:
        return with_item(list, row_shape(*shape_of(input(node, 1))), UNKNOWN);
    case OP_TensorListPopBack:
        list.length = list.length > 0 ? list.length - 1 : UNKNOWN;
        return list;
    default:
        list.length = known_length(input(node, 1));
        return list;
    }
}

void infer_list(struct node *node)
{
    struct type type = output(node, 0)->type;
    struct list_type list;

    if (op_shape_rule(node->op) != shape_list && node->op != OP_TensorListPopBack)
        return;
    if (node->op == OP_OptionalFromValue || node->op == OP_OptionalNone)
        return;
    if (node->op == OP_TensorListReserve || node->op == OP_EmptyTensorList) {
        list = blank_list(input(node, 0),
                          node->op == OP_TensorListReserve ? known_length(input(node, 1)) : 0);
        type.element_dtype = attr_dtype(node, "element_dtype");
    } else if (dtype_is_handle(dtype_of(input(node, 0)))) {
        list = changed_list(node);
        type.element_dtype = input(node, 0)->type.element_dtype;
    } else {
        list = list_from_rows(node);
        type.element_dtype = dtype_of(input(node, 0));
    }
    type.element_shape = store(node->graph->module, &list, &type);
    value_set_type(output(node, 0), &type);
}

bool shape_list(struct shape_call *call)
{
    call->out[0] = (struct type){.dtype = DT_VARIANT};
    return true;
}

struct shape demanded_shape(const struct node *node, const struct type *in)
{
    switch (node->op) {
    case OP_TensorListStack:
    case OP_TensorListPopBack:
    case OP_TensorListConcatV2:
        return declared_shape(&in[1]);
    case OP_TensorListGetItem:
    case OP_TensorListGather:
        return declared_shape(&in[2]);
    case OP_TensorListConcat:
    case OP_TensorArrayGatherV3:
        return *attr_shape(node, "element_shape");
    case OP_TensorArrayConcatV3:
        return shape_with_rows(*attr_shape(node, "element_shape_except0"), UNKNOWN);
    default:
        return UNKNOWN_SHAPE;
    }
}

enum dtype demanded_dtype(const struct node *node)
{
    return attr_dtype(node, attr_find(node, "dtype") ? "dtype" : "element_dtype");
}

/* Merges the list's element shape with the node's. A conflict is left for the kernel to report. */
static struct shape element_shape_of(const struct shape_call *call)
{
    struct shape element = list_type_of(&call->in[0]).element;
    struct shape demanded = demanded_shape(call->node, call->in);

    return shape_merge(&element, &demanded) ? element : UNKNOWN_SHAPE;
}

bool shape_list_get(struct shape_call *call)
{
    call->out[0] = (struct type){.dtype = DT_VARIANT};
    call->out[call->out_count - 1] =
        (struct type){.dtype = demanded_dtype(call->node), .shape = element_shape_of(call)};
    return true;
}

static bool require_data(struct shape_call *call)
{
    call->out[0].dtype = demanded_dtype(call->node);
    return dtype_size(call->out[0].dtype) > 0 ||
           bad_input(call->err, "elements that are %s cannot be joined",
                     dtype_name(call->out[0].dtype));
}

bool shape_list_stack(struct shape_call *call)
{
    int64_t rows = list_type_of(&call->in[0]).length;

    if (!require_data(call))
        return false;
    if (call->node->op != OP_TensorListStack)
        rows = shape_elements(&call->in[1].shape);
    else if (attr_int(call->node, "num_elements") >= 0)
        rows = attr_int(call->node, "num_elements");
    call->out[0].shape = shape_with_rows(element_shape_of(call), rows);
    return true;
}

bool shape_list_concat(struct shape_call *call)
{
    struct shape element = element_shape_of(call);
    struct list_type list = list_type_of(&call->in[0]);

    call->out[1] = (struct type){.dtype = DT_INT64, .shape = SHAPE(list.length)};
    call->out[0].shape =
        shape_with_rows(row_shape(element), dim_mul(list.length, shape_dim(&list.element, 0)));
    return require_data(call);
}

bool shape_list_length(struct shape_call *call)
{
    call->out[0] = (struct type){.dtype = DT_INT32};
    return true;
}

bool shape_list_element_shape(struct shape_call *call)
{
    call->out[0].dtype = attr_dtype(call->node, "shape_type");
    return require_index_dtype(call, call->out[0].dtype);
}

bool shape_array_flow(struct shape_call *call)
{
    call->out[0] = (struct type){.dtype = DT_RESOURCE};
    call->out[call->out_count - 1] = (struct type){.dtype = DT_FLOAT};
    return true;
}
