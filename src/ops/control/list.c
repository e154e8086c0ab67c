/* Lists at run time, and the kernels that read them, which TensorList and TensorArray share. */
#include "ops/control/list.h"

#include <inttypes.h>

#include "ops/control/list_types.h"
#include "ops/core/operands.h"
#include "ops/core/ops.h"

enum { MOST_ITEMS = 1 << 29, MOST_READER_INPUTS = 3 };

static void destroy_list(void *object)
{
    struct list *list = object;

    tensors_release(list->items.items, list->items.count);
    vec_free(&list->items);
    free(list);
}

struct list *list_create(struct kernel_call *call, enum dtype dtype, struct shape declared)
{
    struct list *list = xmalloc(sizeof *list);

    *list = (struct list){.dtype = dtype, .declared = declared, .most = MOST_ITEMS};
    call->out[0] = tensor_new_handle(call->out_types[0].dtype, list, destroy_list);
    return list;
}

struct list *list_input(struct kernel_call *call)
{
    struct list *list = handle_object(call->in[0], destroy_list);

    if (!list)
        error_set(call->err, CAUSE_INPUT, "input 0 of %s is no list", call->node->op_name);
    return list;
}

bool int_input(struct kernel_call *call, int index, int64_t *value)
{
    if (call->in[index]->count != 1)
        return bad_input(call->err, "input %d has the shape %s, but must be one integer", index,
                         shape_label(&call->in[index]->shape).text);
    *value = tensor_get_int(call->in[index], 0);
    return true;
}

bool list_resize(struct kernel_call *call, struct list *list, int64_t length)
{
    if (length < 0 || length > MIN(list->most, MOST_ITEMS))
        return bad_input(call->err, "this list cannot have %" PRId64 " elements", length);
    /* A list has an item for each iteration of a loop, so the same limit bounds it. */
    if (!limit_check(call->runtime->limits, LIMIT_LOOP_ITERATIONS, (uint64_t)length, call->err))
        return false;
    while (list->items.count > length)
        tensor_release(vec_pop(&list->items));
    while (list->items.count < length)
        vec_push(&list->items, NULL);
    return true;
}

static bool no_such_element(struct kernel_call *call, const struct list *list, int64_t index)
{
    return bad_input(call->err, "a list of %d elements has no element %" PRId64, list->items.count,
                     index);
}

bool list_put(struct kernel_call *call, struct list *list, int64_t index, const struct tensor *item)
{
    const struct list *inner = handle_object(item, destroy_list);

    if ((list->dtype != DT_UNKNOWN && item->dtype != list->dtype) ||
        !shape_compatible(&item->shape, &list->declared))
        return bad_input(call->err, "a list of %s%s cannot hold %s%s", dtype_name(list->dtype),
                         shape_label(&list->declared).text, dtype_name(item->dtype),
                         shape_label(&item->shape).text);
    if (inner && inner->depth >= MAX_NESTING)
        return unsupported(call->err, "lists nest more than %d deep", MAX_NESTING);
    if (index < 0 || index >= MAX(list->most, list->items.count))
        return no_such_element(call, list, index);
    if (index >= list->items.count && !list_resize(call, list, index + 1))
        return false;
    if (inner)
        list->depth = MAX(list->depth, inner->depth + 1);
    tensor_release(list->items.items[index]);
    list->items.items[index] = tensor_retain(item);
    return true;
}

static bool put_view(struct kernel_call *call, struct list *list, int64_t index,
                     struct tensor *view)
{
    bool ok = list_put(call, list, index, view);

    tensor_release(view);
    return ok;
}

bool list_put_rows(struct kernel_call *call, struct list *list, const struct tensor *rows,
                   const struct tensor *indices)
{
    struct shape row = rows->shape;

    if (row.rank < 1 || (indices && indices->count != row.dims[0]))
        return bad_input(call->err, "a tensor of shape %s has no row for each element",
                         shape_label(&row).text);
    shape_remove(&row, 0);
    for (int64_t i = 0; i < rows->shape.dims[0]; i++)
        if (!put_view(call, list, indices ? tensor_get_int(indices, i) : i,
                      tensor_view(rows, i * shape_elements(&row), &row)))
            return false;
    return true;
}

bool list_put_pieces(struct kernel_call *call, struct list *list, const struct tensor *tensor,
                     const struct tensor *lengths)
{
    struct shape piece = tensor->shape;
    int64_t left = shape_dim(&piece, 0), first = 0, i = 0;

    for (; i < lengths->count; i++) {
        piece.dims[0] = tensor_get_int(lengths, i);
        if (piece.dims[0] < 0 || piece.dims[0] > left)
            break;
        if (!put_view(call, list, i, tensor_view(tensor, first, &piece)))
            return false;
        left -= piece.dims[0];
        first += shape_elements(&piece);
    }
    return (i == lengths->count && left == 0) ||
           bad_input(call->err, "the lengths do not add up to the first size of %s",
                     shape_label(&tensor->shape).text);
}

/* Merges the element shape that the list declares with the one that the reading node demands. */
static bool agreed_shape(struct kernel_call *call, const struct list *list, struct shape *shape)
{
    struct type in[MOST_READER_INPUTS];

    for (int i = 0; i < call->in_count; i++)
        in[i] = type_of_tensor(call->in[i]);
    *shape = demanded_shape(call->node, in);
    if (demanded_dtype(call->node) == list->dtype && shape_merge(shape, &list->declared))
        return true;
    return bad_input(call->err, "the list holds %s%s, which is not what this node reads",
                     dtype_name(list->dtype), shape_label(&list->declared).text);
}

static bool merge_item(struct kernel_call *call, struct shape *shape, const struct shape *item)
{
    struct shape before = *shape;

    return shape_merge(shape, item) ||
           bad_input(call->err, "the list has an element of shape %s, where %s is needed",
                     shape_label(item).text, shape_label(&before).text);
}

/* Elements that were never written are zeros, shaped like the others. */
static bool complete_shape(struct kernel_call *call, const struct list *list, struct shape *shape)
{
    for (int i = 0; !shape_is_known(shape) && i < list->items.count; i++)
        if (list->items.items[i] && !merge_item(call, shape, &list->items.items[i]->shape))
            return false;
    return (shape_is_known(shape) && dtype_size(list->dtype) > 0) ||
           bad_input(call->err, "the list has no element to tell the shape %s in full",
                     shape_label(shape).text);
}

static struct tensor *zeros(struct kernel_call *call, enum dtype dtype, const struct shape *shape)
{
    struct tensor *tensor = tensor_new_checked(dtype, shape, call->runtime->limits, call->err);

    if (tensor)
        tensor_clear(tensor);
    return tensor;
}

struct tensor *list_get(struct kernel_call *call, const struct list *list, int64_t index)
{
    struct shape shape;

    if (!agreed_shape(call, list, &shape) ||
        ((index < 0 || index >= list->items.count) && !no_such_element(call, list, index)))
        return NULL;

    const struct tensor *item = list->items.items[index];

    if (item)
        return merge_item(call, &shape, &item->shape) ? tensor_retain(item) : NULL;
    return complete_shape(call, list, &shape) ? zeros(call, list->dtype, &shape) : NULL;
}

bool cpu_list_get(struct kernel_call *call)
{
    const struct list *list = list_input(call);
    int64_t index;

    if (list && int_input(call, 1, &index))
        call->out[0] = list_get(call, list, index);
    return call->out[0] != NULL;
}

static bool stack(struct kernel_call *call, const struct list *list, const struct tensor *indices)
{
    int64_t rows = indices ? indices->count : list->items.count;
    struct shape row;

    if (!agreed_shape(call, list, &row) ||
        (indices && !check_indices(indices, list->items.count, call->err)))
        return false;
    for (int64_t i = 0; i < rows; i++) {
        const struct tensor *item = list->items.items[indices ? tensor_get_int(indices, i) : i];

        if (item && !merge_item(call, &row, &item->shape))
            return false;
    }
    if (!complete_shape(call, list, &row))
        return false;
    if (!shape_insert(&row, 0, rows))
        return unsupported(call->err, "the result would have a rank above %d", MAX_RANK);
    call->out[0] = zeros(call, list->dtype, &row);
    for (int64_t i = 0; call->out[0] && i < rows; i++) {
        const struct tensor *item = list->items.items[indices ? tensor_get_int(indices, i) : i];

        if (item)
            tensor_copy(call->out[0], i * item->count, item, 0, item->count);
    }
    return call->out[0] != NULL;
}

bool cpu_list_stack(struct kernel_call *call)
{
    const struct list *list = list_input(call);
    int64_t wanted = attr_int(call->node, "num_elements");

    if (list && wanted >= 0 && wanted != list->items.count)
        return bad_input(call->err, "the list has %d elements, where %" PRId64 " are needed",
                         list->items.count, wanted);
    return list && stack(call, list, NULL);
}

bool cpu_list_gather(struct kernel_call *call)
{
    const struct list *list = list_input(call);

    return list && stack(call, list, call->in[1]);
}

/* An element that was never written has the declared first size, or else the one in input 2. */
static int64_t piece_length(const struct kernel_call *call, const struct list *list, int index)
{
    const struct tensor *item = list->items.items[index];

    if (item)
        return shape_dim(&item->shape, 0);
    if (shape_dim(&list->declared, 0) == UNKNOWN && call->node->op == OP_TensorListConcatV2 &&
        index < call->in[2]->count)
        return MIN(tensor_get_int(call->in[2], index), MAX_ELEMENTS);
    return shape_dim(&list->declared, 0);
}

/* Fills output 1, and gives the shape of output 0. */
static bool measure_pieces(struct kernel_call *call, const struct list *list, struct shape *shape)
{
    int64_t total = 0;

    if (!agreed_shape(call, list, shape) || !kernel_output(call, 1, &SHAPE(list->items.count)))
        return false;
    shape->dims[0] = UNKNOWN;
    for (int i = 0; i < list->items.count; i++) {
        struct shape piece = list->items.items[i] ? list->items.items[i]->shape : UNKNOWN_SHAPE;
        int64_t length = call->out[1]->i64[i] = piece_length(call, list, i);

        if (length < 0)
            return bad_input(call->err, "element %d of the list has no first size", i);
        piece.dims[0] = UNKNOWN;
        if (!merge_item(call, shape, &piece))
            return false;
        total = dim_add(total, length);
    }
    shape->dims[0] = total;
    return (shape->rank > 0 && shape_is_known(shape)) ||
           bad_input(call->err, "the list has no element to tell the shape of the result");
}

bool cpu_list_concat(struct kernel_call *call)
{
    const struct list *list = list_input(call);
    struct shape shape;

    if (!list || !measure_pieces(call, list, &shape))
        return false;
    call->out[0] = zeros(call, list->dtype, &shape);
    if (!call->out[0])
        return false;

    int64_t row = shape_product(&shape, 1, shape.rank), first = 0;

    for (int i = 0; i < list->items.count; i++) {
        if (list->items.items[i])
            tensor_copy(call->out[0], first, list->items.items[i], 0, list->items.items[i]->count);
        first += call->out[1]->i64[i] * row;
    }
    return true;
}

bool cpu_list_length(struct kernel_call *call)
{
    const struct list *list = list_input(call);

    if (list)
        call->out[0]->i32[0] = list->items.count;
    return list != NULL;
}

bool cpu_list_element_shape(struct kernel_call *call)
{
    const struct list *list = list_input(call);
    enum dtype dtype = call->out_types[0].dtype;

    if (list && list->declared.rank == UNKNOWN)
        call->out[0] = tensor_scalar(dtype, UNKNOWN);
    else if (list)
        call->out[0] = tensor_from_ints(dtype, &SHAPE(list->declared.rank), list->declared.dims);
    return list != NULL;
}
