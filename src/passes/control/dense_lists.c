/* A list as one tensor with a row for each element. A write copies it all, but is always right. */
#include "passes/control/lists.h"
#include "passes/control/loops.h"

static struct value *as_index(struct builder *b, struct value *value)
{
    value = emit_cast(b, value, DT_INT32);
    return rank_of(value) == 0 ? value : emit_reshape(b, value, &SCALAR_SHAPE);
}

/* Emits a shape: `count`, followed by the sizes of x from `axis` on. */
static struct value *shape_with(struct builder *b, struct value *count, struct value *x, int axis)
{
    struct value *rest =
        emit3(b, OP_Slice, emit1(b, OP_Shape, x), emit_ints(b, axis), emit_ints(b, -1));

    return emit_concat(b, VALUES(emit1(b, OP_Pack, count), rest), 0);
}

struct value *emit_blank_rows(struct builder *b, struct value *count,
                              const struct elements *elements, struct value *declared)
{
    const struct shape *shape = &elements->shape;
    bool has_sizes = rank_of(declared) == 1 && dim_of(declared, 0) == shape->rank;
    value_vec sizes = {0};

    vec_push(&sizes, as_index(b, count));
    for (int i = 0; i < shape->rank; i++) {
        struct value *size = shape->dims[i] == UNKNOWN && has_sizes
                                 ? as_index(b, emit_gather(b, declared, emit_int(b, i), 0))
                                 : emit_int(b, shape->dims[i]);

        vec_push(&sizes, emit1(b, OP_Abs, size));
    }

    struct value *zeros = emit2(b, OP_Fill, emit(b, OP_Pack, VALUES_OF(sizes), NO_ATTRS),
                                emit_zero(b, elements->dtype));

    vec_free(&sizes);
    return zeros;
}

struct value *emit_resized(struct builder *b, struct value *rows, struct value *count)
{
    struct value *present = emit_dim(b, rows, 0);

    count = as_index(b, count);
    if (same_value(count, present))
        return rows;

    struct value *spare =
        emit2(b, OP_Fill, shape_with(b, emit_int(b, 1), rows, 1), emit_zero(b, dtype_of(rows)));

    return emit_gather(b, emit_concat(b, VALUES(rows, spare), 0),
                       emit2(b, OP_Minimum, emit_count_to(b, count), present), 0);
}

static struct value *grown_past(struct builder *b, struct value *rows, struct value *index)
{
    return emit_resized(b, rows,
                        emit2(b, OP_Maximum, emit_dim(b, rows, 0), emit_add_int(b, index, 1)));
}

static struct value *with_row(struct builder *b, struct value *rows, struct value *index,
                              struct value *item, int rank)
{
    struct value *is_target = emit2(b, OP_Equal, emit_count_to(b, emit_dim(b, rows, 0)), index);

    return emit3(b, OP_SelectV2, emit_with_unit_axes(b, is_target, rank), item, rows);
}

static struct value *set_item(struct builder *b, const struct node *node, int rank)
{
    struct value *rows = input(node, 0), *index = as_index(b, input(node, 1));

    if (attr_bool(node, "resize_if_index_out_of_bounds"))
        rows = grown_past(b, rows, index);
    return with_row(b, rows, index, input(node, 2), rank);
}

static struct value *push_back(struct builder *b, const struct node *node, int rank)
{
    struct value *rows = input(node, 0), *length = emit_dim(b, rows, 0);

    return with_row(b, emit_resized(b, rows, emit_add_int(b, length, 1)), length, input(node, 1),
                    rank);
}

static struct value *pop_back(struct builder *b, struct node *node)
{
    struct value *rows = input(node, 0),
                 *last = emit_with_scalar(b, OP_Sub, emit_dim(b, rows, 0), 1);

    value_replace(output(node, 1), emit_gather(b, rows, last, 0));
    return emit_gather(b, rows, emit_count_to(b, last), 0);
}

/* `rows` is NULL for a new list of at least `length` elements. */
static struct value *scatter(struct builder *b, struct value *rows, struct value *length,
                             struct value *items, struct value *indices)
{
    indices = emit_cast(b, indices, DT_INT32);

    struct value *ends = emit_concat(
        b, VALUES(emit_add_int(b, indices, 1), emit1(b, OP_Pack, length), emit_ints(b, 0)), 0);
    struct value *count = emit_reduce(b, OP_Max, ends, emit_int(b, 0), false);
    struct value *base = emit2(b, OP_BroadcastTo,
                               rows ? emit_resized(b, rows, count) : emit_zero(b, dtype_of(items)),
                               shape_with(b, count, items, 1));

    return emit3(b, OP_TensorScatterUpdate, base, emit_expand(b, indices, 1), items);
}

static struct value *gather(struct builder *b, struct value *rows, struct value *indices)
{
    const struct node *range = made_by(indices, OP_Range);

    if (counts_up(indices) &&
        same_value(range ? input(range, 1) : emit_dim(b, indices, 0), emit_dim(b, rows, 0)))
        return rows;
    return emit_gather(b, rows, indices, 0);
}

static struct value *concat(struct builder *b, struct node *node)
{
    struct value *rows = input(node, 0), *count = emit_dim(b, rows, 0),
                 *each = emit_dim(b, rows, 1);

    value_replace(output(node, 1),
                  emit2(b, OP_Fill, emit1(b, OP_Pack, count), emit_cast(b, each, DT_INT64)));
    return emit2(b, OP_Reshape, rows, shape_with(b, emit2(b, OP_Mul, count, each), rows, 2));
}

/* Splits x into rows, given `lengths` that are all equal. */
static struct value *split(struct builder *b, struct value *x, struct value *lengths)
{
    struct value *piece =
        shape_with(b, as_index(b, emit_gather(b, lengths, emit_int(b, 0), 0)), x, 1);

    return emit2(b, OP_Reshape, x,
                 emit_concat(b, VALUES(emit1(b, OP_Pack, emit_dim(b, lengths, 0)), piece), 0));
}

static struct value *dense_form(struct builder *b, struct node *node,
                                const struct elements *elements)
{
    struct value *first = input(node, 0);

    switch (node->op) {
    case OP_EmptyTensorList:
        return emit_blank_rows(b, emit_int(b, 0), elements, first);
    case OP_TensorListReserve:
        return emit_blank_rows(b, input(node, 1), elements, first);
    case OP_TensorListGetItem:
        return emit_gather(b, first, as_index(b, input(node, 1)), 0);
    case OP_TensorListGather:
        return gather(b, first, input(node, 1));
    case OP_TensorListSetItem:
        return set_item(b, node, elements->shape.rank);
    case OP_TensorListPushBack:
        return push_back(b, node, elements->shape.rank);
    case OP_TensorListPopBack:
        return pop_back(b, node);
    case OP_TensorListScatter:
        return scatter(b, NULL, emit_int(b, 0), first, input(node, 1));
    case OP_TensorListScatterV2:
        return scatter(b, NULL, as_index(b, input(node, 3)), first, input(node, 1));
    case OP_TensorListScatterIntoExistingList:
        return scatter(b, first, emit_dim(b, first, 0), input(node, 1), input(node, 2));
    case OP_TensorListSplit:
        return split(b, first, input(node, 2));
    case OP_TensorListConcat:
    case OP_TensorListConcatV2:
        return concat(b, node);
    case OP_TensorListLength:
        return emit_dim(b, first, 0);
    case OP_TensorListResize:
        return emit_resized(b, first, input(node, 1));
    default: /* FromTensor and Stack */
        return first;
    }
}

void make_dense(struct node *node, const struct elements *elements)
{
    struct builder b = {node->graph, node->name};

    value_replace(output(node, 0), dense_form(&b, node, elements));
}
