#include "gl/control/lists.h"

#include "ops/control/list.h"
#include "ops/control/list_types.h"
#include "ops/core/operands.h"

int stored_item_input(enum op op)
{
    if (op == OP_TensorListPushBack)
        return 1;
    return op == OP_TensorListSetItem || op == OP_TensorArrayWriteV3 ? 2 : UNKNOWN;
}

static bool reads_items(enum op op)
{
    return op_among(op, OP_TensorListStack, OP_TensorListGather, OP_TensorListConcat,
                    OP_TensorListConcatV2, OP_TensorArrayGatherV3, OP_TensorArrayConcatV3);
}

/* NULL if input 0 is no list, which the CPU kernel will say. */
static const struct list *list_of(const struct kernel_call *call)
{
    struct kernel_call copy = *call;

    return list_input(&copy);
}

bool download_list_items(const struct kernel_call *call)
{
    const struct list *list = reads_items(call->node->op) ? list_of(call) : NULL;

    for (int i = 0; list && i < list->items.count; i++)
        if (list->items.items[i] && !store_download(list->items.items[i], call->err))
            return false;
    return true;
}

static bool are_alike(const tensor_vec *items)
{
    for (int i = 0; i < items->count; i++)
        if (!items->items[i] || !shape_equal(&items->items[i]->shape, &items->items[0]->shape))
            return false;
    return items->count > 0;
}

bool stack_as_pack(const struct kernel_call *call, struct kernel_call *pack, struct shape *shape)
{
    const struct node *node = call->node;
    const struct list *list = node->op == OP_TensorListStack ? list_of(call) : NULL;

    if (!list || list->dtype != demanded_dtype(node) || !are_alike(&list->items))
        return false;

    struct type in[] = {type_of_tensor(call->in[0]), type_of_tensor(call->in[1])};
    struct shape demanded = demanded_shape(node, in);
    int64_t wanted = attr_int(node, "num_elements");

    *pack = *call;
    pack->in = list->items.items;
    pack->in_count = list->items.count;
    *shape = pack->in[0]->shape;
    return (wanted < 0 || wanted == pack->in_count) && shape_compatible(shape, &demanded) &&
           shape_insert(shape, 0, pack->in_count);
}
