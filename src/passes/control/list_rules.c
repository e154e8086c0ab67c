/* Rules that see through lists whose contents are known before the run. */
#include "ops/control/list_types.h"
#include "passes/control/lists.h"
#include "passes/control/loops.h"

enum { MOST_ITEMS = 1024 };

struct value *emit_element_shape(struct builder *b, const struct shape *shape)
{
    return shape->rank == UNKNOWN ? emit_int(b, UNKNOWN)
                                  : emit_int_vector(b, shape->dims, shape->rank);
}

struct value *emit_empty_list(struct builder *b, enum dtype dtype)
{
    return emit(b, OP_EmptyTensorList,
                VALUES(emit_element_shape(b, &UNKNOWN_SHAPE), emit_int(b, UNKNOWN)),
                ATTRS(TYPE_ATTR("element_dtype", dtype)));
}

struct value *emit_list_of(struct builder *b, struct value *rows)
{
    return emit(b, OP_TensorListFromTensor, VALUES(rows, emit_element_shape(b, &UNKNOWN_SHAPE)),
                ATTRS(TYPE_ATTR("element_dtype", dtype_of(rows))));
}

bool counts_up(const struct value *indices)
{
    const struct node *range = made_by(indices, OP_Range);
    const struct tensor *known = indices->type.value;

    if (range)
        return is_uniformly(input(range, 0), 0) && is_uniformly(input(range, 2), 1);
    for (int64_t i = 0; known && i < known->count; i++)
        if (tensor_get_int(known, i) != i)
            return false;
    return known && rank_of(indices) == 1;
}

/* Lists the writes that lead to `list`, the latest first, and returns the node before them. */
static struct node *trace_writes(const struct value *list, node_vec *writes)
{
    struct node *node = list->def;

    while ((node->op == OP_TensorListSetItem || node->op == OP_TensorListPushBack) &&
           writes->count < MOST_ITEMS) {
        vec_push(writes, node);
        node = input(node, 0)->def;
    }
    return node;
}

static bool first_items(struct builder *b, const struct node *maker, value_vec *items)
{
    int64_t length =
        maker->output_count == 1 ? list_type_of(&output(maker, 0)->type).length : UNKNOWN;
    const struct node *pieces = NULL;

    if (length == UNKNOWN || length > MOST_ITEMS)
        return false;
    if (maker->op == OP_TensorListSplit && length > 0)
        pieces = emit_node(b, OP_SplitV, VALUES(input(maker, 0), input(maker, 2), emit_int(b, 0)),
                           ATTRS(INT_ATTR("num_split", length)));
    for (int i = 0; i < length; i++)
        vec_push(items, pieces ? output(pieces, i) : NULL);
    return true;
}

/* Lists the elements of a list that straight-line code built, with NULL for unwritten ones. */
static bool known_items(struct builder *b, const struct value *list, value_vec *items)
{
    node_vec writes = {0};
    bool ok = first_items(b, trace_writes(list, &writes), items);

    while (ok && writes.count > 0) {
        const struct node *write = vec_pop(&writes);
        int64_t index = items->count;

        ok = write->op == OP_TensorListPushBack ||
             (known_int(input(write, 1), &index) && index >= 0 && index < MOST_ITEMS);
        while (ok && items->count <= index)
            vec_push(items, NULL);
        if (ok)
            items->items[index] = input(write, write->input_count - 1);
    }
    vec_free(&writes);
    return ok;
}

static struct value *read_items(struct builder *b, const struct node *node, struct values items)
{
    int64_t index;

    if (node->op == OP_TensorListGetItem)
        return known_int(input(node, 1), &index) && index >= 0 && index < items.count
                   ? items.items[index]
                   : NULL;
    for (int i = 0; i < items.count; i++)
        if (!items.items[i])
            return NULL;
    if (items.count == 0)
        return NULL;
    if (node->op == OP_TensorListStack)
        return emit(b, OP_Pack, items, NO_ATTRS);
    return output(node, 1)->uses ? NULL : emit_concat(b, items, 0);
}

/* Stack(SetItem(SetItem(list, 0, a), 1, b)) => Pack(a, b), and likewise for the other readers */
struct value *read_known_items(struct builder *b, struct node *node)
{
    value_vec items = {0};
    struct value *result =
        known_items(b, input(node, 0), &items) ? read_items(b, node, VALUES_OF(items)) : NULL;

    vec_free(&items);
    return result;
}

/* Returns the row that `reader` reads, if it is a used GetItem with a known index; else UNKNOWN. */
static int64_t row_read(const struct node *reader, int64_t length)
{
    int64_t row;

    return reader->op == OP_TensorListGetItem && output(reader, 0)->uses &&
                   known_int(input(reader, 1), &row) && row >= 0 && row < length
               ? row
               : UNKNOWN;
}

/* GetItem(FromTensor(x), 3) => x[3], by one Unpack if most rows are read, as after unrolling */
struct value *read_known_rows(struct builder *b, struct node *node)
{
    struct value *x = input(node, 0);
    int64_t length = dim_of(x, 0), reads = 0;

    for_each_use (use, output(node, 0))
        reads += row_read(use->user, length) != UNKNOWN;
    if (reads == 0)
        return NULL;

    const struct node *rows =
        2 * reads > length && length <= MOST_ITEMS
            ? emit_node(b, OP_Unpack, VALUES(x), ATTRS(INT_ATTR("num", length)))
            : NULL;

    for_each_use (use, output(node, 0)) {
        int64_t row = row_read(use->user, length);

        if (row != UNKNOWN)
            value_replace(
                output(use->user, 0),
                rows ? output(rows, (int)row)
                     : emit(b, OP_StridedSlice,
                            VALUES(x, emit_ints(b, row), emit_ints(b, row + 1), emit_ints(b, 1)),
                            ATTRS(INT_ATTR("shrink_axis_mask", 1))));
    }
    return output(node, 0);
}

struct value *known_list_length(struct builder *b, struct node *node)
{
    int64_t length = list_type_of(&input(node, 0)->type).length;

    return length == UNKNOWN ? NULL : emit_int(b, length);
}

/* ElementShape(list) => a constant. Its sizes may be unknown if only list ops use it. */
struct value *known_element_shape(struct builder *b, struct node *node)
{
    struct shape declared = list_type_of(&input(node, 0)->type).declared;

    for_each_use (use, output(node, 0))
        if (!shape_is_known(&declared) && !op_has(use->user->op, LIST_OP))
            return NULL;
    return emit_cast(b, emit_element_shape(b, &declared), dtype_of(output(node, 0)));
}

/* Scatter(Reserve(n), x, range(n)) => FromTensor(x), which is how TF1 unstacks */
struct value *scatter_in_order(struct builder *b, struct node *node)
{
    const struct node *reserve = made_by(input(node, 0), OP_TensorListReserve);
    const struct node *range = made_by(input(node, 2), OP_Range);

    if (!reserve || !counts_up(input(node, 2)))
        return NULL;

    struct value *list = emit_list_of(b, input(node, 1)), *size = input(reserve, 1);
    struct value *rows = emit_dim(b, input(node, 1), 0);

    if (same_value(size, rows) || (range && same_value(size, input(range, 1))) ||
        is_uniformly(size, 0))
        return list;
    return emit2(b, OP_TensorListResize, list, emit2(b, OP_Maximum, size, rows));
}

/* OptionalGetValue(OptionalFromValue(x)) => x */
struct value *read_optional(struct builder *b, struct node *node)
{
    const struct node *optional = made_by(input(node, 0), OP_OptionalFromValue);

    (void)b;
    if (!optional || optional->input_count != node->output_count)
        return NULL;
    for (int i = 1; i < node->output_count; i++)
        value_replace(output(node, i), input(optional, i));
    return input(optional, 0);
}
