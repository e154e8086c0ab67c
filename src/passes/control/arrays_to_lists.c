/* A TensorArray's flow passes through every change to it, so a list can take the flow's place. */
#include "ops/control/list_types.h"
#include "passes/control/lists.h"
#include "passes/control/switches.h"

/* An array that cannot be traced is taken to grow, which harms no model that runs. */
static bool may_grow(const struct value *handle)
{
    for (int i = 0; i < 2 * MAX_NESTING; i++) {
        enum op op = handle->def->op;

        if (op != OP_Enter && op != OP_Switch && op != OP_Identity)
            break;
        handle = input(handle->def, 0);
    }
    return handle->def->op != OP_TensorArrayV3 || attr_bool(handle->def, "dynamic_size");
}

static struct node *list_reader(struct builder *b, const struct node *node, struct value *list)
{
    struct shape shape = demanded_shape(node, NULL);
    struct attrs attrs =
        ATTRS(TYPE_ATTR("element_dtype", demanded_dtype(node)), SHAPE_ATTR("element_shape", shape));

    if (node->op == OP_TensorArrayConcatV3)
        return emit_node(b, OP_TensorListConcat, VALUES(list), attrs);
    return emit_node(b,
                     node->op == OP_TensorArrayReadV3 ? OP_TensorListGetItem : OP_TensorListGather,
                     VALUES(list, input(node, 1), emit_element_shape(b, &shape)), attrs);
}

static struct node *list_node(struct builder *b, const struct node *node)
{
    struct value *list = input(node, node->input_count - 1);

    switch (node->op) {
    case OP_TensorArrayV3:
        return emit_node(
            b, OP_TensorListReserve,
            VALUES(emit_element_shape(b, attr_shape(node, "element_shape")), input(node, 0)),
            ATTRS(TYPE_ATTR("element_dtype", attr_dtype(node, "dtype"))));
    case OP_TensorArrayWriteV3:
        return emit_node(
            b, OP_TensorListSetItem, VALUES(list, input(node, 1), input(node, 2)),
            ATTRS(BOOL_ATTR("resize_if_index_out_of_bounds", may_grow(input(node, 0)))));
    case OP_TensorArrayScatterV3:
        return emit_node(b, OP_TensorListScatterIntoExistingList,
                         VALUES(list, input(node, 2), input(node, 1)), NO_ATTRS);
    case OP_TensorArraySplitV3:
        return emit_node(
            b, OP_TensorListSplit,
            VALUES(input(node, 1), emit_element_shape(b, &UNKNOWN_SHAPE), input(node, 2)),
            NO_ATTRS);
    case OP_TensorArraySizeV3:
        return emit_node(b, OP_TensorListLength, VALUES(list), NO_ATTRS);
    case OP_TensorArrayCloseV3:
        return emit_node(b, OP_NoOp, NO_VALUES, NO_ATTRS);
    default:
        return list_reader(b, node, list);
    }
}

static bool writes_array(const struct node *node)
{
    return node->op == OP_TensorArrayWriteV3 || node->op == OP_TensorArrayScatterV3 ||
           node->op == OP_TensorArraySplitV3;
}

static void replace(struct node *node)
{
    struct node *list = list_node(&(struct builder){node->graph, node->name}, node);
    int first = node->op == OP_TensorArrayV3; /* its handle has no counterpart */

    for (int i = 0; i < list->output_count; i++)
        value_replace(output(node, first + i), output(list, i));
    copy_controls(list, node);
    node_move_waiters(node, list);
}

bool arrays_to_lists(struct graph *graph, struct diagnostic *err)
{
    node_vec nodes = {0};
    bool ok = true;

    for_each_node (node, graph) {
        if (op_has(node->op, ARRAY_OP))
            vec_push(&nodes, node);
        if (writes_array(node) && !output(node, 0)->uses) {
            error_set(err, CAUSE_UNSUPPORTED,
                      "%s: only a control edge orders this write to an array", node->name);
            ok = with_remedy(err, "Go on with the array that the write returns, and export again.");
        }
    }
    for (int i = 0; ok && i < nodes.count; i++)
        replace(nodes.items[i]);
    if (nodes.count > 0)
        graph_prune(graph);
    vec_free(&nodes);
    return ok;
}
