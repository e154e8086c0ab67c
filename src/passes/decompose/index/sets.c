/* Decomposes union, intersection and difference of integers into a sort and a filter. */
#include "ops/index/sets.h"
#include "passes/decompose/decompose.h"

/* The members of all sets, as vectors of one length. */
struct members {
    struct value *groups, *values;
};

/* Emits the shape of an operand without its last axis. */
static struct value *group_sizes(struct builder *b, const struct node *node)
{
    struct set_operand operand = set_operand_of(node, 0);

    if (operand.shape == UNKNOWN)
        return emit_sizes(b, input(node, operand.values), 0, -1);
    return emit_slice(b, input(node, operand.shape), 0, 0, -1, 1);
}

static struct members members_of(struct builder *b, const struct node *node, int side)
{
    struct set_operand operand = set_operand_of(node, side);
    struct value *values = input(node, operand.values), *flat = emit_flatten(b, values);

    if (operand.indices == UNKNOWN)
        return (struct members){
            emit2(b, OP_FloorDiv, emit_count_to(b, emit_dim(b, flat, 0)), emit_dim(b, values, -1)),
            flat};

    struct value *steps =
        emit_vector(b, VALUES(emit_strides(b, group_sizes(b, node)), emit_int(b, 0)));
    struct value *terms = emit_mul(b, input(node, operand.indices), steps);

    return (struct members){emit_reduce(b, OP_Sum, terms, emit_ints(b, 1), false), flat};
}

static struct members pick_members(struct builder *b, struct members all, struct value *positions)
{
    return (struct members){emit_gather(b, all.groups, positions, 0),
                            emit_gather(b, all.values, positions, 0)};
}

/* Emits the positions that sort the members by group and then by value, keeping ties in order. */
static struct value *sorting_order(struct builder *b, struct members all)
{
    struct value *by_value = emit_argsort(b, all.values);

    return emit_gather(b, by_value, emit_argsort(b, emit_gather(b, all.groups, by_value, 0)), 0);
}

/*
 * Emits which of the sorted members are in the result. Among equal ones, those of the operand that
 * was listed first come first, so each need only look at the one before it.
 */
static struct value *is_in_result(struct builder *b, const struct node *node, struct members sorted,
                                  struct value *is_second)
{
    struct value *positions = emit_count_to(b, emit_dim(b, sorted.values, 0));
    struct value *previous = emit_at_least(b, emit_add_int(b, positions, -1), 0);
    struct members before = pick_members(b, sorted, previous);
    struct value *is_new = emit_or(b, emit_is_zero(b, positions),
                                   emit_or(b, emit2(b, OP_NotEqual, sorted.groups, before.groups),
                                           emit2(b, OP_NotEqual, sorted.values, before.values)));

    if (attr_is(node, "set_operation", "union"))
        return is_new;
    if (!attr_is(node, "set_operation", "intersection"))
        return emit_and(b, is_new, is_second);
    return emit_and(b, emit1(b, OP_LogicalNot, is_new),
                    emit2(b, OP_NotEqual, is_second, emit_gather(b, is_second, previous, 0)));
}

/* Replaces the node's outputs by the sparse form of these sorted members. */
static struct value *output_members(struct builder *b, struct node *node, struct members kept)
{
    struct value *sizes = group_sizes(b, node);
    struct value *counts =
        emit_bincount(b, kept.groups, emit_reduce(b, OP_Prod, sizes, emit_ints(b, 0), false));
    struct value *starts =
        emit(b, OP_Cumsum, VALUES(counts, emit_int(b, 0)), ATTRS(BOOL_ATTR("exclusive", true)));
    struct value *columns = emit_sub(b, emit_count_to(b, emit_dim(b, kept.groups, 0)),
                                     emit_gather(b, starts, kept.groups, 0));

    value_replace(output(node, 1), kept.values);
    value_replace(output(node, 2), emit_vector(b, VALUES(sizes, emit_largest(b, counts))));
    return emit_concat(
        b, VALUES(emit_coordinates(b, kept.groups, sizes), emit_expand(b, columns, 1)), 1);
}

/* A difference lists the operand to take away first. */
struct value *set_operation_by_sorting(struct builder *b, struct node *node)
{
    if (dtype_of(output(node, 1)) != DT_INT32)
        return NULL;

    bool swaps = attr_is(node, "set_operation", "a-b");
    struct members first = members_of(b, node, swaps), second = members_of(b, node, !swaps);
    struct members all = {emit_vector(b, VALUES(first.groups, second.groups)),
                          emit_vector(b, VALUES(first.values, second.values))};
    struct value *order = sorting_order(b, all);
    struct members sorted = pick_members(b, all, order);
    struct value *is_second = emit2(b, OP_GreaterEqual, order, emit_dim(b, first.values, 0));
    struct value *kept = emit_true_positions(b, is_in_result(b, node, sorted, is_second));

    return output_members(b, node, pick_members(b, sorted, kept));
}
